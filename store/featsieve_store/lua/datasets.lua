-- Datasets, and who owns their cells. Each storage has a sorted set of the ids whose cells no dataset owns, scored by
-- when they may be removed. An upload is also in the hash `staged`, for as long as it may still become a dataset.

-- How long writing one part may take.
local STAGED_MILLISECONDS = 60000
local MOST_CLAIMED = 200
local STORAGE_NOTICE_MILLISECONDS = 10000

local function dataset_index(tenant)
  return key('datasets', tenant)
end

local function unowned_in(storage)
  return key('unowned', storage)
end

function api.renew_upload(args)
  call('ZADD', unowned_in(args.storage), now + STAGED_MILLISECONDS, args.id)
  return {staged = call('HGET', key('staged'), args.id) ~= false}
end

function api.create_upload(args)
  call('HSET', key('staged'), args.id, args.storage)
  return api.renew_upload(args)
end

-- The id stays listed as unowned until its time is up, since a part may still be on its way.
function api.discard_upload(args)
  local storage = call('HGET', key('staged'), args.id) or nil
  call('HDEL', key('staged'), args.id)
  return {storage = storage}
end

-- The ids whose cells are due to be removed. None of them can become a dataset any more.
function api.claim_unowned(args)
  if args.storage ~= IN_REDIS then
    -- This is how workers learn which storage they ought to reach.
    unlogged(function() call('SET', key('storage'), args.storage, 'PX', STORAGE_NOTICE_MILLISECONDS) end)
  end
  local ids = call('ZRANGE', unowned_in(args.storage), '-inf', now, 'BYSCORE', 'LIMIT', 0, MOST_CLAIMED)
  for _, id in ipairs(ids) do call('HDEL', key('staged'), id) end
  return ids
end

function api.forget_unowned(args)
  local due = call('ZSCORE', unowned_in(args.storage), args.id)
  if due and tonumber(due) <= now then call('ZREM', unowned_in(args.storage), args.id) end
  return {}
end

function api.create_dataset(args)
  local earlier = repeated(args.attempt)
  if earlier then return load('dataset', earlier) end
  local dataset = args.dataset
  check_quota(args.tenant, args.quota, dataset.bytes, 0)
  dataset.storage = call('HGET', key('staged'), dataset.id)
  local lacks_parts = dataset.storage == IN_REDIS and call('LLEN', key('cells', dataset.id)) ~= args.parts
  if not dataset.storage or lacks_parts then
    refuse('interrupted', 'Storing the table was interrupted, so nothing was stored. Send it again.')
  end
  call('HDEL', key('staged'), dataset.id)
  call('ZREM', unowned_in(dataset.storage), dataset.id)
  call('ZADD', dataset_index(args.tenant), 0, dataset.id)
  if args.ttl then
    dataset.expires = now + args.ttl * 1000
    expire_at('dataset', dataset.id, dataset.expires)
  end
  return create('dataset', dataset, args, args.attempt)
end

function api.get_dataset(args)
  return owned('dataset', args.id, args.tenant)
end

function api.get_any_dataset(args)
  return load('dataset', args.id) or {}
end

function api.list_datasets(args)
  return list_records('dataset', {dataset_index(args.tenant)}, args)
end

local function jobs_using(dataset)
  return call('SCARD', key('users', dataset.id))
end

-- Formats 1 and 2 name no storage, and have a copy of the table's description under `info`.
local function delete_dataset(dataset)
  local storage = dataset.storage or IN_REDIS
  call('UNLINK', key('info', dataset.id))
  call('ZADD', unowned_in(storage), now, dataset.id)
  call('ZREM', dataset_index(dataset.tenant), dataset.id)
  forget('dataset', dataset)
  return storage
end

function api.delete_dataset(args)
  local dataset = owned('dataset', args.id, args.tenant)
  if jobs_using(dataset) > 0 then
    refuse('conflict', 'The dataset is in use by %d queued or running job(s), such as %s. Cancel them, or wait for '
      .. 'them to end.', jobs_using(dataset), call('SRANDMEMBER', key('users', dataset.id)))
  end
  return {storage = delete_dataset(dataset)}
end
