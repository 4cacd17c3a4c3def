-- Heartbeats, and the sweep that takes back lapsed leases and deletes what has expired.

local OUTAGE_MILLISECONDS = 3000
local POSTPONE_MILLISECONDS = 2000
local MOST_EXPIRED = 200

local function reclaim_leases()
  local last_sweep = tonumber(call('GET', key('swept')) or 0)
  unlogged(function()
    call('SET', key('swept'), now)
    forget_absent()
    if now - last_sweep <= OUTAGE_MILLISECONDS then return end
    -- Nobody could renew a lease while Redis was away.
    for _, worker in ipairs(call('ZRANGE', key('leases'), 0, -1)) do
      call('ZADD', key('leases'), 'GT', now + PRESENCE_MILLISECONDS, worker)
    end
  end)
  for _, worker in ipairs(call('ZRANGE', key('leases'), '-inf', now, 'BYSCORE')) do
    release(worker, 'the worker stopped answering')
  end
end

local function awaits_delivery(record)
  return record.webhook_state == 'pending'
end

local function is_needed(kind, record)
  if kind == 'dataset' then return jobs_using(record) > 0 end
  if awaits_delivery(record) then return true end
  if not record.batch then return false end
  local batch = load('batch', record.batch)
  return not batch.finished or awaits_delivery(batch)
end

local function delete_expired()
  for _, due in ipairs(call('ZRANGE', key('expiring'), '-inf', now, 'BYSCORE', 'LIMIT', 0, MOST_EXPIRED)) do
    local kind, id = due:match('(%S+) (%S+)')
    local record = load(kind, id)
    if is_needed(kind, record) then
      unlogged(function() expire_at(kind, id, now + POSTPONE_MILLISECONDS) end)
    elseif kind == 'dataset' then
      delete_dataset(record)
    else
      delete_job(record)
    end
  end
end

function api.sweep()
  reclaim_leases()
  delete_expired()
  return {}
end

function api.beat(args)
  local lease = lease_of(args.worker)
  local leased = lease ~= nil and lease.token == args.token and running_job(lease) ~= nil
  if leased then unlogged(function() renew_lease(args.worker) end) end
  local ready = mark_present(args, lease ~= nil)
  api.sweep()
  local storage = call('GET', key('storage')) or nil
  return {ready = ready, leased = leased, deliveries = first_due() ~= nil, storage = storage}
end

function api.get_statistics()
  local statistics = read_hash(key('metrics'))
  statistics.workers = worker_count()
  statistics.busy = call('ZCARD', key('leases'))
  statistics.ready = call('GET', key('ready_count')) or 0
  return statistics
end
