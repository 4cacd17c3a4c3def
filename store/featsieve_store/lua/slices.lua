-- A worker leases a task, runs one slice of it and saves that. Only the lease's holder can save, and only once.
-- Tasks are named by their place in the job's tree: '0' is the root and '0.2' its second child.

local LEASE_MILLISECONDS = 10000
local MOST_CRASHES = 3

local function lease_of(worker)
  local lease = call('HGET', key('held'), worker)
  return lease and cjson.decode(lease) or nil
end

local function running_job(lease)
  local job = lease and load('job', lease.job)
  if job and job.state == 'running' and tonumber(job.restarts) == lease.restarts then return job end
  return nil
end

local function renew_lease(worker)
  call('ZADD', key('leases'), now + LEASE_MILLISECONDS, worker)
end

local function drop_lease(worker)
  call('HDEL', key('held'), worker)
  call('ZREM', key('leases'), worker)
end

local function children_of(job, task)
  local children = {}
  for i = 1, tonumber(call('HGET', key('children', job.id), task) or 0) do children[i] = task .. '.' .. i end
  return children
end

local function forget_children(job, task)
  local children = children_of(job, task)
  for _, child in ipairs(children) do
    forget_children(job, child)
    for _, part in ipairs(TASK_PARTS) do call('HDEL', key(part, job.id), child) end
  end
  if #children > 0 then call('HDEL', key('children', job.id), task) end
end

-- Only `at_once` of the children are under way together. The others have a checkpoint, and wait for one to end.
local function fork(job, task, children, at_once)
  call('HSET', key('children', job.id), task, #children)
  call('HSET', key('awaited', job.id), task, #children)
  call('HSET', key('job', job.id), 'at_once', at_once)
  for i = #children, 1, -1 do
    call('HSET', key('checkpoints', job.id), task .. '.' .. i, children[i])
    if i <= at_once then enqueue(job, task .. '.' .. i) end
  end
end

local function join(job, task, outcome)
  call('HSET', key('outcomes', job.id), task, outcome)
  call('HDEL', key('checkpoints', job.id), task)
  local parent = task:match('(.*)%.')
  local awaited = call('HINCRBY', key('awaited', job.id), parent, -1)
  local at_once = tonumber(job.at_once) or math.huge
  if awaited == 0 then
    enqueue(job, parent)
  elseif awaited >= at_once then
    local ended = call('HGET', key('children', job.id), parent) - awaited
    enqueue(job, parent .. '.' .. (ended + at_once))
  end
end

-- A task that failed has an outcome but no report. Its last report stays, and so do its children's.
local function save_slice(job, task, slice)
  call('HDEL', key('crashes', job.id), task)
  if slice.report then
    forget_children(job, task)
    call('HSET', key('reports', job.id), task, slice.report)
  end
  if slice.outcome then
    join(job, task, slice.outcome)
  else
    call('HSET', key('checkpoints', job.id), task, slice.checkpoint)
    if #slice.children > 0 then fork(job, task, slice.children, slice.at_once) else enqueue(job, task) end
  end
  touch(job, {})
end

local function settle(worker, done)
  local lease = lease_of(worker)
  if not lease or lease.token ~= done.token then return false end
  drop_lease(worker)
  local job = running_job(lease)
  if not job then return false end
  if done.ending then end_job(job, done.ending) else save_slice(job, lease.task, done.slice) end
  charge(job, math.max(1, now - lease.since))
  return true
end

-- Checkpoints, reports and outcomes mean nothing to another engine, so it starts again from the job's spec.
local function restart(job, engine)
  forget_tasks(job)
  touch(job, {engine = engine, restarts = (job.restarts or 0) + 1})
  enqueue(job, ROOT_TASK)
end

local function take_task(args)
  local taker = {engine = args.engine, storages = {[args.storage or IN_REDIS] = true}}
  local next_job = args.out_of_turn and next_within or next_in_turn
  local id = next_job(taker, args.work)
  if not id then return nil end
  local job = load('job', id)
  if job.state == 'queued' then
    move(job, 'running', {started = now, engine = args.engine})
    observe('wait', now - job.created)
  elseif job.engine ~= args.engine then
    restart(job, args.engine)
  end
  return job, dequeue(job)
end

local function claim(args)
  -- A worker that never heard the answer to its last claim is given the same task again.
  local lease = lease_of(args.worker)
  local job = running_job(lease)
  local task = lease and lease.task
  if not job then job, task = take_task(args) end
  if not job then
    if lease then drop_lease(args.worker) end
    return nil
  end
  lease = {job = job.id, task = task, token = args.token, since = now, restarts = tonumber(job.restarts)}
  call('HSET', key('held'), args.worker, cjson.encode(lease))
  renew_lease(args.worker)
  local crashes = tonumber(call('HGET', key('crashes', job.id), task) or 0)
  local report = call('HGET', key('reports', job.id), task)
  local claimed = {
    job = job,
    task = task,
    outcomes = {},
    unproven = crashes > 0 or not report,
    report_bytes = #(report or ''),
    workers = worker_count(),
  }
  if crashes >= MOST_CRASHES then
    local cause = call('HGET', key('causes', job.id), task)
    claimed.given_up = string.format('The job lost its worker %d times at the same point. The last time, %s. If memory '
      .. 'ran out, give the workers more, or use fewer rows or features.', crashes, cause)
    return claimed
  end
  claimed.checkpoint = call('HGET', key('checkpoints', job.id), task) or nil
  for i, child in ipairs(children_of(job, task)) do
    claimed.outcomes[i] = call('HGET', key('outcomes', job.id), child)
  end
  return claimed
end

-- Saves the slice that is `done`, if any, and claims the next of `work` where a `token` for it is given.
function api.exchange(args)
  if args.ticket then use_ticket(args.engine, args.ticket) end
  local saved = args.done and settle(args.worker, args.done)
  local claimed = args.token and claim(args)
  set_idle(args, not claimed)
  return {saved = saved, claim = claimed}
end

-- Gives a worker's task to the others. With a `cause`, it counts as a crash of that task.
local function release(worker, cause)
  local lease = lease_of(worker)
  local job = running_job(lease)
  drop_lease(worker)
  if not job then return end
  if cause then
    call('HINCRBY', key('metrics'), 'crashes', 1)
    call('HINCRBY', key('crashes', job.id), lease.task, 1)
    call('HSET', key('causes', job.id), lease.task, cause)
  end
  enqueue(job, lease.task)
end

function api.retire(args)
  release(args.worker, args.cause)
  call('ZREM', key('workers'), args.worker)
  set_idle(args, false)
  return {}
end
