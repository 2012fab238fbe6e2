// What a script finds around it: Lua 5.1's library as gopher-lua has it, less all that reaches outside.

const NUMBERS = String.raw`
local format, whole = string.format, math.tointeger

local function text(value)
  if math.type(value) ~= 'float' then return value end
  if whole(value) then return format('%d', value) end
  if value ~= value then return 'NaN' end
  if math.abs(value) == math.huge then return value > 0 and '+Inf' or '-Inf' end
  for digits = 1, 17 do
    local short = format('%.' .. digits - 1 .. 'e', value)
    if tonumber(short) == value then
      return math.abs(value) >= 1e6 and short or format('%.' .. digits .. 'g', value)
    end
  end
end

local function truncated(value)
  return math.type(value) == 'float' and whole((math.modf(value))) or value
end

local Operand = {}
local joint = setmetatable({}, { __concat = function(_, right) return setmetatable({ right }, Operand) end })
function Operand.__concat(left, operand)
  local right = operand[1]
  local a, b = type(left), type(right)
  if (a == 'string' or a == 'number') and (b == 'string' or b == 'number') then return text(left) .. text(right) end
  if a ~= 'table' and b ~= 'table' then error('cannot join ' .. a .. ' and ' .. b .. ' with ..', 2) end
  return left .. right
end
`

const BASE = String.raw`
local env = { _VERSION = 'Lua 5.1', unpack = table.unpack, print = function() end }
env._G = env
for name in ([[assert collectgarbage error getmetatable next pcall rawequal rawget rawset select
  setmetatable type xpcall]]):gmatch('%a+') do env[name] = _G[name] end

local function expectTable(value, name)
  if type(value) ~= 'table' then
    error(format("bad argument #1 to '%s' (table expected, got %s)", name, type(value)), 3)
  end
end

function env.tostring(value) return tostring(text(value)) end
function env.tonumber(value, base)
  if base and base ~= 10 then return tonumber(env.tostring(value), base) end
  return tonumber(value)
end
function env.loadstring(source) return load(source, '=text', 't', env) end
function env.ipairs(list) expectTable(list, 'ipairs') return ipairs(list) end

-- In a fixed order, or a message built from a map would change with every run.
function env.pairs(map)
  expectTable(map, 'pairs')
  local keys, at = {}, 0
  for key in next, map do keys[#keys + 1] = key end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then return type(a) < type(b) end
    return (type(a) == 'number' or type(a) == 'string') and a < b
  end)
  return function()
    repeat at = at + 1 until keys[at] == nil or rawget(map, keys[at]) ~= nil
    if keys[at] ~= nil then return keys[at], rawget(map, keys[at]) end
  end
end

local modules = { _G = env }
function env.require(name) return modules[name] or error(format('module %s not found', name), 2) end
local function provide(name, module) env[name], modules[name] = module, module end
`

const TABLE = String.raw`
provide('table', {
  getn = rawlen,
  maxn = rawlen,
  concat = function(list, separator, from, to)
    local texts = {}
    for at = math.max(from or 1, 1), math.min(to or #list, #list) do texts[#texts + 1] = text(list[at]) or false end
    return table.concat(texts, separator)
  end,
  insert = function(list, ...)
    expectTable(list, 'insert')
    local at, value = ...
    if select('#', ...) < 2 then list[#list + 1] = at
    elseif at < 1 or at > #list then list[at] = value
    else table.insert(list, at, value) end
  end,
  remove = function(list, at)
    expectTable(list, 'remove')
    return table.remove(list, at and at > 0 and math.min(at, #list + 1) or nil)
  end,
  -- Go sorts short lists by insertion, which keeps equals in their order and accepts <= as a comparison.
  sort = function(list, less)
    expectTable(list, 'sort')
    if #list > 100 then return table.sort(list, less) end
    less = less or function(a, b) return a < b end
    for last = 2, #list do
      for at = last, 2, -1 do
        if not less(list[at], list[at - 1]) then break end
        list[at], list[at - 1] = list[at - 1], list[at]
      end
    end
  end,
})
`

