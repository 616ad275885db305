--- What the user's flags have asked for, beyond their own names. Their flags come last on the
--- command line, and that is not enough: a searched flag may be a part of theirs, such as
--- -ftree-slp-vectorize of -fno-tree-vectorize, or may turn off the pass that theirs works in.
local compiler_flags = require("lope.compiler_flags")
local gcc_flags = require("lope.flags.gcc_flags")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local requests = {}

---@class lope.Request
---@field flags string Globs for the user's flags, as words. "-f~x" stands for both -fx and -fno-x.
---@field settles string Globs for "name" or "name=value", as words.
---@field only_early boolean? It settles only the options that act before code is generated.

local UNOPTIMISED = " -O=0 -O=1 "
local LOOPS_OFF = " -ftree-loop-optimize=off" .. UNOPTIMISED

---@type lope.Request[]
local REQUESTS = {
  -- Flags that stand for several others, or share a pass with them.
  { flags = "-f~*vectorize -f~vect-cost-model* -fopenmp*", settles = "*vect* *slp-* -fsimd-cost-model" },
  {
    flags = "-ftree-*vectorize -fvectorize -fslp-vectorize -fopenmp*",
    settles = "-ftree-loop-if-convert=off -O=s -O=z" .. LOOPS_OFF,
  },
  { flags = "-f~unroll* -f~peel-loops", settles = "*unroll* *peel* -O=3" },
  { flags = "-funroll* -fpeel-loops", settles = "-fweb -frename-registers -ftree-loop-ivcanon -O=s -O=z" .. LOOPS_OFF },
  {
    flags = "-floop-* -ftree-loop-* -funswitch-loops -fsplit-loops -fpredictive-* -fprefetch-* -fivopts -fgraphite*",
    settles = LOOPS_OFF,
  },
  { flags = "-fmove-loop-stores", settles = "-ftree-loop-im=off" .. LOOPS_OFF },
  { flags = "-f~tree-loop-linear -f~loop-block -f~loop-strip-mine", settles = "-floop-*" },
  { flags = "-fno-tree-loop-distribut*", settles = "-ftree-loop-distribut*=on" },
  { flags = "-f~*inlin* -mllvm=*inlin*", settles = "*inlin* large-*" },
  { flags = "-f~conserve-stack", settles = "large-stack-frame*" },
  { flags = "--param=large-stack-frame*", settles = "-fconserve-stack" },
  { flags = "-f~ipa-icf*", settles = "-fipa-icf*" },
  { flags = "-f~ipa-cp* -f~ipa-bit-cp -f~ipa-vrp", settles = "-fipa-cp* -fipa-bit-cp -fipa-vrp" },
  { flags = "-f~devirtualize*", settles = "-fdevirtualize*" },
  { flags = "-f~gcse*", settles = "-fgcse*" },
  { flags = "-f~tree-pre -f~tree-partial-pre", settles = "-ftree-pre -ftree-partial-pre" },
  { flags = "-ftree-tail-merge -fcode-hoisting", settles = "-ftree-pre=off" },
  { flags = "-f~shrink-wrap*", settles = "*shrink-wrap*" },
  { flags = "-f~reorder-blocks*", settles = "-freorder-blocks*" },
  { flags = "-fsched* -fsel*-sched*", settles = "-fschedule-insns*=off" },
  { flags = "-f~align-* -fmin-function-alignment=*", settles = "-flimit-function-alignment" },
  { flags = "-falign-*", settles = "-O=s -O=z" },
  { flags = "-fno-unit-at-a-time -fno-toplevel-reorder", settles = "-fsection-anchors -freorder-functions=on" },
  { flags = "-f~jump-tables", settles = "case-values-threshold *jump-table-* -ftree-switch-conversion=on" },
  { flags = "-m~omit-leaf-frame-pointer -mapcs-frame -mtpcs-*", settles = "-fomit-frame-pointer" },
  { flags = "-m~global-merge", settles = "*global-merge*" },
  { flags = "-m~outline", settles = "*outliner*" },
  {
    flags = "-fprofile-use* -fauto-profile* -fprofile-instr-use* -fprofile-sample-use* -fbranch-probabilities",
    settles = "*",
    only_early = true,
  },
  { flags = "-fprofile-use* -fauto-profile*", settles = "-fgcse-after-reload -fweb -frename-registers" },

  -- Flags that say what the program means.
  { flags = "-fno-builtin* -ffreestanding", settles = "-ftree-loop-distribut*=on -fprintf-return-value=on" },
  { flags = "-fno-delete-null-pointer-checks", settles = "-fisolate-erroneous-paths-dereference=on" },
  { flags = "-mno-unaligned-access -mstrict-align", settles = "store-merging-allow-unaligned" },

  -- Hardening and instrumentation.
  { flags = "*-D*_FORTIFY_SOURCE *-D*_FORTIFY_SOURCE=[1-9] -fhardened", settles = "*", only_early = true },
  { flags = "-fsanitize=* -fharden-* -fstrub=* -flive-patching*", settles = "*", only_early = true },
  { flags = "-flive-patching* -fpatchable-function-entry=* -fzero-call-used-regs=*", settles = "-fipa-*=on" },
  { flags = "-fzero-call-used-regs=*", settles = "*inlin* -foptimize-sibling-calls=on *outliner* -O" },
  {
    flags = "-mindirect-branch=* -mretpoline* -mlvi-* -mspeculative-load-* -fcf-protection* -mpure-code -mexecute-only",
    settles = "-fjump-tables=on case-values-threshold *jump-table-*",
  },
  { flags = "-mharden-sls=* -mfunction-return=* -mbranch-protection=* -fsanitize=*", settles = "*outliner*" },
  { flags = "-pg -p -mfentry -finstrument-functions*", settles = "-fomit-frame-pointer *shrink-wrap* *outliner*" },
}

