-- Publishes [token, list, [[member..., node]...]] to the node that asks, and may add a member.
local sets, asker, channel, token, list, start, mode = unpack(ARGV, 1, 7)
local entrant, size = ARGV[8], tonumber(ARGV[9])
local rows, count = {}, 0

for _, node in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
  local row = {}
  if mode == 'some' then
    for place = 8, #ARGV do
      if redis.call('ZSCORE', sets .. node, start .. ARGV[place]) then
        row[#row + 1] = ARGV[place]
      end
    end
  else
    for _, entry in ipairs(redis.call('ZRANGEBYLEX', sets .. node, '[' .. start, '(' .. start .. '\255')) do
      -- After a gap more may be waiting than make one group.
      if mode ~= 'groups' or count < size - 1 then
        row[#row + 1] = entry:sub(#start + 1)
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
      redis.call('ZREM', sets .. row[#row], start .. row[place])
    end
  end
elseif mode == 'groups' or mode == 'at-most' and count < size then
  redis.call('ZADD', sets .. asker, 0, start .. entrant)
end
redis.call('PUBLISH', channel, string.rep('\0', 8) .. cjson.encode({ token, list, rows }))
