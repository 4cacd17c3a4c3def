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

local succeeded, reply = pcall(function()
  if COMMANDS then require_rights(COMMANDS) end
  local value = api[ARGV[1]](cjson.decode(ARGV[2]))
  return {value = value, tickets = COMMANDS and issue_tickets()}
end)
if not succeeded and not (type(reply) == 'table' and reply.refused) then error(reply, 0) end
return cjson.encode(reply)
