--- Written by scripts/train_speed.lua. A weight is how much an edit tends to pay.
return {
  gcc = {
    portfolio = {
      [[
        -mtune=native -fjump-tables=off
        max-completely-peeled-insns=800 max-completely-peel-times=64
        max-peel-branches=128 max-jump-thread-duplication-stmts=60
        max-fsm-thread-path-insns=400 max-fsm-thread-length=40
      ]],
      [[
        max-jump-thread-duplication-stmts=60 max-fsm-thread-path-insns=400
        max-fsm-thread-length=40
      ]],
      [[
        max-completely-peeled-insns=800 max-completely-peel-times=64
        max-peel-branches=128
      ]],
      [[
        -fjump-tables=off
      ]],
      [[
        -mtune=native
      ]],
      [[
        max-peeled-insns=400 max-unrolled-insns=800
        max-average-unrolled-insns=320
      ]],
      [[
        -ftracer=off -fsplit-paths=off
      ]],
      [[
        -mbranch-cost=4 max-rtl-if-conversion-unpredictable-cost=160
        max-rtl-if-conversion-insns=40 max-rtl-if-conversion-predictable-cost=60
        -fsplit-paths=off
      ]],
      [[
        -fif-conversion=off -fif-conversion2=off
        -ftree-loop-if-convert=off -mbranch-cost=1
      ]],
      [[
        -freorder-blocks-and-partition=off hot-bb-frequency-fraction=4000
      ]],
      [[
        max-unroll-times=2
      ]],
      [[
        function-alignment=64 loop-alignment=32
        -fvect-cost-model=unlimited
      ]],
      [[
        tracer-dynamic-coverage-feedback=100 tracer-min-branch-probability-feedback=50
        max-goto-duplication-insns=32 vect-epilogues-nomask=0
        vect-max-version-for-alias-checks=40
      ]],
      [[
        -funroll-loops=off -fpeel-loops=off
        max-inline-insns-auto=120 max-inline-insns-single=800
        inline-unit-growth=160 inline-min-speedup=4
        large-function-growth=400 large-function-insns=10800
      ]],
      [[
        -ftree-pre=off -fcode-hoisting=off
        -finline-functions-called-once=off max-inline-insns-auto=10
      ]],
      [[
        -ftree-loop-vectorize=off -ftree-slp-vectorize=off
        ipa-cp-eval-threshold=125 ipa-cp-unit-growth=40
        max-unswitch-insns=200 max-unswitch-level=6
      ]],
      [[
        -ftree-slp-vectorize=off -fschedule-insns=on
        -fsched-pressure=on
      ]],
      [[
        -fgcse=off -ftree-sink=off
        -fschedule-insns2=off
      ]],
      [[
        function-alignment=64 loop-alignment=64
        jump-alignment=32 -fira-loop-pressure=on
        -fira-region=all
      ]],
      [[
        -fvect-cost-model=very-cheap -fivopts=off
      ]],
      [[
        -funroll-loops=off -ftree-reassoc=off
        -ftree-ter=off
      ]],
      [[
        max-unroll-times=4 -fvpt=off
        -fpredictive-commoning=off
      ]],
      [[
        -funroll-all-loops=on -fvariable-expansion-in-unroller=on
      ]],
    },
    weights = {
      ["-fcode-hoisting=off"] = 40,
      ["-fgcse=off"] = 32,
      ["-fif-conversion2=off"] = 27,
      ["-fif-conversion=off"] = 27,
      ["-finline-functions-called-once=off"] = 10,
      ["-fira-loop-pressure=on"] = 10,
      ["-fira-region=all"] = 10,
      ["-fivopts=off"] = 20,
      ["-fjump-tables=off"] = 234,
      ["-fpeel-loops=off"] = 41,
      ["-fpredictive-commoning=off"] = 10,
      ["-freorder-blocks-and-partition=off"] = 55,
      ["-fsched-pressure=on"] = 10,
      ["-fschedule-insns2=off"] = 20,
      ["-fschedule-insns=on"] = 10,
      ["-fsplit-paths=off"] = 110,
      ["-ftracer=off"] = 80,
      ["-ftree-loop-if-convert=off"] = 27,
      ["-ftree-loop-vectorize=off"] = 36,
      ["-ftree-pre=off"] = 40,
      ["-ftree-reassoc=off"] = 10,
      ["-ftree-sink=off"] = 32,
      ["-ftree-slp-vectorize=off"] = 108,
      ["-ftree-ter=off"] = 10,
      ["-funroll-all-loops=on"] = 10,
      ["-funroll-loops=off"] = 61,
      ["-fvariable-expansion-in-unroller=on"] = 10,
      ["-fvect-cost-model=unlimited"] = 20,
      ["-fvect-cost-model=very-cheap"] = 35,
      ["-fvpt=off"] = 10,
      ["-mbranch-cost=1"] = 27,
      ["-mbranch-cost=4"] = 30,
      ["-mtune=native"] = 191,
      ["function-alignment=64"] = 58,
      ["hot-bb-frequency-fraction=4000"] = 55,
      ["inline-min-speedup=4"] = 3,
      ["inline-unit-growth=160"] = 3,
      ["ipa-cp-eval-threshold=125"] = 5,
      ["ipa-cp-unit-growth=40"] = 5,
      ["jump-alignment=32"] = 14,
      ["large-function-growth=400"] = 3,
      ["large-function-insns=10800"] = 3,
      ["loop-alignment=32"] = 44,
      ["loop-alignment=64"] = 14,
      ["max-average-unrolled-insns=320"] = 59,
      ["max-completely-peel-times=64"] = 93,
      ["max-completely-peeled-insns=800"] = 93,
      ["max-fsm-thread-length=40"] = 103,
      ["max-fsm-thread-path-insns=400"] = 103,
      ["max-goto-duplication-insns=32"] = 29,
      ["max-inline-insns-auto=10"] = 10,
      ["max-inline-insns-auto=120"] = 3,
      ["max-inline-insns-single=800"] = 3,
      ["max-jump-thread-duplication-stmts=60"] = 103,
      ["max-peel-branches=128"] = 93,
      ["max-peeled-insns=400"] = 59,
      ["max-rtl-if-conversion-insns=40"] = 30,
      ["max-rtl-if-conversion-predictable-cost=60"] = 30,
      ["max-rtl-if-conversion-unpredictable-cost=160"] = 30,
      ["max-unroll-times=2"] = 100,
      ["max-unroll-times=4"] = 20,
      ["max-unrolled-insns=800"] = 59,
      ["max-unswitch-insns=200"] = 5,
      ["max-unswitch-level=6"] = 5,
      ["tracer-dynamic-coverage-feedback=100"] = 29,
      ["tracer-min-branch-probability-feedback=50"] = 29,
      ["vect-epilogues-nomask=0"] = 10,
      ["vect-max-version-for-alias-checks=40"] = 10,
    },
  },
  llvm = {
    portfolio = {
      [[
        codegen:-min-jump-table-entries=1000 opt:-unroll-runtime=true
        opt:-unroll-allow-partial=true opt:-unroll-partial-threshold=400
        codegen:-x86-cmov-converter=false codegen:-jump-is-expensive=true
        opt:-force-vector-interleave=4
      ]],
      [[
        opt:-force-vector-interleave=4
      ]],
      [[
        drop:jump-threading
      ]],
      [[
        codegen:-x86-cmov-converter=false codegen:-jump-is-expensive=true
      ]],
      [[
        opt:-unroll-runtime=true opt:-unroll-allow-partial=true
        opt:-unroll-partial-threshold=400
      ]],
      [[
        drop:loop-unroll-full
      ]],
      [[
        opt:-unroll-threshold=75 opt:-unroll-max-count=2
      ]],
      [[
        codegen:-min-jump-table-entries=1000
      ]],
      [[
        codegen:-enable-ext-tsp-block-placement=true
      ]],
      [[
        codegen:-align-all-functions=6 codegen:-x86-experimental-pref-innermost-loop-alignment=6
      ]],
      [[
        opt:-unroll-threshold=600
      ]],
      [[
        codegen:-align-all-nofallthru-blocks=5 drop:loop-vectorize
        drop:slp-vectorizer
      ]],
      [[
        all:tune-zen drop:slp-vectorizer
      ]],
      [[
        codegen:-tail-dup-pred-size=1000 codegen:-tail-dup-succ-size=1000
        codegen:-tail-dup-size=20 codegen:-tail-dup-placement-threshold=8
        opt:-slp-threshold=-2
      ]],
      [[
        opt:-unswitch-threshold=400 opt:-slp-threshold=-8
      ]],
      [[
        drop:reassociate opt:-vectorizer-maximize-bandwidth=true
        opt:-runtime-memory-check-threshold=32
      ]],
      [[
        opt:-force-vector-interleave=1 opt:-enable-epilogue-vectorization=false
        opt:-jump-threading-threshold=60
      ]],
      [[
        opt:-inline-threshold=1000 opt:-inlinehint-threshold=1000
        middle:gvn-hoist late:licm
      ]],
      [[
        opt:-inline-threshold=75 opt:-two-entry-phi-node-folding-threshold=20
        opt:-phi-node-folding-threshold=20 codegen:-x86-cmov-converter=false
        codegen:-disable-cgp-select2branch=true
      ]],
      [[
        opt:-unroll-threshold=2000 opt:-inline-threshold=2500
        opt:-two-entry-phi-node-folding-threshold=0 opt:-phi-node-folding-threshold=0
      ]],
      [[
        opt:-unroll-runtime=false opt:-unroll-allow-partial=false
        codegen:-disable-lsr=true
      ]],
      [[
        opt:-unroll-peel-max-count=0 codegen:-enable-misched=false
      ]],
    },
    weights = {
      ["all:tune-zen"] = 81,
      ["codegen:-align-all-functions=6"] = 66,
      ["codegen:-align-all-nofallthru-blocks=5"] = 102,
      ["codegen:-disable-cgp-select2branch=true"] = 5,
      ["codegen:-disable-lsr=true"] = 20,
      ["codegen:-enable-ext-tsp-block-placement=true"] = 159,
      ["codegen:-enable-misched=false"] = 20,
      ["codegen:-jump-is-expensive=true"] = 117,
      ["codegen:-min-jump-table-entries=1000"] = 167,
      ["codegen:-tail-dup-placement-threshold=8"] = 13,
      ["codegen:-tail-dup-pred-size=1000"] = 13,
      ["codegen:-tail-dup-size=20"] = 13,
      ["codegen:-tail-dup-succ-size=1000"] = 13,
      ["codegen:-x86-cmov-converter=false"] = 122,
      ["codegen:-x86-experimental-pref-innermost-loop-alignment=6"] = 66,
      ["drop:jump-threading"] = 234,
      ["drop:loop-unroll-full"] = 181,
      ["drop:loop-vectorize"] = 10,
      ["drop:reassociate"] = 47,
      ["drop:slp-vectorizer"] = 30,
      ["late:licm"] = 10,
      ["middle:gvn-hoist"] = 10,
      ["opt:-enable-epilogue-vectorization=false"] = 20,
      ["opt:-force-vector-interleave=1"] = 20,
      ["opt:-force-vector-interleave=4"] = 234,
      ["opt:-inline-threshold=1000"] = 10,
      ["opt:-inline-threshold=2500"] = 10,
      ["opt:-inline-threshold=75"] = 20,
      ["opt:-inlinehint-threshold=1000"] = 10,
      ["opt:-jump-threading-threshold=60"] = 20,
      ["opt:-phi-node-folding-threshold=0"] = 10,
      ["opt:-phi-node-folding-threshold=20"] = 5,
      ["opt:-runtime-memory-check-threshold=32"] = 10,
      ["opt:-slp-threshold=-2"] = 20,
      ["opt:-slp-threshold=-8"] = 20,
      ["opt:-two-entry-phi-node-folding-threshold=0"] = 10,
      ["opt:-two-entry-phi-node-folding-threshold=20"] = 5,
      ["opt:-unroll-allow-partial=false"] = 10,
      ["opt:-unroll-allow-partial=true"] = 71,
      ["opt:-unroll-max-count=2"] = 88,
      ["opt:-unroll-partial-threshold=400"] = 71,
      ["opt:-unroll-peel-max-count=0"] = 20,
      ["opt:-unroll-runtime=false"] = 10,
      ["opt:-unroll-runtime=true"] = 71,
      ["opt:-unroll-threshold=2000"] = 10,
      ["opt:-unroll-threshold=600"] = 109,
      ["opt:-unroll-threshold=75"] = 88,
      ["opt:-unswitch-threshold=400"] = 51,
      ["opt:-vectorizer-maximize-bandwidth=true"] = 10,
    },
  },
  marks = {
    portfolio = {},
    weights = {
      ["inline=always"] = 20,
      ["inline=never"] = 20,
      ["loop-align=32"] = 132,
      ["loop-align=64"] = 165,
      ["loop-unroll=1"] = 20,
      ["loop-unroll=2"] = 70,
      ["loop-unroll=4"] = 124,
      ["loop-unroll=8"] = 104,
      ["loop-unroll=trips"] = 20,
      ["loop-vectorize-interleave=1"] = 20,
      ["loop-vectorize-interleave=2"] = 20,
      ["loop-vectorize-interleave=4"] = 20,
      ["loop-vectorize=1"] = 20,
      ["loop-vectorize=16"] = 20,
      ["loop-vectorize=4"] = 20,
      ["loop-vectorize=8"] = 20,
    },
  },
}
