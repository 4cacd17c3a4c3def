-- Calls the function that ARGV[1] names, with the JSON object in ARGV[2]. COMMANDS is nil in a read-only call.

-- Redis rolls nothing back, so a command that it refused would leave a change half made.
local function require_rights(commands)
  local denied = {}
  for _, command in ipairs(commands) do
    if not redis.acl_check_cmd(unpack(command)) then denied[#denied + 1] = command[1] end
  end
  if #denied > 0 then
    refuse('denied', 'The Redis user may not run %s on the keys and channels of featsieve. Give it the ACL rules that '
      .. 'docs/deploying.md lists.', table.concat(denied, ', '))
  end
end

function api.get_rights(args)
  require_rights(args.commands)
  return {}
end

-- The processes that read uploads make these calls. They send no Celery tasks, and so need not load Celery.
local WITHOUT_TICKETS = {create_upload = true, renew_upload = true}

local succeeded, reply = pcall(function()
  if COMMANDS then require_rights(COMMANDS) end
  local value = api[ARGV[1]](cjson.decode(ARGV[2]))
  if not COMMANDS or WITHOUT_TICKETS[ARGV[1]] then return {value = value} end
  return {value = value, tickets = issue_tickets()}
end)
local refused = type(reply) == 'table' and reply.refused
if not succeeded and not refused then error(reply, 0) end
return cjson.encode(reply)
