--- The methods of an environment that save its state, and reach a saved one.
local Uri = require("lope.uri")
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")

---@class lope.Env
local Env = {}

---@return lope.State
function Env:state()
  local commandline, reward = self:open():commandline(self.texts), self.episode_reward
  if self.configuration then -- Such a state is scored by its objective, and not by the reward space.
    commandline, reward = require("lope.states").commented(self, self.configuration), nil
  end
  return {
    benchmark = self.benchmark.uri,
    reward = reward,
    walltime = core.clock() - self.started,
    commandline = commandline,
  }
end

--- The actions that a state's command line stands for.
---@param commandline string
---@return string[]
function Env:parse_commandline(commandline)
  local by_text = lists.index(self.action_space.texts)
  return lists.map(self.compiler.parse(commandline), function(text)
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

--- Takes a state's actions on top of the current episode, or else its configuration. With no episode
--- running, it starts one on the state's benchmark.
---@param state lope.State
---@param outermost lope.Env? Internal: the wrapper that is to take the actions.
function Env:apply(state, outermost)
  local rebuild = require("lope.states").rebuild(state)
  local actions = rebuild and rebuild.candidate or not rebuild and self:parse_commandline(state.commandline) or {}
  if rebuild and rebuild.env ~= self.name then
    errors.fail("the state is of the environment %s, and this is %s", tostring(rebuild.env), self.name)
  end
  if not self.session then
    self:reset(state.benchmark ~= tostring(self.benchmark) and state.benchmark or nil)
  elseif state.benchmark and tostring(Uri.parse(state.benchmark)) ~= self.benchmark.uri then
    errors.warn("applying a state of %s to %s", state.benchmark, self.benchmark.uri)
  end
  if rebuild and getmetatable(actions) ~= core.json_array then
    return self:configure(actions)
  end
  local _, _, _, info = (outermost or self):step(actions)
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
