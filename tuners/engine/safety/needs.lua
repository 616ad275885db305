--- What each edit, default action and flag needs before it may be used on a whole file.
---
--- The problem. Some edits are right for nearly every program, but break a few in ways that the audit may not see.
---
--- The idea. A file is first searched for hazards, such as an interrupt handler or a loop of tail calls. The table
--- below says which hazards rule out which edits, and those edits are then left out of the file's space. An edit that
--- is not listed needs nothing. What single functions need is in llvm/protection.lua.
---
--- Why it is right. A search cannot choose an edit that its space lacks, whatever its tuner does. Where a hazard cannot
--- be looked for, it counts as present. The table itself is tested by scripts/hazards.lua, which runs every edit on
--- programs that have hazards.
local compiler_flags = require("lope.compiler_flags")
local lists = require("lope.util.lists")
local text = require("lope.util.text")

--- What is true of a file that rules some edits out. Each value says so in words.
---@class lope.Hazards
---@field tail_loops string? A tail call may be what keeps the stack flat.
---@field fixed_inlining string? What is inlined decides what the program does.
---@field guarded string? Its functions guard their entries or returns.
---@field handlers string? It has interrupt handlers that no attribute can shield.
---@field unshielded string? It has a function that must not be merged, and cannot be told so.
---@field mergeable string? It has a function that must not be merged, or two whose alias types differ.
---@field assembly string? It has inline assembly, which may use the frame register.
---@field own_library string? It may define the routines that loops are turned into.
---@field volatile_blocks string? It copies or fills a volatile structure.
---@field dynamic_stack string? It uses alloca or an array of variable length.
---@field exclusives string? It may pair an exclusive load and store, between which no store may come.
---@field unfamiliar string? Its target is not one whose code generator has been reviewed.
---@field placed string? It has code in an explicit section, which must read no new table.
---@field fortified string? It checks the sizes of buffers, as far as the early passes can work them out.
---@field fusable string? Its multiplications may be fused with additions, as the early passes leave them.
---@field loose_rounding string? Any pass may change how its floating-point code rounds.
---@field no_helpers string? Its link may lack the runtime library's routines that save and restore registers.
---@field own_registers string? It keeps a variable in a register that those routines would restore.
---@field own_options string? It gives a function optimisation options of its own.
---@field fixed_jumps string? The linker must not shorten its calls and jumps.
---@field kept string? --keep names one of its functions.
---@field inseparable string? Its functions cannot be given to the code generator in parts.
---@field kept_inseparable string? --keep names a function whose code cannot be generated apart from the others'.
---@field kept_whole string? --keep rules out every change to it.

---@class lope.Need
---@field edits string[] Globs for "name" or "name=value". A default action's name is "action:NAME".
---@field only_early boolean? It is only for the flags of gcc or clang that act before code is generated.
---@field absent string[]? Fields of lope.Hazards that must not be set.
---@field unless string[]? Patterns for the flags by which the user has already chosen.
---@field waived_by string? The `allow` with which the user gives the need up.
---@field withdrawn string? Why it is never used.

local needs = {}

local words = text.words

