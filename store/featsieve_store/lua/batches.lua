-- Batches: many jobs, accepted together or not at all.

local function members(batch, state)
  return call('ZRANGE', job_index(batch.tenant, state, 'batch:' .. batch.id), 0, -1)
end

local function with_counts(batch)
  batch.counts = {}
  for _, state in ipairs(JOB_STATES) do
    batch.counts[state] = call('ZCARD', job_index(batch.tenant, state, 'batch:' .. batch.id))
  end
  return batch
end

local function with_members(batch)
  batch.jobs = members(batch, 'any')
  return with_counts(batch)
end

-- A batch as a list shows it.
local function summary_of(batch)
  batch.skipped = nil
  return with_counts(batch)
end

function api.create_batch(args)
  local earlier = repeated(args.attempt)
  if earlier then return with_members(load('batch', earlier)) end
  local batch = args.batch
  local bytes = batch.bytes
  for _, job in ipairs(args.jobs) do bytes = bytes + job.bytes end
  local storages = check_datasets(args)
  check_quota(args.tenant, args.quota, bytes, #args.jobs)
  batch.active = #args.jobs
  batch.open = 0
  create('batch', batch, args, args.attempt)
  call('ZADD', key('batches', args.tenant), 0, batch.id)
  for _, job in ipairs(args.jobs) do
    job.batch = batch.id
    add_job(job, storages, args)
    call('RPUSH', key('waiting', batch.id), job.id)
  end
  admit_waiting(batch)
  return with_members(batch)
end

function api.get_batch(args)
  return with_members(owned('batch', args.id, args.tenant))
end

function api.list_batches(args)
  local batches = list_records('batch', {key('batches', args.tenant)}, args)
  for _, batch in ipairs(batches) do summary_of(batch) end
  return batches
end

local function nth_older(index, id, n)
  return call('ZRANGE', index, '(' .. id, '-', 'BYLEX', 'REV', 'LIMIT', n - 1, 1)[1]
end

-- Where the unbroken run of `part`'s ids in `all` ends, from `id` back. If both have the same id so many places on,
-- nothing else lies between, so thousands of jobs are passed in a few calls.
local function end_of_run(all, part, id)
  local stride = 1
  while stride >= 1 do
    local further = nth_older(part, id, stride)
    if further and further == nth_older(all, id, stride) then
      id = further
      stride = 2 * stride
    else
      stride = math.floor(stride / 2)
    end
  end
  return id
end

local function dataset_of(job_id)
  return call('HGET', key('job', job_id), 'dataset')
end

function api.list_work(args)
  local all = job_index(args.tenant, 'any', 'all')
  local items = {}
  local listed = {}
  local cursor = args.cursor
  while true do
    local id = newest(all, cursor, 1)[1]
    if not id then return {items = items} end
    local batch_id = call('HGET', key('job', id), 'batch')
    local own = batch_id and job_index(args.tenant, 'any', 'batch:' .. batch_id)
    if not listed[batch_id or id] then
      if #items == args.count then return {items = items, next = cursor} end
      listed[batch_id or id] = true
      if batch_id then
        local datasets = {dataset_of(call('ZRANGE', own, 0, 0)[1]), dataset_of(id)}
        items[#items + 1] = {batch = summary_of(load('batch', batch_id)), datasets = datasets}
      else
        items[#items + 1] = {job = id, datasets = {dataset_of(id)}}
      end
    end
    cursor = own and end_of_run(all, own, id) or id
  end
end

-- These two take `count` jobs a call, since Redis serves nobody else meanwhile.

function api.cancel_queued(args)
  local batch = owned('batch', args.id, args.tenant)
  local ids = newest(job_index(batch.tenant, 'queued', 'batch:' .. batch.id), nil, args.count)
  for _, id in ipairs(ids) do end_job(load('job', id), {state = 'cancelled'}) end
  return {more = #ids == args.count, running = members(batch, 'running')}
end

function api.delete_members(args)
  local batch = owned('batch', args.id, args.tenant)
  for _, id in ipairs(newest(job_index(batch.tenant, 'any', 'batch:' .. batch.id), nil, args.count)) do
    delete_job(load('job', id))
  end
  return {more = call('EXISTS', key('batch', batch.id)) == 1}
end
