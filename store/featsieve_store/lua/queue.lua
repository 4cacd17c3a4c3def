-- The fair queue. Worker time is shared evenly between tenants, then between a tenant's batches and lone jobs, then
-- between a batch's jobs. Each level of that tree is a sorted set, scored by the milliseconds that each member has
-- had, and the lowest score goes next. A new member starts at its level's clock, which stays a little behind the
-- scores. So it goes first, but a stream of new members cannot starve the others.

local ROOT = key('turns')

local function levels_of(job)
  local levels = {}
  local node = ROOT
  local path = job.batch and {job.tenant, job.batch, job.id} or {job.tenant, job.id}
  for i, member in ipairs(path) do
    levels[i] = {node = node, member = member}
    node = node .. ':' .. member
  end
  return levels
end

local function clock_of(node)
  return tonumber(call('HGET', key('clocks'), node) or 0)
end

-- A job's own tasks run depth first: the last to be queued goes next. So a worker stays with the fold that it has
-- prepared, and no more folds are in memory than there are workers.
local function enqueue(job, task)
  call('INCR', key('ready_count'))
  if call('LPUSH', key('ready', job.id), task) > 1 then return end
  for _, level in ipairs(levels_of(job)) do
    call('ZADD', level.node, 'NX', clock_of(level.node), level.member)
  end
end

local function leave_queue(job)
  local levels = levels_of(job)
  for i = #levels, 1, -1 do
    local node = levels[i].node
    call('ZREM', node, levels[i].member)
    if call('EXISTS', node) == 1 then return end
    call('HDEL', key('clocks'), node)
  end
end

local function withdraw(job)
  local waiting = call('LLEN', key('ready', job.id))
  if waiting == 0 then return end
  call('DECRBY', key('ready_count'), waiting)
  call('DEL', key('ready', job.id))
  leave_queue(job)
end

-- A `taker` stands for one worker or several: their `engine`, and the set of the `storages` that they reach.
-- A job's checkpoints belong to the engine that wrote them. Another engine may take it only once that one has gone.
local function may_run(taker, job_id)
  local owner, storage = unpack(call('HMGET', key('job', job_id), 'engine', 'storage'))
  if storage and not taker.storages[storage] then return false end
  if not owner or owner == taker.engine then return true end
  return tonumber(call('ZSCORE', key('engines'), owner) or 0) <= now
end

local function is_batch(id)
  return id:match('^batch_') ~= nil
end

-- Calls `visit(job_id, work)` for the jobs under `node` that `taker` may run, in order of turn, until it returns
-- something. `work` is the id of the job's batch, or else its own.
local function walk(taker, visit, node, work)
  for place = 0, math.huge do
    local member = call('ZRANGE', node, place, place)[1]
    if not member then return nil end
    local found
    if node == ROOT then
      found = walk(taker, visit, node .. ':' .. member)
    elseif is_batch(member) then
      found = walk(taker, visit, node .. ':' .. member, member)
    elseif may_run(taker, member) then
      found = visit(member, work or member)
    end
    if found then return found end
  end
end

-- The id of the job whose turn it is, provided that it belongs to `work`.
local function next_in_turn(taker, work)
  local first = walk(taker, function(job_id, its_work) return {job = job_id, work = its_work} end, ROOT)
  if not first then return nil end
  if work and first.work ~= work then return nil end
  return first.job
end

-- The id of the next job of `work`, whoever's turn it is.
local function next_within(taker, work)
  if is_batch(work) then
    local tenant = call('HGET', key('batch', work), 'tenant')
    if not tenant then return nil end
    return walk(taker, function(job_id) return job_id end, key('turns', tenant, work), work)
  end
  if call('EXISTS', key('ready', work)) == 1 and may_run(taker, work) then return work end
  return nil
end

local function dequeue(job)
  for _, level in ipairs(levels_of(job)) do
    local least = call('ZRANGE', level.node, 0, 0, 'WITHSCORES')[2]
    if tonumber(least) > clock_of(level.node) then call('HSET', key('clocks'), level.node, least) end
  end
  local task = call('LPOP', key('ready', job.id))
  call('DECR', key('ready_count'))
  if call('EXISTS', key('ready', job.id)) == 0 then leave_queue(job) end
  return task
end

local function charge(job, milliseconds)
  for _, level in ipairs(levels_of(job)) do
    local members = call('ZCARD', level.node)
    if members > 0 then
      call('ZADD', level.node, 'XX', 'INCR', milliseconds, level.member)
      call('HSET', key('clocks'), level.node, clock_of(level.node) + milliseconds / (members + 1))
    end
  end
end