--- The globs for a request's flags.
---@param request lope.Request
---@return string[]
local function flag_globs(request)
  local plain, negated = request.flags:gsub("~", ""), request.flags:gsub("~", "no-")
  return text.words(plain .. " " .. negated)
end

--- Whether a flag turns on an optimisation, which a level that runs few passes would leave idle.
---@param flag string
---@return boolean
local function asks_for_a_pass(flag)
  local name = flag:match("^%-f([^=]+)")
  return (gcc_flags.EARLY[name] or gcc_flags.LATE[name]) ~= nil
end

--- A function that says which of the user's flags a setting could undo, or gives nil if none.
---@param flags string[] The user's.
---@return lope.Judge
local function judge_of(flags)
  local words = lists.map(compiler_flags.group(flags), function(group)
    return table.concat(group, "=")
  end)
  local settled = { { flag = lists.find(words, asks_for_a_pass), globs = text.words(UNOPTIMISED) } }
  for _, request in ipairs(REQUESTS) do
    local globs = flag_globs(request)
    local flag = lists.find(words, function(word)
      return text.matches_glob(word, globs)
    end)
    table.insert(settled, { flag = flag, globs = text.words(request.settles), only_early = request.only_early })
  end
  settled = lists.filter(settled, function(each)
    return each.flag
  end)
  return function(name, value, is_early)
    local setting = name .. "=" .. tostring(value)
    for _, each in ipairs(settled) do
      local is_named = text.matches_glob(name, each.globs) or text.matches_glob(setting, each.globs)
      if is_named and (is_early or not each.only_early) then
        return ("the flag %s has settled that"):format(each.flag)
      end
    end
  end
end

--- Each compilation of a search asks again, mostly about the same flags and settings.
---@type table<string, lope.Judge>
local judges = {}

--- As `judge_of`, but it remembers its answers.
---@param flags string[] The user's.
---@return lope.Judge
function requests.judge(flags)
  local key = table.concat(compiler_flags.without(flags, compiler_flags.side_files), "\0")
  if not judges[key] then
    local judge, answers = judge_of(flags), {}
    judges[key] = function(name, value, is_early)
      local question = ("%s=%s %s"):format(name, value, is_early)
      if answers[question] == nil then
        answers[question] = judge(name, value, is_early) or false
      end
      return answers[question] or nil
    end
  end
  return judges[key]
end

return requests
