-- Leases (see leases.py).

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + time[2] / 1000
end

-- The token is Redis's time in milliseconds, forced to rise. So it orders writers even if Redis is
-- replaced by an empty one, and is small enough to stay exact as a float in a Qdrant filter.
function procedures.take_lease(key, blocker, counter, lifetime_ms)
  if redis.call('EXISTS', key, blocker) > 0 then return false end
  local last = tonumber(redis.call('GET', counter) or 0)
  local token = string.format('%.0f', math.max(math.floor(now_ms()), last + 1))
  redis.call('SET', counter, token)
  redis.call('SET', key, token, 'PX', lifetime_ms)
  return token
end

function procedures.extend_lease(key, token, lifetime_ms)
  if redis.call('GET', key) == token then redis.call('PEXPIRE', key, lifetime_ms) end
end
