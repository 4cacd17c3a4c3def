-- Webhooks that are due. Claiming one only postpones it, so it is tried again if its sender dies.

local CLAIM_MILLISECONDS = 20000

local function first_due()
  return call('ZRANGE', key('deliveries'), '-inf', now, 'BYSCORE', 'LIMIT', 0, 1)[1]
end

local function secret_of(tenant, fresh_secret)
  call('HSETNX', key('secrets'), tenant, fresh_secret)
  return call('HGET', key('secrets'), tenant)
end

function api.webhook_secret(args)
  return {secret = secret_of(args.tenant, args.fresh_secret)}
end

function api.claim_delivery(args)
  local due = first_due()
  if not due then return {} end
  call('ZADD', key('deliveries'), now + CLAIM_MILLISECONDS, due)
  local kind, id = due:match('(%S+) (%S+)')
  local record = load(kind, id)
  if kind == 'batch' then with_members(record) end
  return {kind = kind, record = record, secret = secret_of(record.tenant, args.fresh_secret)}
end

function api.settle_delivery(args)
  local record = load(args.kind, args.id)
  local due = args.kind .. ' ' .. args.id
  if not record or record.webhook_state ~= 'pending' then return {} end
  local state = 'delivered'
  if args.retry_seconds then
    state = 'pending'
  elseif args.error then
    state = 'failed'
  end
  update(args.kind, record, {
    webhook_state = state, webhook_attempts = record.webhook_attempts + 1, webhook_error = args.error or '',
  })
  if args.retry_seconds then
    call('ZADD', key('deliveries'), now + args.retry_seconds * 1000, due)
  else
    call('ZREM', key('deliveries'), due)
    call('HINCRBY', key('metrics'), 'webhooks ' .. state, 1)
  end
  return {}
end
