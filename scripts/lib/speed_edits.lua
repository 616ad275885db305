--- What scripts/train_speed.lua tries: groups of settings that serve one idea, since one alone is seldom
--- enough to change the code. Each group is one line of settings, as a portfolio has them.
local text = require("lope.util.text")

local function groups(listing)
  local list = {}
  for _, line in ipairs(text.lines((listing:gsub("\n +%+", "")))) do
    list[#list + 1] = line:find("%S") and text.trim(line) or nil
  end
  return list
end

return {
  gcc = groups([[
    -mtune=native
    function-alignment=64 loop-alignment=32
    function-alignment=64 loop-alignment=64 jump-alignment=32
    max-completely-peeled-insns=800 max-completely-peel-times=64 max-peel-branches=128
    max-peeled-insns=400 max-unrolled-insns=800 max-average-unrolled-insns=320
    -funroll-loops=off -fpeel-loops=off
    -funroll-loops=off
    max-unroll-times=2
    max-unroll-times=4
    -funroll-all-loops=on -fvariable-expansion-in-unroller=on
    -ftree-loop-vectorize=off -ftree-slp-vectorize=off
    -ftree-slp-vectorize=off
    -fvect-cost-model=unlimited
    -fvect-cost-model=very-cheap
    vect-epilogues-nomask=0 vect-max-version-for-alias-checks=40
    max-inline-insns-auto=120 max-inline-insns-single=800 inline-unit-growth=160 inline-min-speedup=4
      + large-function-growth=400 large-function-insns=10800
    -finline-functions-called-once=off max-inline-insns-auto=10
    ipa-cp-eval-threshold=125 ipa-cp-unit-growth=40 max-unswitch-insns=200 max-unswitch-level=6
    -ftracer=off -fsplit-paths=off
    tracer-dynamic-coverage-feedback=100 tracer-min-branch-probability-feedback=50 max-goto-duplication-insns=32
    max-jump-thread-duplication-stmts=60 max-fsm-thread-path-insns=400 max-fsm-thread-length=40
    -mbranch-cost=4 max-rtl-if-conversion-unpredictable-cost=160 max-rtl-if-conversion-insns=40
      + max-rtl-if-conversion-predictable-cost=60 -fsplit-paths=off
    -fif-conversion=off -fif-conversion2=off -ftree-loop-if-convert=off -mbranch-cost=1
    -fjump-tables=off
    -fschedule-insns=on -fsched-pressure=on
    -fschedule-insns2=off
    -fira-loop-pressure=on -fira-region=all
    -fivopts=off
    -ftree-pre=off -fcode-hoisting=off
    -fgcse=off -ftree-sink=off
    -ftree-reassoc=off -ftree-ter=off
    -freorder-blocks-and-partition=off hot-bb-frequency-fraction=4000
    -fvpt=off -fpredictive-commoning=off
  ]]),
  llvm = groups([[
    opt:-inline-threshold=1000 opt:-inlinehint-threshold=1000
    opt:-inline-threshold=75
    opt:-unroll-threshold=600
    opt:-unroll-threshold=2000 opt:-inline-threshold=2500
    opt:-unroll-runtime=true opt:-unroll-allow-partial=true opt:-unroll-partial-threshold=400
    opt:-unroll-runtime=false opt:-unroll-allow-partial=false
    opt:-unroll-peel-max-count=0
    opt:-unroll-threshold=75 opt:-unroll-max-count=2
    drop:loop-unroll-full
    drop:loop-vectorize drop:slp-vectorizer
    drop:slp-vectorizer
    opt:-slp-threshold=-2
    opt:-slp-threshold=-8
    opt:-vectorizer-maximize-bandwidth=true opt:-runtime-memory-check-threshold=32
    opt:-force-vector-interleave=4
    opt:-force-vector-interleave=1 opt:-enable-epilogue-vectorization=false
    opt:-unswitch-threshold=400
    opt:-jump-threading-threshold=60
    drop:jump-threading
    drop:reassociate
    middle:gvn-hoist late:licm
    opt:-two-entry-phi-node-folding-threshold=20 opt:-phi-node-folding-threshold=20 codegen:-x86-cmov-converter=false
      + codegen:-disable-cgp-select2branch=true
    opt:-two-entry-phi-node-folding-threshold=0 opt:-phi-node-folding-threshold=0
    codegen:-x86-cmov-converter=false codegen:-jump-is-expensive=true
    codegen:-tail-dup-pred-size=1000 codegen:-tail-dup-succ-size=1000 codegen:-tail-dup-size=20
      + codegen:-tail-dup-placement-threshold=8
    codegen:-min-jump-table-entries=1000
    codegen:-align-all-functions=6 codegen:-x86-experimental-pref-innermost-loop-alignment=6
    codegen:-align-all-nofallthru-blocks=5
    codegen:-enable-ext-tsp-block-placement=true
    codegen:-disable-lsr=true
    codegen:-enable-misched=false
    all:tune-zen
  ]]),
  -- Each is given to all of a program's hot spots that can take it. "trips" is a loop's own count.
  marks = groups([[
    loop-unroll=1
    loop-unroll=2
    loop-unroll=4
    loop-unroll=8
    loop-unroll=trips
    loop-vectorize=1
    loop-vectorize=4
    loop-vectorize=8
    loop-vectorize=16
    loop-vectorize-interleave=1
    loop-vectorize-interleave=2
    loop-vectorize-interleave=4
    loop-align=32
    loop-align=64
    inline=always
    inline=never
  ]]),
}
