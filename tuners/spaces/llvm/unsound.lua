--- The passes that do not keep a program's behaviour. No search uses one unless it is given such actions,
--- as CompilerGym's spaces give them, and a result that has one says so.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local unsound = {}

--- What each does, as the end of a sentence.
local EFFECTS = {}
for names, effect in pairs({
  ["lower-atomic"] = "it makes atomic operations plain, so a program with threads may hang or go wrong",
  ["lower-invoke"] = "it removes the handling of exceptions",
  ["mergereturn"] = "it breaks musttail calls",
  ["internalize metarenamer rewrite-symbols"] = "it hides or renames symbols that other code may need",
  ["rewrite-statepoints-for-gc place-safepoints"] = "it adds calls for a garbage collector",
  ["attributor attributor-cgscc newgvn flatten-cfg slsr"] = "it is known to miscompile",
  ["separate-const-offset-from-gep load-store-vectorizer iroutliner"] = "it is known to miscompile",
  ["insert-gcov-profiling instrprof pgo-instr-gen sancov-module memprof"] = "it adds counters or calls for a profile",
  ["asan hwasan msan tsan dfsan nsan rtsan tysan bounds-checking"] = "it adds a sanitizer's checks",
}) do
  for _, name in ipairs(text.words(names)) do
    EFFECTS[name] = effect
  end
end

--- A sentence for each such pass among some actions.
---@param texts string[]
---@return string[]
function unsound.notes(texts)
  local used = {}
  for _, action in ipairs(texts) do
    for name in action:gsub("%b<>", ""):gmatch("[%w-]+") do
      used[name] = EFFECTS[name]
    end
  end
  return lists.map(lists.keys(used), function(name)
    return ("the pass %s does not keep behaviour: %s"):format(name, used[name])
  end)
end

return unsound
