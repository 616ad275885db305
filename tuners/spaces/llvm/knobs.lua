--- What may be changed about clang's own pipeline. safety/needs.lua says where each entry may be
--- used, and which are withdrawn. Tuning files name these entries, so none may change its meaning.
local text = require("lope.util.text")

local knobs = {}

--- Passes that may be left out, with the no-op that takes each one's place.
knobs.droppable = {}
for level, names in pairs({
  module = "ipsccp deadargelim",
  cgscc = "inline",
  loop = "licm loop-rotate indvars loop-idiom loop-unroll-full simple-loop-unswitch loop-instsimplify",
  ["function"] = [[
    instcombine simplifycfg jump-threading gvn reassociate early-cse sroa correlated-propagation
    tailcallelim mldst-motion memcpyopt constraint-elimination slp-vectorizer loop-vectorize loop-unroll
    aggressive-instcombine vector-combine bdce dse div-rem-pairs lower-expect
  ]],
}) do
  for _, name in ipairs(text.words(names)) do
    knobs.droppable[name] = "no-op-" .. level
  end
end

--- Where function passes may be inserted: after this occurrence of this pass. "late" is a second
--- run of opt, whose input is cached.
knobs.places = {
  { name = "first", after = "sroa#1" },
  { name = "early", after = "simplifycfg#3" },
  { name = "middle", after = "gvn#1" },
  { name = "last", after = "lower-constant-intrinsics#1" },
  { name = "late" },
}

local CLEAN = "simplifycfg<hoist-common-insts;sink-common-insts;switch-range-to-icmp>"

--- What may be inserted, in the order in which it runs where several share a place.
knobs.insertable = {
  { "lower-switch" },
  { "rotate", "loop(loop-rotate<header-duplication>)" },
  { "reg2mem" },
  { "resink", "reg2mem," .. CLEAN .. ",sroa" },
  { "rehoist", "reg2mem,gvn-hoist,sroa" },
  { "sroa" },
  { "jump-threading" },
  { "correlated-propagation" },
  { "break-crit-edges" },
  { "gvn" },
  { "gvn-hoist" },
  { "early-cse", "early-cse<memssa>" },
  { "mldst-motion", "mldst-motion<split-footer-bb>" },
  { "licm", "loop-mssa(licm)" },
  { "indvars", "loop(indvars)" },
  { "loop-reduce", "loop(loop-reduce)" },
  { "reassociate" },
  { "nary-reassociate" },
  { "split-geps", "separate-const-offset-from-gep" },
  { "slsr" },
  { "memcpyopt" },
  { "mergeicmps" },
  { "scalarizer" },
  { "load-store-vectorizer" },
  { "slp-vectorizer" },
  { "speculative-execution" },
  { "flatten-cfg" },
  { "instcombine", "instcombine<no-verify-fixpoint>" },
  { "simplifycfg", CLEAN },
  { "sink" },
  { "consthoist" },
  { "instsimplify" },
}

--- Module passes that may follow the late ones.
knobs.finishers = {
  {
    "again",
    "cgscc(inline),function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>," .. CLEAN .. "),globaldce",
  },
  { "argpromotion", "cgscc(argpromotion),function(sroa,instsimplify)" },
  { "ipsccp", "ipsccp,deadargelim,globalopt" },
  { "iroutliner" },
  { "mergefunc" },
}

