-- A queue of jobs (see job_queue.py). A job's id is its owner's key, or that and "/" and more.
-- Each job is in one of these, under the queue's prefix:
--   :delayed        by when it is due
--   :ready:<owner>  by priority. Owners with ready jobs take turns, in :live or else in :bulk
--   :claimed        by when to look whether its lease has run out

local MOVES_PER_CLAIM = 500

local function line_up(queue, owner)
  local best = redis.call('ZRANGE', queue .. ':ready:' .. owner, 0, 0, 'WITHSCORES')
  local line = best[1] and (tonumber(best[2]) < 0 and ':live' or ':bulk')
  for _, other in ipairs({':live', ':bulk'}) do
    if other ~= line then redis.call('ZREM', queue .. other, owner) end
  end
  if line then redis.call('ZADD', queue .. line, 'NX', now_ms(), owner) end
end

local function owner_of(job) return string.match(job, '^[^/]+') end

local function make_ready(queue, job)
  local priority = redis.call('HGET', queue .. ':priority', job) or 0
  redis.call('ZREM', queue .. ':delayed', job)
  redis.call('ZADD', queue .. ':ready:' .. owner_of(job), priority, job)
  line_up(queue, owner_of(job))
end

function procedures.schedule_job(queue, job, due, priority)
  redis.call('HSET', queue .. ':priority', job, priority)
  if redis.call('ZSCORE', queue .. ':claimed', job) then
    redis.call('SADD', queue .. ':changed', job) -- its holder may not have seen the new work
  elseif tonumber(due) == 0 or redis.call('ZSCORE', queue .. ':ready:' .. owner_of(job), job) then
    make_ready(queue, job)
  else
    redis.call('ZADD', queue .. ':delayed', due, job)
  end
end

function procedures.hurry_job(queue, job)
  local priority = redis.call('HGET', queue .. ':priority', job)
  if priority then procedures.schedule_job(queue, job, 0, priority) end
end

-- `due` is empty if the holder knows of no more to do. `...` are keys that hold the job's work.
function procedures.release_job(queue, job, lease, due, ...)
  if select('#', ...) > 0 and redis.call('EXISTS', ...) > 0 then due = 0 end
  redis.call('DEL', lease)
  redis.call('ZREM', queue .. ':claimed', job)
  if redis.call('SREM', queue .. ':changed', job) == 1 or tonumber(due) == 0 then
    make_ready(queue, job)
  elseif due ~= '' then
    redis.call('ZADD', queue .. ':delayed', due, job)
  else
    redis.call('HDEL', queue .. ':priority', job)
  end
end

function procedures.postpone_job(queue, job, lease, delay_ms)
  redis.call('DEL', lease)
  redis.call('ZADD', queue .. ':claimed', 'XX', now_ms() + delay_ms, job)
end

local function up_to(key, score)
  return redis.call('ZRANGEBYSCORE', key, '-inf', score, 'LIMIT', 0, MOVES_PER_CLAIM)
end

local function gather_due_jobs(queue, leases, now)
  for _, job in ipairs(up_to(queue .. ':delayed', now)) do make_ready(queue, job) end
  for _, job in ipairs(up_to(queue .. ':claimed', now_ms())) do
    local left_ms = redis.call('PTTL', leases .. job)
    if left_ms > 0 then
      redis.call('ZADD', queue .. ':claimed', now_ms() + left_ms, job)
    else
      redis.call('ZREM', queue .. ':claimed', job)
      make_ready(queue, job)
    end
  end
end

-- Returns whether more are ready, and then the jobs. `...` are keys that hold the queue up.
function procedures.claim_jobs(queue, leases, token, lifetime_ms, now, most, ...)
  if redis.call('EXISTS', ...) > 0 then return {0} end
  gather_due_jobs(queue, leases, now)
  local owner = redis.call('ZPOPMIN', queue .. ':live')[1] or redis.call('ZPOPMIN', queue .. ':bulk')[1]
  if not owner then return {0} end
  local popped, answer = redis.call('ZPOPMIN', queue .. ':ready:' .. owner, most), {0}
  for place = 1, #popped, 2 do
    local job = popped[place]
    redis.call('SET', leases .. job, token, 'PX', lifetime_ms)
    redis.call('ZADD', queue .. ':claimed', now_ms() + lifetime_ms, job)
    redis.call('SREM', queue .. ':changed', job)
    table.insert(answer, job)
  end
  line_up(queue, owner)
  answer[1] = redis.call('EXISTS', queue .. ':live', queue .. ':bulk')
  return answer
end

function procedures.has_due_jobs(queue, now, ...)
  if redis.call('EXISTS', ...) > 0 then return 0 end
  return redis.call('EXISTS', queue .. ':live', queue .. ':bulk')
    + redis.call('ZCOUNT', queue .. ':delayed', '-inf', now)
    + redis.call('ZCOUNT', queue .. ':claimed', '-inf', now_ms())
end
