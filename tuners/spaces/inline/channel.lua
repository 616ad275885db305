--- One compilation by stock clang, whose inliner stops at each call site and waits for an answer.
---
--- LLVM writes a line of JSON that names its features. Each question is then a line {"observation":N},
--- the features as 64-bit integers, and a line end. An answer is one such integer. The channel does not
--- say which function is called, but the remark that follows the answer does.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local process = require("lope.process")

--- A "1" for each call site that is inlined and a "0" for each that is kept, in the order in which LLVM asks.
---@alias lope.Answers string

---@class lope.Question
---@field features integer[]
---@field default lope.Answers What LLVM's own heuristic would answer.

---@class lope.ChannelOptions
---@field clang string[] The compiler and its flags.
---@field module string Bitcode or IR text.
---@field directory string
---@field time_limit number Seconds from one question to the next.
---@field memory_limit integer Bytes.
---@field names_callees boolean?

---@class lope.Channel
---@field labels string[] The names of the features.
---@field answers lope.Answers
---@field question lope.Question? Nil once the compilation has ended.
---@field object string? Its result.
---@field remark string? On the last answer. It starts with the callee's name, and digits follow that at once.
---@field private options lope.ChannelOptions
---@field private scratch table
---@field private clang lope.Process
---@field private pipe file*
---@field private unread string
---@field private said string[] What else clang has printed since the last answer.
local Channel = {}
Channel.__index = Channel

--- Sets the memory limit, and puts clang's remarks in order among its questions.
local WRAPPER = 'ulimit -d "$0" && exec "$@" 2>&1'
local REMARKS = { "-Rpass=inline-ml", "-Rpass-missed=inline-ml", "-fno-caret-diagnostics", "-fno-color-diagnostics" }

--- The flags with which clang reads its answers from BASE.in, and writes its questions to BASE.out.
---@param base string
---@return string[]
function Channel.flags(base)
  return { "-mllvm", "-enable-ml-inliner=release", "-mllvm", "-inliner-interactive-channel-base=" .. base }
end

--- Answers as LLVM reads them.
---@param answers lope.Answers
---@return string
function Channel.encode(answers)
  return (answers:gsub(".", { ["0"] = string.pack("i8", 0), ["1"] = string.pack("i8", 1) }))
end

--- Starts clang, and waits for its first question.
---@param options lope.ChannelOptions
---@return lope.Channel
function Channel.open(options)
  local scratch = fs.scratch()
  local base = scratch.path .. "/channel"
  fs.write(base .. ".bc", options.module)
  process.output({ "mkfifo", base .. ".in" })
  assert(require("lfs").link("/dev/stdout", base .. ".out", true))
  local argv = lists.join(
    { "sh", "-c", WRAPPER, tostring(options.memory_limit >> 10) },
    options.clang,
    Channel.flags(base),
    { "-mllvm", "-inliner-interactive-include-default" },
    options.names_callees and REMARKS or {},
    { "-fno-crash-diagnostics", "-c", "-x", "ir", base .. ".bc", "-o", base .. ".o" }
  )
  local self = setmetatable({ options = options, scratch = scratch, answers = "", unread = "" }, Channel)
  self.pipe = fs.open(base .. ".in", "r+b") -- Opened for reading too, it does not wait for clang.
  self.pipe:setvbuf("no")
  local spawning = { directory = options.directory, interactive = true, output_limit = 1 << 30 }
  self.clang = errors.expect(process.spawn(argv, spawning))
  local ok, why = errors.catch(self.listen, self)
  if not ok then
    self:close()
    errors.raise(why)
  end
  return self
end

--- Takes in what has arrived, up to the next question, and says whether all of that is there.
---@private
---@return boolean
function Channel:read_question()
  while true do
    local line, after = self.unread:match("^([^\n]*)\n()")
    if not line then
      return false
    elseif line:find('^{"observation":') then
      if #self.unread < after + 8 * #self.labels then
        return false
      end
      local features = { string.unpack(("i8"):rep(#self.labels), self.unread, after) }
      self.unread = self.unread:sub(table.remove(features) + 1)
      self.question = { features = features, default = features[#features] ~= 0 and "1" or "0" }
      return true
    elseif line:find('^{"features":') then
      self.labels = lists.pluck(json.decode(line).features, "name")
    elseif line:find("=inline%-ml%]$") then
      self.remark = self.remark or line:match("(%S+) %[%-Rpass")
    elseif not line:find('^{"context":') then
      table.insert(self.said, line)
    end
    self.unread = self.unread:sub(after)
  end
end

--- Waits for the next question, or for the object.
---@private
function Channel:listen()
  local deadline = core.clock() + self.options.time_limit
  self.question, self.remark, self.said = nil, nil, {}
  while true do
    local ended = self.clang:result()
    self.unread = self.unread .. self.clang:read() .. (ended and ended.stdout or "")
    if self:read_question() and not ended then
      return
    elseif ended and not ended.ok then
      errors.fail("clang %s", process.describe(lists.merge(ended, { stderr = table.concat(self.said, "\n") })))
    elseif ended then
      self.object = fs.read(self.scratch.path .. "/channel.o")
      return self:close()
    elseif core.clock() > deadline then
      errors.fail("clang timed out after %g s", self.options.time_limit)
    end
    process.await(self.clang, 0.1)
  end
end

--- Whether these answers start with those that have been given, so that this compilation can go on to them.
---@param answers lope.Answers
---@return boolean
function Channel:leads_to(answers)
  return answers:sub(1, #self.answers) == self.answers
end

--- Gives the rest of these answers.
---@param answers lope.Answers
function Channel:go_on(answers)
  for i = #self.answers + 1, #answers do
    if not self.question then
      errors.fail("the inliner has asked fewer questions than it did before")
    end
    self.pipe:write(Channel.encode(answers:sub(i, i)))
    self:listen()
  end
  self.answers = answers
end

function Channel:close()
  self.clang:close()
  if io.type(self.pipe) == "file" then
    self.pipe:close()
  end
  self.scratch:close()
end
Channel.__close = Channel.close

return Channel
