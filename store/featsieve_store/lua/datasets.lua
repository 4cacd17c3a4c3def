-- A dataset's cells are written first, under a key that expires. They become permanent together with its record.

local function dataset_index(tenant)
  return key('datasets', tenant)
end

function api.create_dataset(args)
  local earlier = repeated(args.attempt)
  if earlier then return load('dataset', earlier) end
  local id = args.dataset.id
  check_quota(args.tenant, args.quota, args.dataset.bytes, 0)
  if call('LLEN', key('cells', id)) ~= args.parts then
    refuse('interrupted', 'Redis lost a part of the upload, so nothing was stored. Send it again.')
  end
  call('PERSIST', key('cells', id))
  call('SET', key('info', id), args.info)
  call('ZADD', dataset_index(args.tenant), 0, id)
  if args.ttl then
    args.dataset.expires = now + args.ttl * 1000
    expire_at('dataset', id, args.dataset.expires)
  end
  return create('dataset', args.dataset, args, args.attempt)
end

function api.discard_upload(args)
  if call('EXISTS', key('dataset', args.id)) == 0 then call('UNLINK', key('cells', args.id)) end
  return {}
end

function api.get_dataset(args)
  local dataset = owned('dataset', args.id, args.tenant)
  if args.with_info then dataset.info = call('GET', key('info', args.id)) end
  return dataset
end

function api.list_datasets(args)
  return list_records('dataset', {dataset_index(args.tenant)}, args)
end

local function jobs_using(dataset)
  return call('SCARD', key('users', dataset.id))
end

local function delete_dataset(dataset)
  call('UNLINK', key('cells', dataset.id), key('info', dataset.id))
  call('ZREM', dataset_index(dataset.tenant), dataset.id)
  forget('dataset', dataset)
end

function api.delete_dataset(args)
  local dataset = owned('dataset', args.id, args.tenant)
  if jobs_using(dataset) > 0 then
    refuse('conflict', 'The dataset is in use by %d queued or running job(s), such as %s. Cancel them, or wait for '
      .. 'them to end.', jobs_using(dataset), call('SRANDMEMBER', key('users', dataset.id)))
  end
  delete_dataset(dataset)
  return {}
end
