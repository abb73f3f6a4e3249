// Keys come in pairs: the user's key, then its guard. The floor and the lease share the guard so that Redis
// cannot evict one without the other. Times are by the clock of Redis.
const GUARD = `
local EPOCH, VERSION, GONE, SINCE, FLOOR_END, HOLDER, LEASE_END, SPOILT = 1, 2, 3, 4, 5, 6, 7, 8
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function opened(packed)
  return packed and cmsgpack.unpack(packed) or { 0, -1, 0, 0, 0, '', 0, 0 }
end
local function save(name, guard)
  local left = math.max(guard[FLOOR_END], guard[LEASE_END]) - now
  if left <= 0 then return redis.call('DEL', name) end
  redis.call('SET', name, cmsgpack.pack(guard), 'PX', string.format('%d', left))
end
`

/** ARGV: the stamp that a value must start with, the holder, the lease's length. */
const CLAIM = `
local value, packed = unpack(redis.call('MGET', KEYS[1], KEYS[2]))
if value and string.sub(value, 1, #ARGV[1]) == ARGV[1] then
  local left = redis.call('PTTL', KEYS[1])
  if left > 0 then return { value, left } end
end
${GUARD}
local guard = opened(packed)
if guard[LEASE_END] > now then return {} end
guard[HOLDER], guard[LEASE_END], guard[SPOILT] = ARGV[2], now + ARGV[3], 0
save(KEYS[2], guard)
return { 0, guard[FLOOR_END] - now, now - guard[SINCE], string.format('%d', guard[VERSION]), guard[GONE] }
`

/** ARGV: the holder, how much longer the lease lasts, and perhaps a value and its time to live. */
const HOLD = `${GUARD}
local guard = opened(redis.call('GET', KEYS[2]))
if guard[HOLDER] ~= ARGV[1] or guard[LEASE_END] <= now then return 0 end
guard[LEASE_END] = now + ARGV[2]
local stores = ARGV[3] and guard[SPOILT] == 0
if stores then redis.call('SET', KEYS[1], ARGV[3], 'PX', ARGV[4]) end
save(KEYS[2], guard)
return stores and 1 or 0
`

/** ARGV: how long a floor stands, and each key's epoch, version and gone, in one JSON list. */
const INVALIDATE = `${GUARD}
local values, floors, floorEnd = {}, cjson.decode(ARGV[2]), now + ARGV[1]
for i = 1, #KEYS / 2 do values[i] = KEYS[2 * i - 1] end
-- First, because a Redis that is full lets a script go on once it has written.
redis.call('DEL', unpack(values))
local fresh = opened(nil)
fresh[SINCE], fresh[FLOOR_END] = now, floorEnd
local call, pack, keys, lasting, new = redis.call, cmsgpack.pack, KEYS, ARGV[1], nil
for i = 1, #values do
  local epoch, version, gone = floors[3 * i - 2], floors[3 * i - 1], floors[3 * i]
  if not new or epoch ~= fresh[EPOCH] or version ~= fresh[VERSION] or gone ~= fresh[GONE] then
    fresh[EPOCH], fresh[VERSION], fresh[GONE] = epoch, version, gone
    new = pack(fresh)
  end
  -- Most keys have no guard, and take this one command.
  local packed = call('SET', keys[2 * i], new, 'PX', lasting, 'NX', 'GET')
  if packed then
    local guard = opened(packed)
    local below = epoch < guard[EPOCH]
      or (epoch == guard[EPOCH] and guard[GONE] == 0 and version >= 0 and version < guard[VERSION])
    if not below or guard[FLOOR_END] <= now then
      for field = EPOCH, FLOOR_END do guard[field] = fresh[field] end
    end
    guard[SPOILT] = 1
    save(KEYS[2 * i], guard)
  end
end
`

export const SCRIPTS = { weirClaim: CLAIM, weirHold: HOLD, weirInvalidate: INVALIDATE }

type Argument = string | number | Buffer

/** What ioredis makes of them. */
export interface Scripted {
  weirClaimBuffer(...args: Argument[]): Promise<[] | [Buffer, number] | [0, number, number, Buffer, number]>
  weirHold(...args: Argument[]): Promise<number>
  weirInvalidate(args: Argument[]): unknown
}
