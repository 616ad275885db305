--- Finds, groups and removes the flags of a gcc-style command line. flag_table.lua says what they mean.
local flag_table = require("lope.flag_table")
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local compiler_flags = {}

local takes_value = flag_table.takes_value

--- The patterns for the flags of some kinds of flag_table.lua.
---@param ... string
---@return string[]
function compiler_flags.of_kind(...)
  return lists.join(table.unpack(lists.map({ ... }, function(kind)
    return flag_table.kinds[kind]
  end)))
end

--- Groups each flag with its value.
---@param words string[]
---@return string[][]
function compiler_flags.group(words)
  local groups, i = {}, 1
  while words[i] do
    local paired = takes_value[words[i]] and words[i + 1]
    groups[#groups + 1] = { words[i], paired or nil }
    i = i + (paired and 2 or 1)
  end
  return groups
end

--- Whether a group is a flag at the end of a command, which lacks its value.
---@param group string[]
---@return boolean
function compiler_flags.lacks_value(group)
  return takes_value[group[1]] ~= nil and not group[2]
end

--- Whether the word matches one of the patterns from its start.
---@param word string
---@param patterns string[]
---@return boolean
function compiler_flags.matches(word, patterns)
  for _, pattern in ipairs(patterns) do
    if word:find("^" .. pattern) then
      return true
    end
  end
  return false
end

---@param words string[]
---@param patterns string[]
---@param is_match boolean Whether to keep the flags that match, or the others.
---@return string[]
local function select_flags(words, patterns, is_match)
  local kept = {}
  for _, group in ipairs(compiler_flags.group(words)) do
    if compiler_flags.matches(group[1], patterns) == is_match then
      table.move(group, 1, #group, #kept + 1, kept)
    end
  end
  return kept
end

--- The flags that match, with their values.
---@param words string[]
---@param patterns string[]
---@return string[]
function compiler_flags.only(words, patterns)
  return select_flags(words, patterns, true)
end

--- All the other words.
---@param words string[]
---@param patterns string[]
---@return string[]
function compiler_flags.without(words, patterns)
  return select_flags(words, patterns, false)
end

--- The last flag that matches.
---@param words string[]
---@param patterns string[]
---@return string?
function compiler_flags.find(words, patterns)
  local found
  for _, group in ipairs(compiler_flags.group(words)) do
    found = compiler_flags.matches(group[1], patterns) and group[1] or found
  end
  return found
end

compiler_flags.outputs = compiler_flags.of_kind("output")
compiler_flags.side_files = compiler_flags.of_kind("output", "side")
compiler_flags.levels = compiler_flags.of_kind("level")
compiler_flags.untunable = compiler_flags.of_kind("unreplayed")

--- Whether these flags leave the generation of code to the linker.
---@param flags string[]
---@return boolean
function compiler_flags.has_lto(flags)
  return (compiler_flags.find(flags, compiler_flags.of_kind("lto")) or "-fno-lto") ~= "-fno-lto"
end

--- A group under its flag's short name: "--include a.h" is "-include a.h".
---@param group string[]
---@return string[]
function compiler_flags.shortened(group)
  local short = flag_table.short_names[group[1]]
  if group[1]:find("^%-%-output=") then
    return { "-o", group[1]:match("=(.*)") }
  elseif group[1]:find("^%-%-optimize%f[=\0]") then
    return { "-O" .. (group[1]:match("=(.*)") or "") }
  elseif not short or compiler_flags.lacks_value(group) then
    return group
  elseif takes_value[short] then
    return { short, group[2] }
  end
  return { short .. (group[2] or "") }
end

--- The flag that keeps a project's unit from being tuned, if it has one.
---@param flags string[]
---@return string?
function compiler_flags.untunable_in(flags)
  local rest = compiler_flags.without(flags, lists.join(compiler_flags.side_files, { "%-flto" }))
  return compiler_flags.find(rest, lists.join(compiler_flags.untunable, { "%-fmodules", "%-arch$", "%-Rpass" }))
end

--- A unit's flags, ready to be given another optimisation level.
---@param flags string[]
---@return string[]
function compiler_flags.without_level(flags)
  return compiler_flags.without(compiler_flags.without_precompiled(flags), compiler_flags.levels)
end

--- The flags without clang's precompiled header, which suits only the level that it was made at.
--- The header is read as text instead. Where only the precompiled one is named, it goes unchecked.
---@param flags string[]
---@return string[]
function compiler_flags.without_precompiled(flags)
  local groups, kept, precompiled, has_text = compiler_flags.group(flags), {}, nil, false
  for i, group in ipairs(groups) do
    if group[1] == "-include-pch" then
      precompiled = group[2]
    elseif (groups[i - 1] or {})[2] == "-include-pch" then
      precompiled = group[2] -- CMake passes the flag and the file each after -Xclang.
    elseif group[1] == "-include" and group[2] and fs.kind(group[2] .. ".pch") then
      table.move({ "-Xclang", "-include", "-Xclang", group[2] }, 1, 4, #kept + 1, kept)
    elseif group[2] ~= "-include-pch" then
      has_text = has_text or group[1] == "-include" or group[2] == "-include"
      table.move(group, 1, #group, #kept + 1, kept)
    end
  end
  if precompiled and not has_text then
    return lists.join(kept, { "-include-pch", precompiled, "-Xclang", "-fno-validate-pch" })
  end
  return kept
end

local harmless = text.words([[
  %-[DU][%a_][%w_]*$ %-[DU][%a_][%w_]*[=(] %-std=[%w+]+$ %-O[%dszg]?$ %-g[%d]?$ %-w$ %-W[%w=+-]+$ %-lm$
  %-pthread$ %-pedantic$ %-ansi$ %-%-target=[%w_.-]+$ %-march=[%w_.+-]+$ %-mcpu=[%w_.+-]+$
  %-mtune=[%w_.-]+$ %-mabi=[%w-]+$ %-mfpu=[%w-]+$ %-mfloat%-abi=%a+$ %-m32$ %-m64$ %-mthumb$ %-marm$
  %-msimd128$ %-fvisibility=%a+$ %-fpic$ %-fPIC$ %-fpie$ %-fPIE$ %-fstack%-protector[%a-]*$
  %-nostdlib$ %-nostdinc$ %-static$ %-mno%-[%w.-]+$ %-mcmodel=%a+$ %-mavx%w*$ %-msse[%d.]*$ %-gdwarf[%d-]*$
]])
for name in
  ([[
  builtin common data-sections function-sections exceptions rtti freestanding wrapv strict-aliasing
  signed-char unsigned-char short-enums omit-frame-pointer unroll-loops jump-tables pic pie math-errno
  fast-math unwind-tables asynchronous-unwind-tables stack-protector inline inline-functions plt
  threadsafe-statics strict-overflow delete-null-pointer-checks optimize-sibling-calls short-wchar
]]):gmatch("%S+")
do
  local escaped = name:gsub("%-", "%%-")
  harmless[#harmless + 1] = "%-f" .. escaped .. "$"
  harmless[#harmless + 1] = "%-fno%-" .. escaped .. "$"
end

--- The first flag from a stranger that could run code or write a file.
---@param words string[]
---@param may_read fun(path: string): boolean Says whether an include path is acceptable.
---@return string?
function compiler_flags.first_harmful(words, may_read)
  for _, group in ipairs(compiler_flags.group(words)) do
    local flag, path = table.concat(group), nil
    for _, name in ipairs({ "-I", "-isystem", "-iquote", "-idirafter", "-include" }) do
      if group[1] == name or (#group == 1 and name ~= "-include" and flag:sub(1, #name) == name) then
        path = flag:sub(#name + 1)
      end
    end
    local safe = path and path:find("^[^@=$-]") and may_read(path)
      or not path and compiler_flags.matches(flag, harmless)
    if not safe then
      return table.concat(group, " ")
    end
  end
end

return compiler_flags
