--- The -f flags of gcc that a search may set, each checked against gcc's manual. A flag that is not
--- here is never searched, so one that a newer gcc adds waits until someone has read what it does.
--- Those left out change the language or the ABI, drop protection, instrument, or write files.
local lists = require("lope.util.lists")
local text = require("lope.util.text")

local gcc_flags = {}

--- These act once gcc has left its tree form. By then it has inlined, fused multiplications with
--- additions and sized the buffers of _FORTIFY_SOURCE, so they change none of that.
gcc_flags.LATE = lists.index(text.words([[
  align-functions align-jumps align-labels align-loops auto-inc-dec branch-count-reg caller-saves
  combine-stack-adjustments compare-elim cprop-registers crossjumping cse-follow-jumps dce defer-pop
  delayed-branch dse ext-dce fold-mem-offsets forward-propagate function-cse gcse gcse-after-reload gcse-las
  gcse-lm gcse-sm if-conversion if-conversion2 ipa-ra ipa-stack-alignment ira-algorithm ira-hoist-pressure
  ira-loop-pressure ira-region ira-share-save-slots ira-share-spill-slots late-combine-instructions
  limit-function-alignment live-range-shrinkage lra-remat modulo-sched modulo-sched-allow-regmoves
  move-loop-invariants omit-frame-pointer peephole peephole2 ree rename-registers reorder-blocks
  reorder-blocks-algorithm reorder-blocks-and-partition rerun-cse-after-loop reschedule-modulo-scheduled-loops
  sched-critical-path-heuristic sched-dep-count-heuristic sched-group-heuristic sched-interblock
  sched-last-insn-heuristic sched-pressure sched-rank-heuristic sched-spec sched-spec-insn-heuristic
  sched-spec-load sched-spec-load-dangerous sched-stalled-insns sched-stalled-insns-dep sched2-use-superblocks
  schedule-fusion schedule-insns schedule-insns2 sel-sched-pipelining sel-sched-pipelining-outer-loops
  sel-sched-reschedule-pipelined selective-scheduling selective-scheduling2 shrink-wrap shrink-wrap-separate
  split-ivs-in-unroller split-wide-types split-wide-types-early tree-coalesce-vars tree-lrs tree-ter
  variable-expansion-in-unroller web
]]))

--- These act on the tree form, or on both.
gcc_flags.EARLY = lists.index(text.words([[
  aggressive-loop-optimizations allocation-dce bit-tests code-hoisting conserve-stack devirtualize
  devirtualize-speculatively early-inlining expensive-optimizations graphite graphite-identity
  guess-branch-probability hoist-adjacent-loads indirect-inlining inline inline-atomics inline-functions
  inline-functions-called-once inline-small-functions ipa-bit-cp ipa-cp ipa-cp-alignment ipa-cp-clone ipa-icf
  ipa-icf-functions ipa-icf-variables ipa-modref ipa-profile ipa-pta ipa-pure-const ipa-reference
  ipa-reference-addressable ipa-sra ipa-strict-aliasing ipa-vrp isolate-erroneous-paths-dereference ivopts
  jump-tables loop-interchange loop-nest-optimize loop-unroll-and-jam move-loop-stores optimize-sibling-calls
  optimize-strlen partial-inlining peel-loops predictive-commoning prefetch-loop-arrays printf-return-value
  reorder-functions section-anchors simd-cost-model split-loops split-paths ssa-backprop ssa-phiopt stdarg-opt
  store-merging strict-aliasing thread-jumps toplevel-reorder tracer tree-bit-ccp tree-builtin-call-dce tree-ccp
  tree-ch tree-copy-prop tree-copyrename tree-cselim tree-dce tree-dominator-opts tree-dse tree-forwprop tree-fre
  tree-loop-distribute-patterns tree-loop-distribution tree-loop-if-convert tree-loop-im tree-loop-ivcanon
  tree-loop-optimize tree-loop-vectorize tree-partial-pre tree-phiprop tree-pre tree-pta tree-reassoc
  tree-scev-cprop tree-sink tree-slp-vectorize tree-slsr tree-sra tree-switch-conversion tree-tail-merge
  tree-vectorize tree-vrp unroll-all-loops unroll-completely-grow-size unroll-loops unswitch-loops
  vect-cost-model version-loops-for-strides vpt
]]))

--- Searched only with `--allow numerics`.
gcc_flags.NUMERICS = lists.index(text.words([[
  associative-math cx-fortran-rules cx-limited-range excess-precision fast-math finite-math-only float-store
  fp-contract fp-int-builtin-inexact math-errno reciprocal-math rounding-math signaling-nans signed-zeros
  single-precision-constant trapping-math unsafe-math-optimizations
]]))

--- Searched only with `--allow abi`.
gcc_flags.ABI = lists.index(text.words("pack-struct pcc-struct-return reg-struct-return short-enums short-wchar"))

return gcc_flags
