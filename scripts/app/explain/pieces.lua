--- Finds what an explanation is made of: one program, or each image and unit of a tuning file.
local Env = require("lope.env")
local Graph = require("lope.build.graph")
local Image = require("lope.image.image")
local Keep = require("lope.build.keep")
local Plan = require("lope.plan")
local candidates = require("lope.candidates")
local command = require("lope.toolchains.command")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local descriptions = require("lope.llvm.descriptions")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local make_objective = require("lope.search.objective")
local object = require("lope.object")
local process = require("lope.process")
local tools = require("lope.llvm.tools")
local tuned_units = require("lope.build.unit")
local tuning_file = require("lope.build.tuning_file")
local winner = require("lope.winner")

---@class lope.Piece
---@field name string
---@field unit string
---@field baseline number
---@field best number
---@field before string? The object or image.
---@field after string?
---@field functions table<string, integer[]>? Their sizes, where the files are not at hand.
---@field sources table<string, string> The source of each function.
---@field elsewhere string What to call the source of any other.
---@field weigh fun(goes_on: fun(): boolean): lope.Setting[]
---@field note string?

local pieces = {}

local NOT_HERE =
  "the build was tuned elsewhere, or its record has left the cache, so only the file's own figures are shown"

--- A candidate's settings, or its actions, each with the candidate that lacks it.
---@param candidate table
---@param env lope.Env?
---@return lope.Setting[]
---@return table[] without
local function settings_of(candidate, env)
  local settings, without = {}, {}
  if candidates.kind(candidate) == "sequence" then
    for i, action in ipairs(candidate) do
      local known = env and lists.index(env.action_space.names)[action]
      local effect = descriptions.pipeline(env and known and env.action_space.texts[known] or action)
      settings[i] = { name = action, position = i, description = effect and ("Action %d: it %s."):format(i, effect) }
      without[i] = lists.join(lists.slice(candidate, 1, i - 1), lists.slice(candidate, i + 1))
    end
    return settings, without
  end
  for i, name in ipairs(lists.keys(candidate)) do
    local description = env and env.parameters:describe(name, candidate[name])
      or descriptions.edit(name, candidate[name])
    settings[i] = { name = name, value = candidate[name], description = description }
    without[i] = candidates.configuration(lists.merge(candidate))
    without[i][name] = nil
  end
  return settings, without
end

--- Builds a candidate without each of its settings in turn, for as long as there is time.
---@param env lope.Env
---@param objective lope.Objective
---@param candidate table
---@param goes_on fun(): boolean
---@return lope.Setting[]
local function weigh(env, objective, candidate, goes_on)
  local settings, without = settings_of(candidate, env)
  if objective.noisy or not settings[1] then
    return settings
  end
  local batch <close> = objective.submit(lists.map(lists.join({ candidate }, without), function(each)
    return env:prepare(each)
  end))
  while goes_on() and not batch:wait(0.1) do
    errors.check_interrupt()
  end
  local costs = batch:finish()
  for i, setting in ipairs(settings) do
    setting.bytes = costs[1] and costs[i + 1] and costs[i + 1] - costs[1] or nil
  end
  return settings
end

--- The source that defines each function of a program of several sources.
---@param benchmark lope.Benchmark
---@return table<string, string>
local function sources_of(benchmark)
  local sources = {}
  for _, source in ipairs(benchmark.sources) do
    local parsed = { compiler = tools.find("clang"), source = source, output = "unit.o" }
    parsed.flags, parsed.directory = benchmark.flags, benchmark.directory
    for _, symbol in ipairs(errors.protect(Keep.functions_of, { command = parsed }) or {}) do
      local name = pieces.function_of(symbol)
      sources[name] = sources[name] or source
    end
  end
  return sources
end

---@param path string
---@param options { jobs: integer?, trust: boolean? }
---@return lope.Piece[]
function pieces.of_result(path, options)
  local found, result = winner.load(path, { jobs = options.jobs, trust = options.trust })
  local env, folder = found.env, fs.kind(path) == "directory" and path or fs.folder(path)
  local objective = make_objective(env, found.objective)
  local piece = { name = result.name, unit = result.unit, baseline = result.baseline, best = result.best, sources = {} }
  piece.before, piece.after =
    objective.confirm(nil, 0).files[Plan.OBJECT], errors.protect(fs.read, folder .. "/" .. Plan.OBJECT)
  if not (piece.before and piece.after) then
    piece.before, piece.after = nil, nil
  end
  if objective.baseline ~= result.baseline and not objective.noisy then
    piece.before, piece.after = nil, nil
    piece.note = ("The baseline is now %s, so the program or the compiler has changed"):format(objective.baseline)
      .. " since. Tune again to see where the bytes are; the settings are weighed on today's program."
  end
  local benchmark = env.benchmark
  if #benchmark.sources > 1 then
    piece.elsewhere, piece.sources = "(added by the compiler)", piece.before and sources_of(benchmark) or {}
  else
    piece.elsewhere = benchmark.sources[1] or benchmark.name
  end
  function piece.weigh(goes_on)
    local _ <close> = env
    return weigh(env, objective, found.candidate or {}, goes_on)
  end
  return { piece }
