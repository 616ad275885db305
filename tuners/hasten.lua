--- Makes an image as fast as its flash allows.
---
--- The problem. A few functions take most of the time, and building one for speed costs bytes. A trial
--- gives only the time of the whole program, and there are far fewer trials than functions.
---
--- The idea. Each change is a purchase: it costs bytes and saves time, or the other way round. Changes
--- are measured in groups. One trial measures half of a group, and the other half is what remains, so
--- the search halves its way to the hot code. It always halves the group whose bytes and time are both
--- worth most. From time to time it fills the free flash with the groups that save the most time for
--- each byte, and measures that basket. Once no group is worth halving, it prices single settings too.
---
--- Why it is right. The effects of changes add up only roughly, but the sums only choose what to try.
--- The result is the best basket that has been built and measured.

--- A group is halved while that could save this share of the time. Where readings are noisy, less than
--- `NOISE` of the time is no effect at all.
local WORTH_HALVING, NOISE = 0.002, 0.015

--- Building everything for speed is tried if the flash may grow by this share.
local ROOM_FOR_SPEED = 0.1

--- That is tried at most so many times, each time without another function that the audit has blamed.
local MOST_BLAMED = 5

--- A basket is tried after so many prices have been learned.
local PRICES_PER_BASKET = 5

--- Settings that often make hot code faster. Those that the image's compiler lacks are passed over.
local FOR_SPEED = {
  { pipeline = "speed" },
  { ["all:no-outline"] = true },
  { ["-freorder-blocks-algorithm"] = "stc" },
  { ["-ftree-ch"] = "on" },
  { ["-funroll-loops"] = "on" },
  { ["-finline-functions"] = "on" },
  { ["-ftree-vectorize"] = "on" },
  { ["-funswitch-loops"] = "on" },
  { ["-fipa-cp-clone"] = "on" },
  { ["-fpeel-loops"] = "on" },
  { ["-fschedule-insns"] = "on" },
  { ["-fschedule-insns"] = "off" },
  { ["-ftracer"] = "on" },
  { ["-falign-functions"] = "off", ["-falign-loops"] = "off", ["-falign-jumps"] = "off" },
}

--- Ways to build one function for speed, as prefixes of its settings. The search halves with the first,
--- and prices the others for each function that proves to be hot. The passes give its loops the shape
--- that the level for size denies them, and "own:" frees it from the module's options for size.
local LOOP_PASSES = "rotate licm indvars combine pre clean"
local GRADES = {
  { ["fn:balance:"] = true, ["own:"] = "none", ["passes:"] = LOOP_PASSES },
  { ["fn:speed:"] = true, ["own:"] = "none", ["passes:"] = LOOP_PASSES },
  { ["fn:no-outline:"] = true, ["own:"] = "none", ["passes:"] = LOOP_PASSES },
}

--- Something that is taken or left as a whole.
---@class lope.Change
---@field settings table<string, any>
---@field weight number About how many bytes it concerns, to balance halves.
---@field part string? The function or unit that it builds for speed. A basket has one such change for each.

--- A configuration that has been built.
---@class lope.Reading
---@field candidate lope.Configuration
---@field size integer
---@field time number? None where the image was too large to run.
---@field free integer? The bytes that it may still grow by.
---@field parts table<string, integer> The bytes of each function.

--- Some changes, and what they add to a reading.
---@class lope.Group
---@field changes lope.Change[]
---@field base lope.Reading
---@field bytes number?
---@field time number?
---@field is_busy boolean?

---@param candidate lope.Configuration
---@param details table?
---@return lope.Reading?
local function reading_of(candidate, details)
  if details and details.parts and details.size then
    local size, parts = details.size, details.parts
    return { candidate = candidate, size = size, time = details.value, free = details.free, parts = parts }
  end
end

--- Whether the image takes every one of some settings.
---@param env lope.Env
---@param settings table<string, any>
---@return boolean
local function takes(env, settings)
  local taken = env.parameters:adapt(settings)
  for name in pairs(settings) do
    if taken[name] == nil then
      return false
    end
  end
  return true
end

--- The change that builds one function for speed.
---@param env lope.Env
---@param name string
---@param grade table<string, any>
---@param bytes integer
---@return lope.Change
local function hastening(env, name, grade, bytes)
  local settings = {}
  for prefix, value in pairs(grade) do
    settings[prefix .. name] = value
  end
  return { settings = env.parameters:adapt(settings), weight = bytes, part = name }
end

