--- The stock tools of the LLVM that Lope was built with.
local core = require("lope.core")
local errors = require("lope.util.errors")
local fs = require("lope.util.fs")

local tools = {}

local found = {}

--- A tool as commands should name it: "opt-22" if that is on PATH, otherwise its full path.
---@param name string
---@return string
function tools.find(name)
  if not found[name] then
    local versioned, beside = ("%s-%d"):format(name, core.llvm_major), core.llvm_bindir .. "/" .. name
    if fs.which(versioned) then
      found[name] = versioned
    elseif fs.kind(beside) then
      found[name] = beside
    else
      errors.fail("cannot find %s; install %s", versioned, (("clang-N, llvm-N and lld-N"):gsub("N", core.llvm_major)))
    end
  end
  return found[name]
end

return tools
