--- Reads and edits the text of a linker script.
local lists = require("lope.util.lists")

local linker_script = {}

local INPUT_COMMANDS = lists.index({ "INPUT", "GROUP", "STARTUP" })

--- The files that a linker script names as inputs, or includes. A library has the name of its archive.
---@param written string
---@return string[]
function linker_script.named_files(written)
  local names, script = {}, written:gsub("/%*.-%*/", " ")
  for name in script:gmatch('INCLUDE%s+"?([^%s";]+)') do
    table.insert(names, name)
  end
  for command, list in script:gmatch("%f[%w_](%u+)%s*(%b())") do
    if INPUT_COMMANDS[command] then
      for name in list:gmatch('[^%s(),"]+') do
        table.insert(names, (name:gsub("^%-l(.+)", "lib%1.a")))
      end
    end
  end
  return names
end

--- Edits each MEMORY block of a linker script.
---@param script string
---@param extra table<string, integer> Bytes to add to each region's length.
---@param tells_bounds boolean Adds the symbols __lope_origin_NAME and __lope_length_NAME for each region.
---@return string
function linker_script.edit_memory(script, extra, tells_bounds)
  local edited = script:gsub("/%*.-%*/", " "):gsub("%f[%w_]MEMORY%s*%b{}", function(block)
    local symbols, closing = {}, ""
    block = block:gsub("([%w_]+)(%s*%(?[!%a ]*%)?%s*:%s*%a+%s*=[^=]-,%s*%a+%s*=)", function(name, middle)
      if tells_bounds then
        table.insert(symbols, ("\n__lope_origin_%s = ORIGIN(%s);"):format(name, name))
        table.insert(symbols, ("\n__lope_length_%s = LENGTH(%s) - %d;"):format(name, name, extra[name] or 0))
      end
      -- A length is any expression, and lasts until the next region.
      local edited = closing .. name .. middle .. (extra[name] and (" %d + ("):format(extra[name]) or "")
      closing = extra[name] and ") " or ""
      return edited
    end)
    return block:sub(1, -2) .. closing .. "}" .. table.concat(symbols)
  end)
  return edited
end

return linker_script
