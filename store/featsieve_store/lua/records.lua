-- What datasets, jobs and batches have in common: keys, ownership, quotas, idempotency and listing.
-- Specs, checkpoints, progress and results pass through as strings. Lua's numbers would round them.

local api = {}
local call = redis.call

-- The id of the storage that is Redis itself.
local IN_REDIS = 'redis'
local PLURALS = {dataset = 'datasets', job = 'jobs', batch = 'batches'}
-- How much of an unknown id a message repeats.
local MOST_QUOTED = 80

local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- A caller's text only ever comes last, so it cannot spell a key of another kind or tenant.
local function key(...)
  return 'featsieve:' .. table.concat({...}, ':')
end

-- Ends the call with an error for the caller. Nothing is rolled back, so refuse before the first write.
local function refuse(reason, detail, ...)
  error({refused = reason, detail = string.format(detail, ...)})
end

-- For signs of life. They mean nothing after a restart, and logging them would keep an idle service's disk busy.
local function unlogged(write)
  redis.set_repl(redis.REPL_NONE)
  write()
  redis.set_repl(redis.REPL_ALL)
end

local function read_hash(name)
  local flat = call('HGETALL', name)
  local hash = {}
  for i = 1, #flat, 2 do hash[flat[i]] = flat[i + 1] end
  return hash
end

local function load(kind, id)
  local record = read_hash(key(kind, id))
  return record.id and record or nil
end

local function update(kind, record, fields)
  local flat = {}
  for name, value in pairs(fields) do
    record[name] = value
    flat[#flat + 1] = name
    flat[#flat + 1] = value
  end
  call('HSET', key(kind, record.id), unpack(flat))
end

local function owned(kind, id, tenant)
  local record = load(kind, id)
  if not record or record.tenant ~= tenant then
    refuse('unknown', 'There is no %s with the id %s. List yours with GET /v1/%s.',
      kind, cjson.encode(id:sub(1, MOST_QUOTED)), PLURALS[kind])
  end
  return record
end

local function announce(id, what)
  call('PUBLISH', key('changes'), what .. ' ' .. id)
end

local function add_usage(tenant, what, amount)
  if amount ~= 0 then call('HINCRBY', key('usage', tenant), what, amount) end
end

local function check_quota(tenant, quota, bytes, jobs)
  local used = call('HMGET', key('usage', tenant), 'bytes', 'jobs')
  local used_bytes = tonumber(used[1] or 0)
  local used_jobs = tonumber(used[2] or 0)
  if quota.bytes and used_bytes + bytes > quota.bytes then
    refuse('full', 'This needs %.0f bytes, and you use %.0f of your quota of %.0f. Delete datasets or jobs, or ask '
      .. 'the operator to raise FEATSIEVE_TENANT_BYTES.', bytes, used_bytes, quota.bytes)
  end
  if quota.jobs and jobs > 0 and used_jobs + jobs > quota.jobs then
    refuse('busy', 'You have %d jobs queued or running, and %d more would pass your quota of %d. Wait for some to '
      .. 'end, cancel some, or ask the operator to raise FEATSIEVE_TENANT_JOBS.', used_jobs, jobs, quota.jobs)
  end
end

-- The id that an earlier request with this idempotency key created, if there was one.
local function repeated(attempt)
  local earlier = attempt and call('GET', key('idempotency', attempt.key))
  if not earlier then return nil end
  local fingerprint, id, order = earlier:match('(%S+) (%S+) ?(%S*)')
  local reordered = order ~= '' and order ~= attempt.order
  if fingerprint ~= attempt.fingerprint or reordered then
    refuse('reused', 'This Idempotency-Key created %s from another body. Send that body, or use a new key.', id)
  end
  return id
end

function api.get_repeated(args)
  return {id = repeated(args.attempt)}
end

-- `tag` is key:value.
local function tag_index(kind, tenant, tag)
  return key('tagged', kind, tenant, tag)
end

local function each_tag_index(kind, record, command, ...)
  for name, value in pairs(cjson.decode(record.tags or '{}')) do
    call(command, tag_index(kind, record.tenant, name .. ':' .. value), ...)
  end
end

local function create(kind, fields, args, attempt)
  fields.format = args.format
  fields.tenant = args.tenant
  fields.created = now
  if attempt then
    fields.idempotency = attempt.key
    call('SET', key('idempotency', attempt.key), table.concat({attempt.fingerprint, fields.id, attempt.order}, ' '))
  end
  update(kind, fields, fields)
  each_tag_index(kind, fields, 'ZADD', 0, fields.id)
  add_usage(fields.tenant, 'bytes', fields.bytes)
  return fields
end

local function forget(kind, record)
  call('UNLINK', key(kind, record.id))
  each_tag_index(kind, record, 'ZREM', record.id)
  if record.idempotency then call('DEL', key('idempotency', record.idempotency)) end
  call('ZREM', key('expiring'), kind .. ' ' .. record.id)
  call('ZREM', key('deliveries'), kind .. ' ' .. record.id)
  add_usage(record.tenant, 'bytes', -record.bytes)
end

local function expire_at(kind, id, moment)
  call('ZADD', key('expiring'), moment, kind .. ' ' .. id)
end

-- Ids sort by age, so an index is a sorted set with no scores and a cursor is the last id seen.
local function newest(index, cursor, count)
  return call('ZRANGE', index, cursor and '(' .. cursor or '+', '-', 'BYLEX', 'REV', 'LIMIT', 0, count)
end

local function in_all(indexes, id)
  for i = 2, #indexes do
    if not call('ZSCORE', indexes[i], id) then return false end
  end
  return true
end

-- A page of the records that are in all of `indexes` and have all of `args.tags`. It walks the smallest index.
local function list_records(kind, indexes, args)
  for _, tag in ipairs(args.tags) do indexes[#indexes + 1] = tag_index(kind, args.tenant, tag) end
  table.sort(indexes, function(a, b) return call('ZCARD', a) < call('ZCARD', b) end)
  local records = {}
  local cursor = args.cursor
  repeat
    local ids = newest(indexes[1], cursor, args.count)
    for _, id in ipairs(ids) do
      cursor = id
      if #records < args.count and in_all(indexes, id) then records[#records + 1] = load(kind, id) end
    end
  until #records == args.count or #ids < args.count
  return records
end
