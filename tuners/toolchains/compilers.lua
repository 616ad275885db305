--- Says which compiler a command names.
local cache = require("lope.util.cache")
local core = require("lope.core")
local fs = require("lope.util.fs")
local process = require("lope.process")
local tools = require("lope.llvm.tools")

---@class lope.KnownCompiler
---@field family "clang"|"other clang"|"gcc"|"other" "clang" is only that of Lope's own LLVM.
---@field version string As a tuning file has it.

local compilers = {}

--- Each family's plain level for size.
compilers.LEVELS = { clang = "-Oz", ["other clang"] = "-Oz", gcc = "-Os" }

---@type table<string, lope.KnownCompiler>
local known = {}

--- The version of Lope's own LLVM.
---@return string
function compilers.our_version()
  return "LLVM " .. core.llvm_version
end

---@param path string
---@return lope.KnownCompiler
local function ask(path)
  if core.real_path(path) == core.real_path(fs.which(tools.find("clang")) or "") then
    return { family = "clang", version = compilers.our_version() }
  end
  -- A link to ccache has that program's identity, whatever compiler is behind it.
  local key = not cache.identity(path):find("ccache") and ("version %s %s"):format(path, cache.identity(path))
  local said = key and cache.get(key)
  if not said then
    said = process.run({ path, "--version" }, { environment = { "LC_ALL=C" }, timeout = 60 }).stdout
    if key then
      cache.put(key, said)
    end
  end
  local clang, gcc = said:match("clang version ([%d.]+)"), said:match("^[^\n]*%) ([%d.]+)")
  if clang then
    return { family = clang == core.llvm_version and "clang" or "other clang", version = "LLVM " .. clang }
  elseif gcc and said:find("Free Software Foundation") then
    return { family = "gcc", version = "gcc " .. gcc }
  end
  return { family = "other", version = fs.name(path) }
end

--- A compiler as a command that runs anywhere.
---@param compiler string
---@param directory string Where the build runs it.
---@return string
function compilers.locate(compiler, directory)
  return compiler:find("/") and fs.absolute(compiler, directory) or compiler
end

---@param parsed { compiler: string, directory: string }
---@return lope.KnownCompiler? compiler Nil if it is not installed.
function compilers.identify(parsed)
  local path = fs.which(compilers.locate(parsed.compiler, parsed.directory))
  if path and not known[path] then
    known[path] = ask(path)
  end
  return known[path]
end

---@param parsed { compiler: string, directory: string }
---@return string? family Nil if the compiler is not installed.
function compilers.family(parsed)
  local compiler = compilers.identify(parsed)
  return compiler and compiler.family
end

--- Whether gcc's driver runs a link.
---@param link lope.LinkCommand
---@return boolean
function compilers.is_gcc_link(link)
  return not link.is_bare and compilers.family(link) == "gcc"
end

--- What a compiler has printed, less the note that gcc adds for each function whose passes Lope has changed.
---@param printed string
---@return string
function compilers.without_pass_notes(printed)
  return (printed:gsub("[^\n]*\n", function(line)
    return line:find("able pass %l+%-%S+ for function") and ""
  end))
end

return compilers
