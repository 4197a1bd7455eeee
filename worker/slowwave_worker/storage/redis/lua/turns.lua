-- Queued turns (see index_queue.py) and sessions (see sessions.py).

-- The first queued turns: at most `most`, and no more once they come to `most_bytes`.
function procedures.peek_turns(order, turns, most, most_bytes)
  local found, bytes = {}, 0
  for _, id in ipairs(redis.call('ZRANGE', order, 0, most - 1)) do
    if bytes >= tonumber(most_bytes) then break end
    table.insert(found, redis.call('HGET', turns, id))
    bytes = bytes + #found[#found]
  end
  return found
end

-- `...` alternates ids and turns. An empty turn removes its id.
function procedures.put_turns(turns, totals, ...)
  local given, count, bytes = {...}, 0, 0
  for place = 1, #given, 2 do
    local id, turn = given[place], given[place + 1]
    bytes = bytes + #turn - redis.call('HSTRLEN', turns, id)
    if turn == '' then
      count = count - redis.call('HDEL', turns, id)
    else
      count = count + redis.call('HSET', turns, id, turn)
    end
  end
  procedures.tally(totals, 'turns', count)
  procedures.tally(totals, 'bytes', bytes)
end

function procedures.trim_session(session, messages, most)
  for _ = 1, redis.call('LLEN', messages) - most do
    redis.call('HDEL', session, '#' .. cjson.decode(redis.call('LPOP', messages))[1])
  end
end

-- Note a session among its owner's, by when it expires, and drop those that have.
function procedures.list_session(sessions, session, lifetime_s)
  redis.call('ZADD', sessions, now_ms() + lifetime_s * 1000, session)
  redis.call('ZREMRANGEBYSCORE', sessions, '-inf', now_ms() - 60000)
end
