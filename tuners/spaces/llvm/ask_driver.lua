--- Asks a clang for its pipeline, and for what its driver tells the back end. The cache keeps the answer.
local cache = require("lope.util.cache")
local compiler_flags = require("lope.compiler_flags")
local core = require("lope.core")
local errors = require("lope.util.errors")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- What clang's driver decides from its flags.
---@class lope.Driver
---@field triple string
---@field cpu string
---@field features string
---@field abi string
---@field options string[] For LLVM.
---@field pipeline string

---@param clang string[] The compiler and its flags.
---@param directory string
---@return lope.Driver
return function(clang, directory)
  local asked = compiler_flags.without(clang, { "%-[DUIWw]", "%-i[nmqsd]", "%-x", "%-std=" })
  local key = "driver " .. cache.identity(clang[1]) .. text.command(asked)
  local stored = not compiler_flags.find(clang, { "%-m%a+=native" }) and cache.get(key)
  if not stored then
    stored = json.encode(errors.expect(core.ask_target(asked, directory)))
    cache.put(key, stored)
  end
  local driver = json.decode(stored)
  return lists.merge(driver, { options = text.lines(driver.options) })
end
