-- Publishes [token, list, [[member..., node]...]] to the node that asks, and may add a member.
local sets, asker, channel, token, list, prefix, mode = unpack(ARGV, 1, 7)
local newcomer, size = ARGV[8], tonumber(ARGV[9])
local rows, count = {}, 0

for _, node in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
  local row = {}
  if mode == 'some' then
    for place = 8, #ARGV do
      if redis.call('ZSCORE', sets .. node, prefix .. ARGV[place]) then
        row[#row + 1] = ARGV[place]
      end
    end
  else
    for _, entry in ipairs(redis.call('ZRANGEBYLEX', sets .. node, '[' .. prefix, '(' .. prefix .. '\255')) do
      -- After a gap more may be waiting than make one group.
      if mode ~= 'groups' or count < size - 1 then
        row[#row + 1] = entry:sub(#prefix + 1)
        count = count + 1
      end
    end
  end
  row[#row + 1] = node
  rows[#rows + 1] = row
end

if mode == 'groups' and count == size - 1 then
  for _, row in ipairs(rows) do
    for place = 1, #row - 1 do
      redis.call('ZREM', sets .. row[#row], prefix .. row[place])
    end
  end
elseif mode == 'groups' or mode == 'at-most' and count < size then
  redis.call('ZADD', sets .. asker, 0, prefix .. newcomer)
end
redis.call('PUBLISH', channel, string.rep('\0', 8) .. cjson.encode({ token, list, rows }))
