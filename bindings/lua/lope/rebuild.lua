--- A state has CompilerGym's four columns, which cannot say what environment it is of or how that was
--- made. So its command line ends with a comment, `# lope {...}`, that says so in JSON. Lope reads
--- only that comment, and never gives the line to a shell.
local Benchmark = require("lope.benchmark")
local cache = require("lope.util.cache")
local check = require("lope.util.check")
local core = require("lope.core")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

---@class lope.Rebuild
---@field format integer? 1 if absent.
---@field env string
---@field origin string? The Lua file or the library that the environment is in.
---@field options table? Those of lope.make that decide what is built.
---@field target table<string, string>? The session parameters that do.
---@field objective string? The reward is this objective's score. Without one, it is an episode's.
---@field reward_space string? The episode's.
---@field candidate table? A list of actions or a configuration; nil for the baseline.
---@field sources string[]?
---@field directory string
---@field text string? The program, where it is in no file.
---@field text_hex string? The same, where it is not plain ASCII.

local rebuild = {}

local FORMAT = 2

local FIELDS = {
  format = "integer?",
  env = "string",
  origin = "string?",
  options = "table?",
  target = "table?",
  objective = "string?",
  reward_space = "string?",
  candidate = "table?",
  sources = "strings?",
  directory = "string",
  text = "string?",
  text_hex = "string?",
}

--- The options of lope.make that a comment holds.
rebuild.OPTIONS = {
  level = "string?",
  keep = "strings?",
  without = "strings?",
  allow = "strings?",
  tolerance = "positive?",
  compiler = "string?",
  argument = "string?",
  build = "string?",
  image = "string?",
  directory = "string?",
}

local TARGET = {
  ["llvm.set_target_cpu"] = "string?",
  ["llvm.set_target_features"] = "string?",
  ["llvm.set_target_abi"] = "string?",
}

--- The reward space of a row that names none.
rebuild.DEFAULT_REWARD = "IrInstructionCountOz"

--- The entries of a table that some fields name, less the empty lists.
---@param given table
---@param fields table<string, string>
---@return table
function rebuild.pick(given, fields)
  local picked = {}
  for name in pairs(fields) do
    if type(given[name]) ~= "table" or next(given[name]) then
      picked[name] = given[name]
    end
  end
  return picked
end

--- The commands of a line, and the JSON of its comment if it has one.
---@param line string
---@return string commands
---@return string? comment
local function split(line)
  local commands, comment = line:match("^(.*) # lope ({.*})$")
  return commands or line, comment
end

--- What a state's comment says; nil if it has none.
---@param state { commandline: string }
---@return lope.Rebuild?
function rebuild.read(state)
  local _, comment = split(state.commandline)
  if not comment then
    return nil
  end
  local about = errors.expect(json.decode(comment), "the comment of the state's command line is not valid JSON")
  check.format(about.format or 1, FORMAT, "the row's comment")
  check.fields(about, FIELDS, "the row's comment", errors.fail)
  check.fields(about.options or {}, rebuild.OPTIONS, "the options in the row's comment", errors.fail)
  check.fields(about.target or {}, TARGET, "the target in the row's comment", errors.fail)
  local level = (about.options or {}).level
  if level and not level:find("^%-O%w*$") then
    errors.fail("the row's comment has the level '%s', which is not one", text.printable(level))
  end
  return about
end

---@param candidate table? A comment's.
---@return boolean
function rebuild.is_sequence(candidate)
  return getmetatable(candidate) == core.json_array
end

--- Whether a line with no comment stands for this environment, as it does in CompilerGym's files.
---@param env lope.Env
---@return boolean
function rebuild.is_implied(env)
  return env.name == "llvm"
    and not env.origin
    and not next(env.options)
    and not next(rebuild.pick(env.sent, TARGET))
    and not env.benchmark:is_text()
end

--- A command line with its comment.
---@param env lope.Env
---@param commands string? What builds the state. A comment that it has already is replaced.
---@param fields { candidate: table?, objective: string?, reward_space: string? }
---@return string
function rebuild.line(env, commands, fields)
  local benchmark, target = env.benchmark, rebuild.pick(env.sent or {}, TARGET)
  local about = lists.merge(fields, {
    format = FORMAT,
    env = env.name,
    options = next(env.options or {}) and env.options or nil,
    origin = env.origin,
    target = next(target) and target or nil,
    sources = benchmark.sources[1] and benchmark.sources,
    directory = benchmark.directory,
  })
  if benchmark:is_text() and benchmark.text:find("[\0\128-\255]") then
    about.text_hex = text.to_hex(benchmark.text)
  elseif benchmark:is_text() then
    about.text = benchmark.text
  end
  local comment = json.encode(about):gsub("#", "\\u0023") -- Or a string in it could pass for its start.
  return ("%s # lope %s"):format(commands and commands ~= "" and split(commands) or ":", comment)
end

--- The benchmark of a state that has a comment.
---@param uri string
---@param about lope.Rebuild
---@param find fun(uri: string, source: string?): lope.Benchmark
---@return lope.Benchmark? benchmark Nil where the environment has its own.
function rebuild.benchmark(uri, about, find)
  if uri:find("^environment://") or uri:find("^image://") then
    return nil
  end
  local found = find(uri, about.text or about.text_hex and text.from_hex(about.text_hex))
  if found.in_dataset or not about.sources then
    return found
  end
  -- The spelling of a path is part of the object.
  return Benchmark.new({ sources = about.sources, flags = found.flags, directory = about.directory }, true)
end

--- Notes that this user made something. Its flags and files are then no stranger's.
---@param made string
function rebuild.vouch(made)
  cache.put("made here " .. made, "yes")
end

---@param made string
---@return boolean
function rebuild.is_own(made)
  return cache.get("made here " .. made) ~= nil
end

--- What a state is known by.
---@param state lope.State
---@param origin string? The Lua file of its environment.
---@return string
function rebuild.identity(state, origin)
  return table.concat({ state.benchmark, state.commandline, origin }, "\0")
end

return rebuild
