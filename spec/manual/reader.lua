--- Follows guides as a reader does: in a copy of scripts/examples, it saves each file that a page
--- names, and types each command of its console blocks.
---
--- It departs from the page in two ways, to be quick. Every budget shrinks: a search gets two candidates,
--- an experiment one replica, and `lope explain` next to no time. And a command of Lope's that an earlier
--- page has run in the same folder is not run again.
local core = require("lope.core")
local fs = require("lope.util.fs")
local h = require("spec.support")
local lists = require("lope.util.lists")
local process = require("lope.process")
local transcript = require("spec.manual.transcript")

local reader = {}

local EVALS = 2

--- The guides by their spec. Those of one spec share a folder, and are followed in this order.
reader.GUIDES = {
  firmware = h.words([[
    README.md docs/images.md docs/explain.md docs/datasets.md docs/tuning.md docs/repl.md docs/tutorial.md docs/builds.md
  ]]),
  programs = h.words("docs/safety.md docs/projects.md docs/flags.md docs/runtime.md docs/mlir.md"),
  policies = h.words([[
    docs/install.md docs/inlining.md docs/compilergym.md docs/experiments.md docs/server.md docs/backends.md docs/c-api.md
  ]]),
}

--- Makes build/examples in a new folder, beside the datasets that the examples use.
---@return string
local function copy_examples()
  local top = h.folder()
  fs.make_folder(top .. "/build")
  h.output({ "cp", "-r", "scripts/examples", top .. "/build" })
  h.output({ "cp", "-r", "datasets", top })
  return top .. "/build/examples"
end

--- A command with a small budget in place of its own.
---@param line string
---@return string
local function shrink(line)
  if line:find("^lope explain") then
    return (line:gsub("%-%-time %d+", "--time 0.1"))
  elseif line:find("^lope tune") then
    return (line:gsub(" %-%-time %d+", ""):gsub(" %-%-evals %d+", ""):gsub("^lope tune", "%0 --evals " .. EVALS))
  end
  return line
end

--- Runs a command, and gives its two streams as one, as a terminal shows them.
---@param command manual.Command
---@param directory string
---@return string output
---@return boolean ok
local function type_in(command, directory)
  local options = {
    directory = directory,
    input = table.concat(command.input, "\n"),
    interactive = command.is_interrupted,
    timeout = 240,
    environment = {
      ("PATH=%s/bin:%s"):format(h.prefix, os.getenv("PATH")),
      ("PKG_CONFIG_PATH=%s/lib/pkgconfig"):format(h.prefix),
      "LC_ALL=C",
      "MAKELEVEL=0",
    },
  }
  local argv = { "sh", "-c", "exec 2>&1; " .. shrink(command.line) }
  if not command.is_interrupted then
    local result = process.run(argv, options)
    return result.stdout, result.ok
  end
  local running <close>, output = assert(process.spawn(argv, options)), ""
  h.wait_until(function()
    output = output .. running:read()
    return running:result() or output:find("\n")
  end, { running })
  return output, not running:result()
end

--- Whether the page shows the command failing, which it does by make's line about the error.
---@param command manual.Command
---@return boolean
local function is_failure(command)
  return lists.any(command.shown, function(line)
    return line:find("^make: %*%*%*")
  end)
end

---@param page string
---@param examples string The folder in which the page starts.
---@param earlier table<string, string> The output of Lope's commands on earlier pages. It gets this page's.
local function follow(page, examples, earlier)
  local directory, outputs = examples, {}
  for _, block in ipairs(transcript.blocks(page)) do
    if block.file then
      local code = block.code:gsub("evals = %d+", "evals = " .. EVALS):gsub("replicas = %d+", "replicas = 1")
      h.write(directory .. "/" .. block.file, code)
    end
    for _, command in ipairs(block.language == "console" and transcript.commands(block.code) or {}) do
      local folder, key = command.line:match("^cd (%S+)$"), directory .. "$ " .. command.line
      local output = earlier[key]
      if folder then
        directory, output = assert(core.real_path(directory .. "/" .. folder)), ""
      elseif not output then
        local ok
        output, ok = type_in(command, directory)
        assert(ok ~= is_failure(command), ("%s\nhas the wrong exit status:\n%s"):format(command.line, output))
        outputs[key] = command.line:find("^lope %l") and output or nil
      end
      local missing = transcript.missing(command.shown, output)
      assert(
        not missing,
        ("%s\ndoes not print a line of the shape\n%s\nbut:\n%s"):format(command.line, missing, output)
      )
    end
  end
  for key, output in pairs(outputs) do
    earlier[key] = output
  end
end

--- One spec for each of these guides.
---@param pages string[]
function reader.specs(pages, it, pending)
  local examples, earlier = nil, {}
  for _, page in ipairs(pages) do
    it("prints what it shows: " .. page, function()
      if h.major ~= 22 then
        return pending("the manual shows the output of LLVM 22, and names its tools")
      elseif page == "docs/c-api.md" and os.getenv("LOPE_SANITIZE") then
        return pending("its program is not linked with the sanitizers")
      end
      examples = examples or copy_examples()
      follow(page, examples, earlier)
    end)
  end
end

return reader
