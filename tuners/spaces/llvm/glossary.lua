--- What each pass and option of LLVM does, in plain words. descriptions.lua makes sentences of these.
local glossary = {}

--- Lines of a name and the words about it.
---@param listing string
---@return table<string, string>
local function entries(listing)
  local found = {}
  for name, words in listing:gmatch("(%S+) +([^\n]+)") do
    found[name] = words
  end
  return found
end

--- Each goes on from "the pass that".
glossary.passes = entries([[
  adce removes code whose result nothing needs, dead loops of values too
  add-discriminators tells apart the blocks of one source line, for profilers
  aggressive-instcombine simplifies rarer and costlier patterns of instructions
  alignment-from-assumptions raises alignments that an assumption guarantees
  always-inline inlines the functions that are marked to be inlined always
  argpromotion passes a value in place of a pointer to it
  attributor deduces attributes across functions
  bdce removes the computation of bits that nothing reads
  break-crit-edges gives a block to each edge from a fork to a join
  called-value-propagation notes which functions an indirect call can reach
  callsite-splitting copies a call into branches where its arguments are known
  canonicalize-aliases puts aliases in a standard form
  consthoist computes a costly constant once, and derives near ones from it
  constmerge merges equal constants
  constraint-elimination removes comparisons that earlier ones have decided
  coro-cleanup lowers what is left of coroutines
  coro-early prepares coroutines for splitting
  coro-elide moves a coroutine's frame from the heap to the stack
  coro-split splits a coroutine into its resumable parts
  correlated-propagation simplifies by the ranges that branches imply
  cross-dso-cfi builds the checks of control flow between libraries
  dce removes instructions whose result is unused
  deadargelim removes unused arguments and return values
  div-rem-pairs computes a quotient and its remainder together
  dse removes stores that nothing reads
  early-cse reuses values that were already computed
  ee-instrument inserts the calls that trace entry and exit
  elim-avail-extern drops bodies that another file supplies
  flatten-cfg merges neighbouring conditions into one
  float2int computes in integers where floats only hold whole numbers
  forceattrs adds the attributes that the command line names
  function-attrs deduces what each function reads, writes and throws
  globaldce removes unused functions and variables
  globalopt turns global variables into constants or locals where it can
  globalsplit splits a global structure into its fields
  guard-widening merges guards
  gvn removes computations and loads that are repeated
  gvn-hoist computes once, before a branch, what both sides compute
  hotcoldsplit moves code that seldom runs to functions of its own
  indvars puts loop counters in a standard form
  infer-address-spaces gives pointers their exact address space
  infer-alignment raises the alignment of loads and stores where it is known
  inferattrs marks what library functions are known to do
  inject-tli-mappings notes the vector versions of library functions
  inline copies functions into their callers
  insert-gcov-profiling inserts gcov's counters
  instcombine rewrites short runs of instructions to a standard form
  instnamer names the values that have no name
  instsimplify folds instructions whose result is already at hand
  ipsccp carries constants across calls
  irce removes range checks from the middle of a loop
  iroutliner moves repeated IR into a function
  jump-threading copies a block so that a path whose branch is known skips it
  lcssa marks the values that leave each loop
  libcalls-shrinkwrap skips a library call that could only set errno
  licm moves work that does not change out of loops
  load-store-vectorizer joins neighbouring loads and stores
  loop-data-prefetch inserts prefetches in loops
  loop-deletion removes loops that have no effect
  loop-distribute splits a loop so that part of it can be vectorised
  loop-fusion joins neighbouring loops
  loop-idiom turns loops into memset, memcpy and bit counts
  loop-instsimplify folds simple instructions inside loops
  loop-interchange swaps nested loops
  loop-load-elim keeps in a register what the last iteration stored
  loop-predication moves a loop's guards before it
  loop-reduce replaces multiplications by a loop's counter with running sums
  loop-rotate moves a loop's test to its end
  loop-simplify gives each loop one entry and one back edge
  loop-simplifycfg simplifies the branches inside loops
  loop-sink moves work back into the cold parts of a loop
  loop-unroll repeats a loop's body
  loop-unroll-and-jam unrolls an outer loop and joins the inner ones
  loop-unroll-full replaces a short loop by copies of its body
  loop-vectorize does several iterations at once in vector registers
  loop-versioning copies a loop for the case that its pointers do not overlap
  loop-versioning-licm copies a loop so that more can be moved out of it
  lower-atomic makes atomic operations plain
  lower-constant-intrinsics settles __builtin_constant_p and object sizes
  lower-expect turns __builtin_expect into branch weights
  lower-guard-intrinsic turns guards into branches
  lower-invoke turns calls that may throw into plain calls
  lower-matrix-intrinsics turns matrix operations into vector ones
  lower-switch turns a switch into a tree of comparisons
  lower-widenable-condition settles the conditions of guards
  mem2reg keeps local variables in registers
  memcpyopt removes and merges copies of memory
  mergefunc merges functions that have the same code
  mergeicmps turns chains of comparisons into memcmp
  mergereturn gives each function one return
  mldst-motion merges the equal stores of the two sides of a branch
  name-anon-globals names the globals that have no name
  nary-reassociate regroups sums so that they share parts
  newgvn removes repeated computations, by a newer method than gvn
  no-op-module does nothing
  partial-inliner inlines only a function's early exit
  partially-inline-libcalls inlines the common case of sqrt
  pgo-memop-opt specialises copies for the sizes that a profile has seen
  reassociate reorders sums and products so that constants fold
  redundant-dbg-inst-elim removes repeated debug records
  reg2mem moves values that cross blocks to the stack
  rewrite-statepoints-for-gc makes a garbage collector's safe points explicit
  rpo-function-attrs deduces attributes from callers to callees
  sancov-module inserts the counters of sanitizer coverage
  scalarizer splits vector operations into scalar ones
  sccp carries constants through branches
  separate-const-offset-from-gep splits constant offsets from addresses
  simple-loop-unswitch moves a branch that never changes out of its loop
  simplifycfg merges blocks and simplifies branches
  sink moves instructions down to the branch that uses them
  slp-vectorizer joins like operations into vector ones
  slsr derives a product from a nearby one by an addition
  speculative-execution moves cheap work above its branch
  sroa splits local structures and keeps their fields in registers
  strip removes symbols and debug information
  strip-dead-prototypes removes unused declarations
  strip-debug-declare removes the debug records of variables
  strip-nondebug removes the symbols that debugging does not need
  tailcallelim turns a function's last call into a jump or a loop
  vector-combine simplifies vector operations
  rotate moves a loop's test to its end, even if that copies it
  resink shares the equal endings of branches, by way of the stack
  rehoist shares the equal beginnings of branches, by way of the stack
  split-geps splits constant offsets from addresses
  again inlines once more and tidies up
]])

