-- Runs one Transaction (see database.py). The files before this one have added to `procedures`.

local function run(name, ...)
  if procedures[name] then return procedures[name](...) end
  return redis.call(name, ...)
end

function procedures.unless_exists(key, ...)
  if redis.call('EXISTS', key) == 0 then run(...) end
end

-- A counter in a hash, which leaves no field behind at zero.
function procedures.tally(key, field, change)
  if redis.call('HINCRBY', key, field, change) == 0 then redis.call('HDEL', key, field) end
end

-- A number that only rises, for as long as it lasts.
function procedures.raise_mark(key, value, lifetime_s)
  if tonumber(value) > tonumber(redis.call('GET', key) or 0) then
    redis.call('SET', key, value, 'EX', lifetime_s)
  end
end

local plan = cjson.decode(ARGV[1])
for number, expectation in ipairs(plan.expectations) do
  local found = redis.call(unpack(expectation.command))
  if type(found) == 'table' then found = #found end
  if tostring(found or '') ~= expectation.value then return number end
end

-- At maxmemory Redis refuses a script's first write if it could take up memory, and no later one.
-- Workers must be able to write in order to drain the backlog, so they open with a harmless one.
if plan.even_when_full then redis.call('DEL', 'slowwave:nothing') end

local results = {}
for number, command in ipairs(plan.commands) do
  results[number] = run(unpack(command)) or false
end
return results