---@type lope.Need[]
local NEEDS = {
  { edits = words("finish:iroutliner"), withdrawn = "LLVM has removed it for its bugs" },
  {
    edits = words([[
      *:flatten-cfg *:split-geps *:separate-const-offset-from-gep *:load-store-vectorizer *:slsr
      *-sink-insts-to-avoid-spills -fipa-pta=on -foptimize-strlen=on
    ]]),
    withdrawn = "it is known to miscompile",
  },
  {
    edits = words("*-machine-outliner-reruns"),
    withdrawn = "on Arm it saves the link register in one that a caller still needs",
  },
  {
    edits = words([[
      *-enable-shrink-wrap=true *-enable-tail-merge=true *-enable-aa-sched-mi=true
      *-combiner-global-alias-analysis=true *-x86-cmov-converter-force-all
    ]]),
    withdrawn = "it overrides a target's veto",
  },
  {
    edits = words([[
      *-regalloc-enable-priority-advisor *-misched=ilp* *-sroa-skip-mem2reg *-ifcvt-limit *-use-newer-candidate
      *-jump-threading-across-loop-headers
    ]]),
    withdrawn = "it serves only to debug LLVM",
  },
  {
    edits = words([[
      *:scalarizer [efml]*:speculative-execution -fsched2-use-superblocks=on -fselective-sched*=on -fsel-sched-*=on
      -fmodulo-sched*=on -freschedule-modulo-*=on -fgraphite*=on -floop-nest-optimize=on -fsched-spec-load*=on
      -fgcse-sm=on -fgcse-las=on -fglobal-isel=on
    ]]),
    withdrawn = "no default build for a CPU uses it, so it is little tested",
  },
  {
    edits = words("-finline=off -finline-atomics=off -ftoplevel-reorder=* -freorder-blocks-and-partition=on"),
    withdrawn = "it changes which symbols and sections an object has, or their order",
  },
  {
    edits = words("-fstrict-aliasing=on -fipa-strict-aliasing=on -faggressive-loop-optimizations=on"),
    withdrawn = "it would assume more of the program than the user's flags do",
  },
  { edits = words("*"), only_early = true, absent = { "fortified" } },
  { edits = words("*"), only_early = true, absent = { "fusable" }, waived_by = "numerics" },
  { edits = words("*"), absent = { "loose_rounding" }, waived_by = "numerics" },
  {
    edits = words("drop:tailcallelim* -foptimize-sibling-calls=off -O=1"),
    absent = { "tail_loops" },
    unless = { "%-foptimize%-sibling%-calls" },
  },
  -- Each leaves a call apart from the return that would have made it a tail call.
  { edits = words("[efml]*:reg2mem *-disable-cgp"), absent = { "tail_loops" } },
  {
    edits = words([[
      profile whole-program drop:inline* [!fd]*inlin* finish:again -fipa-cp-clone=on -fipa-icf*=on
      pipeline all:speed fn:speed:* all:balance fn:balance:*
      -fsplit-cold-code=on -fconserve-stack=on large-* -O=0 -O=1 -O=2 -O=3 -O=s
    ]]),
    absent = { "fixed_inlining" },
  },
  -- Compilers leave handlers and naked functions their own prologues. gcc makes no tail call under either flag.
  {
    edits = words("-mcall-prologues -msave-restore"),
    absent = { "no_helpers", "own_registers", "placed", "tail_loops", "guarded" },
  },
  { edits = words("fn:-f*=on"), absent = { "own_options" } },
  { edits = words("-mrelax"), absent = { "fixed_jumps" } },
  { edits = words("finish:mergefunc"), absent = { "unshielded" } },
  { edits = words("action:mergefunc"), absent = { "mergeable" } },
  {
    edits = words("*-enable-machine-outliner=always"),
    absent = { "guarded", "handlers", "unshielded" },
    unless = { "%-mno%-outline$" },
  },
  { edits = words("*-enable-machine-outliner=never"), unless = { "%-moutline$" } },
  { edits = words("-fomit-frame-pointer=off -O=0 whole-program"), absent = { "assembly" } },
  { edits = words("-ftree-loop-distribut*=on *-max-store-mem*"), absent = { "own_library" } },
  { edits = words("*-max-store-mem*"), absent = { "volatile_blocks" } },
  { edits = words("*:sink"), absent = { "dynamic_stack" } },
  { edits = words("*:reg2mem"), absent = { "exclusives" } },
  { edits = words("codegen:*"), absent = { "unfamiliar" } },
  {
    edits = words("*:slp-vectorizer* *-slp-threshold"),
    unless = { "%-f[no-]*slp%-vectorize", "%-f[no-]*tree%-slp%-vectorize" },
  },
  { edits = words("*:loop-vectorize*"), unless = { "%-f[no-]*vectorize", "%-f[no-]*tree%-vectorize" } },
  { edits = words("*:loop-unroll* *-unroll-optsize-threshold"), unless = { "%-f[no-]*unroll%-loops" } },
  { edits = words("*-global-merge*"), unless = { "%-m[no-]*global%-merge" } },
  {
    edits = words("*-min-jump-table-entries *-optsize-jump-table-density case-values-threshold"),
    absent = { "placed" },
  },
  {
    edits = words([[
      drop:* first:* early:* middle:* last:* late:* finish:* opt:* action:* *:no-jump-tables* fn:*inline:*
      profile pipeline all:speed fn:speed:* all:balance fn:balance:*
    ]]),
    absent = { "kept" },
  },
  { edits = words("codegen:*"), absent = { "kept_inseparable" } },
  { edits = words("*"), absent = { "kept_whole" } },
}

--- Whether --keep names a source, by its whole path or by any tail of it.
---@param keep string[]
---@param path string
---@return boolean
function needs.keeps_source(keep, path)
  for start in ("/" .. path):gmatch("()/") do
    local tail = path:sub(start --[[@as integer]])
    if text.matches_glob(tail, keep) then
      return true
    end
  end
  return false
end

--- What rules edits out for one file.
---@class lope.Circumstances
---@field hazards lope.Hazards
---@field flags string[] The user's.
---@field without string[] Globs for the edits that the user has taken out.
---@field allow string[]? The kinds of change that the user has allowed, such as "numerics".

---@param need lope.Need
---@param about lope.Circumstances
---@return string?
local function unmet(need, about)
  if need.waived_by and lists.index(about.allow or {})[need.waived_by] then
    return nil
  end
  for _, hazard in ipairs(need.absent or {}) do
    if about.hazards[hazard] then
      return about.hazards[hazard]
    end
  end
  local flag = compiler_flags.find(about.flags, need.unless or {})
  if flag then
    return ("the flag %s has settled that"):format(flag)
  end
  return need.withdrawn and "it is withdrawn, as " .. need.withdrawn
end

--- Says why an edit may not be used, or gives nil if it may.
---@alias lope.Judge fun(name: string, value: any, is_early: boolean?): string?

--- The judge of edits for one file.
---@param about lope.Circumstances
---@return lope.Judge
function needs.judge(about)
  local refusals = { { edits = about.without, why = "--without names it" } }
  for _, need in ipairs(NEEDS) do
    local why = unmet(need, about)
    if why then
      table.insert(refusals, { edits = need.edits, only_early = need.only_early, why = why })
    end
  end
  return function(name, value, is_early)
    local setting = name .. "=" .. tostring(value)
    for _, refusal in ipairs(refusals) do
      local is_named = text.matches_glob(name, refusal.edits) or text.matches_glob(setting, refusal.edits)
      if is_named and (is_early or not refusal.only_early) then
        return refusal.why
      end
    end
  end
end

return needs
