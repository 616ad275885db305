--- Reads results, wherever they lie, as rows of one shape.
local config = require("lope.experiment.config")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local result_file = require("lope.result_file")
local states = require("lope.states")
local text = require("lope.util.text")

---@class lope.Row
---@field tuner string
---@field benchmark string
---@field reward number?
---@field meaning string What that reward is.
---@field walltime number?
---@field method string?
---@field failure string? Why there is no result.
---@field own number? What the tuner reached itself, where the reward is the baseline's because that was better.
---@field stood boolean? The baseline stood.
---@field is_checked boolean? The winner was run and compared.
---@field details fun(): table? The fields of result.json, where there are any.

local rows = {}

local LEADERBOARD = "the leaderboard's reward, (start - result) / (start - Oz)"
rows.RATIO = "baseline / result"
local RECORDED = "the reward as recorded (in CompilerGym's files, the leaderboard's)"

local function meaning_of(objective)
  return objective == "instcount" and LEADERBOARD or rows.RATIO
end

--- How some results were got, in a sentence.
---@param budget { time: number?, evals: integer? }
---@param seeds string
---@param lope string?
---@param compiler string?
---@return string
function rows.method(budget, seeds, lope, compiler)
  local parts = lists.join(
    { budget.evals and text.count(budget.evals, "evaluation") },
    { budget.time and budget.time .. " s" }
  )
  local spent = parts[1] and table.concat(parts, " or ") .. " for each run" or "not recorded"
  return ("Budget: %s. Seeds: %s. Versions: Lope %s, %s."):format(spent, seeds, lope or "of unknown version", compiler)
end

--- The score of a cost, as a row means it.
---@param row lope.Row
---@param cost number
---@return number
function rows.score(row, cost)
  local details = row.details() --[[@as table]]
  if row.meaning ~= LEADERBOARD then
    return cost > 0 and details.baseline / cost or details.baseline
  end
  -- Older results have no start, but their reward and costs imply it unless the baseline stood.
  local implied = details.best ~= details.baseline and (row.reward * details.baseline - details.best) / (row.reward - 1)
  local start = details.start or implied or details.baseline + 1
  return (start - cost) / math.max(start - details.baseline, 1)
end

--- Adds what the details say of how a row's reward came about.
---@param row lope.Row
function rows.qualify(row)
  local details = row.reward and row.details()
  row.own = row.reward
  if details then
    row.stood = details.best >= details.baseline
    row.is_checked = not row.stood and not tostring(details.checked):find("^not checked")
    if details.env == "image" then -- Its words start with the audit, which runs nothing.
      row.is_checked = details.is_checked == true
    end
    if row.stood and details.reached and details.reached > details.baseline then
      row.own = rows.score(row, details.reached)
    end
  end
end

local function nothing() end

---@param into lope.Row[]
---@param path string
---@param common table
local function add_states(into, path, common)
  for _, state in ipairs(errors.expect(states.read(path))) do
    local objective = state.commandline:match(' # lope {.*"objective":"(%w+)"')
    local row = { benchmark = state.benchmark, reward = state.reward, walltime = state.walltime, details = nothing }
    row.meaning = objective and meaning_of(objective) or RECORDED
    row.failure = not state.reward and "the row has no reward" or nil
    into[#into + 1] = lists.merge(row, common)
  end
end

--- One line. Where the message goes on with what a compiler printed, it takes in the first error.
local function failure_of(record)
  local first, rest = tostring(record.error_message):match("([^\n]*)\n?(.*)")
  local cause = first:find(":$") and " " .. (rest:match("[^\n]*error[^\n]*") or rest:match("[^\n]*")) or ""
  return ("%s: %s%s"):format(record.error_type, first, cause)
end

local function add_experiment(into, folder)
  local settled, present = config.read(folder), lists.index(fs.list(folder))
  local versions, last = settled.versions or {}, settled.replicas
  local seeds = ("%s from seed %d"):format(text.count(last, "replica"), settled.seed)
  local method = rows.method(settled, seeds, versions.lope, versions.compiler)
  for number = 1, config.count(settled) do
    local job, before = config.job(settled, number), #into
    local results, failure, details =
      config.path(folder, "results", number),
      config.path(folder, "errors", number),
      config.path(folder, "details", number)
    local common = { tuner = job.tuner.label, meaning = meaning_of(settled.objective), method = method }
    local read = present[fs.name(details)] and result_file.read(details) or nil
    function common.details()
      return read
    end
    if present[fs.name(results)] then
      add_states(into, results, common)
    end
    if #into == before then
      local why = present[fs.name(failure)] and failure_of(json.read(failure)) or "the job has not run"
      into[#into + 1] = lists.merge(common, { benchmark = job.benchmark.uri, failure = why })
    end
  end
end

--- A folder of results-NNN.csv and errors-NNN.json that something else wrote, such as CompilerGym.
local function add_loose(into, folder)
  local before, tuner = #into, fs.name(fs.absolute(folder))
  for _, name in ipairs(fs.list(folder)) do
    if name:find("^results%-%d+%.csv$") then
      add_states(into, folder .. "/" .. name, { tuner = tuner })
    elseif name:find("^errors%-%d+%.json$") then
      local record = json.read(folder .. "/" .. name)
      into[#into + 1] = {
        tuner = tuner,
        benchmark = tostring(record.benchmark),
        failure = failure_of(record),
        meaning = RECORDED,
        details = nothing,
      }
    end
  end
  if #into <= before then
    errors.fail("'%s' holds no results: it has no config.json, result.json or results-NNN.csv", folder)
  end
end

---@param sources string[] Experiment folders, `lope tune` folders and states files.
---@return lope.Row[]
function rows.read(sources)
  local all = {}
  for _, source in ipairs(sources) do
    if fs.kind(source) ~= "directory" then
      add_states(all, source, { tuner = source == "-" and "stdin" or fs.name(source):gsub("%.%a+$", "") })
    elseif fs.kind(source .. "/config.json") and json.read(source .. "/config.json").format then
      add_experiment(all, source)
    elseif fs.kind(source .. "/result.json") then
      local result = result_file.read(source .. "/result.json")
      local common = { tuner = tostring(result.tuner), meaning = meaning_of(result.objective) }
      common.method = rows.method(result.budget or {}, "seed " .. tostring(result.seed), result.lope, result.compiler)
      function common.details()
        return result
      end
      if result.complete == false or result.error then
        local failure = result.error and ("the search failed: %s"):format(result.error)
          or "the search has not ended, so its best is unchecked"
        all[#all + 1] = lists.merge(common, { benchmark = tostring(result.benchmark), failure = failure })
      else
        add_states(all, source .. "/results.csv", common)
      end
    else
      add_loose(all, source)
    end
  end
  if not all[1] then
    errors.fail("there are no results in %s", table.concat(sources, ", "))
  end
  return all
end

--- Rows with equal fields, in order of first appearance.
---@param list table[]
---@param ... string
---@return table[][]
function rows.group(list, ...)
  local groups, by_key, fields = {}, {}, { ... }
  for _, row in ipairs(list) do
    local key = table.concat(
      lists.gather(fields, function(field)
        return row[field]
      end),
      "\0"
    )
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], row)
  end
  return groups
end

--- A benchmark's URI as people would say it.
---@param uri string
---@return string
function rows.short(uri)
  return (uri:gsub("^benchmark://", ""):gsub("^file://", ""))
end

return rows
