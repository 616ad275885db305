--- Written by scripts/train.lua. A weight is how much an edit tends to pay, in arbitrary units.
return {
  arm = {
    portfolio = {
      [[
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true
        codegen:-disable-shifter-op=true
        codegen:-join-globalcopies=true
        codegen:-outliner-benefit-threshold=8
        codegen:-pre-RA-sched=list-hybrid
        codegen:-regalloc-enable-priority-advisor=dummy
        drop:instcombine#1
        drop:reassociate
        drop:tailcallelim
        early:rehoist
        opt:-available-load-scan-limit=1
        opt:-enable-load-pre=false
        opt:-inline-threshold=-10
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-shifter-op=true
        codegen:-join-globalcopies=true
        codegen:-outliner-benefit-threshold=8
        codegen:-pre-RA-sched=list-hybrid
        codegen:-regalloc-enable-priority-advisor=dummy
        drop:instcombine#1
        drop:reassociate
        opt:-available-load-scan-limit=1
        opt:-enable-load-pre=false
        opt:-inline-threshold=-10
      ]],
      [[
        codegen:-outliner-benefit-threshold=8
        codegen:-regalloc-enable-priority-advisor=dummy
        drop:instcombine#1
        opt:-enable-load-pre=false
        opt:-inline-threshold=-10
      ]],
    },
    weights = {
      ["drop:simplifycfg"] = 151,
      ["drop:sroa"] = 41,
      ["drop:sroa#1"] = 84,
      ["drop:early-cse"] = 102,
      ["drop:early-cse#1"] = 43,
      ["drop:instcombine"] = 472,
      ["drop:instcombine#1"] = 757,
      ["drop:inline"] = 619,
      ["drop:tailcallelim"] = 601,
      ["drop:tailcallelim#1"] = 44,
      ["drop:reassociate"] = 204,
      ["drop:loop-rotate"] = 253,
      ["drop:gvn"] = 92,
      ["drop:dse"] = 10,
      ["first:reg2mem"] = 41,
      ["first:resink"] = 323,
      ["first:rehoist"] = 215,
      ["first:correlated-propagation"] = 62,
      ["first:split-geps"] = 31,
      ["first:instcombine"] = 204,
      ["first:simplifycfg"] = 286,
      ["early:reg2mem"] = 31,
      ["early:resink"] = 107,
      ["early:rehoist"] = 225,
      ["early:loop-reduce"] = 17,
      ["early:split-geps"] = 31,
      ["early:simplifycfg"] = 44,
      ["middle:reg2mem"] = 47,
      ["middle:resink"] = 41,
      ["middle:rehoist"] = 155,
      ["middle:split-geps"] = 12,
      ["last:reg2mem"] = 284,
      ["last:resink"] = 41,
      ["last:rehoist"] = 82,
      ["last:loop-reduce"] = 10,
      ["late:resink"] = 180,
      ["late:rehoist"] = 113,
      ["late:break-crit-edges"] = 113,
      ["late:gvn"] = 60,
      ["late:speculative-execution"] = 40,
      ["finish:again"] = 96,
      ["opt:-inline-threshold=-30"] = 625,
      ["opt:-inline-threshold=-10"] = 2478,
      ["opt:-inline-threshold=0"] = 230,
      ["opt:-inline-threshold=15"] = 17,
      ["opt:-inline-threshold=30"] = 177,
      ["opt:-inline-call-penalty=0"] = 236,
      ["opt:-inline-call-penalty=10"] = 236,
      ["opt:-inline-call-penalty=60"] = 17,
      ["opt:-inline-instr-cost=8"] = 230,
      ["opt:-two-entry-phi-node-folding-threshold=0"] = 21,
      ["opt:-two-entry-phi-node-folding-threshold=1"] = 21,
      ["opt:-two-entry-phi-node-folding-threshold=2"] = 21,
      ["opt:-simplifycfg-branch-fold-threshold=0"] = 52,
      ["opt:-simplifycfg-branch-fold-threshold=1"] = 52,
      ["opt:-simplifycfg-sink-common=false"] = 44,
      ["opt:-max-speculation-depth=0"] = 32,
      ["opt:-max-speculation-depth=1"] = 32,
      ["opt:-sink-common-insts=true"] = 737,
      ["opt:-switch-range-to-icmp=false"] = 44,
      ["opt:-jump-threading-threshold=0"] = 17,
      ["opt:-jump-threading-threshold=12"] = 24,
      ["opt:-jump-threading-across-loop-headers=true"] = 200,
      ["opt:-enable-pre=false"] = 92,
      ["opt:-enable-load-pre=false"] = 368,
      ["opt:-enable-gvn-memdep=false"] = 103,
      ["opt:-replexitval=never"] = 10,
      ["opt:-available-load-scan-limit=1"] = 102,
      ["opt:-sroa-skip-mem2reg=true"] = 84,
      ["opt:-memdep-block-number-limit=2"] = 71,
      ["opt:-memdep-block-scan-limit=5"] = 82,
      ["codegen:-enable-machine-outliner=never"] = 71,
      ["codegen:-outliner-benefit-threshold=3"] = 181,
      ["codegen:-outliner-benefit-threshold=8"] = 1142,
      ["codegen:-outliner-benefit-threshold=16"] = 144,
      ["codegen:-outliner-benefit-threshold=24"] = 71,
      ["codegen:-disable-machine-licm=true"] = 631,
      ["codegen:-sink-insts-to-avoid-spills=true"] = 201,
      ["codegen:-disable-machine-cse=true"] = 113,
      ["codegen:-aggressive-machine-cse=true"] = 61,
      ["codegen:-disable-machine-sink=true"] = 123,
      ["codegen:-machine-sink-split=false"] = 117,
      ["codegen:-disable-lsr=true"] = 736,
      ["codegen:-lsr-insns-cost=true"] = 157,
      ["codegen:-lsr-drop-solution=true"] = 395,
      ["codegen:-lsr-preferred-addressing-mode=preindexed"] = 33,
      ["codegen:-lsr-preferred-addressing-mode=postindexed"] = 14,
      ["codegen:-lsr-complexity-limit=2"] = 122,
      ["codegen:-lsr-complexity-limit=64"] = 25,
      ["codegen:-disable-cgp=true"] = 16,
      ["codegen:-disable-preheader-prot=true"] = 88,
      ["codegen:-pre-RA-sched=list-hybrid"] = 190,
      ["codegen:-pre-RA-sched=list-ilp"] = 217,
      ["codegen:-pre-RA-sched=source"] = 106,
      ["codegen:-enable-misched=true"] = 109,
      ["codegen:-disable-post-ra=true"] = 12,
      ["codegen:-disable-peephole=true"] = 12,
      ["codegen:-phi-elim-split-all-critical-edges=true"] = 12,
      ["codegen:-join-globalcopies=true"] = 87,
      ["codegen:-join-splitedges=true"] = 21,
      ["codegen:-regalloc=basic"] = 256,
      ["codegen:-split-spill-mode=default"] = 51,
      ["codegen:-greedy-reverse-local-assignment=true"] = 8,
      ["codegen:-regalloc-enable-priority-advisor=dummy"] = 512,
      ["codegen:-regalloc-csr-first-time-cost=10000"] = 12,
      ["codegen:-grow-region-complexity-budget=0"] = 183,
      ["codegen:-disable-block-placement=true"] = 186,
      ["codegen:-apply-ext-tsp-for-size=true"] = 352,
      ["codegen:-force-precise-rotation-cost=true"] = 25,
      ["codegen:-disable-tail-duplicate=true"] = 72,
      ["codegen:-disable-shifter-op=true"] = 515,
      ["codegen:-arm-prera-ldst-opt-reorder-limit=0"] = 12,
      ["all:no-tail-calls"] = 286,
    },
  },
  x86 = {
    portfolio = {
      [[
        all:frame-pointer
        all:no-jump-tables
        all:tune-zen
        codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-machine-licm=true
        codegen:-lsr-drop-solution=true
        codegen:-lsr-insns-cost=false
        codegen:-max-store-memcpy=1
        codegen:-misched-prera-direction=topdown
        codegen:-pre-RA-sched=list-hybrid
        codegen:-terminal-rule=false
        codegen:-x86-br-merging-base-cost=-1
        drop:indvars
        drop:instcombine#1
        drop:tailcallelim
        early:gvn-hoist
        finish:again
        finish:mergefunc
        first:split-geps
        opt:-disable-lftr=true
        opt:-enable-pre=false
        opt:-inline-call-penalty=0
        opt:-inline-threshold=30
        opt:-max-speculation-depth=0
      ]],
      [[
        all:frame-pointer
        all:no-jump-tables
        all:tune-zen
        codegen:-apply-ext-tsp-for-size=true
        codegen:-lsr-drop-solution=true
        codegen:-pre-RA-sched=list-hybrid
        drop:tailcallelim
        early:gvn-hoist
        finish:mergefunc
        first:split-geps
        opt:-disable-lftr=true
        opt:-enable-pre=false
        opt:-inline-threshold=30
      ]],
      [[
        all:frame-pointer
        all:no-jump-tables
        codegen:-apply-ext-tsp-for-size=true
        codegen:-lsr-drop-solution=true
        finish:mergefunc
        opt:-disable-lftr=true
        opt:-enable-pre=false
      ]],
    },
    weights = {
      ["drop:simplifycfg"] = 775,
      ["drop:simplifycfg#1"] = 29,
      ["drop:sroa"] = 39,
      ["drop:sroa#1"] = 67,
      ["drop:early-cse"] = 38,
      ["drop:early-cse#1"] = 105,
      ["drop:instcombine"] = 141,
      ["drop:instcombine#1"] = 111,
      ["drop:inline"] = 240,
      ["drop:sroa#2"] = 14,
      ["drop:early-cse#2"] = 55,
      ["drop:jump-threading#1"] = 26,
      ["drop:correlated-propagation"] = 7,
      ["drop:correlated-propagation#1"] = 7,
      ["drop:tailcallelim"] = 243,
      ["drop:reassociate"] = 19,
      ["drop:licm"] = 55,
      ["drop:loop-rotate"] = 47,
      ["drop:loop-rotate#1"] = 13,
      ["drop:indvars"] = 425,
      ["drop:gvn"] = 462,
      ["drop:simplifycfg#6"] = 10,
      ["drop:simplifycfg#7"] = 37,
      ["drop:licm#4"] = 22,
      ["first:reg2mem"] = 70,
      ["first:resink"] = 135,
      ["first:rehoist"] = 79,
      ["first:gvn"] = 15,
      ["first:gvn-hoist"] = 77,
      ["first:loop-reduce"] = 263,
      ["first:reassociate"] = 34,
      ["first:split-geps"] = 664,
      ["first:load-store-vectorizer"] = 9,
      ["first:speculative-execution"] = 3,
      ["first:instcombine"] = 95,
      ["first:simplifycfg"] = 107,
      ["early:lower-switch"] = 11,
      ["early:reg2mem"] = 38,
      ["early:resink"] = 29,
      ["early:rehoist"] = 50,
      ["early:break-crit-edges"] = 9,
      ["early:gvn"] = 4,
      ["early:gvn-hoist"] = 257,
      ["early:loop-reduce"] = 342,
      ["early:split-geps"] = 62,
      ["early:load-store-vectorizer"] = 9,
      ["early:sink"] = 13,
      ["middle:lower-switch"] = 11,
      ["middle:reg2mem"] = 218,
      ["middle:resink"] = 42,
      ["middle:rehoist"] = 261,
      ["middle:break-crit-edges"] = 20,
      ["middle:gvn-hoist"] = 64,
      ["middle:loop-reduce"] = 146,
      ["middle:split-geps"] = 29,
      ["middle:load-store-vectorizer"] = 9,
      ["middle:sink"] = 13,
      ["last:lower-switch"] = 72,
      ["last:reg2mem"] = 155,
      ["last:resink"] = 93,
      ["last:rehoist"] = 155,
      ["last:break-crit-edges"] = 20,
      ["last:gvn-hoist"] = 64,
      ["last:loop-reduce"] = 146,
      ["last:load-store-vectorizer"] = 9,
      ["last:sink"] = 13,
      ["late:lower-switch"] = 98,
      ["late:rotate"] = 423,
      ["late:resink"] = 61,
      ["late:rehoist"] = 81,
      ["late:break-crit-edges"] = 55,
      ["late:gvn"] = 50,
      ["late:gvn-hoist"] = 64,
      ["late:licm"] = 423,
      ["late:indvars"] = 386,
      ["late:loop-reduce"] = 371,
      ["late:speculative-execution"] = 17,
      ["finish:again"] = 498,
      ["finish:iroutliner"] = 67,
      ["finish:mergefunc"] = 735,
      ["opt:-inline-threshold=-30"] = 480,
      ["opt:-inline-threshold=-10"] = 277,
      ["opt:-inline-threshold=15"] = 168,
      ["opt:-inline-threshold=30"] = 534,
      ["opt:-inline-threshold=50"] = 242,
      ["opt:-inline-threshold=80"] = 157,
      ["opt:-inline-call-penalty=0"] = 135,
      ["opt:-inline-call-penalty=40"] = 67,
      ["opt:-inline-call-penalty=60"] = 42,
      ["opt:-inline-instr-cost=3"] = 179,
      ["opt:-two-entry-phi-node-folding-threshold=0"] = 48,
      ["opt:-two-entry-phi-node-folding-threshold=1"] = 54,
      ["opt:-two-entry-phi-node-folding-threshold=2"] = 57,
      ["opt:-bonus-inst-threshold=3"] = 46,
      ["opt:-simplifycfg-branch-fold-threshold=0"] = 420,
      ["opt:-simplifycfg-hoist-common=false"] = 104,
      ["opt:-max-speculation-depth=0"] = 215,
      ["opt:-max-speculation-depth=1"] = 215,
      ["opt:-sink-common-insts=true"] = 202,
      ["opt:-keep-loops=false"] = 36,
      ["opt:-keep-loops=true"] = 37,
      ["opt:-jump-threading-threshold=0"] = 90,
      ["opt:-jump-threading-across-loop-headers=true"] = 73,
      ["opt:-enable-pre=false"] = 1866,
      ["opt:-enable-load-pre=false"] = 420,
      ["opt:-enable-load-in-loop-pre=false"] = 329,
      ["opt:-enable-gvn-memdep=false"] = 416,
      ["opt:-indvars-widen-indvars=false"] = 551,
      ["opt:-disable-lftr=true"] = 626,
      ["opt:-slp-threshold=-4"] = 20,
      ["opt:-sroa-skip-mem2reg=true"] = 39,
      ["opt:-memdep-block-number-limit=2"] = 338,
      ["opt:-memdep-block-scan-limit=5"] = 97,
      ["codegen:-enable-machine-outliner=always"] = 10,
      ["codegen:-disable-machine-licm=true"] = 869,
      ["codegen:-disable-machine-cse=true"] = 338,
      ["codegen:-aggressive-machine-cse=true"] = 486,
      ["codegen:-disable-machine-sink=true"] = 4,
      ["codegen:-disable-postra-machine-sink=true"] = 10,
      ["codegen:-machine-sink-split=false"] = 132,
      ["codegen:-disable-lsr=true"] = 580,
      ["codegen:-lsr-insns-cost=false"] = 47,
      ["codegen:-lsr-drop-solution=true"] = 1605,
      ["codegen:-lsr-preferred-addressing-mode=postindexed"] = 17,
      ["codegen:-disable-cgp=true"] = 226,
      ["codegen:-disable-preheader-prot=true"] = 68,
      ["codegen:-disable-constant-hoisting=true"] = 107,
      ["codegen:-consthoist-min-num-to-rebase=4"] = 28,
      ["codegen:-min-jump-table-entries=8"] = 59,
      ["codegen:-min-jump-table-entries=16"] = 206,
      ["codegen:-min-jump-table-entries=1000"] = 206,
      ["codegen:-optsize-jump-table-density=70"] = 24,
      ["codegen:-pre-RA-sched=list-burr"] = 173,
      ["codegen:-pre-RA-sched=list-hybrid"] = 692,
      ["codegen:-pre-RA-sched=list-ilp"] = 208,
      ["codegen:-enable-misched=false"] = 147,
      ["codegen:-misched=ilpmax"] = 235,
      ["codegen:-misched=ilpmin"] = 283,
      ["codegen:-misched-prera-direction=topdown"] = 175,
      ["codegen:-misched-prera-direction=bidirectional"] = 180,
      ["codegen:-misched-limit=1"] = 373,
      ["codegen:-misched-limit=4"] = 40,
      ["codegen:-aggressive-ext-opt=true"] = 60,
      ["codegen:-disable-phi-elim-edge-splitting=true"] = 284,
      ["codegen:-phi-elim-split-all-critical-edges=true"] = 9,
      ["codegen:-no-phi-elim-live-out-early-exit=true"] = 3,
      ["codegen:-join-globalcopies=false"] = 45,
      ["codegen:-join-splitedges=true"] = 53,
      ["codegen:-terminal-rule=false"] = 34,
      ["codegen:-regalloc=basic"] = 307,
      ["codegen:-split-spill-mode=size"] = 71,
      ["codegen:-split-spill-mode=default"] = 90,
      ["codegen:-regalloc-enable-priority-advisor=dummy"] = 398,
      ["codegen:-regalloc-csr-first-time-cost=100"] = 52,
      ["codegen:-regalloc-csr-first-time-cost=10000"] = 70,
      ["codegen:-grow-region-complexity-budget=0"] = 546,
      ["codegen:-disable-block-placement=true"] = 98,
      ["codegen:-apply-ext-tsp-for-size=true"] = 3292,
      ["codegen:-force-precise-rotation-cost=true"] = 21,
      ["codegen:-static-likely-prob=95"] = 147,
      ["codegen:-tail-dup-placement=false"] = 11,
      ["codegen:-disable-early-taildup=true"] = 17,
      ["codegen:-disable-branch-fold=true"] = 41,
      ["codegen:-x86-cmov-converter-force-all=true"] = 175,
      ["codegen:-disable-x86-lea-opt=true"] = 230,
      ["codegen:-x86-br-merging-base-cost=-1"] = 329,
      ["codegen:-x86-early-ifcvt=true"] = 36,
      ["codegen:-max-store-memcpy=1"] = 129,
      ["codegen:-max-store-memset=1"] = 84,
      ["all:frame-pointer"] = 7548,
      ["all:not-minsize"] = 954,
      ["all:no-tail-calls"] = 42,
      ["all:tune-atom"] = 44,
      ["all:tune-k8"] = 83,
      ["all:tune-zen"] = 317,
      ["all:no-jump-tables"] = 826,
    },
  },
}
