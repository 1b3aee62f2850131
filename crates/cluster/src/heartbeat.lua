-- Renews a node's lease, drops the leases that have run out, and lists the live nodes.
-- Only Redis's own clock is read. Returns nothing to a node that had a lease and has lost it.
local leases, beats, entries = KEYS[1], KEYS[2], KEYS[3]
local node, beat, lease, is_first = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4] == '1'
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

for _, gone in ipairs(redis.call('ZRANGEBYSCORE', leases, '-inf', now)) do
  redis.call('ZREM', leases, gone)
  redis.call('HDEL', beats, gone)
end
if not is_first and not redis.call('ZSCORE', leases, node) then
  return {}
end
redis.call('ZADD', leases, now + lease, node)
redis.call('HSET', beats, node, beat)
redis.call('PEXPIRE', leases, lease)
redis.call('PEXPIRE', beats, lease)
redis.call('PEXPIRE', entries, lease)
return redis.call('HGETALL', beats)