--- Lines of "option value value ...", under a heading for each family of targets.
---@param listing string
---@return { name: string, values: string[], targets: string? }[]
local function options(listing)
  local list, targets = {}, nil
  for line in listing:gmatch("[^\n]+") do
    local words = text.words(line)
    local name = table.remove(words, 1)
    if name and name:find(":$") then
      targets = name:sub(1, -2)
    elseif name then
      list[#list + 1] = { name = name, values = words, targets = targets }
    end
  end
  return list
end

--- Options of the optimiser.
knobs.optimiser = options([[
  -inline-threshold -30 -20 -10 0 15 30 50 80
  -inline-call-penalty 0 10 40 60
  -inline-instr-cost 3 8
  -inline-memaccess-cost 5
  -phi-node-folding-threshold 0 1 4 8
  -two-entry-phi-node-folding-threshold 0 1 2 8
  -bonus-inst-threshold 0 3
  -simplifycfg-branch-fold-threshold 0 1 4
  -simplifycfg-merge-cond-stores false
  -simplifycfg-merge-cond-stores-aggressively true
  -simplifycfg-hoist-cond-stores false
  -simplifycfg-max-small-block-size 0 3
  -max-phi-entries-increase-after-removing-empty-block 0
  -simplifycfg-hoist-common false
  -simplifycfg-sink-common false
  -speculate-one-expensive-inst false
  -max-speculation-depth 0 1
  -hoist-common-insts true
  -sink-common-insts true
  -keep-loops false true
  -forward-switch-cond true false
  -switch-range-to-icmp false
  -switch-to-lookup false
  -max-switch-cases-per-result 0
  -jump-threading-threshold 0 1 6 12
  -jump-threading-across-loop-headers true
  -enable-pre false
  -enable-load-pre false
  -enable-load-in-loop-pre false
  -enable-gvn-memdep false
  -disable-licm-promotion true
  -licm-max-num-int-reassociations 0
  -indvars-widen-indvars false
  -disable-lftr true
  -replexitval never always
  -instcombine-code-sinking false
  -instcombine-negator-enabled false
  -instcombine-max-num-phis 0
  -available-load-scan-limit 1 30
  -reassociate-use-cse-local false
  -slp-threshold -4 -1 2 6
  -unroll-optsize-threshold 12 30
  -sroa-skip-mem2reg true
  -memdep-block-number-limit 2 10
  -memdep-block-scan-limit 5
]])

--- Options of the code generator.
knobs.codegen = options([[
  -enable-machine-outliner always never
  -machine-outliner-reruns 1 3
  -outliner-benefit-threshold 3 6 8 10 16 24
  -disable-machine-licm true
  -disable-postra-machine-licm true
  -hoist-cheap-insts true
  -hoist-const-loads false
  -avoid-speculation false
  -sink-insts-to-avoid-spills true
  -disable-machine-cse true
  -aggressive-machine-cse true
  -disable-machine-sink true
  -disable-postra-machine-sink true
  -machine-sink-split false
  -machine-sink-bfi false
  -disable-lsr true
  -lsr-insns-cost false true
  -lsr-drop-solution true
  -lsr-exp-narrow true
  -lsr-filter-same-scaled-reg false
  -lsr-preferred-addressing-mode none preindexed postindexed
  -lsr-complexity-limit 2 64
  -disable-cgp true
  -disable-cgp-branch-opts true
  -disable-cgp-ext-ld-promotion true
  -disable-complex-addr-modes true
  -disable-preheader-prot true
  -addr-sink-new-phis true
  -cgp-freq-ratio-to-skip-merge 0 1000
  -cgp-icmp-eq2icmp-st true
  -enable-andcmp-sinking false
  -disable-constant-hoisting true
  -consthoist-gep true
  -consthoist-with-block-frequency false
  -consthoist-min-num-to-rebase 2 4
  -jump-is-expensive true
  -min-jump-table-entries 2 8 16 1000
  -optsize-jump-table-density 20 70
  -min-bit-test-cmps 6
  -combiner-store-merging false
  -combiner-global-alias-analysis true false
  -combiner-reduce-load-op-store-width false
  -pre-RA-sched list-burr list-hybrid source
  -enable-misched false true
  -misched ilpmax ilpmin
  -misched-prera-direction topdown bottomup bidirectional
  -misched-regpressure false
  -misched-limit 1 4
  -enable-aa-sched-mi true
  -disable-post-ra true
  -enable-post-misched false
  -disable-peephole true
  -disable-adv-copy-opt true
  -aggressive-ext-opt true
  -disable-copyprop true
  -disable-early-ifcvt true
  -disable-phi-elim-edge-splitting true
  -phi-elim-split-all-critical-edges true
  -no-phi-elim-live-out-early-exit true
  -twoaddr-reschedule false
  -join-globalcopies false true
  -join-splitedges true
  -terminal-rule true false
  -regalloc basic
  -split-spill-mode size
  -greedy-reverse-local-assignment true
  -greedy-regclass-priority-trumps-globalness true
  -regalloc-enable-priority-advisor dummy
  -regalloc-csr-first-time-cost 1 100 10000
  -split-threshold-for-reg-with-hint 0 30 150
  -grow-region-complexity-budget 0
  -enable-local-reassign true
  -enable-shrink-wrap false true
  -stack-symbol-ordering false
  -outliner-leaf-descendants false
  -enable-lsr-phielim false
  -addr-sink-using-gep false
  -disable-cgp-select2branch true
  -enable-split-loopiv-heuristic false
  -disable-sched-reg-pressure true
  -disable-sched-height true
  -disable-sched-cycles true
  -disable-2addr-hack false
  -triangle-chain-count 0
  -enable-tail-merge true
  -use-newer-candidate false
  -disable-block-placement true
  -apply-ext-tsp-for-size true
  -force-precise-rotation-cost true
  -force-loop-cold-block true
  -static-likely-prob 50 95
  -branch-fold-placement false
  -tail-dup-placement false
  -tail-merge-size 1 2 5
  -tail-merge-threshold 1000
  -disable-early-taildup true
  -disable-tail-duplicate true
  -disable-branch-fold true
  x86:
  -no-x86-call-frame-opt true
  -x86-cmov-converter false
  -x86-cmov-converter-force-mem-operand false
  -x86-cmov-converter-force-all true
  -fixup-byte-word-insts false
  -disable-x86-lea-opt true
  -x86-promote-anyext-load false
  -x86-br-merging-base-cost -1 6
  -x86-machine-combiner false
  -x86-disable-avoid-SFB true
  -x86-and-imm-shrink false
  -x86-widen-shift false
  -undef-reg-clearance 0
  -x86-early-ifcvt true
  -mul-constant-optimization false
  -max-store-memcpy 1 8
  -max-store-memset 1 4
  arm:
  -arm-global-merge false
  -global-merge-on-const true
  -global-merge-max-offset 124
  -global-merge-group-by-use false
  -global-merge-ignore-single-use false
  -arm-atomic-cfg-tidy false
  -disable-type-promotion true
  -disable-arm-parallel-dsp true
  -arm-use-mulops false
  -arm-load-store-opt false
  -arm-prera-ldst-opt-reorder-limit 0 32
  -old-thumb2-ifcvt true
  -ifcvt-limit 0
  -disable-ifcvt-simple true
  -disable-ifcvt-simple-false true
  -disable-ifcvt-triangle true
  -disable-ifcvt-triangle-false true
  -disable-ifcvt-diamond true
  -disable-ifcvt-forked-diamond true
  -max-store-memcpy 1 8
  -max-store-memset 1 4
  riscv:
  -riscv-enable-global-merge true false
  -riscv-enable-sink-fold false
  -riscv-enable-machine-combiner false
  -riscv-disable-regalloc-hints true
]])

--- Options for speed, offered at -O3 alone.
knobs.fast_optimiser = options([[
  -inline-threshold 75 150 500 1000 2500
  -inlinehint-threshold 1000
  -pgso false
  -unroll-threshold 0 75 600 2000
  -unroll-runtime true false
  -unroll-allow-partial true false
  -unroll-partial-threshold 100 400
  -unroll-max-count 2 4 8
  -unroll-count 2 4 8
  -unroll-peel-max-count 0
  -force-vector-width 1 4 8 16
  -force-vector-interleave 1 2 4
  -vectorizer-maximize-bandwidth true
  -enable-epilogue-vectorization false
  -enable-interleaved-mem-accesses false
  -runtime-memory-check-threshold 32
  -slp-threshold -8 -2 4 1000
  -unswitch-threshold 0 400
  -jump-threading-threshold 0 20 60
  -two-entry-phi-node-folding-threshold 0 1 8 20
  -phi-node-folding-threshold 0 8 20
]])
knobs.fast_codegen = options([[
  -align-all-functions 5 6
  -pgso false
  -align-all-nofallthru-blocks 4 5
  -enable-ext-tsp-block-placement true
  -tail-dup-size 6 20
  -tail-dup-placement-threshold 8
  -tail-dup-pred-size 1000
  -tail-dup-succ-size 1000
  x86:
  -x86-experimental-pref-innermost-loop-alignment 5 6
  -x86-branches-within-32B-boundaries true
]])

--- An attribute that may be set on one function, or on all.
---@class lope.Trait
---@field name string
---@field need lope.FunctionNeed What it needs of the function.
---@field add string? The attribute to add,
---@field remove string[]? or those to remove.
---@field early boolean? It goes on before the optimiser runs.
---@field callee boolean? It concerns the calls to the function.
---@field is_shared boolean? It concerns code that functions share, which a probe of one cannot judge.
---@field fast boolean? It is offered at -O3 alone.
---@field for_images boolean? It is offered in an image alone, which is searched for speed from the level for size.
---@field targets string? The family that has it.
---@field unless string[]? Patterns for the flags by which the user has already chosen.

---@type lope.Trait[]
knobs.traits = {
  { name = "frame-pointer", need = "frame", add = "frame-pointer=all", unless = { "%-f[no-]*omit%-frame%-pointer" } },
  { name = "not-minsize", need = "plain", remove = { "minsize" } },
  { name = "no-outline", need = "plain", add = "nooutline=1", is_shared = true, unless = { "%-m[no-]*outline$" } },
  { name = "no-tail-calls", need = "tail", add = "disable-tail-calls=true", unless = { "%-f[no-]*optimize%-sibling" } },
  { name = "tune-atom", need = "plain", add = "tune-cpu=atom", targets = "x86", unless = { "%-mtune" } },
  { name = "tune-k8", need = "plain", add = "tune-cpu=k8", targets = "x86", unless = { "%-mtune" } },
  { name = "tune-zen", need = "plain", add = "tune-cpu=znver3", targets = "x86", unless = { "%-mtune" } },
  {
    name = "no-jump-tables",
    need = "plain",
    add = "no-jump-tables=true",
    early = true,
    unless = { "%-f[no-]*jump%-tables" },
  },
  { name = "compact", need = "plain", add = "optsize", early = true, fast = true },
  { name = "balance", need = "plain", remove = { "minsize" }, early = true, for_images = true },
  { name = "speed", need = "plain", remove = { "minsize", "optsize" }, early = true, for_images = true },
  { name = "inline", need = "inline", add = "alwaysinline", early = true, callee = true },
  { name = "noinline", need = "noinline", add = "noinline", early = true, callee = true },
}

--- The family of a target triple, as the lists above name it.
---@param triple string
---@return string
function knobs.family(triple)
  if triple:find("^x86") or triple:find("^i%d86") then
    return "x86"
  elseif triple:find("^thumb") or triple:find("^armv?%d*%-") or triple:find("^armv") then
    return "arm"
  end
  return triple:find("^riscv") and "riscv" or "other"
end

--- The family that a target has its priors from. Thumb-1 is a far smaller instruction set than Thumb-2.
---@param triple string
---@return string
function knobs.trained_family(triple)
  if triple:find("^thumbv6") or triple:find("^thumbv8m%.base") then
    return "thumb1"
  end
  return triple:find("^wasm") and "wasm" or knobs.family(triple)
end

return knobs
