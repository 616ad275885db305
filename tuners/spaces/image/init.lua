--- The image environment: a linked image of the user's own build, as a space of configurations.
local Benchmark = require("lope.benchmark")
local Builds = require("lope.image.builds")
local Project = require("lope.image.project")
local Session = require("lope.flags.session")
local Uri = require("lope.uri")
local entries = require("lope.image.entries")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local list_actions = require("lope.flags.compiler").list_actions
local lists = require("lope.util.lists")
local patterns = require("lope.safety.patterns")
local text = require("lope.util.text")
local tuning_file = require("lope.build.tuning_file")

local image = {}

image.OPTIONS = {
  build = "string?",
  image = "string?",
  directory = "string?",
  keep = "strings?",
  without = "strings?",
  progress = "boolean?",
}

--- Warns of each pattern of `without` that takes nothing out of the search.
---@param tuned lope.Image
---@param without string[]
local function warn_of_idle(tuned, without)
  local edits = {}
  for _, each in ipairs(without[1] and tuned.way and tuned.way.spaces or {}) do
    edits = lists.join(edits, lists.keys(each.left_out))
  end
  for _, pattern in ipairs(tuned.way and patterns.idle_withouts(without, { edits = edits, functions = {} }) or {}) do
    -- A function's passes and options are not listed.
    if not (tuned.way.prober and (pattern:find("^passes:") or pattern:find("^own:"))) then
      errors.warn("--without '%s' names no edit of the code that was searched", pattern)
    end
  end
end

--- Makes the compiler of an image that is open already.
---@param tuned lope.Image
---@param name string
---@return lope.Compiler
---@return lope.ImageBuilds
function image.compiler_of(tuned, name)
  local builds, root = Builds.new(tuned), tuned.graph.root
  local uri = "image://" .. Uri.escape(require("lope.util.fs").absolute(name, root), "[%%?#%c]")
  local benchmark = setmetatable({ uri = uri, name = name, sources = {}, flags = {}, directory = root }, Benchmark)
  local observations = lists.map(lists.keys(Builds.OBSERVATIONS), function(observation)
    local kind = Builds.OBSERVATIONS[observation].type
    return { name = observation, type = kind, shape = {}, deterministic = true, platform_dependent = true }
  end)
  ---@type lope.Compiler
  local compiler = {
    name = "image",
    version = tuned.compiler.version,
    jobs = tuned.options.jobs,
    benchmark = benchmark,
    action_spaces = { list_actions(tuned.parameters) },
    observations = observations,
    rewards = { { name = "size", cost = "size", deterministic = true, platform_dependent = true } },
    objectives = { "size" },
    action = function(action)
      local setting, why = Session.read_action(tuned.parameters, action)
      return setting and action, why
    end,
    parse = function(line)
      return errors.expect(text.split_command(line))
    end,
    start = function(given)
      if given ~= benchmark then
        errors.misuse("an image environment has no benchmark but its image; make another for '%s'", given.name)
      end
      return Session.start(builds)
    end,
  }
  return compiler, builds
end

--- Fails if another image has been tuned since this one was opened. To write the tuning file now would
--- lose those settings, and they may cover units that the two images share.
---@param project lope.ImageProject
local function expect_same_neighbours(project)
  local graph = project.image.graph
  local tuning = tuning_file.read(graph.root .. "/" .. tuning_file.NAME)
  local now = entries.find(tuning, graph, project.image.step, project.build)
  if json.encode(now.others.images) ~= json.encode(project.stored.others.images) then
    errors.fail("another image in %s has changed since '%s' was opened; open it again", tuning_file.NAME, project.name)
  end
end

--- Records the build, which runs it once.
---@param options table
---@return lope.Compiler
function image.compiler(options)
  if options.benchmark then
    errors.misuse("the image environment takes 'build' and 'image', and no benchmark")
  end
  local project = Project.open(options)
  local compiler, builds = image.compiler_of(project.image, project.name)
  warn_of_idle(project.image, options.without or {})
  compiler.project = project
  compiler.options = {
    build = project.build,
    image = project.name,
    directory = project.image.graph.root,
    keep = json.array(lists.join(project.remembered.keep)),
    without = json.array(lists.join(project.remembered.without)),
  }
  builds.made_with = compiler.options
  function compiler.save(configuration)
    expect_same_neighbours(project)
    return require("lope.image.search").save(project, builds, configuration)
  end
  function compiler.prepare(given)
    expect_same_neighbours(project)
    return require("lope.image.search").prepare(project, builds, given)
  end
  local is_released = false
  function compiler.release()
    if not is_released and not Session.any_uses(builds) then
      is_released = true
      builds:close()
      project.image:close()
      project.scratch:close()
    end
  end
  return compiler
end

return image