end

--- A piece that has only what its entries say.
---@param entry lope.TunedUnit|lope.TunedImage
---@param entries { edits: table? }[]
---@return lope.Piece
local function of_entry(entry, entries)
  return {
    name = entry.file,
    unit = "bytes",
    baseline = entry.baseline,
    best = entry.best,
    functions = entry.functions,
    sources = {},
    elsewhere = entry.file,
    note = NOT_HERE,
    weigh = function()
      return lists.join(table.unpack(lists.map(entries, function(each)
        return (settings_of(candidates.configuration(lists.merge(each.edits or {}))))
      end)))
    end,
  }
end

---@param entry lope.TunedImage
---@param units lope.TunedUnit[]
---@param root string
---@param options { jobs: integer? }
---@return lope.Piece
local function of_image(entry, units, root, options)
  local piece, folder = of_entry(entry, lists.join({ entry }, units)), Graph.kept_in(root, entry.name)
  local about = errors.protect(json.read, folder .. "/tuned.json")
  if not about or about.best ~= entry.best then
    return piece
  end
  piece.before, piece.after = fs.read(folder .. "/baseline"), fs.read(folder .. "/tuned")
  piece.elsewhere, piece.note = "(libraries and assembly)", nil
  local graph = Graph.read(folder, root)
  local given = { image = entry.file, jobs = options.jobs or core.cores(), keep = entry.keep, without = entry.without }
  local image = Image.open(graph, graph.links[about.link], given, function() end)
  for i, names in ipairs(process.map(image.units, Keep.functions_of)) do
    for _, name in ipairs(names) do
      piece.sources[name] = piece.sources[name] or image.units[i].file
    end
  end
  function piece.weigh(goes_on)
    local _ <close> = image
    require("lope.image.ladder").climb(image)
    local env <close> =
      Env.new(require("lope.image").compiler_of(image, entry.file), {}, require("lope.datasets.resolve"))
    local configuration = require("lope.image.entries").configuration({ image = entry, units = units }, image)
    return weigh(env, make_objective(env, "size"), configuration, goes_on)
  end
  return piece
end

---@param entry lope.TunedUnit
---@param parsed lope.Command?
---@param options { jobs: integer? }
---@return lope.Piece
local function of_unit(entry, parsed, options)
  local piece = of_entry(entry, { entry })
  local env = parsed and errors.protect(tuned_units.environment, parsed, { jobs = options.jobs })
  if not parsed or not env then
    return piece
  end
  local configuration = env.parameters:check(entry.edits or {})
  local flags = compiler_flags.without_level(parsed.flags)
  piece.before = command.compile(parsed, lists.join(flags, { env.name == "gcc" and "-Os" or "-Oz" }))
  piece.after, piece.note = entry.edits and env:evaluate({ configuration }, "Object")[1] or piece.before, nil
  if object.read(piece.before).size ~= entry.baseline then
    piece.note = ("%s has changed since it was tuned"):format(entry.file)
  end
  function piece.weigh(goes_on)
    local _ <close> = env
    return weigh(env, make_objective(env, "size"), configuration, goes_on)
  end
  return piece
end

---@param path string
---@param options { jobs: integer? }
---@return lope.Piece[]
function pieces.of_tuning(path, options)
  local tuning, root, commands = tuning_file.read(path), core.real_path(fs.folder(path)) or ".", {}
  local graph = Graph.read(Graph.kept_in(root), root)
  for _, unit in ipairs(graph.units) do
    local source = command.source_from(unit.command, root)
    commands[graph:output_of(unit) .. "\0" .. source] = unit.command
  end
  local list = lists.map(tuning.images, function(entry)
    local units = lists.filter(tuning.units, function(unit)
      return unit.image == entry.name
    end)
    return of_image(entry, units, root, options)
  end)
  for _, entry in ipairs(tuning.units) do
    if not entry.image and not entry.role then
      table.insert(list, of_unit(entry, commands[(entry.output or "") .. "\0" .. entry.file], options))
    end
  end
  if not list[1] then
    errors.fail("'%s' holds no settings", path)
  end
  return list
end

pieces.OUTLINED = "(code that functions share)"

--- The name under which a symbol is counted: the source's own, for a copy or a part of a function.
---@param symbol string
---@return string
function pieces.function_of(symbol)
  return symbol:find("^OUTLINED_FUNCTION") and pieces.OUTLINED or symbol:match("^[^.]+") or symbol
end

return pieces
