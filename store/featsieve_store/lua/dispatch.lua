-- Calls the function that ARGV[1] names, with the JSON object in ARGV[2].

local succeeded, reply = pcall(api[ARGV[1]], cjson.decode(ARGV[2]))
if not succeeded and not (type(reply) == 'table' and reply.refused) then error(reply, 0) end
return cjson.encode(reply)
