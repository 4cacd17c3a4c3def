-- A job's life, from queued to ended to forgotten, and what that means for its batch.

local ROOT_TASK = '0'
-- How many of a batch's jobs take turns: enough that no worker waits for the next to be let in.
local FEWEST_OPEN_JOBS = 8
local OPEN_JOBS_A_WORKER = 2
-- The hashes that hold one entry for each of a job's tasks.
local TASK_PARTS = {'checkpoints', 'reports', 'outcomes', 'children', 'awaited', 'crashes', 'causes'}

local function is_active(job)
  return job.state == 'queued' or job.state == 'running'
end

local function job_index(tenant, state, scope)
  return key('jobs', tenant, state, scope)
end

local function each_index(job, state, command, ...)
  local arguments = {...}
  for _, scope in ipairs({'all', 'dataset:' .. job.dataset, job.batch and 'batch:' .. job.batch}) do
    call(command, job_index(job.tenant, state, scope), unpack(arguments))
  end
end

local function list_under(job, state)
  each_index(job, state, 'ZADD', 0, job.id)
  call('HINCRBY', key('metrics'), 'jobs ' .. state, 1)
end

local function unlist_under(job, state)
  each_index(job, state, 'ZREM', job.id)
  call('HINCRBY', key('metrics'), 'jobs ' .. state, -1)
end

local function touch(job, fields)
  fields.revision = job.revision + 1
  update('job', job, fields)
  announce(job.id, is_active(job) and 'progress' or 'ended')
end

local function move(job, state, fields)
  unlist_under(job, job.state)
  list_under(job, state)
  fields.state = state
  touch(job, fields)
end

local function observe(histogram, milliseconds)
  local bucket = '+Inf'
  for _, bound in ipairs(SECONDS_BUCKETS) do
    if milliseconds <= bound * 1000 then
      bucket = bound
      break
    end
  end
  call('HINCRBY', key('metrics'), histogram .. ' ' .. bucket, 1)
  call('HINCRBY', key('metrics'), histogram .. ' milliseconds', math.max(0, milliseconds))
end

local function notify(kind, record)
  if not record.webhook_url then return end
  update(kind, record, {webhook_state = 'pending', webhook_attempts = 0})
  call('ZADD', key('deliveries'), now, kind .. ' ' .. record.id)
end

-- Refuses datasets that are not the tenant's. Gives the storage of each one whose cells are not in Redis, by its id.
local function check_datasets(args)
  local storages = {}
  for _, id in ipairs(args.uploads) do
    local storage = owned('dataset', id, args.tenant).storage
    if storage ~= IN_REDIS then storages[id] = storage end
  end
  return storages
end

local function add_job(job, storages, args, attempt)
  job.state = 'queued'
  job.revision = 1
  job.request = args.request
  job.storage = storages[job.dataset] or storages[job.test_dataset]
  create('job', job, args, attempt)
  list_under(job, 'any')
  list_under(job, 'queued')
  add_usage(job.tenant, 'jobs', 1)
  for _, dataset in ipairs({job.dataset, job.test_dataset}) do call('SADD', key('users', dataset), job.id) end
end

local function admit(job)
  update('job', job, {admitted = 1})
  enqueue(job, ROOT_TASK)
end

-- A few of a batch's jobs take turns at a time, so that results come steadily and workers keep what they prepared.
local function admit_waiting(batch)
  local open = tonumber(batch.open)
  local window = math.max(FEWEST_OPEN_JOBS, OPEN_JOBS_A_WORKER * worker_count())
  while open < window do
    local id = call('LPOP', key('waiting', batch.id))
    if not id then break end
    local job = load('job', id)
    if job and is_active(job) then
      admit(job)
      open = open + 1
    end
  end
  update('batch', batch, {open = open})
end

local function leave_batch(job)
  local batch = load('batch', job.batch)
  update('batch', batch, {active = batch.active - 1, open = batch.open - (job.admitted or 0)})
  if job.admitted then admit_waiting(batch) end
  if batch.active > 0 then return end
  call('DEL', key('waiting', batch.id))
  update('batch', batch, {finished = now})
  notify('batch', batch)
  announce(batch.id, 'ended')
end

local function forget_tasks(job)
  withdraw(job)
  local names = {}
  for i, part in ipairs(TASK_PARTS) do names[i] = key(part, job.id) end
  call('UNLINK', unpack(names))
end

-- `ending` holds the last state, and whichever of progress, result, error and evaluations there are.
local function end_job(job, ending)
  forget_tasks(job)
  for _, dataset in ipairs({job.dataset, job.test_dataset}) do call('SREM', key('users', dataset), job.id) end
  local bytes = #(ending.result or '')
  move(job, ending.state, {
    finished = now, progress = ending.progress, result = ending.result, error = ending.error, bytes = job.bytes + bytes,
  })
  add_usage(job.tenant, 'bytes', bytes)
  add_usage(job.tenant, 'jobs', -1)
  call('HINCRBY', key('metrics'), 'ended ' .. job.state, 1)
  call('HINCRBYFLOAT', key('metrics'), 'evaluations', ending.evaluations or 0)
  if job.started then observe('run', now - job.started) end
  if job.ttl then expire_at('job', job.id, now + job.ttl * 1000) end
  notify('job', job)
  if job.batch then leave_batch(job) end
end

local function delete_job(job)
  if is_active(job) then end_job(job, {state = 'cancelled'}) end
  unlist_under(job, job.state)
  unlist_under(job, 'any')
  forget('job', job)
  if job.batch and call('EXISTS', job_index(job.tenant, 'any', 'batch:' .. job.batch)) == 0 then
    forget('batch', load('batch', job.batch))
    call('ZREM', key('batches', job.tenant), job.batch)
  end
end

local function with_reports(job)
  if job.state == 'running' then job.reports = call('HVALS', key('reports', job.id)) end
  return job
end

function api.create_job(args)
  local earlier = repeated(args.attempt)
  if earlier then return with_reports(load('job', earlier)) end
  local storages = check_datasets(args)
  check_quota(args.tenant, args.quota, args.job.bytes, 1)
  add_job(args.job, storages, args, args.attempt)
  admit(args.job)
  return args.job
end

function api.get_job(args)
  return with_reports(owned('job', args.id, args.tenant))
end

function api.get_jobs(args)
  local items = {}
  for _, id in ipairs(args.ids) do
    local job = load('job', id)
    if job and job.tenant == args.tenant then items[#items + 1] = with_reports(job) end
  end
  return items
end

function api.list_jobs(args)
  local state = args.state or 'any'
  local indexes = {}
  for _, filter in ipairs({'batch', 'dataset'}) do
    if args[filter] then indexes[#indexes + 1] = job_index(args.tenant, state, filter .. ':' .. args[filter]) end
  end
  indexes[1] = indexes[1] or job_index(args.tenant, state, 'all')
  local jobs = list_records('job', indexes, args)
  for _, job in ipairs(jobs) do with_reports(job) end
  return jobs
end

function api.cancel_job(args)
  local job = owned('job', args.id, args.tenant)
  if is_active(job) then end_job(job, args.ending) end
  return job
end

function api.delete_job(args)
  delete_job(owned('job', args.id, args.tenant))
  return {}
end
