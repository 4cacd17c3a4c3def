-- Which workers are there, and which Celery tasks to send them.

local PRESENCE_MILLISECONDS = 5000
local TICKET_MILLISECONDS = 2000

local function worker_count()
  return call('ZCOUNT', key('workers'), now, '+inf')
end

-- `args` name the worker, its engine, and the storage that it reaches, if any.
local function set_idle(args, idle)
  local present_until = idle and call('ZSCORE', key('workers'), args.worker)
  unlogged(function()
    if present_until then
      call('ZADD', key('idle', args.engine), present_until, args.worker)
      call('HSET', key('reach'), args.worker, args.storage or IN_REDIS)
    else
      call('ZREM', key('idle', args.engine), args.worker)
      call('HDEL', key('reach'), args.worker)
    end
  end)
end

-- A pool's parent calls this while it is taking tasks from Celery. Only then do its processes count as workers.
function api.announce_pool(args)
  unlogged(function() call('ZADD', key('pools'), now + PRESENCE_MILLISECONDS, args.engine .. ' ' .. args.pool) end)
  return {}
end

local function mark_present(args, busy)
  local ready = tonumber(call('ZSCORE', key('pools'), args.engine .. ' ' .. args.pool) or 0) > now
  unlogged(function()
    if ready then call('ZADD', key('workers'), now + PRESENCE_MILLISECONDS, args.worker) end
    if ready or busy then call('ZADD', key('engines'), now + PRESENCE_MILLISECONDS, args.engine) end
  end)
  set_idle(args, ready and not busy)
  return ready
end

local function forget_absent()
  for _, worker in ipairs(call('ZRANGE', key('workers'), '-inf', now, 'BYSCORE')) do
    call('HDEL', key('reach'), worker)
  end
  for _, engine in ipairs(call('ZRANGE', key('engines'), 0, -1)) do
    call('ZREMRANGEBYSCORE', key('idle', engine), '-inf', now)
  end
  for _, name in ipairs({'workers', 'pools', 'engines', 'tickets'}) do
    call('ZREMRANGEBYSCORE', key(name), '-inf', now)
  end
end

local function use_ticket(engine, ticket)
  unlogged(function() call('ZREM', key('tickets'), engine .. ' ' .. ticket) end)
end

-- A ticket may still reach one of the workers that cannot read its job's table. Then another ticket is issued.
local function as_one_taker(engine, workers)
  local storages = {}
  for _, worker in ipairs(workers) do storages[call('HGET', key('reach'), worker) or IN_REDIS] = true end
  return {engine = engine, storages = storages}
end

local function issue_tickets_for(engine, issued)
  local idle_workers = call('ZRANGE', key('idle', engine), now, '+inf', 'BYSCORE')
  local idle = #idle_workers
  if idle == 0 then return end
  -- How many tickets are out for each job or batch.
  local covered = {}
  for _, ticket in ipairs(call('ZRANGE', key('tickets'), now, '+inf', 'BYSCORE')) do
    local its_engine, work = ticket:match('(%S+) ([^.]+)')
    covered[work] = (covered[work] or 0) + 1
    if its_engine == engine then idle = idle - 1 end
  end
  if idle <= 0 then return end
  walk(as_one_taker(engine, idle_workers), function(job_id, work)
    local uncovered = call('LLEN', key('ready', job_id)) - (covered[work] or 0)
    covered[work] = math.max(0, -uncovered)
    for _ = 1, math.min(uncovered, idle) do
      local id = string.format('%s.%s%06d.%d', work, clock[1], clock[2], #issued)
      issued[#issued + 1] = {id = id, work = work, engine = engine}
      unlogged(function() call('ZADD', key('tickets'), now + TICKET_MILLISECONDS, engine .. ' ' .. id) end)
      idle = idle - 1
    end
    return idle == 0
  end, ROOT)
end

-- A ticket tells the caller to send one Celery task, for an idle worker and the job or batch whose turn it is. It
-- reserves nothing. If its task is never sent or never starts, the ticket lapses and the next call issues another.
local function issue_tickets()
  if tonumber(call('GET', key('ready_count')) or 0) == 0 then return nil end
  local issued = {}
  for _, engine in ipairs(call('ZRANGE', key('engines'), now, '+inf', 'BYSCORE')) do
    issue_tickets_for(engine, issued)
  end
  return issued
end