--- The changes that build each function for speed, or else each unit. Neighbours in the list tend to call each other.
---@param env lope.Env
---@param start lope.Reading
---@return lope.Change[]
local function hastenings(env, start)
  local changes = {}
  for _, parameter in ipairs(env.parameters) do
    if parameter.trait == "speed" and start.parts[parameter.part] then
      table.insert(changes, hastening(env, parameter.part, GRADES[1], start.parts[parameter.part]))
    end
  end
  for _, unit in ipairs(not changes[1] and env.parameters.units or {}) do
    local settings = { ["@" .. unit .. ":-O"] = 2 }
    if takes(env, settings) then
      table.insert(changes, { settings = settings, weight = 1, part = unit })
    end
  end
  return changes
end

--- A change for each setting in which two configurations differ.
---@param env lope.Env
---@param from lope.Configuration
---@param to lope.Configuration
---@return lope.Change[]
local function differences(env, from, to)
  local changes = {}
  for _, parameter in ipairs(env.parameters) do
    local name = parameter.name
    if from[name] ~= to[name] and name ~= "level" then
      table.insert(changes, { settings = { [name] = to[name] == nil and parameter.default or to[name] }, weight = 1 })
    end
  end
  return changes
end

--- Cuts a list of changes into two runs of about equal weight.
---@param changes lope.Change[]
---@return lope.Change[] first
---@return lope.Change[] second
local function halve(changes)
  local total = 0
  for _, change in ipairs(changes) do
    total = total + change.weight
  end
  local count, weight = 1, changes[1].weight
  while count < #changes - 1 and weight + changes[count + 1].weight / 2 < total / 2 do
    count = count + 1
    weight = weight + changes[count].weight
  end
  return table.move(changes, 1, count, 1, {}), table.move(changes, count + 1, #changes, 1, {})
end

--- The first groups of some changes. A trial of them all would be the slowest to build, and would tell the least.
---@param changes lope.Change[]
---@return lope.Change[][]
local function quarters(changes)
  local groups = {}
  for _, half in ipairs(changes[2] and { halve(changes) } or { changes }) do
    for _, quarter in ipairs(half[2] and { halve(half) } or { half }) do
      table.insert(groups, quarter)
    end
  end
  return groups
end

--- The prices that are known so far, and the changes that have yet to get one.
---@class lope.Market
---@field env lope.Env
---@field run lope.Run
---@field start lope.Reading What every basket is added to.
---@field latest lope.Reading The last basket that ran.
---@field groups lope.Group[] Those with a price, and those that were too large to run.
---@field unpriced lope.Group[]
---@field rate number The time that a byte is worth: what the first byte that is lacking would save.
---@field surplus number By how many bytes the last basket was larger than its prices said.
---@field learned integer Prices since the last basket.
---@field flying integer Trials whose readings have not come yet.
---@field is_basket_busy boolean?
---@field is_offered table<any, boolean> The hot functions and the single settings that have had their turn.
---@field singles table<string, any>[] Each setting for the whole image, in a table of its own.
---@field priors number[] The prior of each of those.
---@field is_barred table<string, boolean> The functions and units that the audit has blamed.
local Market = {}
Market.__index = Market

---@param base lope.Configuration
---@param groups { changes: lope.Change[] }[]
---@return lope.Configuration
function Market:with(base, groups)
  local settings = { level = "size" }
  for _, group in ipairs(groups) do
    for _, change in ipairs(group.changes) do
      for name, value in pairs(self.is_barred[change.part] and {} or change.settings) do
        settings[name] = value
      end
    end
  end
  return self.run.space:with(base, settings)
end

--- The groups that save the most time within the free flash. It also sets the rate.
---@return lope.Group[] chosen
---@return number bytes What their prices add up to.
function Market:fill()
  local chosen, purchases, sales, bytes = {}, {}, {}, 0
  local noise = self.run.noisy and NOISE * self.start.time or 0
  for _, group in ipairs(self.groups) do
    if group.time and group.time < -noise and group.bytes > 0 then
      table.insert(purchases, group)
    elseif group.time and group.bytes <= 0 and group.time < -noise then
      table.insert(chosen, group)
      bytes = bytes + group.bytes
    elseif group.time and group.bytes < 0 then
      table.insert(sales, group)
    end
  end
  table.sort(purchases, function(a, b)
    return a.time / a.bytes < b.time / b.bytes
  end)
  table.sort(sales, function(a, b)
    return a.time / -a.bytes < b.time / -b.bytes
  end)

  -- A purchase costs bytes and saves time, and a sale does the opposite. Sales make room for the purchases that
  -- save more time for each byte than those sales lose.
  local room = (self.start.free or math.huge) - self.surplus
  local function sell_while_over(needed, worth)
    while sales[1] and bytes + needed > room and sales[1].time / -sales[1].bytes < worth do
      bytes = bytes + sales[1].bytes
      table.insert(chosen, table.remove(sales, 1))
    end
  end
  sell_while_over(0, math.huge)
  self.rate = 0
  local position_of = {} -- In `chosen`, by the part.
  for _, group in ipairs(purchases) do
    local part = not group.changes[2] and group.changes[1].part
    local rival = chosen[position_of[part]] or { bytes = 0, time = 0 }
    local more, saving = group.bytes - rival.bytes, rival.time - group.time
    if saving > 0 then
      sell_while_over(more, saving / math.max(more, 1))
      if bytes + more <= room then
        local position = position_of[part] or #chosen + 1
        chosen[position], position_of[part or group], bytes = group, position, bytes + more
      elseif self.rate == 0 then
        self.rate = saving / math.max(more, 1)
      end
    end
  end
  return chosen, bytes
end

--- The time that halving a group might win: no more than it saves, nor than its bytes would buy elsewhere.
---@param group lope.Group
---@return number
function Market:promise(group)
  if group.is_busy or not group.changes[2] then
    return 0
  elseif not group.time then
    return math.huge
  end
  return math.min(math.abs(group.time or 0), self.rate * math.abs(group.bytes or 0))
end

--- The group that is most worth halving, if any is.
---@return lope.Group?
function Market:most_promising()
  local best, most = nil, (self.run.noisy and NOISE or WORTH_HALVING) * self.start.time
  for _, group in ipairs(self.groups) do
    if self:promise(group) > most then
      best, most = group, self:promise(group)
    end
  end
  return best
end

--- The other ways to build each function that is known to be hot, and inlining it.
---@return lope.Group[]
function Market:offers_for_hot_code()
  local offers = {}
  for _, group in ipairs(self.groups) do
    local name = not group.changes[2] and group.changes[1].part
    local is_hot = group.time and group.time < -WORTH_HALVING * self.start.time
    if name and is_hot and self.start.parts[name] and not self.is_offered[name] then
      self.is_offered[name] = true
      for i = 2, #GRADES do
        table.insert(offers, { changes = { hastening(self.env, name, GRADES[i], 1) }, base = self.start })
      end
      local inlining = { settings = { ["fn:inline:" .. name] = true }, weight = 1 }
      if takes(self.env, inlining.settings) then
        table.insert(offers, { changes = { inlining }, base = self.start })
      end
    end
  end
  return offers
end

--- A setting that has not been priced yet. Those for speed come first, and then others are drawn by their priors.
---@return lope.Group?
function Market:offer_of_setting()
  local offers, space = table.move(FOR_SPEED, 1, #FOR_SPEED, 1, {}), assert(self.env.parameters)
  for _ = 1, self.singles[1] and 20 or 0 do
    table.insert(offers, self.singles[self.run.random:weighted(self.priors)])
  end
  for _, settings in ipairs(offers) do
    local is_new = not self.is_offered[settings] and takes(self.env, settings)
    for name in pairs(is_new and settings or {}) do
      is_new = is_new and self.latest.candidate[name] == nil and (space.portfolio[1] or {})[name] == nil
    end
    if is_new then
      self.is_offered[settings] = true
      return { changes = { { settings = settings, weight = 1 } }, base = self.latest }
    end
  end
end

--- Prices a group by a trial of it.
---@param group lope.Group
---@param reading lope.Reading?
function Market:price(group, reading)
  if reading then
    group.bytes = reading.size - group.base.size
    group.time = reading.time and reading.time - group.base.time
  end
  self.learned = self.learned + 1
  table.insert(self.groups, group)
end

--- Replaces a group by its halves, given a trial of the first.
---@param whole lope.Group
---@param first lope.Group
---@param second lope.Group
---@param reading lope.Reading?
function Market:split(whole, first, second, reading)
  for i, group in ipairs(self.groups) do
    if group == whole then
      table.remove(self.groups, i)
    end
  end
  self:price(first, reading)
  -- Where one half alone takes more bytes than both, they interact, and what remains says nothing of the other.
  if whole.time and first.time and math.abs(first.bytes) <= math.abs(whole.bytes) then
    second.bytes, second.time = whole.bytes - first.bytes, whole.time - first.time
    table.insert(self.groups, second)
  else
    table.insert(self.unpriced, second)
  end
end

--- The next trial, and what to do with its reading.
---@return lope.Configuration?
---@return fun(reading: lope.Reading?)?
function Market:propose()
  local basket, bytes = self:fill()
  local whole = self:most_promising()
  local is_due = self.learned >= PRICES_PER_BASKET or self.learned > 0 and self.run:progress() > 0.75
  if is_due and not self.is_basket_busy then
    self.learned, self.is_basket_busy = 0, true
    return self:with(self.start.candidate, basket),
      function(reading)
        self.is_basket_busy = false
        if reading then
          local surplus = reading.size - self.start.size - bytes
          -- A basket that is over the limit is filled again at once, if the next would differ.
          if reading.free and reading.free < 0 and basket[1] and surplus ~= self.surplus then
            self.learned = PRICES_PER_BASKET
          end
          self.surplus, self.latest = surplus, reading.time and reading or self.latest
        end
      end
  elseif whole and not self.unpriced[1] then
    local first, second = halve(whole.changes)
    local halves = { { changes = first, base = whole.base }, { changes = second, base = whole.base } }
    whole.is_busy = true
    return self:with(whole.base.candidate, { halves[1] }),
      function(reading)
        self:split(whole, halves[1], halves[2], reading)
      end
  end
  self.unpriced = self.unpriced[1] and self.unpriced or self:offers_for_hot_code()
  local group = table.remove(self.unpriced, 1)
  if not group and self.flying < self.run.jobs then -- A single setting only fills a core that would be idle.
    group = self:offer_of_setting()
  end
  if group then
    return self:with(group.base.candidate, { group }), function(reading)
      self:price(group, reading)
    end
  end
end

--- Builds everything for speed, less the functions that the audit blames.
---@param env lope.Env
---@param run lope.Run
---@param starts lope.Configuration[]
---@return lope.Reading? fastest Of those that are within the limits.
local function all_for_speed(env, run, starts)
  local fastest
  for _ = 1, MOST_BLAMED do
    local _, details = run:evaluate(starts)
    local mended = {}
    for i, start in ipairs(starts) do
      local reading, blamed = reading_of(start, details[i]), (details[i] or {}).blamed or {}
      local exception = env.parameters:adapt({
        ["fn:speed:" .. (blamed["function"] or "")] = true,
        ["@" .. (blamed.unit or "") .. ":-O"] = "s",
      })
      if reading and reading.time and (reading.free or 0) >= 0 and not details[i].breaks_limit then
        fastest = (not fastest or reading.time < fastest.time) and reading or fastest
      elseif next(exception) then
        table.insert(mended, run.space:with(start, exception))
      end
    end
    starts = mended
    if not starts[1] then
      break
    end
  end
  return fastest
end

--- Where the search starts, and the groups that it prices first.
---@param env lope.Env
---@param run lope.Run
---@return lope.Reading? start None if no image can be run.
---@return lope.Change[][] groups
local function open(env, run)
  local space = assert(env.parameters)
  local starts = { space:adapt({ level = "size" }), space.portfolio[1] or space:adapt({ level = "size" }) }
  local _, details = run:evaluate(starts)
  local plain, small = reading_of(starts[1], details[1]), reading_of(starts[2], details[2])
  if plain and (plain.free or math.huge) > ROOM_FOR_SPEED * plain.size then
    local fastest = all_for_speed(env, run, {
      space:adapt({ ["all:speed"] = true, pipeline = "speed", ["-O"] = 3 }),
      space:adapt({ ["all:speed"] = true, ["-O"] = 2 }),
    })
    if fastest then
      return fastest, {}
    end
  end
  if plain and plain.time then
    return plain, { differences(env, starts[1], starts[2]), table.unpack(quarters(hastenings(env, plain))) }
  elseif small and small.time then
    return small, { differences(env, starts[2], starts[1]), table.unpack(quarters(hastenings(env, small))) }
  end
  return nil, {}
end

---@param env lope.Env
---@param run lope.Run
---@param start lope.Reading
---@return lope.Market
local function new_market(env, run, start)
  local market = { env = env, run = run, start = start, latest = start, rate = 0, surplus = 0, learned = 0 }
  market.groups, market.unpriced, market.is_offered, market.is_barred = {}, {}, {}, {}
  market.singles, market.priors, market.flying = {}, {}, 0
  for _, parameter in ipairs(env.parameters) do
    for _, value in ipairs(not parameter.part and parameter.kind == "enum" and parameter.values or {}) do
      if value ~= parameter.default then
        table.insert(market.singles, { [parameter.name] = value })
        table.insert(market.priors, env.parameters:prior(parameter, value) or 1)
      end
    end
  end
  return setmetatable(market, Market)
end

return {
  description = "Finds the hot code of an image by halving, and spends the free flash on building it for speed.",
  searches = { "configuration" },

  ---@param env lope.Env
  ---@param run lope.Run
  run = function(env, run)
    local start, groups = open(env, run)
    if not start then -- No image runs yet, or this is no search for speed. The cost is then all that is known.
      return run:hand_over("odds")
    end
    local market = new_market(env, run, start)
    for _, changes in ipairs(groups) do
      if changes[1] then
        table.insert(market.unpriced, { changes = changes, base = start })
      end
    end
    run:stream(function()
      local candidate, learn = market:propose()
      market.flying = market.flying + (candidate and 1 or 0)
      return candidate, learn
    end, function(candidate, _, learn, details)
      market.flying = market.flying - 1
      local blamed = details and details.blamed or {}
      market.is_barred[blamed["function"] or blamed.unit or ""] = true
      learn(reading_of(candidate, details))
    end)
  end,
}
