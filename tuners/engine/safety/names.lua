--- What the names that compilers and linkers give to symbols and sections say of them.
local library = require("lope.safety.library")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local names = {}

--- The source's name for a function, of which `name` may be a part or a copy.
---@param name string
---@return string
function names.stem(name)
  return name:match("^[^.]+") or name
end

local COPY_SUFFIXES = { "part", "constprop", "isra", "cold", "lto_priv", "llvm", "specialized" }

--- A function's name without the suffix of a part or a copy. Unlike the stem, it keeps the number by
--- which LLVM tells two static functions apart.
---@param name string
---@return string
function names.original(name)
  for _, suffix in ipairs(COPY_SUFFIXES) do
    name = name:gsub("%." .. suffix .. "%f[.\0].*", "")
  end
  return name
end

---@param symbols lope.Symbol[]
---@return string[]
function names.stems(symbols)
  return lists.map(lists.pluck(symbols, "name"), names.stem)
end

--- How GNU ld and lld name their veneers.
local VENEERS = { "^__.+_veneer$", "^__.+_from_arm$", "^__.+_from_thumb$", "^__%w+Thunk_" }

--- Whether a linker added the code of this name, to reach a far function.
---@param name string
---@return boolean
function names.is_veneer(name)
  return lists.any(VENEERS, function(pattern)
    return name:find(pattern)
  end)
end

--- A compiler or a linker adds these where it wants them, so they may come and go.
---@param name string
---@return boolean
function names.is_helper(name)
  return name:find("^OUTLINED_FUNCTION_") ~= nil or names.is_veneer(name) or library.has(name)
end

local USUAL_SECTIONS =
  lists.index(text.words("text rodata data bss sdata sbss srodata tdata tbss ltext lrodata ldata lbss"))
local LINKERS_SECTIONS = lists.index({ "init", "fini", "plt", "iplt", "got", "init_array", "fini_array" })
local CLASSES = { "unlikely", "startup", "hot", "exit", "rel%.ro%.local", "rel%.ro", "rel%.local", "rel" }

--- Whether the program, and not the compiler, chose this section for a symbol.
---@param section string
---@param name string The symbol's.
---@return boolean
function names.is_explicit(section, name)
  local kind, rest = section:match("^%.([^.]+)(.*)")
  if section:find("^%*") or LINKERS_SECTIONS[kind] then
    return false
  elseif not USUAL_SECTIONS[kind] then
    return true
  end
  -- The compiler adds a class, and with -ffunction-sections a symbol's name, which may be an alias's.
  local suffixes = { rest }
  for _, class in ipairs(CLASSES) do
    table.insert(suffixes, (rest:gsub("^%." .. class .. "%f[.\0]", "")))
  end
  for _, suffix in ipairs(suffixes) do
    local is_pool = suffix:find("^%.str%d") or suffix:find("^%.cst%d") or suffix:find("^%.%.?L")
    if suffix == "" or suffix == "." or is_pool or names.stem(suffix:sub(2)) == names.stem(name) then
      return false
    end
  end
  return true
end

return names
