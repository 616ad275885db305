--- What earlier searches of the same program have measured, so that a search goes on where they stopped.
---
--- A size depends only on the candidate and on the objective's `content`, which stands for the sources,
--- the flags and the tools. So a remembered size is the one that a build would give, and a search takes
--- the same path whether it remembers or not. Only sizes are kept, and never a verdict: a remembered
--- candidate that would become the best is built again, and then audited like any other.
local Notebook = require("lope.util.notebook")
local batches = require("lope.batches")
local candidates = require("lope.candidates")
local core = require("lope.core")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")

---@class lope.Memory
---@field recalled integer The trials and probes that it has answered.
---@field private notebook lope.Notebook
---@field private place string Names the note that holds the best configuration.
local Memory = {}
Memory.__index = Memory

--- The memory of a search; nil where it must measure everything itself. A search that names its tuner and has a time
--- limit gets none. Such searches often compare tuners, and none should gain by another's work.
---@param env lope.Env
---@param objective lope.Objective
---@param options table Those of lope.tune.
---@return lope.Memory?
function Memory.open(env, objective, options)
  local is_wanted = os.getenv("LOPE_MEMORY") ~= "off" and not (options.tuner and options.time)
  local content = is_wanted and objective.name == "size" and objective.content and objective.content()
  if not content then
    return nil
  end
  local notebook =
    Notebook.open(table.concat({ "search 1", core.version, env.name, env.compiler_version, content }, " "))
  local place = json.encode({ "best", env.benchmark.uri, options.limits or {} })
  return setmetatable({ notebook = notebook, place = place, recalled = 0 }, Memory)
end

--- A batch for a list, in which only the items without a note are built.
---@private
---@param items table[]
---@param name_of fun(item: table): string? Nil for one that is not to be remembered.
---@param submit fun(items: table[]): lope.Batch
---@return lope.Batch
function Memory:batch(items, name_of, submit)
  local names, notes, fresh = {}, {}, {}
  for i, item in ipairs(items) do
    names[i] = name_of(item)
    notes[i] = names[i] and self.notebook:get(names[i])
    if not notes[i] then
      table.insert(fresh, item)
    end
  end
  local building = fresh[1] and submit(fresh)
  return batches.new(function(seconds)
    return not building or building:wait(seconds)
  end, function()
    local costs, failures, details, at = {}, {}, {}, 0
    local built_costs, built_failures, built_details = {}, {}, nil
    if building then
      built_costs, built_failures, built_details = building:finish()
    end
    for i = 1, #items do
      if notes[i] then
        local note = json.decode(notes[i])
        costs[i], details[i], self.recalled = note.cost, note.details, self.recalled + 1
        if note.details then
          note.details.product = { remembered = note }
        end
      else
        at = at + 1
        costs[i], failures[i], details[i] = built_costs[at], built_failures[at], built_details and built_details[at]
        if names[i] and costs[i] and not failures[i] then -- A failure is not kept: it may be the machine's.
          self:note(names[i], costs[i], details[i])
        end
      end
    end
    return costs, failures, details
  end, function()
    if building then
      building:close()
    end
  end)
end

---@private
---@param name string
---@param cost number
---@param details table?
function Memory:note(name, cost, details)
  local kept = details and lists.merge(details)
  if kept then
    kept.product = nil
  end
  self.notebook:put(name, json.encode({ cost = cost, details = kept }))
end

--- Builds a remembered candidate, and vets what comes out.
---@private
---@param objective lope.Objective
---@param candidate lope.Configuration
---@param note { cost: number, details: table }
---@return lope.Failure?
function Memory:vet_again(objective, candidate, note)
  local batch <close> = objective.submit({ candidate })
  local costs, failures, details = batches.complete(batch)
  if failures[1] then
    return failures[1]
  elseif costs[1] ~= note.cost then
    self.notebook:erase()
    errors.warn("a build no longer has the size that an earlier search measured, so that search is forgotten")
    return { error_type = "build", error_details = "its size is not the one that was remembered" }
  end
  local built = assert(details)[1]
  local failure = objective.vet(candidate, built.product)
  for name, value in pairs(built) do -- Vetting may have added to them, such as what it blames.
    note.details[name] = value
  end
  return failure
end

--- A prober whose batches give costs, and not objects.
---@private
---@param prober lope.Prober
---@param measure fun(object: string): integer
---@return lope.Prober
function Memory:prober(prober, measure)
  local function name_of(probe)
    return "probe " .. prober:key(probe)
  end
  local function submit(probes)
    return batches.map(prober:submit(probes), measure)
  end
  return {
    functions = function()
      return prober:functions()
    end,
    share = function(_, probe)
      return prober:share(probe)
    end,
    submit = function(_, probes)
      return self:batch(probes, name_of, submit)
    end,
  }
end

--- The same objective, which builds only what is not remembered.
---@param objective lope.Objective
---@return lope.Objective
function Memory:wrap(objective)
  local function name_of(candidate)
    return candidates.kind(candidate) == "configuration" and "trial " .. candidates.key(candidate) or nil
  end
  return lists.merge(objective, {
    pace = tonumber(self.notebook:get("pace")),
    submit = function(list)
      return self:batch(list, name_of, objective.submit)
    end,
    vet = function(candidate, product)
      if type(product) == "table" and product.remembered then
        return self:vet_again(objective, candidate, product.remembered)
      end
      return objective.vet(candidate, product)
    end,
    prober = objective.prober and function(base)
      return self:prober(objective.prober(base), objective.measure)
    end,
    measure = function(cost)
      return cost
    end,
  })
end

--- The best configuration that a search has delivered, for this program in this place.
---@return table?
function Memory:best()
  local note = self.notebook:get(self.place)
  return note and json.decode(note)
end

--- Stores what a search has learnt.
---@param best table? The candidate that it has delivered.
---@param cost number
---@param pace number The seconds that each of its trials took.
function Memory:save(best, cost, pace)
  if self.recalled == 0 then
    self.notebook:put("pace", tostring(pace))
  end
  local least = tonumber(self.notebook:get("cost of " .. self.place)) or math.huge
  if candidates.kind(best) == "configuration" and cost <= least then
    self.notebook:put(self.place, json.encode(best))
    self.notebook:put("cost of " .. self.place, tostring(cost))
  end
  self.notebook:save()
end

return Memory
