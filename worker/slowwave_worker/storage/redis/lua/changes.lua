-- The change feed (see changes.py). A feed is three keys:
--   feed           a hash: when it was `begun`, its `latest` number, and the last that was `dropped`
--   feed:entries   a sorted set of "<number> <ms> <user> <change>", scored by number
--   feed:by-user   a sorted set of "<user> <number>", to be read by prefix
-- It is not a stream, because a stream keeps the bytes of an entry that is deleted.

local function drop_old_changes(feed, last_to_go, oldest_ms)
  while true do
    local entry = redis.call('ZRANGE', feed .. ':entries', 0, 0)[1]
    local number, ms, user = string.match(entry, '(%d+) (%d+) (%S+)')
    if tonumber(number) > last_to_go and tonumber(ms) >= oldest_ms then return end
    redis.call('ZREM', feed .. ':entries', entry)
    redis.call('ZREM', feed .. ':by-user', user .. ' ' .. number)
    redis.call('HSET', feed, 'dropped', number)
  end
end

function procedures.publish_changes(feed, user, outbox, most, lifetime_s)
  local waiting = redis.call('LRANGE', outbox, 0, -1)
  if #waiting == 0 then return end
  local now, number = string.format('%.0f', now_ms()), 0
  redis.call('HSETNX', feed, 'begun', now)
  for _, change in ipairs(waiting) do
    number = redis.call('HINCRBY', feed, 'latest', 1)
    redis.call('ZADD', feed .. ':entries', number, table.concat({number, now, user, change}, ' '))
    redis.call('ZADD', feed .. ':by-user', 0, user .. ' ' .. number)
  end
  drop_old_changes(feed, number - most, now - 1000 * lifetime_s)
  for _, part in ipairs({'', ':entries', ':by-user'}) do
    redis.call('EXPIRE', feed .. part, lifetime_s)
  end
  redis.call('DEL', outbox)
end

function procedures.withdraw_changes(feed, user)
  local first, last = '[' .. user .. ' ', '(' .. user .. '!'  -- the character after a space
  for _, listed in ipairs(redis.call('ZRANGEBYLEX', feed .. ':by-user', first, last)) do
    local number = string.match(listed, ' (%d+)')
    redis.call('ZREMRANGEBYSCORE', feed .. ':entries', number, number)
  end
  redis.call('ZREMRANGEBYLEX', feed .. ':by-user', first, last)
end
