-- Browsers that have signed in. A session lasts until it is ended or its time is up.

function api.start_session(args)
  call('SET', key('session', args.id), args.proof, 'EX', args.seconds)
  return {}
end

function api.get_session(args)
  return {proof = call('GET', key('session', args.id)) or nil}
end

function api.end_session(args)
  call('DEL', key('session', args.id))
  return {}
end
