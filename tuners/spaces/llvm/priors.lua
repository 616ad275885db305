--- Written by scripts/train.lua. A weight is how much an edit tends to pay, in arbitrary units.
return {
  arm = {
    portfolio = {
      [[
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-machine-licm=true
        codegen:-grow-region-complexity-budget=0
        codegen:-lsr-drop-solution=true
        codegen:-optsize-jump-table-density=70
        codegen:-outliner-benefit-threshold=6
        codegen:-pre-RA-sched=list-hybrid
        codegen:-sink-insts-to-avoid-spills=true
        drop:instcombine#1
        drop:tailcallelim
        finish:mergefunc
        opt:-enable-load-pre=false
        opt:-inline-threshold=-10
        opt:-jump-threading-across-loop-headers=true
        opt:-simplifycfg-branch-fold-threshold=0
        opt:-simplifycfg-hoist-cond-stores=false
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true
        codegen:-grow-region-complexity-budget=0
        codegen:-lsr-insns-cost=true
        codegen:-outliner-benefit-threshold=16
        codegen:-pre-RA-sched=list-hybrid
        codegen:-sink-insts-to-avoid-spills=true
        codegen:-terminal-rule=false
        drop:gvn
        drop:instcombine
        drop:instcombine#1
        drop:loop-unroll
        drop:sroa#1
        drop:tailcallelim
        finish:mergefunc
        last:reg2mem
        last:resink
        opt:-enable-load-pre=false
        opt:-inline-threshold=30
        opt:-jump-threading-across-loop-headers=true
        opt:-simplifycfg-hoist-cond-stores=false
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true
        codegen:-disable-machine-licm=true
        codegen:-grow-region-complexity-budget=0
        codegen:-optsize-jump-table-density=70
        codegen:-outliner-benefit-threshold=10
        codegen:-pre-RA-sched=list-hybrid
        codegen:-sink-insts-to-avoid-spills=true
        drop:instcombine
        drop:instcombine#1
        drop:instcombine#8
        drop:tailcallelim
        finish:mergefunc
        first:rehoist
        late:rehoist
        opt:-enable-load-pre=false
        opt:-inline-threshold=-10
        opt:-jump-threading-across-loop-headers=true
        opt:-memdep-block-scan-limit=5
        opt:-simplifycfg-branch-fold-threshold=0
        opt:-simplifycfg-hoist-cond-stores=false
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true
        codegen:-disable-machine-licm=true
        codegen:-disable-machine-sink=true
        codegen:-grow-region-complexity-budget=0
        codegen:-lsr-drop-solution=true
        codegen:-lsr-insns-cost=true
        codegen:-optsize-jump-table-density=70
        drop:early-cse
        drop:early-cse#2
        drop:instcombine#1
        drop:tailcallelim
        finish:mergefunc
        first:rehoist
        first:simplifycfg
        late:rehoist
        middle:rehoist
        opt:-enable-load-pre=false
        opt:-jump-threading-across-loop-headers=true
        opt:-simplifycfg-branch-fold-threshold=0
        opt:-simplifycfg-hoist-cond-stores=false
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-machine-licm=true
        codegen:-global-merge-on-const=true
        codegen:-grow-region-complexity-budget=0
        codegen:-optsize-jump-table-density=70
        codegen:-outliner-benefit-threshold=8
        codegen:-sink-insts-to-avoid-spills=true
        codegen:-terminal-rule=false
        drop:instcombine#1
        drop:simplifycfg#1
        drop:tailcallelim
        early:rehoist
        early:resink
        early:split-geps
        finish:mergefunc
        first:rehoist
        first:resink
        last:rehoist
        middle:split-geps
        opt:-enable-load-pre=false
        opt:-inline-threshold=-10
        opt:-jump-threading-across-loop-headers=true
        opt:-memdep-block-number-limit=2
        opt:-simplifycfg-branch-fold-threshold=0
        opt:-simplifycfg-hoist-cond-stores=false
      ]],
    },
    weights = {
      ["all:no-tail-calls"] = 13,
      ["codegen:-aggressive-machine-cse=true"] = 92,
      ["codegen:-apply-ext-tsp-for-size=true"] = 479,
      ["codegen:-arm-prera-ldst-opt-reorder-limit=0"] = 38,
      ["codegen:-disable-2addr-hack=false"] = 13,
      ["codegen:-disable-block-placement=true"] = 25,
      ["codegen:-disable-branch-fold=true"] = 6,
      ["codegen:-disable-lsr=true"] = 298,
      ["codegen:-disable-machine-cse=true"] = 37,
      ["codegen:-disable-machine-licm=true"] = 784,
      ["codegen:-disable-machine-sink=true"] = 651,
      ["codegen:-disable-peephole=true"] = 6,
      ["codegen:-disable-phi-elim-edge-splitting=true"] = 5,
      ["codegen:-disable-post-ra=true"] = 6,
      ["codegen:-disable-preheader-prot=true"] = 91,
      ["codegen:-enable-machine-outliner=never"] = 122,
      ["codegen:-enable-misched=true"] = 234,
      ["codegen:-enable-shrink-wrap=false"] = 57,
      ["codegen:-force-precise-rotation-cost=true"] = 24,
      ["codegen:-global-merge-on-const=true"] = 347,
      ["codegen:-greedy-reverse-local-assignment=true"] = 30,
      ["codegen:-grow-region-complexity-budget=0"] = 230,
      ["codegen:-lsr-complexity-limit=2"] = 76,
      ["codegen:-lsr-complexity-limit=64"] = 44,
      ["codegen:-lsr-drop-solution=true"] = 261,
      ["codegen:-lsr-insns-cost=true"] = 246,
      ["codegen:-lsr-preferred-addressing-mode=postindexed"] = 133,
      ["codegen:-lsr-preferred-addressing-mode=preindexed"] = 32,
      ["codegen:-machine-sink-split=false"] = 198,
      ["codegen:-max-store-memcpy=1"] = 31,
      ["codegen:-max-store-memcpy=8"] = 25,
      ["codegen:-optsize-jump-table-density=70"] = 267,
      ["codegen:-outliner-benefit-threshold=10"] = 342,
      ["codegen:-outliner-benefit-threshold=16"] = 174,
      ["codegen:-outliner-benefit-threshold=24"] = 122,
      ["codegen:-outliner-benefit-threshold=3"] = 124,
      ["codegen:-outliner-benefit-threshold=6"] = 1257,
      ["codegen:-outliner-benefit-threshold=8"] = 349,
      ["codegen:-outliner-leaf-descendants=false"] = 5,
      ["codegen:-phi-elim-split-all-critical-edges=true"] = 71,
      ["codegen:-pre-RA-sched=list-hybrid"] = 61,
      ["codegen:-pre-RA-sched=source"] = 317,
      ["codegen:-regalloc-csr-first-time-cost=100"] = 71,
      ["codegen:-regalloc-enable-priority-advisor=dummy"] = 79,
      ["codegen:-regalloc=basic"] = 153,
      ["codegen:-sink-insts-to-avoid-spills=true"] = 897,
      ["codegen:-static-likely-prob=50"] = 9,
      ["codegen:-static-likely-prob=95"] = 13,
      ["codegen:-terminal-rule=false"] = 82,
      ["drop:correlated-propagation"] = 32,
      ["drop:correlated-propagation#1"] = 57,
      ["drop:early-cse"] = 214,
      ["drop:early-cse#2"] = 129,
      ["drop:gvn"] = 307,
      ["drop:indvars"] = 61,
      ["drop:inline"] = 166,
      ["drop:instcombine"] = 624,
      ["drop:instcombine#1"] = 452,
      ["drop:instcombine#8"] = 106,
      ["drop:loop-rotate"] = 121,
      ["drop:loop-unroll"] = 106,
      ["drop:lower-expect"] = 46,
      ["drop:reassociate"] = 127,
      ["drop:simplifycfg"] = 327,
      ["drop:simplifycfg#1"] = 41,
      ["drop:simplifycfg#6"] = 13,
      ["drop:simplifycfg#7"] = 13,
      ["drop:sroa"] = 87,
      ["drop:sroa#1"] = 112,
      ["drop:tailcallelim"] = 293,
      ["early:break-crit-edges"] = 30,
      ["early:loop-reduce"] = 158,
      ["early:lower-switch"] = 67,
      ["early:reg2mem"] = 10,
      ["early:rehoist"] = 406,
      ["early:resink"] = 48,
      ["early:split-geps"] = 128,
      ["finish:iroutliner"] = 100,
      ["finish:mergefunc"] = 683,
      ["first:gvn"] = 32,
      ["first:instcombine"] = 79,
      ["first:lower-switch"] = 6,
      ["first:reg2mem"] = 95,
      ["first:rehoist"] = 340,
      ["first:resink"] = 205,
      ["first:simplifycfg"] = 183,
      ["first:split-geps"] = 203,
      ["last:lower-switch"] = 31,
      ["last:reg2mem"] = 51,
      ["last:rehoist"] = 229,
      ["last:resink"] = 146,
      ["last:sink"] = 30,
      ["last:split-geps"] = 45,
      ["late:break-crit-edges"] = 68,
      ["late:loop-reduce"] = 24,
      ["late:rehoist"] = 311,
      ["late:resink"] = 131,
      ["late:sink"] = 24,
      ["late:speculative-execution"] = 57,
      ["late:split-geps"] = 20,
      ["middle:lower-switch"] = 6,
      ["middle:reg2mem"] = 31,
      ["middle:rehoist"] = 260,
      ["middle:resink"] = 109,
      ["middle:sink"] = 5,
      ["middle:split-geps"] = 153,
      ["opt:-disable-lftr=true"] = 15,
      ["opt:-enable-gvn-memdep=false"] = 307,
      ["opt:-enable-load-pre=false"] = 1287,
      ["opt:-enable-pre=false"] = 282,
      ["opt:-inline-call-penalty=0"] = 38,
      ["opt:-inline-call-penalty=40"] = 5,
      ["opt:-inline-call-penalty=60"] = 100,
      ["opt:-inline-threshold=-10"] = 830,
      ["opt:-inline-threshold=-20"] = 252,
      ["opt:-inline-threshold=-30"] = 177,
      ["opt:-inline-threshold=15"] = 50,
      ["opt:-inline-threshold=30"] = 238,
      ["opt:-inline-threshold=50"] = 27,
      ["opt:-inline-threshold=80"] = 27,
      ["opt:-instcombine-code-sinking=false"] = 57,
      ["opt:-jump-threading-across-loop-headers=true"] = 1065,
      ["opt:-jump-threading-threshold=0"] = 16,
      ["opt:-keep-loops=false"] = 6,
      ["opt:-keep-loops=true"] = 13,
      ["opt:-max-speculation-depth=0"] = 64,
      ["opt:-max-speculation-depth=1"] = 89,
      ["opt:-memdep-block-number-limit=2"] = 82,
      ["opt:-memdep-block-scan-limit=5"] = 143,
      ["opt:-phi-node-folding-threshold=0"] = 79,
      ["opt:-phi-node-folding-threshold=1"] = 79,
      ["opt:-simplifycfg-branch-fold-threshold=0"] = 134,
      ["opt:-simplifycfg-branch-fold-threshold=1"] = 56,
      ["opt:-simplifycfg-branch-fold-threshold=4"] = 83,
      ["opt:-simplifycfg-hoist-cond-stores=false"] = 373,
      ["opt:-sink-common-insts=true"] = 222,
      ["opt:-sroa-skip-mem2reg=true"] = 37,
    },
  },
  x86 = {
    portfolio = {
      [[
        all:frame-pointer
        all:no-jump-tables
        all:no-tail-calls
        all:tune-zen
        codegen:-aggressive-ext-opt=true
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true
        codegen:-disable-machine-licm=true
        codegen:-greedy-reverse-local-assignment=true
        codegen:-max-store-memcpy=1
        codegen:-max-store-memset=1
        codegen:-pre-RA-sched=list-hybrid
        codegen:-regalloc-csr-first-time-cost=100
        codegen:-terminal-rule=false
        codegen:-x86-br-merging-base-cost=-1
        drop:indvars
        drop:licm
        drop:loop-rotate
        drop:sroa#1
        drop:tailcallelim#1
        early:gvn-hoist
        finish:again
        first:split-geps
        opt:-disable-lftr=true
        opt:-enable-pre=false
        opt:-inline-threshold=30
        opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:no-jump-tables
        codegen:-disable-lsr=true
        codegen:-pre-RA-sched=list-hybrid
        drop:early-cse
        early:gvn-hoist
        finish:iroutliner
        first:instcombine
        last:load-store-vectorizer
        late:indvars
        opt:-disable-lftr=true
        opt:-enable-pre=false
        opt:-inline-threshold=50
        opt:-memdep-block-number-limit=2
      ]],
      [[
        all:frame-pointer
        all:no-jump-tables
        all:no-tail-calls
        all:tune-zen
        codegen:-aggressive-ext-opt=true
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true
        codegen:-disable-machine-licm=true
        codegen:-disable-machine-sink=true
        codegen:-greedy-reverse-local-assignment=true
        codegen:-max-store-memcpy=1
        codegen:-max-store-memset=1
        codegen:-terminal-rule=false
        codegen:-x86-br-merging-base-cost=-1
        drop:indvars
        drop:licm
        drop:loop-rotate
        drop:simplifycfg
        drop:sroa#1
        drop:tailcallelim#1
        early:gvn-hoist
        finish:iroutliner
        first:split-geps
        late:licm
        late:lower-switch
        opt:-disable-lftr=true
        opt:-enable-pre=false
        opt:-inline-threshold=50
        opt:-sink-common-insts=true
        opt:-slp-threshold=6
        opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:frame-pointer
        all:no-jump-tables
        all:no-tail-calls
        all:tune-zen
        codegen:-aggressive-ext-opt=true
        codegen:-apply-ext-tsp-for-size=true
        codegen:-consthoist-min-num-to-rebase=4
        codegen:-disable-machine-cse=true
        codegen:-disable-machine-licm=true
        codegen:-greedy-reverse-local-assignment=true
        codegen:-max-store-memcpy=1
        codegen:-max-store-memset=1
        codegen:-pre-RA-sched=list-hybrid
        codegen:-regalloc-csr-first-time-cost=100
        codegen:-regalloc-enable-priority-advisor=dummy
        codegen:-regalloc=basic
        codegen:-terminal-rule=false
        codegen:-x86-br-merging-base-cost=-1
        drop:gvn
        drop:indvars
        drop:licm
        drop:loop-rotate
        drop:simplifycfg#7
        drop:tailcallelim#1
        early:gvn-hoist
        finish:again
        last:loop-reduce
        last:resink
        middle:lower-switch
        opt:-enable-pre=false
        opt:-inline-threshold=50
        opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:frame-pointer
        all:no-jump-tables
        all:no-tail-calls
        all:tune-zen
        codegen:-aggressive-ext-opt=true
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true
        codegen:-disable-machine-licm=true
        codegen:-max-store-memcpy=1
        codegen:-max-store-memset=1
        codegen:-pre-RA-sched=list-hybrid
        codegen:-regalloc-enable-priority-advisor=dummy
        codegen:-regalloc=basic
        codegen:-terminal-rule=false
        codegen:-x86-br-merging-base-cost=-1
        drop:indvars
        drop:instcombine#1
        drop:licm
        drop:loop-rotate
        drop:sroa#1
        drop:tailcallelim
        early:gvn-hoist
        finish:again
        first:split-geps
        late:licm
        opt:-disable-lftr=true
        opt:-enable-pre=false
        opt:-inline-instr-cost=3
        opt:-inline-threshold=30
      ]],
    },
    weights = {
      ["all:frame-pointer"] = 14612,
      ["all:no-jump-tables"] = 181,
      ["all:no-tail-calls"] = 2066,
      ["all:not-minsize"] = 1581,
      ["all:tune-k8"] = 3,
      ["all:tune-zen"] = 294,
      ["codegen:-aggressive-ext-opt=true"] = 118,
      ["codegen:-aggressive-machine-cse=true"] = 407,
      ["codegen:-apply-ext-tsp-for-size=true"] = 3255,
      ["codegen:-consthoist-min-num-to-rebase=4"] = 74,
      ["codegen:-disable-block-placement=true"] = 196,
      ["codegen:-disable-branch-fold=true"] = 50,
      ["codegen:-disable-cgp=true"] = 395,
      ["codegen:-disable-constant-hoisting=true"] = 25,
      ["codegen:-disable-early-taildup=true"] = 10,
      ["codegen:-disable-lsr=true"] = 2744,
      ["codegen:-disable-machine-cse=true"] = 858,
      ["codegen:-disable-machine-licm=true"] = 1378,
      ["codegen:-disable-machine-sink=true"] = 323,
      ["codegen:-disable-phi-elim-edge-splitting=true"] = 80,
      ["codegen:-disable-postra-machine-sink=true"] = 3,
      ["codegen:-disable-preheader-prot=true"] = 70,
      ["codegen:-disable-x86-lea-opt=true"] = 212,
      ["codegen:-enable-machine-outliner=always"] = 45,
      ["codegen:-enable-misched=false"] = 147,
      ["codegen:-force-precise-rotation-cost=true"] = 155,
      ["codegen:-greedy-reverse-local-assignment=true"] = 224,
      ["codegen:-grow-region-complexity-budget=0"] = 198,
      ["codegen:-join-globalcopies=false"] = 74,
      ["codegen:-join-splitedges=true"] = 25,
      ["codegen:-jump-is-expensive=true"] = 5,
      ["codegen:-lsr-drop-solution=true"] = 449,
      ["codegen:-lsr-preferred-addressing-mode=postindexed"] = 7,
      ["codegen:-machine-sink-split=false"] = 313,
      ["codegen:-max-store-memcpy=1"] = 57,
      ["codegen:-max-store-memset=1"] = 112,
      ["codegen:-min-jump-table-entries=1000"] = 61,
      ["codegen:-min-jump-table-entries=16"] = 61,
      ["codegen:-min-jump-table-entries=8"] = 36,
      ["codegen:-misched-limit=1"] = 434,
      ["codegen:-misched-limit=4"] = 50,
      ["codegen:-misched-prera-direction=bidirectional"] = 84,
      ["codegen:-misched-prera-direction=topdown"] = 138,
      ["codegen:-misched=ilpmax"] = 428,
      ["codegen:-misched=ilpmin"] = 349,
      ["codegen:-no-phi-elim-live-out-early-exit=true"] = 6,
      ["codegen:-no-x86-call-frame-opt=true"] = 22,
      ["codegen:-phi-elim-split-all-critical-edges=true"] = 19,
      ["codegen:-pre-RA-sched=list-burr"] = 192,
      ["codegen:-pre-RA-sched=list-hybrid"] = 589,
      ["codegen:-regalloc-csr-first-time-cost=100"] = 62,
      ["codegen:-regalloc-csr-first-time-cost=10000"] = 158,
      ["codegen:-regalloc-enable-priority-advisor=dummy"] = 605,
      ["codegen:-regalloc=basic"] = 692,
      ["codegen:-split-spill-mode=size"] = 27,
      ["codegen:-static-likely-prob=50"] = 6,
      ["codegen:-static-likely-prob=95"] = 155,
      ["codegen:-terminal-rule=false"] = 182,
      ["codegen:-x86-br-merging-base-cost=-1"] = 420,
      ["codegen:-x86-br-merging-base-cost=6"] = 3,
      ["codegen:-x86-cmov-converter-force-all=true"] = 80,
      ["codegen:-x86-cmov-converter=false"] = 10,
      ["codegen:-x86-early-ifcvt=true"] = 35,
      ["drop:correlated-propagation"] = 91,
      ["drop:early-cse"] = 185,
      ["drop:early-cse#1"] = 209,
      ["drop:gvn"] = 284,
      ["drop:indvars"] = 835,
      ["drop:inline"] = 24,
      ["drop:instcombine"] = 234,
      ["drop:instcombine#1"] = 228,
      ["drop:instcombine#2"] = 11,
      ["drop:jump-threading"] = 8,
      ["drop:jump-threading#1"] = 29,
      ["drop:licm"] = 273,
      ["drop:loop-rotate"] = 51,
      ["drop:lower-expect"] = 49,
      ["drop:reassociate"] = 13,
      ["drop:simplifycfg"] = 469,
      ["drop:simplifycfg#1"] = 5,
      ["drop:simplifycfg#6"] = 6,
      ["drop:simplifycfg#7"] = 65,
      ["drop:sroa"] = 373,
      ["drop:sroa#1"] = 236,
      ["drop:sroa#2"] = 9,
      ["drop:tailcallelim"] = 576,
      ["drop:tailcallelim#1"] = 42,
      ["early:break-crit-edges"] = 40,
      ["early:gvn-hoist"] = 195,
      ["early:load-store-vectorizer"] = 39,
      ["early:loop-reduce"] = 488,
      ["early:lower-switch"] = 35,
      ["early:reg2mem"] = 92,
      ["early:rehoist"] = 97,
      ["early:resink"] = 57,
      ["early:simplifycfg"] = 35,
      ["early:sink"] = 11,
      ["early:split-geps"] = 83,
      ["finish:again"] = 357,
      ["finish:iroutliner"] = 178,
      ["first:break-crit-edges"] = 9,
      ["first:early-cse"] = 13,
      ["first:gvn"] = 13,
      ["first:gvn-hoist"] = 46,
      ["first:indvars"] = 227,
      ["first:instcombine"] = 332,
      ["first:load-store-vectorizer"] = 70,
      ["first:loop-reduce"] = 497,
      ["first:lower-switch"] = 2,
      ["first:reg2mem"] = 152,
      ["first:rehoist"] = 55,
      ["first:resink"] = 259,
      ["first:simplifycfg"] = 350,
      ["first:sink"] = 3,
      ["first:split-geps"] = 139,
      ["last:break-crit-edges"] = 74,
      ["last:gvn-hoist"] = 64,
      ["last:load-store-vectorizer"] = 64,
      ["last:loop-reduce"] = 357,
      ["last:lower-switch"] = 38,
      ["last:reg2mem"] = 38,
      ["last:rehoist"] = 77,
      ["last:resink"] = 80,
      ["last:sink"] = 24,
      ["last:split-geps"] = 33,
      ["late:break-crit-edges"] = 84,
      ["late:gvn"] = 12,
      ["late:gvn-hoist"] = 64,
      ["late:indvars"] = 314,
      ["late:licm"] = 281,
      ["late:load-store-vectorizer"] = 15,
      ["late:loop-reduce"] = 429,
      ["late:lower-switch"] = 78,
      ["late:rehoist"] = 62,
      ["late:resink"] = 176,
      ["late:rotate"] = 192,
      ["late:sink"] = 22,
      ["late:speculative-execution"] = 8,
      ["late:split-geps"] = 17,
      ["middle:gvn-hoist"] = 71,
      ["middle:load-store-vectorizer"] = 39,
      ["middle:loop-reduce"] = 303,
      ["middle:lower-switch"] = 113,
      ["middle:reg2mem"] = 259,
      ["middle:rehoist"] = 208,
      ["middle:resink"] = 89,
      ["middle:sink"] = 49,
      ["middle:split-geps"] = 58,
      ["opt:-available-load-scan-limit=30"] = 20,
      ["opt:-bonus-inst-threshold=0"] = 27,
      ["opt:-bonus-inst-threshold=3"] = 57,
      ["opt:-disable-lftr=true"] = 849,
      ["opt:-disable-licm-promotion=true"] = 10,
      ["opt:-enable-gvn-memdep=false"] = 185,
      ["opt:-enable-load-in-loop-pre=false"] = 155,
      ["opt:-enable-load-pre=false"] = 183,
      ["opt:-enable-pre=false"] = 913,
      ["opt:-indvars-widen-indvars=false"] = 113,
      ["opt:-inline-call-penalty=0"] = 457,
      ["opt:-inline-call-penalty=10"] = 25,
      ["opt:-inline-call-penalty=40"] = 52,
      ["opt:-inline-call-penalty=60"] = 10,
      ["opt:-inline-instr-cost=3"] = 89,
      ["opt:-inline-threshold=-10"] = 122,
      ["opt:-inline-threshold=-20"] = 134,
      ["opt:-inline-threshold=-30"] = 59,
      ["opt:-inline-threshold=15"] = 90,
      ["opt:-inline-threshold=30"] = 240,
      ["opt:-inline-threshold=50"] = 484,
      ["opt:-inline-threshold=80"] = 570,
      ["opt:-instcombine-code-sinking=false"] = 7,
      ["opt:-jump-threading-across-loop-headers=true"] = 444,
      ["opt:-jump-threading-threshold=0"] = 43,
      ["opt:-keep-loops=false"] = 25,
      ["opt:-keep-loops=true"] = 65,
      ["opt:-max-speculation-depth=0"] = 40,
      ["opt:-max-speculation-depth=1"] = 15,
      ["opt:-memdep-block-number-limit=2"] = 233,
      ["opt:-memdep-block-scan-limit=5"] = 62,
      ["opt:-replexitval=never"] = 8,
      ["opt:-simplifycfg-branch-fold-threshold=0"] = 147,
      ["opt:-simplifycfg-hoist-common=false"] = 72,
      ["opt:-simplifycfg-sink-common=false"] = 41,
      ["opt:-sink-common-insts=true"] = 343,
      ["opt:-slp-threshold=-4"] = 12,
      ["opt:-slp-threshold=2"] = 12,
      ["opt:-slp-threshold=6"] = 37,
      ["opt:-sroa-skip-mem2reg=true"] = 284,
      ["opt:-two-entry-phi-node-folding-threshold=2"] = 192,
      ["opt:-two-entry-phi-node-folding-threshold=8"] = 42,
    },
  },
}
