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

function api.create_batch(args)
  local earlier = repeated(args.attempt)
  if earlier then return with_members(load('batch', earlier)) end
  local batch, bytes = args.batch, args.batch.bytes
  for _, job in ipairs(args.jobs) do bytes = bytes + job.bytes end
  check_datasets(args)
  check_quota(args.tenant, args.quota, bytes, #args.jobs)
  batch.active, batch.open = #args.jobs, 0
  create('batch', batch, args, args.attempt)
  call('ZADD', key('batches', args.tenant), 0, batch.id)
  for _, job in ipairs(args.jobs) do
    job.batch = batch.id
    add_job(job, args)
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
  for _, batch in ipairs(batches) do with_counts(batch).skipped = nil end
  return batches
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