--- Each goes on from "controls".
glossary.options = entries([[
  -inline-threshold how large a function may be and still be inlined
  -pgso whether code that a profile shows to be seldom run is made small
  -inlinehint-threshold how large a function marked inline may be and still be inlined
  -inline-call-penalty what the inliner thinks a call costs
  -inline-instr-cost what the inliner thinks an instruction costs
  -inline-memaccess-cost what the inliner thinks a load or store costs
  -phi-node-folding-threshold how much work may be done early to remove a branch
  -two-entry-phi-node-folding-threshold how large an if-else may be and still become a select
  -bonus-inst-threshold how many instructions may be copied to merge two conditions
  -simplifycfg-branch-fold-threshold how costly it may be to merge two branches
  -simplifycfg-merge-cond-stores whether conditional stores to one place are merged
  -simplifycfg-merge-cond-stores-aggressively whether conditional stores are merged even in larger blocks
  -simplifycfg-hoist-cond-stores whether a conditional store may become unconditional
  -simplifycfg-max-small-block-size how large a block may be copied to skip a known branch
  -max-phi-entries-increase-after-removing-empty-block how many phi entries the removal of an empty block may add
  -simplifycfg-hoist-common whether equal beginnings of branches are ever shared
  -simplifycfg-sink-common whether equal endings of branches are ever shared
  -speculate-one-expensive-inst whether one costly instruction may be done before its branch
  -max-speculation-depth how long a chain of instructions may be done before its branch
  -hoist-common-insts whether every simplifycfg shares the equal beginnings of branches
  -sink-common-insts whether every simplifycfg shares the equal endings of branches
  -keep-loops whether simplifycfg keeps loops in their standard form
  -forward-switch-cond whether a switch's value replaces the constants that equal it
  -switch-range-to-icmp whether a switch over one range becomes a comparison
  -switch-to-lookup whether a switch that picks constants becomes a table
  -max-switch-cases-per-result how many cases of a switch may become one select
  -jump-threading-threshold how large a block may be copied to skip a known branch
  -jump-threading-across-loop-headers whether known branches are skipped across the top of a loop
  -enable-pre whether a computation is added on one path to remove it from another
  -enable-load-pre whether a load is added on one path to remove it from another
  -enable-load-in-loop-pre whether loads are moved between a loop's iterations
  -enable-gvn-memdep whether gvn removes repeated loads at all
  -disable-licm-promotion whether a variable in memory is kept in a register during a loop
  -licm-max-num-int-reassociations how much arithmetic is regrouped to leave a loop
  -indvars-widen-indvars whether loop counters are widened to the pointer's size
  -disable-lftr whether a loop's exit test is rewritten against one counter
  -replexitval whether a counter's final value is computed outside its loop
  -instcombine-code-sinking whether instcombine moves instructions to the block that uses them
  -instcombine-negator-enabled whether negations are pushed into expressions
  -instcombine-max-num-phis how many merging values instcombine looks through
  -available-load-scan-limit how far back a load looks for its value
  -reassociate-use-cse-local whether sums are regrouped to share parts within a block
  -slp-threshold how much must be gained to join like operations into vectors
  -unroll-optsize-threshold how large a loop may become by unrolling when size matters
  -sroa-skip-mem2reg whether split variables stay on the stack
  -memdep-block-number-limit how many blocks are searched for a load's value
  -memdep-block-scan-limit how many instructions of a block are searched for a load's value
  -unroll-threshold how large a loop may become by unrolling
  -unroll-runtime whether loops of unknown length are unrolled
  -unroll-allow-partial whether a loop may be unrolled in part
  -unroll-partial-threshold how large a loop may become by unrolling in part
  -unroll-max-count the most copies of a loop's body
  -unroll-count how many copies of its body each unrolled loop gets
  -unroll-peel-max-count how many first iterations may be taken out of a loop
  -force-vector-width how many iterations a vectorised loop does at once
  -force-vector-interleave how many vectors a vectorised loop works on at once
  -vectorizer-maximize-bandwidth whether the narrowest type decides the width of vectors
  -enable-epilogue-vectorization whether a loop's last iterations are vectorised too
  -enable-interleaved-mem-accesses whether strided accesses are vectorised
  -runtime-memory-check-threshold how many overlap checks a vectorised loop may need
  -unswitch-threshold how large a loop may be copied to move a branch out of it
  -align-all-functions the alignment of functions, as a power of two
  -align-all-nofallthru-blocks the alignment of blocks that are only jumped to, as a power of two
  -enable-ext-tsp-block-placement whether blocks are ordered for the instruction cache
  -tail-dup-size how large a block may be copied to save a jump
  -tail-dup-placement-threshold how large a block may be copied while blocks are ordered
  -tail-dup-pred-size into how many places a block may be copied
  -tail-dup-succ-size how many successors a copied block may have
  -x86-experimental-pref-innermost-loop-alignment the alignment of inner loops, as a power of two
  -x86-branches-within-32B-boundaries whether branches are kept from crossing 32 bytes
  -enable-machine-outliner whether repeated machine code moves to shared functions
  -machine-outliner-reruns how often the outliner runs again on its own output
  -outliner-benefit-threshold how many bytes a shared piece of machine code must save
  -outliner-leaf-descendants whether the outliner considers every repeat of a sequence
  -disable-machine-licm whether machine instructions are moved out of loops
  -disable-postra-machine-licm whether machine instructions are moved out of loops after registers are chosen
  -hoist-cheap-insts whether even cheap instructions are moved out of loops
  -hoist-const-loads whether unchanging loads are moved out of loops
  -avoid-speculation whether only instructions that always run are moved out of loops
  -sink-insts-to-avoid-spills whether instructions move into loops to free registers
  -disable-machine-cse whether repeated machine instructions are removed
  -aggressive-machine-cse whether repeated machine instructions are removed even if that ties up a register
  -disable-machine-sink whether machine instructions move down to their uses
  -disable-postra-machine-sink whether copies move down to their uses after registers are chosen
  -machine-sink-split whether an edge is split so that an instruction can move down
  -machine-sink-bfi whether block frequencies decide where instructions move
  -disable-lsr whether loops get running pointers and counters in place of indexing
  -lsr-insns-cost whether loop addressing is chosen for fewer instructions
  -lsr-drop-solution whether new loop addressing is dropped when it is no better
  -lsr-exp-narrow how the choices of loop addressing are narrowed
  -lsr-filter-same-scaled-reg whether like choices of loop addressing are filtered out
  -lsr-preferred-addressing-mode whether loops prefer to step a pointer before or after an access
  -lsr-complexity-limit how many choices of loop addressing are searched
  -enable-lsr-phielim whether equal loop counters are merged
  -disable-cgp whether the IR is reshaped for instruction selection
  -disable-cgp-branch-opts whether branches are reshaped for instruction selection
  -disable-cgp-ext-ld-promotion whether extensions move next to their loads
  -disable-cgp-select2branch whether a select may become a branch
  -disable-complex-addr-modes whether addresses from several paths fold into one access
  -disable-preheader-prot whether the empty block before a loop is kept
  -addr-sink-new-phis whether folding an address may add merging values
  -addr-sink-using-gep how addresses are rebuilt next to their accesses
  -cgp-freq-ratio-to-skip-merge when an empty block is kept for being colder than its source
  -cgp-icmp-eq2icmp-st whether equality tests become ordered ones that share flags
  -enable-andcmp-sinking whether a mask and its test move next to their branch
  -disable-constant-hoisting whether costly constants are computed once
  -consthoist-gep whether constant addresses are derived from one base
  -consthoist-with-block-frequency whether frequencies decide where constants are computed
  -consthoist-min-num-to-rebase how many constants must share a base
  -jump-is-expensive whether conditions are combined rather than branched on one by one
  -min-jump-table-entries how many cases a switch needs to get a jump table
  -optsize-jump-table-density how full a jump table must be, in percent
  -min-bit-test-cmps how many comparisons a switch needs to become a test of bits
  -combiner-store-merging whether neighbouring stores are merged
  -combiner-global-alias-analysis whether instruction selection uses alias analysis
  -combiner-reduce-load-op-store-width whether an update of a few bits uses a narrower access
  -pre-RA-sched the order in which selected instructions are first laid out
  -enable-misched whether instructions are scheduled before registers are chosen
  -misched which scheduler orders instructions
  -misched-prera-direction from which end blocks are scheduled
  -misched-regpressure whether scheduling tries to use few registers
  -misched-limit how many instructions the scheduler chooses among
  -enable-aa-sched-mi whether scheduling uses alias analysis
  -disable-post-ra whether the older scheduler runs after registers are chosen
  -enable-post-misched whether the newer scheduler runs after registers are chosen
  -disable-sched-reg-pressure whether the first scheduler tries to use few registers
  -disable-sched-height whether the first scheduler puts long chains first
  -disable-sched-cycles whether the first scheduler counts cycles
  -disable-2addr-hack whether the first scheduler favours instructions that overwrite an operand
  -disable-peephole whether pairs of machine instructions are simplified
  -disable-adv-copy-opt whether copies of parts of registers are simplified
  -aggressive-ext-opt whether extended values are reused across blocks
  -disable-copyprop whether copies between registers are removed afterwards
  -disable-early-ifcvt whether short branches become conditional moves early
  -disable-phi-elim-edge-splitting whether edges get blocks for their copies
  -phi-elim-split-all-critical-edges whether every edge from a fork to a join gets a block
  -no-phi-elim-live-out-early-exit whether fewer edges are considered for blocks of copies
  -twoaddr-reschedule whether instructions move to save the copy of an operand
  -join-globalcopies in what order copies across blocks are removed
  -join-splitedges whether copies on split edges are removed first
  -terminal-rule whether copies that end a value's life are removed last
  -regalloc which register allocator runs
  -split-spill-mode whether values are spilled for size or for speed
  -greedy-reverse-local-assignment in which direction a block's values get registers
  -greedy-regclass-priority-trumps-globalness which values get registers first
  -regalloc-enable-priority-advisor what ranks the values that need registers
  -regalloc-csr-first-time-cost what the first use of a saved register is thought to cost
  -split-threshold-for-reg-with-hint when a value is split to get its preferred register
  -grow-region-complexity-budget how hard the allocator tries to split a value's life
  -enable-local-reassign whether short-lived values are moved aside for others
  -enable-split-loopiv-heuristic whether loop counters are kept from being split
  -enable-shrink-wrap whether registers are saved only on the paths that need them
  -stack-symbol-ordering whether stack slots are ordered for short offsets
  -triangle-chain-count how chains of short conditionals are laid out
  -enable-tail-merge whether blocks with the same ending share it
  -use-newer-candidate which version of a value debug information follows
  -disable-block-placement whether blocks are ordered by how likely they are
  -apply-ext-tsp-for-size whether blocks are ordered to need the fewest jumps
  -force-precise-rotation-cost how the top of a loop is chosen
  -force-loop-cold-block whether a loop's cold blocks move out of line
  -static-likely-prob how likely a branch must be to decide the order of blocks
  -branch-fold-placement whether equal endings are shared again after blocks are ordered
  -tail-dup-placement whether small blocks are copied while blocks are ordered
  -tail-merge-size how long an equal ending must be to be shared
  -tail-merge-threshold how many blocks are compared for equal endings
  -disable-early-taildup whether small blocks are copied before registers are chosen
  -disable-tail-duplicate whether small blocks are copied after registers are chosen
  -disable-branch-fold whether branches are simplified and equal endings shared
  -no-x86-call-frame-opt whether arguments are pushed rather than stored
  -x86-cmov-converter whether conditional moves in loops become branches
  -x86-cmov-converter-force-mem-operand whether conditional moves from memory become branches
  -x86-cmov-converter-force-all whether all conditional moves become branches
  -fixup-byte-word-insts whether byte and word moves are widened
  -disable-x86-lea-opt whether address computations are reused
  -x86-promote-anyext-load whether small loads are widened
  -x86-br-merging-base-cost when two conditions are combined into one branch
  -x86-machine-combiner whether arithmetic is regrouped for shorter chains
  -x86-disable-avoid-SFB whether copies are split so that stores can be forwarded
  -x86-and-imm-shrink whether masks are changed to shorter encodings
  -x86-widen-shift whether narrow shifts are widened
  -undef-reg-clearance when a register is cleared to break a false dependency
  -x86-early-ifcvt whether short branches become conditional moves
  -mul-constant-optimization whether multiplications by constants become shifts and sums
  -max-store-memcpy how many stores may replace a call of memcpy
  -max-store-memset how many stores may replace a call of memset
  -arm-global-merge whether variables are grouped to share one base address
  -global-merge-on-const whether constants are grouped to share a base address
  -global-merge-max-offset how large such a group may be
  -global-merge-group-by-use whether variables are grouped by the functions that use them
  -global-merge-ignore-single-use whether variables that are used alone stay out of groups
  -arm-atomic-cfg-tidy whether branches are tidied once more before selection
  -disable-type-promotion whether narrow arithmetic is widened to save extensions
  -disable-arm-parallel-dsp whether pairs of multiplications use DSP instructions
  -arm-use-mulops whether multiply-and-add instructions are used
  -arm-load-store-opt whether loads and stores are joined into multiple ones
  -arm-prera-ldst-opt-reorder-limit how many loads and stores move together to be joined
  -old-thumb2-ifcvt when branches become conditional instructions on Thumb-2
  -ifcvt-limit how many branches become conditional instructions
  -disable-ifcvt-simple whether an early exit becomes conditional instructions
  -disable-ifcvt-simple-false whether an early exit on false becomes conditional instructions
  -disable-ifcvt-triangle whether an if without else becomes conditional instructions
  -disable-ifcvt-triangle-false whether an inverted if becomes conditional instructions
  -disable-ifcvt-diamond whether an if-else becomes conditional instructions
  -disable-ifcvt-forked-diamond whether an if-else that ends in equal branches becomes conditional
  -riscv-enable-global-merge whether variables are grouped to share one base address
  -riscv-enable-sink-fold whether offsets fold into the accesses that use them
  -riscv-enable-machine-combiner whether arithmetic is regrouped for shorter chains
  -riscv-disable-regalloc-hints whether registers are chosen to allow compressed instructions
]])

--- Each is a sentence about "%s", the functions that have the trait.
glossary.traits = entries([[
  frame-pointer Keeps a frame pointer in %s, which can shorten stack accesses and unwind tables.
  not-minsize Generates the code of %s for size with some regard to speed, and outlines none of it.
  no-outline Keeps the outliner from turning code of %s into calls, which is faster.
  no-tail-calls Makes the last calls of %s ordinary ones, so that they share an epilogue.
  tune-atom Chooses the instructions of %s as for an Atom.
  tune-k8 Chooses the instructions of %s as for a K8.
  tune-zen Chooses the instructions of %s as for a Zen 3.
  no-jump-tables Compiles the switches of %s to comparisons, without tables.
  compact Optimises %s for size, so that it is not unrolled or vectorised.
  balance Optimises %s as -Os would, and inlines what it calls more readily.
  speed Optimises %s for speed, as -O2 would, and inlines what it calls more readily.
  inline Copies %s into every caller.
  noinline Keeps %s out of its callers.
]])

return glossary
