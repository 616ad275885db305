--- The methods of an environment that save its state, and reach a saved one.
local Uri = require("lope.uri")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local rebuild = require("lope.rebuild")

---@class lope.Env
local Env = {}

--- The options of a state that `apply` takes over. The others would run a program that the state names.
local ADOPTED = { level = "string?", keep = "strings?", without = "strings?", allow = "strings?" }

---@return lope.State
function Env:state()
  local session = self:open()
  local state = { benchmark = self.benchmark.uri, walltime = core.clock() - self.started }
  if self.configuration then -- Such a state is scored by its objective, and not by the reward space.
    local fields = { candidate = self.configuration, objective = self.compiler.objectives[1] }
    state.commandline = rebuild.line(self, session:commandline(self.configuration), fields)
  else
    if session.verify and self.texts[1] then
      session:verify()
    end
    state.reward, state.commandline = self.episode_reward, session:commandline(self.texts)
    if not rebuild.is_implied(self) or (self.reward_space or rebuild.DEFAULT_REWARD) ~= rebuild.DEFAULT_REWARD then
      local fields = { candidate = json.array(lists.join(self.texts)), reward_space = self.reward_space }
      state.commandline = rebuild.line(self, state.commandline, fields)
    end
  end
  if self.options.build or self.options.compiler then
    rebuild.vouch(rebuild.identity(state))
  end
  return state
end

--- The actions that a state's command line stands for.
---@param commandline string
---@return string[]
function Env:parse_commandline(commandline)
  local about, by_text = rebuild.read({ commandline = commandline }), lists.index(self.action_space.texts)
  if about and about.candidate and not rebuild.is_sequence(about.candidate) then
    errors.misuse("the command line is that of a configuration, and has no actions")
  end
  return lists.map(about and (about.candidate or {}) or self.compiler.parse(commandline), function(text)
    return self.action_space.names[by_text[text]] or text
  end)
end

--- Makes the state what a configuration builds. It can then be observed, changed by another call and
--- undone, but it takes no actions.
---@param given lope.Configuration
function Env:configure(given)
  local configuration = self:prepare(require("lope.candidates").configuration(lists.merge(given)))
  if #self.actions > 0 then
    errors.misuse("a configuration builds the benchmark from its start; reset first")
  end
  self:push({}, {})
  self.configuration = configuration
  if self.reward_space then
    self:reward()
  end
end

--- Takes over a state's level and the like, unless the script chose its own or the episode is under way. Internal.
---@param saved table The state's options.
---@return boolean changed
function Env:adopt(saved)
  local function key(options)
    return json.encode(rebuild.pick(options, ADOPTED))
  end
  local before = key(self.options)
  if self.remake and not self.last and key(saved) ~= before then
    self.compiler, self.options = self.remake(rebuild.pick(saved, ADOPTED))
  end
  for name, value in pairs(lists.merge(rebuild.pick(saved, ADOPTED), { compiler = saved.compiler })) do
    if json.encode(value) ~= json.encode(self.options[name] or false) then
      errors.warn("the state was made with %s = %s, and this environment was not", name, json.encode(value))
    end
  end
  return key(self.options) ~= before
end

--- Takes a state's actions on top of the current episode, or else its configuration. With no episode
--- running, it starts one on the state's benchmark.
---@param state lope.State
---@param outermost lope.Env? Internal: the wrapper that is to take the actions.
function Env:apply(state, outermost)
  local about = rebuild.read(state)
  if about and about.env ~= self.name then
    errors.fail("the state is of the environment %s, and this is %s", about.env, self.name)
  end
  local was_running = self.session ~= nil
  local is_remade = self:adopt(about and about.options or {})
  local is_elsewhere = state.benchmark and tostring(Uri.parse(state.benchmark)) ~= tostring(self.benchmark)
  if not self.session and is_elsewhere and about then
    self:reset(rebuild.benchmark(state.benchmark, about, self.find_benchmark))
  elseif not self.session and is_elsewhere then
    self:reset(state.benchmark)
  elseif not self.session or is_remade then
    self:reset()
  end
  if is_elsewhere and was_running then
    errors.warn("applying a state of %s to %s", state.benchmark, self.benchmark.uri)
  end
  for key, value in pairs(about and about.target or {}) do
    self:send_param(key, value)
  end
  if about and not rebuild.is_sequence(about.candidate) and (about.candidate or self.parameters) then
    errors.expect(self.parameters, "the state has a configuration, and this environment has no parameters")
    self.parameters:leave_out_stale(about.candidate or {})
    return self:configure(about.candidate or {})
  end
  local _, _, _, info = (outermost or self):step(self:parse_commandline(state.commandline))
  if info.error_type then
    errors.fail("cannot apply the state: %s", info.error_details)
  end
end

---@param path string
---@return string path
function Env:write_bitcode(path)
  fs.write(fs.expand_home(path), self:observe("Bitcode"))
  return fs.expand_home(path)
end

---@param path string
---@return string path
function Env:write_ir(path)
  fs.write(fs.expand_home(path), self:observe("Ir"))
  return fs.expand_home(path)
end

return Env
