-- Whose turn it is. Worker time is shared evenly between tenants, then between a tenant's batches and lone jobs, then
-- between a batch's jobs. Each level is a sorted set, scored by the milliseconds that each member has had. A member
-- joins at its level's clock, which trails the scores: so a newcomer goes first, and yet cannot starve the others.

local ROOT = key('turns')

local function levels_of(job)
  local levels, node = {}, ROOT
  for i, member in ipairs(job.batch and {job.tenant, job.batch, job.id} or {job.tenant, job.id}) do
    levels[i] = {node = node, member = member}
    node = node .. ':' .. member
  end
  return levels
end

local function clock_of(node)
  return tonumber(call('HGET', key('clocks'), node) or 0)
end

local function enqueue(job, task)
  call('INCR', key('ready_count'))
  if call('RPUSH', key('ready', job.id), task) > 1 then return end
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

local function dequeue()
  local node, member = ROOT, nil
  while true do
    local first = call('ZRANGE', node, 0, 0, 'WITHSCORES')
    if #first == 0 then break end
    if tonumber(first[2]) > clock_of(node) then call('HSET', key('clocks'), node, first[2]) end
    member = first[1]
    node = node .. ':' .. member
  end
  if not member then return nil end
  local job, task = load('job', member), call('LPOP', key('ready', member))
  call('DECR', key('ready_count'))
  if call('EXISTS', key('ready', member)) == 0 then leave_queue(job) end
  return job, task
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

local function worker_count()
  return call('ZCOUNT', key('workers'), now, '+inf')
end

-- Sends Celery a message for each idle worker that has a task to take. The messages name no task, so one that is
-- repeated does nothing, and one that is lost is sent again by the next call.
local function wake_workers()
  local ready = tonumber(call('GET', key('ready_count')) or 0)
  if ready == 0 then return end
  local idle = math.max(1, worker_count() - call('ZCARD', key('leases')))
  for _ = call('LLEN', CELERY_QUEUE) + 1, math.min(ready, idle) do
    local id = 'turn-' .. call('INCR', key('turn_count'))
    call('LPUSH', CELERY_QUEUE, (CELERY_MESSAGE:gsub('TURN_ID', id)))
  end
end
