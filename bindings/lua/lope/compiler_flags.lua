--- What Lope needs to know about the flags of a gcc-style command line.
local fs = require("lope.util.fs")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local compiler_flags = {}

--- Flags whose value is the next word.
local takes_value = lists.index(text.words([[
  -o -x -D -U -I -L -l -T -u -z -e -B -F -MF -MT -MQ -MJ -include -imacros -isystem -iquote -idirafter
  -isysroot -iprefix -iwithprefix -iwithprefixbefore -include-pch -ivfsoverlay --sysroot -target -arch
  -mllvm -Xclang -Xlinker -Xassembler -Xpreprocessor -Xanalyzer --param --serialize-diagnostics
  -dumpbase -dumpdir -specs -resource-dir -working-directory --config -Xptxas -Xnvlink -Xcompiler -gencode -ccbin
]]))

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

--- The words without the flags that match, or their values.
---@param words string[]
---@param patterns string[]
---@return string[]
function compiler_flags.without(words, patterns)
  local kept = {}
  for _, group in ipairs(compiler_flags.group(words)) do
    if not compiler_flags.matches(group[1], patterns) then
      table.move(group, 1, #group, #kept + 1, kept)
    end
  end
  return kept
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

--- These say what to write and where, which is Lope's to choose.
compiler_flags.outputs = text.words("%-c$ %-S$ %-o$ %-M %-Wp,%-M %-save%-temps %-emit%-llvm$ %-%-serialize%-diag")

compiler_flags.levels = { "%-O%d*$", "%-O[szg]$", "%-Ofast$" }

--- These add or move work that a replay with opt would not do as clang does.
compiler_flags.untunable = text.words([[
  %-flto %-fsanitize= %-fsanitize%-coverage %-%-coverage %-fprofile %-fcs%-profile %-ftest%-coverage
  %-fpass%-plugin %-gsplit%-dwarf %-fembed%-bitcode %-ffat%-lto %-fmemory%-profile %-fauto%-profile
  %-fstack%-usage %-fsave%-optimization%-record %-ftime%-trace
]])

--- These write files beside the object, and change nothing in it.
compiler_flags.side_files = lists.join(
  compiler_flags.outputs,
  text.words([[
    %-%-save%-temps %-fstack%-usage %-ftime%-trace %-%-write%-[%a-]*dependencies %-fcallgraph%-info %-fdump%-
    %-Wa,%-a %-dumpbase %-dumpdir
  ]])
)

--- The flag for which a project's unit cannot have a recipe.
---@param flags string[]
---@return string?
function compiler_flags.untunable_in(flags)
  local rest = compiler_flags.without(flags, lists.join(compiler_flags.side_files, { "%-flto" }))
  return compiler_flags.find(rest, lists.join(compiler_flags.untunable, { "%-fmodules", "%-arch$", "%-Rpass" }))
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
