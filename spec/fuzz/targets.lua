--- The parsers that are written in Lua, each as a function of bytes. A parser may refuse its input
--- with one of Lope's own errors. Any other error is a finding.
local Uri = require("lope.uri")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local states = require("lope.states")
local text = require("lope.util.text")

local targets = {}

function targets.csv(input)
  local list = states.parse(input)
  local written = list and states.format(list, true)
  assert(not list or states.format(assert(states.parse(written)), true) == written, "the states changed")
end

function targets.uri(input)
  local canonical = tostring(Uri.parse(input))
  assert(tostring(Uri.parse(canonical)) == canonical, "the canonical form changed")
end

function targets.commandline(input)
  local words = text.split_command(input)
  if words then
    local again = text.split_command(text.command(words))
    assert(#again == #words and table.concat(again, "\0") == table.concat(words, "\0"), "quoting lost a word")
    if not input:find("@") then -- That would read a file.
      require("lope.toolchains.command").parse(words, "/")
    end
    require("lope.llvm.commandline").parse(input, { ["-sroa"] = "function(sroa)" })
  end
end

local manifest = fs.scratch().path .. "/manifest"

function targets.manifest(input)
  fs.write(manifest, input)
  for path in require("lope.datasets.manifest")(manifest, "benchmark://fuzz-v0") do
    assert(path ~= "" and not path:find("[\r\n]"), "a line is not one path")
  end
end

function targets.tuning(input)
  local tuning_file = require("lope.build.tuning_file")
  local written = tuning_file.format(tuning_file.parse(input, "fuzz"))
  assert(tuning_file.format(tuning_file.parse(written, "fuzz")) == written, "it changed when written")
end

--- A compiler's command, with a word on each line.
function targets.build(input)
  local command, words = require("lope.toolchains.command"), {}
  for word in input:gsub("[@\0]", ""):gmatch("[^\n]+") do -- With an @ it would read a file.
    table.insert(words, word)
  end
  local link_command = require("lope.toolchains.link_command")
  local compile, link = command.parse(words, "/"), link_command.parse(words, "/")
  assert(not (compile and link), "it both compiles and links")
  command.split(words, "/")
  if compile then
    command.level(compile)
    local again = command.parse(command.argv(compile, compile.flags), "/")
    assert(again and again.source == compile.source and again.output == compile.output, "it changed when written")
  elseif link then
    link_command.compiling_flags(link)
  end
end

for _, name in ipairs(lists.keys(targets)) do
  local parse = targets[name]
  targets[name] = function(input)
    local ok, why = errors.catch(parse, input)
    assert(ok or why.kind ~= "bug", not ok and why.message)
  end
end

return targets