const OS = String.raw`
local readClock = false
local function now() readClock = true return os.time() end

provide('os', {
  difftime = function(a, b) return a - b end,
  time = function(date)
    if date == nil then return now() end
    local function field(name, default) return truncated(tonumber(date[name])) or default end
    -- Years are counted from March, so that a leap day comes last.
    local months = field('year', -1) * 12 + field('month', -1) - 3
    local year, month = months // 12, months % 12
    local days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + field('day', -1) - 719469
    return days * 86400 + field('hour', 12) * 3600 + field('min', 0) * 60 + field('sec', 0)
  end,
  date = function(layout, time)
    layout = string.gsub(layout or '%c', '%%[cZ]', { ['%c'] = '%d %b %y %H:%M UTC', ['%Z'] = 'UTC' })
    return os.date((string.gsub(layout, '^!?', '!')), truncated(time) or now())
  end,
})
`

const OPEN_LIBRARIES = String.raw`
local function openLibraries()
  local strings = { gfind = string.gmatch }
  for name in ('byte char find gmatch len lower match rep reverse sub upper'):gmatch('%a+') do
    local original = string[name]
    strings[name] = function(subject, ...) return original(text(subject), ...) end
  end
  function strings.sub(subject, from, to) return string.sub(text(subject), truncated(from), truncated(to)) end
  function strings.rep(subject, count) return string.rep(text(subject), truncated(count)) end
  function strings.gsub(subject, pattern, by, ...)
    -- A % before anything but a digit or another % stands for itself.
    if type(by) == 'string' then
      by = string.gsub(by, '%%(.?)', function(after) return not string.find(after, '[%d%%]') and '%%' .. after end)
    end
    return string.gsub(text(subject), pattern, text(by), ...)
  end
  function strings.format(layout, ...)
    local values, at = { ... }, 0
    return (string.gsub(layout, '(%%[-+ #%d.]*)(.)', function(flags, verb)
      if verb == '%' then return '%' end
      at = at + 1
      local value = values[at]
      if string.find('sv', verb, 1, true) or not tonumber(value) and verb ~= 'q' then
        return format(string.gsub(flags, '%.%d*$', verb == 's' and '%0' or '') .. 's', env.tostring(value))
      end
      return format(flags .. verb, string.find('cdioxX', verb, 1, true) and truncated(tonumber(value)) or value)
    end))
  end
  provide('string', strings)

  local maths = {
    atan2 = math.atan,
    mod = function(a, b) return a % b end,
    pow = function(a, b) return a ^ b end,
    log10 = function(a) return math.log(a, 10) end,
  }
  for name, member in next, math do maths[name] = member end
  provide('math', maths)
  provide('coroutine', coroutine)
end
`

const MAIN = String.raw`
local source, globals, isOpen = ...
if isOpen then openLibraries() end
for name, value in next, globals do env[name] = value end

local script, result = load(source, '=script', 't', env)
local ok = false
if script then
  getmetatable('').__index = env.string
  local results = table.pack(pcall(script, joint))
  ok, result = results[1], results[math.max(results.n, 2)]
end

local function cut(value) return string.sub(env.tostring(value), 1, 4000) end
local clock = tostring(readClock)
if not ok then return clock, 'error', type(result) == 'table' and 'it raised a table' or cut(result) end
local fields = {}
for key, value in next, type(result) == 'table' and result or {} do
  if type(key) == 'string' and #fields < 200 then
    fields[#fields + 1] = cut(key)
    fields[#fields + 1] = (type(value) == 'string' or type(value) == 'number') and cut(value) or ''
  end
end
return clock, type(result), table.unpack(fields)
`

/**
 * A Lua function of a script, its globals and whether it gets `string`, `math` and `coroutine`. It returns texts:
 * whether the clock was read, then "error" and a message, or the type of the result and its keys and values in turn.
 */
export const LIBRARY = [NUMBERS, BASE, TABLE, OS, OPEN_LIBRARIES, MAIN].join('')
