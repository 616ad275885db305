--- Written by scripts/train.lua. A weight is how much an edit tends to pay, in arbitrary units.
return {
  arm = {
    portfolio = {
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-arm-atomic-cfg-tidy=false
        codegen:-disable-ifcvt-simple=true codegen:-disable-machine-licm=true
        codegen:-disable-preheader-prot=true codegen:-grow-region-complexity-budget=0
        codegen:-lsr-drop-solution=true codegen:-optsize-jump-table-density=70
        codegen:-outliner-benefit-threshold=6 codegen:-pre-RA-sched=list-hybrid
        codegen:-tail-merge-size=1 drop:indvars drop:instcombine#1 drop:loop-rotate
        drop:tailcallelim finish:mergefunc late:instcombine opt:-enable-load-pre=false
        opt:-inline-threshold=-10 opt:-simplifycfg-branch-fold-threshold=0
        opt:-simplifycfg-hoist-cond-stores=false
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-arm-atomic-cfg-tidy=false
        codegen:-disable-ifcvt-simple=true codegen:-disable-machine-licm=true
        codegen:-grow-region-complexity-budget=0 codegen:-lsr-drop-solution=true
        codegen:-optsize-jump-table-density=70 codegen:-outliner-benefit-threshold=10
        codegen:-pre-RA-sched=list-hybrid codegen:-tail-merge-size=1 drop:early-cse drop:indvars
        drop:instcombine#1 drop:loop-rotate finish:mergefunc first:simplifycfg late:instcombine
        late:rehoist opt:-enable-load-pre=false opt:-inline-threshold=-10
        opt:-simplifycfg-branch-fold-threshold=0 opt:-simplifycfg-hoist-cond-stores=false
      ]],
      [[
        codegen:-arm-atomic-cfg-tidy=false codegen:-disable-block-placement=true
        codegen:-disable-machine-sink=true codegen:-global-merge-on-const=true
        codegen:-grow-region-complexity-budget=0 codegen:-lsr-insns-cost=true drop:instcombine#1
        drop:tailcallelim early:simplifycfg late:instcombine opt:-inline-threshold=-10
        opt:-simplifycfg-branch-fold-threshold=0
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-ifcvt-simple=true
        codegen:-disable-machine-licm=true codegen:-disable-preheader-prot=true
        codegen:-lsr-preferred-addressing-mode=postindexed codegen:-machine-sink-split=false
        codegen:-pre-RA-sched=source drop:indvars middle:rehoist
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-machine-licm=true
        codegen:-global-merge-on-const=true codegen:-optsize-jump-table-density=70
        codegen:-outliner-benefit-threshold=8 opt:-inline-threshold=-10
        opt:-simplifycfg-branch-fold-threshold=0 opt:-simplifycfg-hoist-cond-stores=false
      ]],
    },
    weights = {
      ["codegen:-aggressive-machine-cse=true"] = 172,
      ["codegen:-arm-atomic-cfg-tidy=false"] = 262,
      ["codegen:-arm-use-mulops=false"] = 75,
      ["codegen:-cgp-icmp-eq2icmp-st=true"] = 26,
      ["codegen:-disable-block-placement=true"] = 326,
      ["codegen:-disable-branch-fold=true"] = 93,
      ["codegen:-disable-ifcvt-simple=true"] = 395,
      ["codegen:-disable-lsr=true"] = 399,
      ["codegen:-disable-machine-sink=true"] = 332,
      ["codegen:-disable-post-ra=true"] = 36,
      ["codegen:-disable-postra-machine-licm=true"] = 62,
      ["codegen:-disable-preheader-prot=true"] = 316,
      ["codegen:-enable-misched=true"] = 293,
      ["codegen:-global-merge-on-const=true"] = 252,
      ["codegen:-greedy-reverse-local-assignment=true"] = 396,
      ["codegen:-join-globalcopies=true"] = 42,
      ["codegen:-lsr-complexity-limit=2"] = 523,
      ["codegen:-lsr-complexity-limit=64"] = 336,
      ["codegen:-lsr-insns-cost=true"] = 322,
      ["codegen:-lsr-preferred-addressing-mode=postindexed"] = 576,
      ["codegen:-machine-sink-split=false"] = 92,
      ["codegen:-outliner-benefit-threshold=10"] = 109,
      ["codegen:-outliner-benefit-threshold=8"] = 59,
      ["codegen:-pre-RA-sched=source"] = 464,
      ["codegen:-regalloc=basic"] = 392,
      ["codegen:-tail-merge-size=1"] = 305,
      ["codegen:-tail-merge-size=2"] = 37,
      ["codegen:-tail-merge-size=5"] = 59,
      ["drop:early-cse"] = 337,
      ["drop:gvn"] = 14,
      ["drop:indvars"] = 247,
      ["drop:instcombine"] = 725,
      ["drop:instcombine#3"] = 62,
      ["drop:licm"] = 245,
      ["drop:loop-rotate"] = 106,
      ["drop:loop-unroll"] = 32,
      ["drop:reassociate"] = 81,
      ["drop:simplifycfg"] = 188,
      ["drop:simplifycfg#1"] = 87,
      ["early:loop-reduce"] = 34,
      ["early:rehoist"] = 190,
      ["early:simplifycfg"] = 141,
      ["finish:again"] = 308,
      ["first:instcombine"] = 389,
      ["first:rehoist"] = 199,
      ["first:resink"] = 308,
      ["first:simplifycfg"] = 532,
      ["function drop -apply-ext-tsp-for-size=true"] = 35,
      ["function drop -disable-ifcvt-triangle-false=true"] = 52,
      ["function drop -disable-machine-licm=true"] = 21,
      ["function drop -disable-post-ra=true"] = 74,
      ["function drop -disable-preheader-prot=true"] = 7,
      ["function drop -grow-region-complexity-budget=0"] = 16,
      ["function drop -lsr-complexity-limit=2"] = 15,
      ["function drop -lsr-drop-solution=true"] = 8,
      ["function drop -pre-RA-sched=list-hybrid"] = 11,
      ["function loops -aggressive-machine-cse=true"] = 54,
      ["function loops -apply-ext-tsp-for-size=true"] = 41,
      ["function loops -disable-block-placement=true"] = 71,
      ["function loops -disable-cgp=true"] = 150,
      ["function loops -disable-ifcvt-simple-false=true"] = 17,
      ["function loops -disable-lsr=true"] = 58,
      ["function loops -disable-machine-cse=true"] = 38,
      ["function loops -disable-machine-licm=true"] = 17,
      ["function loops -disable-machine-sink=true"] = 167,
      ["function loops -disable-phi-elim-edge-splitting=true"] = 32,
      ["function loops -enable-misched=true"] = 64,
      ["function loops -global-merge-on-const=true"] = 22,
      ["function loops -greedy-reverse-local-assignment=true"] = 18,
      ["function loops -grow-region-complexity-budget=0"] = 16,
      ["function loops -join-globalcopies=true"] = 39,
      ["function loops -join-splitedges=true"] = 39,
      ["function loops -lsr-complexity-limit=2"] = 59,
      ["function loops -lsr-complexity-limit=64"] = 59,
      ["function loops -lsr-insns-cost=true"] = 48,
      ["function loops -lsr-preferred-addressing-mode=postindexed"] = 108,
      ["function loops -lsr-preferred-addressing-mode=preindexed"] = 16,
      ["function loops -machine-sink-split=false"] = 162,
      ["function loops -max-store-memcpy=8"] = 37,
      ["function loops -no-phi-elim-live-out-early-exit=true"] = 15,
      ["function loops -outliner-benefit-threshold=10"] = 16,
      ["function loops -pre-RA-sched=source"] = 82,
      ["function loops -regalloc=basic"] = 247,
      ["function loops fn:not-minsize"] = 20,
      ["function loops hoist"] = 69,
      ["function loops indvars"] = 43,
      ["function loops rebuild"] = 15,
      ["function loops reduce"] = 17,
      ["function loops rehoist"] = 85,
      ["function loops resink"] = 15,
      ["function loops rotate"] = 15,
      ["function loops sink"] = 32,
      ["function plain -aggressive-machine-cse=true"] = 52,
      ["function plain -disable-machine-sink=true"] = 50,
      ["function plain -enable-misched=true"] = 38,
      ["function plain -global-merge-on-const=true"] = 32,
      ["function plain -greedy-reverse-local-assignment=true"] = 32,
      ["function plain -machine-sink-split=false"] = 50,
      ["function plain -pre-RA-sched=list-burr"] = 21,
      ["function plain -pre-RA-sched=source"] = 72,
      ["function plain -regalloc=basic"] = 56,
      ["function plain fn:no-tail-calls"] = 24,
      ["function plain fn:not-minsize"] = 40,
      ["function plain hoist"] = 59,
      ["function plain pre"] = 16,
      ["function plain rehoist"] = 43,
      ["function plain resink"] = 16,
      ["last:reg2mem"] = 131,
      ["last:rehoist"] = 150,
      ["late:instcombine"] = 136,
      ["late:rehoist"] = 310,
      ["late:resink"] = 22,
      ["middle:rehoist"] = 244,
      ["opt:-inline-call-penalty=60"] = 191,
      ["opt:-inline-threshold=-20"] = 11,
      ["opt:-inline-threshold=-30"] = 11,
      ["opt:-inline-threshold=15"] = 166,
      ["opt:-inline-threshold=30"] = 241,
      ["opt:-inline-threshold=50"] = 125,
      ["opt:-inline-threshold=80"] = 125,
      ["opt:-keep-loops=false"] = 51,
      ["opt:-max-speculation-depth=1"] = 120,
      ["opt:-replexitval=always"] = 112,
      ["opt:-simplifycfg-sink-common=false"] = 247,
      ["opt:-sink-common-insts=true"] = 145,
    },
  },
  arm_image = {
    portfolio = {
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-ifcvt-simple=true
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true
        codegen:-disable-preheader-prot=true codegen:-enable-shrink-wrap=false
        codegen:-grow-region-complexity-budget=0 codegen:-lsr-drop-solution=true
        codegen:-optsize-jump-table-density=70 codegen:-tail-merge-size=2 drop:indvars drop:licm
        drop:loop-rotate drop:reassociate early:gvn-hoist finish:mergefunc first:jump-threading
        first:simplifycfg last:early-cse last:gvn-hoist middle:simplifycfg
        opt:-enable-load-pre=false opt:-inline-threshold=-20
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-ifcvt-simple=true
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true
        codegen:-disable-preheader-prot=true codegen:-enable-shrink-wrap=false
        codegen:-grow-region-complexity-budget=0 codegen:-lsr-drop-solution=true
        codegen:-optsize-jump-table-density=70 codegen:-tail-merge-size=2 drop:indvars
        drop:instcombine drop:licm drop:loop-rotate drop:reassociate drop:simplifycfg#1
        early:gvn-hoist finish:mergefunc first:jump-threading first:simplifycfg last:early-cse
        last:gvn-hoist middle:simplifycfg opt:-enable-load-pre=false opt:-inline-threshold=-20
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-ifcvt-simple=true
        codegen:-disable-machine-licm=true codegen:-disable-preheader-prot=true
        codegen:-enable-shrink-wrap=false codegen:-grow-region-complexity-budget=0
        codegen:-lsr-drop-solution=true codegen:-optsize-jump-table-density=70
        codegen:-tail-merge-size=2 drop:indvars drop:licm drop:loop-rotate drop:reassociate
        early:gvn-hoist finish:mergefunc first:jump-threading first:simplifycfg last:early-cse
        last:gvn-hoist middle:simplifycfg opt:-enable-load-pre=false opt:-inline-call-penalty=0
        opt:-inline-threshold=-20
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-ifcvt-simple=true
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true
        codegen:-disable-preheader-prot=true codegen:-enable-shrink-wrap=false
        codegen:-grow-region-complexity-budget=0 codegen:-lsr-drop-solution=true
        codegen:-optsize-jump-table-density=70 codegen:-tail-merge-size=2 drop:indvars drop:licm
        drop:loop-rotate early:gvn-hoist early:rehoist finish:mergefunc first:jump-threading
        first:simplifycfg last:early-cse last:gvn-hoist middle:simplifycfg
        opt:-enable-load-pre=false opt:-inline-call-penalty=0 opt:-inline-threshold=-20
      ]],
    },
    weights = {
      ["codegen:-addr-sink-using-gep=false"] = 38,
      ["codegen:-disable-2addr-hack=false"] = 101,
      ["codegen:-disable-branch-fold=true"] = 26,
      ["codegen:-disable-ifcvt-simple-false=true"] = 63,
      ["codegen:-disable-lsr=true"] = 719,
      ["codegen:-disable-machine-cse=true"] = 226,
      ["codegen:-disable-machine-sink=true"] = 230,
      ["codegen:-disable-phi-elim-edge-splitting=true"] = 101,
      ["codegen:-disable-post-ra=true"] = 241,
      ["codegen:-disable-postra-machine-licm=true"] = 171,
      ["codegen:-enable-shrink-wrap=false"] = 212,
      ["codegen:-global-merge-on-const=true"] = 13,
      ["codegen:-greedy-reverse-local-assignment=true"] = 99,
      ["codegen:-lsr-insns-cost=true"] = 51,
      ["codegen:-lsr-preferred-addressing-mode=postindexed"] = 71,
      ["codegen:-machine-sink-split=false"] = 163,
      ["codegen:-max-store-memcpy=1"] = 127,
      ["codegen:-max-store-memcpy=8"] = 259,
      ["codegen:-pre-RA-sched=list-hybrid"] = 107,
      ["codegen:-pre-RA-sched=source"] = 161,
      ["codegen:-tail-merge-size=2"] = 228,
      ["codegen:-tail-merge-size=5"] = 255,
      ["drop:correlated-propagation#2"] = 101,
      ["drop:early-cse"] = 248,
      ["drop:early-cse#1"] = 153,
      ["drop:instcombine"] = 698,
      ["drop:instcombine#4"] = 82,
      ["drop:jump-threading#1"] = 171,
      ["drop:licm"] = 884,
      ["drop:licm#4"] = 171,
      ["drop:reassociate"] = 165,
      ["drop:simplifycfg"] = 71,
      ["drop:simplifycfg#1"] = 278,
      ["drop:simplifycfg#2"] = 60,
      ["drop:simplifycfg#7"] = 172,
      ["drop:sroa#1"] = 284,
      ["drop:sroa#2"] = 101,
      ["early:break-crit-edges"] = 82,
      ["early:gvn"] = 165,
      ["early:gvn-hoist"] = 642,
      ["early:indvars"] = 101,
      ["early:loop-reduce"] = 63,
      ["early:rehoist"] = 317,
      ["early:simplifycfg"] = 297,
      ["early:sink"] = 63,
      ["finish:again"] = 95,
      ["finish:ipsccp"] = 82,
      ["first:break-crit-edges"] = 101,
      ["first:correlated-propagation"] = 102,
      ["first:gvn-hoist"] = 145,
      ["first:instcombine"] = 217,
      ["first:jump-threading"] = 489,
      ["first:loop-reduce"] = 145,
      ["first:mldst-motion"] = 63,
      ["first:rehoist"] = 196,
      ["first:resink"] = 270,
      ["first:simplifycfg"] = 1166,
      ["function drop -apply-ext-tsp-for-size=true"] = 80,
      ["function drop -disable-lsr=true"] = 175,
      ["function drop -disable-machine-licm=true"] = 73,
      ["function drop -grow-region-complexity-budget=0"] = 86,
      ["function loops -aggressive-machine-cse=true"] = 195,
      ["function loops -arm-load-store-opt=false"] = 18,
      ["function loops -arm-prera-ldst-opt-reorder-limit=0"] = 27,
      ["function loops -combiner-global-alias-analysis=false"] = 59,
      ["function loops -disable-block-placement=true"] = 83,
      ["function loops -disable-early-taildup=true"] = 23,
      ["function loops -disable-machine-cse=true"] = 61,
      ["function loops -disable-machine-sink=true"] = 147,
      ["function loops -disable-peephole=true"] = 10,
      ["function loops -disable-phi-elim-edge-splitting=true"] = 36,
      ["function loops -disable-post-ra=true"] = 58,
      ["function loops -disable-postra-machine-licm=true"] = 28,
      ["function loops -disable-postra-machine-sink=true"] = 13,
      ["function loops -disable-tail-duplicate=true"] = 105,
      ["function loops -enable-misched=true"] = 74,
      ["function loops -join-globalcopies=true"] = 14,
      ["function loops -join-splitedges=true"] = 13,
      ["function loops -machine-sink-split=false"] = 120,
      ["function loops -max-store-memcpy=1"] = 22,
      ["function loops -min-jump-table-entries=1000"] = 17,
      ["function loops -min-jump-table-entries=16"] = 17,
      ["function loops -min-jump-table-entries=8"] = 17,
      ["function loops -no-phi-elim-live-out-early-exit=true"] = 11,
      ["function loops -phi-elim-split-all-critical-edges=true"] = 49,
      ["function loops -pre-RA-sched=source"] = 180,
      ["function loops -regalloc=basic"] = 386,
      ["function loops -tail-merge-size=1"] = 105,
      ["function loops combine"] = 29,
      ["function loops cse"] = 56,
      ["function loops fn:not-minsize"] = 44,
      ["function loops gvn"] = 74,
      ["function loops indvars"] = 28,
      ["function loops nary"] = 16,
      ["function loops pre"] = 109,
      ["function loops reassociate"] = 21,
      ["function loops rebuild"] = 8,
      ["function loops recombine"] = 29,
      ["function loops reduce"] = 249,
      ["function loops rehoist"] = 8,
      ["function loops resink"] = 8,
      ["function loops rotate"] = 23,
      ["function loops sink"] = 22,
      ["function loops unswitch"] = 41,
      ["function plain -aggressive-machine-cse=true"] = 195,
      ["function plain -arm-load-store-opt=false"] = 18,
      ["function plain -arm-prera-ldst-opt-reorder-limit=0"] = 27,
      ["function plain -combiner-global-alias-analysis=false"] = 59,
      ["function plain -disable-block-placement=true"] = 83,
      ["function plain -disable-early-taildup=true"] = 23,
      ["function plain -disable-machine-cse=true"] = 61,
      ["function plain -disable-machine-sink=true"] = 147,
      ["function plain -disable-peephole=true"] = 10,
      ["function plain -disable-phi-elim-edge-splitting=true"] = 36,
      ["function plain -disable-post-ra=true"] = 58,
      ["function plain -disable-postra-machine-licm=true"] = 28,
      ["function plain -disable-postra-machine-sink=true"] = 13,
      ["function plain -disable-tail-duplicate=true"] = 105,
      ["function plain -enable-misched=true"] = 74,
      ["function plain -join-globalcopies=true"] = 14,
      ["function plain -join-splitedges=true"] = 13,
      ["function plain -machine-sink-split=false"] = 120,
      ["function plain -max-store-memcpy=1"] = 22,
      ["function plain -min-jump-table-entries=1000"] = 17,
      ["function plain -min-jump-table-entries=16"] = 17,
      ["function plain -min-jump-table-entries=8"] = 17,
      ["function plain -no-phi-elim-live-out-early-exit=true"] = 11,
      ["function plain -phi-elim-split-all-critical-edges=true"] = 49,
      ["function plain -pre-RA-sched=source"] = 180,
      ["function plain -regalloc=basic"] = 386,
      ["function plain -tail-merge-size=1"] = 105,
      ["function plain combine"] = 29,
      ["function plain cse"] = 56,
      ["function plain fn:not-minsize"] = 44,
      ["function plain gvn"] = 74,
      ["function plain indvars"] = 28,
      ["function plain nary"] = 16,
      ["function plain pre"] = 109,
      ["function plain reassociate"] = 21,
      ["function plain rebuild"] = 8,
      ["function plain recombine"] = 29,
      ["function plain reduce"] = 249,
      ["function plain rehoist"] = 8,
      ["function plain resink"] = 8,
      ["function plain rotate"] = 23,
      ["function plain sink"] = 22,
      ["function plain unswitch"] = 41,
      ["function untrained"] = 4,
      ["last:correlated-propagation"] = 101,
      ["last:early-cse"] = 233,
      ["last:gvn"] = 215,
      ["last:gvn-hoist"] = 624,
      ["last:indvars"] = 101,
      ["last:loop-reduce"] = 107,
      ["last:rehoist"] = 182,
      ["late:correlated-propagation"] = 126,
      ["late:early-cse"] = 171,
      ["late:gvn"] = 166,
      ["late:gvn-hoist"] = 315,
      ["late:indvars"] = 126,
      ["late:licm"] = 101,
      ["late:loop-reduce"] = 101,
      ["late:rehoist"] = 139,
      ["middle:break-crit-edges"] = 82,
      ["middle:gvn-hoist"] = 307,
      ["middle:indvars"] = 102,
      ["middle:jump-threading"] = 102,
      ["middle:licm"] = 82,
      ["middle:loop-reduce"] = 166,
      ["middle:rehoist"] = 199,
      ["middle:rotate"] = 171,
      ["middle:simplifycfg"] = 281,
      ["middle:sink"] = 63,
      ["opt:-available-load-scan-limit=1"] = 201,
      ["opt:-bonus-inst-threshold=0"] = 107,
      ["opt:-hoist-common-insts=true"] = 145,
      ["opt:-inline-call-penalty=0"] = 668,
      ["opt:-inline-call-penalty=10"] = 735,
      ["opt:-inline-instr-cost=8"] = 204,
      ["opt:-inline-memaccess-cost=5"] = 209,
      ["opt:-inline-threshold=-20"] = 1367,
      ["opt:-inline-threshold=-30"] = 566,
      ["opt:-inline-threshold=0"] = 346,
      ["opt:-instcombine-code-sinking=false"] = 145,
      ["opt:-keep-loops=false"] = 63,
      ["opt:-keep-loops=true"] = 296,
      ["opt:-max-speculation-depth=0"] = 256,
      ["opt:-max-speculation-depth=1"] = 267,
      ["opt:-phi-node-folding-threshold=0"] = 171,
      ["opt:-phi-node-folding-threshold=1"] = 171,
      ["opt:-simplifycfg-branch-fold-threshold=0"] = 63,
      ["opt:-simplifycfg-branch-fold-threshold=1"] = 63,
      ["opt:-simplifycfg-sink-common=false"] = 39,
      ["opt:-sink-common-insts=true"] = 188,
      ["opt:-switch-range-to-icmp=false"] = 63,
      ["opt:-two-entry-phi-node-folding-threshold=0"] = 231,
      ["opt:-two-entry-phi-node-folding-threshold=1"] = 256,
    },
  },
  riscv = {
    portfolio = {
      [[
        codegen:-aggressive-machine-cse=true codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-machine-licm=true codegen:-enable-misched=false
        codegen:-outliner-benefit-threshold=6 drop:indvars late:gvn-hoist late:loop-reduce
        opt:-enable-load-pre=false opt:-inline-threshold=-30 opt:-max-speculation-depth=1
        opt:-simplifycfg-branch-fold-threshold=0
      ]],
      [[
        codegen:-aggressive-machine-cse=true codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-machine-licm=true codegen:-enable-misched=false
        codegen:-lsr-drop-solution=true codegen:-machine-sink-split=false drop:jump-threading#2
        drop:simplifycfg late:gvn late:gvn-hoist late:loop-reduce opt:-enable-load-pre=false
        opt:-inline-threshold=-30 opt:-max-speculation-depth=1
      ]],
      [[
        codegen:-aggressive-machine-cse=true codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-machine-licm=true codegen:-pre-RA-sched=list-burr drop:indvars
        drop:simplifycfg last:gvn-hoist late:gvn-hoist late:loop-reduce
        opt:-available-load-scan-limit=1
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-machine-licm=true
        codegen:-enable-misched=false codegen:-outliner-benefit-threshold=6
        codegen:-pre-RA-sched=list-hybrid drop:indvars late:gvn-hoist late:loop-reduce
        middle:gvn-hoist opt:-enable-load-pre=false opt:-inline-memaccess-cost=5
        opt:-inline-threshold=15 opt:-max-speculation-depth=1
        opt:-simplifycfg-branch-fold-threshold=0
      ]],
    },
    weights = {
      ["codegen:-addr-sink-new-phis=true"] = 136,
      ["codegen:-aggressive-machine-cse=true"] = 990,
      ["codegen:-disable-copyprop=true"] = 81,
      ["codegen:-disable-lsr=true"] = 452,
      ["codegen:-disable-machine-sink=true"] = 104,
      ["codegen:-disable-preheader-prot=true"] = 37,
      ["codegen:-enable-misched=false"] = 710,
      ["codegen:-lsr-complexity-limit=2"] = 295,
      ["codegen:-lsr-complexity-limit=64"] = 272,
      ["codegen:-lsr-drop-solution=true"] = 432,
      ["codegen:-lsr-insns-cost=false"] = 328,
      ["codegen:-lsr-preferred-addressing-mode=postindexed"] = 22,
      ["codegen:-machine-sink-split=false"] = 264,
      ["codegen:-misched-limit=1"] = 583,
      ["codegen:-pre-RA-sched=list-burr"] = 1229,
      ["codegen:-pre-RA-sched=list-hybrid"] = 1259,
      ["codegen:-regalloc=basic"] = 54,
      ["codegen:-tail-merge-size=1"] = 200,
      ["codegen:-tail-merge-size=2"] = 121,
      ["drop:early-cse"] = 100,
      ["drop:early-cse#1"] = 338,
      ["drop:gvn"] = 283,
      ["drop:indvars"] = 1437,
      ["drop:inline"] = 230,
      ["drop:instcombine"] = 548,
      ["drop:instcombine#1"] = 113,
      ["drop:jump-threading#2"] = 125,
      ["drop:licm"] = 809,
      ["drop:loop-rotate"] = 61,
      ["drop:simplifycfg"] = 864,
      ["drop:sroa"] = 265,
      ["drop:sroa#1"] = 215,
      ["early:gvn-hoist"] = 1388,
      ["early:loop-reduce"] = 188,
      ["early:rehoist"] = 681,
      ["finish:again"] = 298,
      ["first:gvn-hoist"] = 703,
      ["first:instcombine"] = 388,
      ["first:reg2mem"] = 169,
      ["first:rehoist"] = 319,
      ["first:resink"] = 200,
      ["first:simplifycfg"] = 352,
      ["function drop -addr-sink-new-phis=true"] = 32,
      ["function drop -aggressive-machine-cse=true"] = 10,
      ["function drop -enable-misched=false"] = 25,
      ["function drop -pre-RA-sched=list-burr"] = 27,
      ["function drop -pre-RA-sched=list-hybrid"] = 48,
      ["function loops -aggressive-machine-cse=true"] = 10,
      ["function loops -combiner-reduce-load-op-store-width=false"] = 14,
      ["function loops -combiner-store-merging=false"] = 23,
      ["function loops -disable-cgp-ext-ld-promotion=true"] = 13,
      ["function loops -disable-lsr=true"] = 10,
      ["function loops -disable-machine-sink=true"] = 19,
      ["function loops -disable-phi-elim-edge-splitting=true"] = 14,
      ["function loops -disable-postra-machine-licm=true"] = 13,
      ["function loops -disable-tail-duplicate=true"] = 21,
      ["function loops -enable-machine-outliner=never"] = 10,
      ["function loops -enable-misched=true"] = 10,
      ["function loops -greedy-reverse-local-assignment=true"] = 51,
      ["function loops -lsr-filter-same-scaled-reg=false"] = 18,
      ["function loops -machine-sink-split=false"] = 28,
      ["function loops -outliner-benefit-threshold=8"] = 18,
      ["function loops -static-likely-prob=95"] = 17,
      ["function loops hoist"] = 13,
      ["function loops indvars"] = 33,
      ["function plain -disable-cgp=true"] = 25,
      ["function plain -disable-complex-addr-modes=true"] = 37,
      ["function plain -disable-sched-cycles=true"] = 30,
      ["function plain -machine-sink-split=false"] = 48,
      ["function plain -pre-RA-sched=list-burr"] = 85,
      ["function plain -split-threshold-for-reg-with-hint=150"] = 32,
      ["function plain -tail-merge-size=2"] = 54,
      ["function plain lookup"] = 112,
      ["last:gvn-hoist"] = 1327,
      ["last:rehoist"] = 912,
      ["late:gvn"] = 161,
      ["late:gvn-hoist"] = 1286,
      ["late:indvars"] = 310,
      ["late:licm"] = 310,
      ["late:loop-reduce"] = 502,
      ["late:rehoist"] = 904,
      ["late:rotate"] = 285,
      ["middle:gvn-hoist"] = 1262,
      ["middle:rehoist"] = 588,
      ["opt:-available-load-scan-limit=1"] = 186,
      ["opt:-disable-lftr=true"] = 1331,
      ["opt:-inline-call-penalty=0"] = 802,
      ["opt:-inline-call-penalty=40"] = 273,
      ["opt:-inline-call-penalty=60"] = 273,
      ["opt:-inline-memaccess-cost=5"] = 727,
      ["opt:-inline-threshold=-20"] = 36,
      ["opt:-inline-threshold=-30"] = 777,
      ["opt:-inline-threshold=15"] = 298,
      ["opt:-inline-threshold=30"] = 273,
      ["opt:-inline-threshold=50"] = 273,
      ["opt:-inline-threshold=80"] = 273,
      ["opt:-keep-loops=false"] = 100,
      ["opt:-max-speculation-depth=1"] = 297,
      ["opt:-simplifycfg-branch-fold-threshold=1"] = 283,
      ["opt:-simplifycfg-branch-fold-threshold=4"] = 283,
      ["opt:-simplifycfg-hoist-common=false"] = 137,
      ["opt:-sink-common-insts=true"] = 248,
    },
  },
  thumb1 = {
    portfolio = {
      [[
        all:no-jump-tables codegen:-apply-ext-tsp-for-size=true
        codegen:-consthoist-min-num-to-rebase=4 codegen:-disable-machine-licm=true
        codegen:-lsr-drop-solution=true codegen:-optsize-jump-table-density=70
        codegen:-pre-RA-sched=source drop:instcombine#1 drop:licm drop:sroa early:gvn-hoist
        opt:-available-load-scan-limit=1 opt:-enable-load-pre=false opt:-inline-threshold=-10
        opt:-max-speculation-depth=1 opt:-simplifycfg-branch-fold-threshold=0
        opt:-sink-common-insts=true
      ]],
      [[
        all:no-jump-tables codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-constant-hoisting=true codegen:-disable-lsr=true
        codegen:-disable-machine-cse=true codegen:-disable-machine-licm=true
        codegen:-greedy-reverse-local-assignment=true codegen:-lsr-drop-solution=true
        codegen:-machine-sink-split=false codegen:-min-jump-table-entries=16
        codegen:-pre-RA-sched=source drop:instcombine#1 drop:licm drop:simplifycfg drop:sroa
        early:gvn-hoist first:gvn-hoist late:gvn-hoist late:licm opt:-available-load-scan-limit=1
        opt:-enable-load-pre=false opt:-inline-threshold=-10 opt:-max-speculation-depth=1
        opt:-simplifycfg-branch-fold-threshold=0 opt:-sink-common-insts=true
      ]],
      [[
        codegen:-disable-constant-hoisting=true codegen:-disable-lsr=true
        codegen:-disable-machine-cse=true codegen:-disable-machine-licm=true
        codegen:-global-merge-on-const=true codegen:-machine-sink-split=false drop:sroa
        early:gvn-hoist late:indvars late:licm opt:-max-speculation-depth=1
        opt:-simplifycfg-branch-fold-threshold=0 opt:-sink-common-insts=true
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-consthoist-min-num-to-rebase=4
        codegen:-disable-lsr=true codegen:-disable-machine-cse=true
        codegen:-disable-machine-licm=true codegen:-disable-phi-elim-edge-splitting=true
        codegen:-grow-region-complexity-budget=0 codegen:-pre-RA-sched=source drop:instcombine
        drop:instcombine#1 drop:licm opt:-inline-threshold=-10 opt:-max-speculation-depth=1
        opt:-simplifycfg-branch-fold-threshold=0 opt:-sink-common-insts=true
      ]],
      [[
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-lsr=true
        codegen:-disable-machine-cse=true codegen:-global-merge-on-const=true
        opt:-available-load-scan-limit=1 opt:-enable-load-pre=false
      ]],
    },
    weights = {
      ["all:no-jump-tables"] = 416,
      ["codegen:-aggressive-machine-cse=true"] = 28,
      ["codegen:-consthoist-min-num-to-rebase=2"] = 245,
      ["codegen:-consthoist-min-num-to-rebase=4"] = 1170,
      ["codegen:-disable-branch-fold=true"] = 107,
      ["codegen:-disable-constant-hoisting=true"] = 1160,
      ["codegen:-disable-lsr=true"] = 1004,
      ["codegen:-disable-machine-cse=true"] = 1842,
      ["codegen:-disable-phi-elim-edge-splitting=true"] = 435,
      ["codegen:-enable-misched=true"] = 141,
      ["codegen:-global-merge-on-const=true"] = 635,
      ["codegen:-greedy-reverse-local-assignment=true"] = 184,
      ["codegen:-grow-region-complexity-budget=0"] = 342,
      ["codegen:-lsr-insns-cost=true"] = 587,
      ["codegen:-machine-sink-split=false"] = 200,
      ["codegen:-min-jump-table-entries=1000"] = 441,
      ["codegen:-min-jump-table-entries=16"] = 441,
      ["codegen:-min-jump-table-entries=8"] = 416,
      ["codegen:-phi-elim-split-all-critical-edges=true"] = 198,
      ["codegen:-pre-RA-sched=source"] = 930,
      ["codegen:-tail-merge-size=1"] = 226,
      ["codegen:-tail-merge-size=2"] = 226,
      ["drop:early-cse"] = 170,
      ["drop:gvn"] = 299,
      ["drop:instcombine"] = 282,
      ["drop:licm"] = 1085,
      ["drop:loop-rotate"] = 42,
      ["drop:simplifycfg"] = 408,
      ["drop:sroa"] = 198,
      ["drop:sroa#1"] = 198,
      ["early:gvn-hoist"] = 847,
      ["early:loop-reduce"] = 165,
      ["early:rehoist"] = 760,
      ["first:gvn-hoist"] = 694,
      ["first:jump-threading"] = 180,
      ["first:loop-reduce"] = 307,
      ["first:reg2mem"] = 25,
      ["first:rehoist"] = 481,
      ["first:resink"] = 205,
      ["first:simplifycfg"] = 495,
      ["function drop -disable-machine-cse=true"] = 51,
      ["function drop -disable-machine-licm=true"] = 11,
      ["function drop -greedy-reverse-local-assignment=true"] = 99,
      ["function drop -grow-region-complexity-budget=0"] = 125,
      ["function drop -machine-sink-split=false"] = 19,
      ["function loops -arm-atomic-cfg-tidy=false"] = 15,
      ["function loops -disable-complex-addr-modes=true"] = 18,
      ["function loops -disable-early-taildup=true"] = 15,
      ["function loops -grow-region-complexity-budget=0"] = 12,
      ["function loops -join-splitedges=true"] = 18,
      ["function loops -machine-sink-split=false"] = 11,
      ["function loops -max-store-memset=1"] = 14,
      ["function loops -split-spill-mode=size"] = 17,
      ["function loops -tail-merge-size=5"] = 21,
      ["function loops -triangle-chain-count=0"] = 18,
      ["function loops recombine"] = 10,
      ["function plain -aggressive-machine-cse=true"] = 36,
      ["function plain -consthoist-min-num-to-rebase=4"] = 45,
      ["function plain -global-merge-max-offset=124"] = 55,
      ["function plain -grow-region-complexity-budget=0"] = 83,
      ["function plain -machine-sink-split=false"] = 33,
      ["function plain -pre-RA-sched=source"] = 114,
      ["last:gvn-hoist"] = 669,
      ["last:rehoist"] = 499,
      ["last:resink"] = 25,
      ["late:gvn-hoist"] = 694,
      ["late:indvars"] = 268,
      ["late:licm"] = 293,
      ["late:rehoist"] = 290,
      ["late:resink"] = 25,
      ["late:rotate"] = 243,
      ["middle:gvn-hoist"] = 733,
      ["middle:rehoist"] = 298,
      ["middle:resink"] = 25,
      ["opt:-available-load-scan-limit=1"] = 304,
      ["opt:-enable-pre=false"] = 39,
      ["opt:-inline-threshold=-20"] = 17,
      ["opt:-inline-threshold=-30"] = 42,
      ["opt:-inline-threshold=30"] = 25,
      ["opt:-instcombine-code-sinking=false"] = 132,
      ["opt:-max-speculation-depth=1"] = 401,
      ["opt:-simplifycfg-branch-fold-threshold=4"] = 89,
      ["opt:-sink-common-insts=true"] = 466,
    },
  },
  wasm = {
    portfolio = {
      [[
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true codegen:-lsr-drop-solution=true
        drop:indvars drop:instcombine#1 drop:licm drop:sroa early:nary-reassociate last:gvn-hoist
        opt:-enable-load-pre=false opt:-inline-call-penalty=0 opt:-inline-threshold=-10
        opt:-simplifycfg-branch-fold-threshold=0
      ]],
      [[
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true codegen:-pre-RA-sched=source
        drop:indvars drop:licm early:nary-reassociate first:simplifycfg last:gvn-hoist
        opt:-available-load-scan-limit=1 opt:-enable-load-pre=false opt:-inline-call-penalty=0
        opt:-simplifycfg-branch-fold-threshold=1 opt:-sink-common-insts=true
      ]],
      [[
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true drop:indvars drop:licm
        drop:sroa#1 early:nary-reassociate first:instcombine first:resink late:rehoist
        opt:-enable-load-pre=false opt:-sink-common-insts=true
      ]],
      [[
        codegen:-aggressive-machine-cse=true codegen:-disable-lsr=true
        codegen:-disable-machine-licm=true codegen:-disable-phi-elim-edge-splitting=true
        codegen:-join-splitedges=true drop:early-cse drop:indvars drop:instcombine#1 drop:licm
        drop:simplifycfg drop:sroa first:simplifycfg opt:-inline-threshold=-30
        opt:-memdep-block-scan-limit=5
      ]],
    },
    weights = {
      ["codegen:-aggressive-machine-cse=true"] = 361,
      ["codegen:-disable-branch-fold=true"] = 220,
      ["codegen:-disable-lsr=true"] = 1528,
      ["codegen:-disable-machine-cse=true"] = 256,
      ["codegen:-disable-machine-sink=true"] = 121,
      ["codegen:-disable-phi-elim-edge-splitting=true"] = 115,
      ["codegen:-disable-preheader-prot=true"] = 32,
      ["codegen:-enable-misched=true"] = 42,
      ["codegen:-join-splitedges=true"] = 140,
      ["codegen:-lsr-insns-cost=true"] = 201,
      ["codegen:-machine-sink-split=false"] = 152,
      ["codegen:-optsize-jump-table-density=70"] = 17,
      ["codegen:-pre-RA-sched=source"] = 280,
      ["drop:early-cse"] = 407,
      ["drop:gvn"] = 294,
      ["drop:indvars"] = 837,
      ["drop:inline"] = 891,
      ["drop:instcombine"] = 962,
      ["drop:licm"] = 796,
      ["drop:loop-rotate"] = 33,
      ["drop:reassociate"] = 58,
      ["drop:simplifycfg"] = 123,
      ["drop:sroa"] = 458,
      ["drop:sroa#1"] = 508,
      ["early:loop-reduce"] = 25,
      ["early:nary-reassociate"] = 345,
      ["early:reg2mem"] = 236,
      ["early:rehoist"] = 73,
      ["first:instcombine"] = 614,
      ["first:rehoist"] = 147,
      ["first:resink"] = 540,
      ["first:simplifycfg"] = 627,
      ["last:early-cse"] = 42,
      ["last:gvn"] = 42,
      ["last:gvn-hoist"] = 648,
      ["last:rehoist"] = 213,
      ["last:sink"] = 68,
      ["late:early-cse"] = 42,
      ["late:gvn-hoist"] = 673,
      ["late:rehoist"] = 271,
      ["late:sink"] = 68,
      ["middle:rehoist"] = 73,
      ["middle:sink"] = 93,
      ["opt:-available-load-scan-limit=1"] = 212,
      ["opt:-disable-lftr=true"] = 567,
      ["opt:-enable-gvn-memdep=false"] = 40,
      ["opt:-inline-call-penalty=0"] = 1173,
      ["opt:-inline-memaccess-cost=5"] = 1052,
      ["opt:-inline-threshold=-20"] = 18,
      ["opt:-inline-threshold=-30"] = 1148,
      ["opt:-max-speculation-depth=1"] = 131,
      ["opt:-memdep-block-scan-limit=5"] = 165,
      ["opt:-simplifycfg-branch-fold-threshold=1"] = 339,
      ["opt:-simplifycfg-branch-fold-threshold=4"] = 314,
      ["opt:-sink-common-insts=true"] = 703,
    },
  },
  x86 = {
    portfolio = {
      [[
        all:frame-pointer all:no-jump-tables all:no-tail-calls all:tune-zen
        codegen:-aggressive-ext-opt=true codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true
        codegen:-enable-machine-outliner=always codegen:-greedy-reverse-local-assignment=true
        codegen:-max-store-memcpy=1 codegen:-max-store-memset=1
        codegen:-outliner-benefit-threshold=8 codegen:-pre-RA-sched=list-hybrid
        codegen:-regalloc-csr-first-time-cost=100 codegen:-terminal-rule=false
        codegen:-x86-br-merging-base-cost=-1 drop:indvars drop:licm drop:loop-rotate drop:sroa#1
        early:gvn-hoist finish:again finish:mergefunc first:instcombine first:reassociate
        last:resink opt:-enable-pre=false opt:-inline-call-penalty=0 opt:-inline-threshold=30
        opt:-phi-node-folding-threshold=0 opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:no-tail-calls all:tune-zen codegen:-aggressive-ext-opt=true
        codegen:-aggressive-machine-cse=true codegen:-disable-lsr=true
        codegen:-disable-machine-licm=true codegen:-enable-machine-outliner=always
        codegen:-greedy-reverse-local-assignment=true codegen:-max-store-memcpy=1
        codegen:-max-store-memset=1 codegen:-outliner-benefit-threshold=8
        codegen:-x86-br-merging-base-cost=-1 drop:indvars drop:instcombine drop:licm
        drop:loop-rotate early:gvn-hoist early:loop-reduce late:licm opt:-enable-pre=false
      ]],
      [[
        all:frame-pointer all:no-jump-tables all:no-tail-calls all:tune-zen
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-2addr-hack=false
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true
        codegen:-disable-x86-lea-opt=true codegen:-enable-machine-outliner=always
        codegen:-max-store-memcpy=1 codegen:-max-store-memset=1
        codegen:-outliner-benefit-threshold=8 codegen:-x86-br-merging-base-cost=-1 drop:indvars
        drop:licm drop:loop-rotate drop:simplifycfg drop:sroa#1 early:gvn-hoist early:reg2mem
        first:instcombine first:reassociate last:resink opt:-inline-threshold=30
        opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:frame-pointer all:no-jump-tables all:no-tail-calls codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true codegen:-disable-machine-cse=true
        codegen:-disable-machine-licm=true codegen:-enable-machine-outliner=always
        codegen:-max-store-memcpy=1 codegen:-max-store-memset=1
        codegen:-outliner-benefit-threshold=8 codegen:-pre-RA-sched=list-hybrid
        codegen:-x86-br-merging-base-cost=-1 drop:indvars drop:licm drop:loop-rotate drop:sroa#1
        early:gvn-hoist finish:again first:instcombine first:resink last:reg2mem last:resink
        late:loop-reduce late:rehoist late:rotate opt:-inline-threshold=50
        opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:frame-pointer all:no-jump-tables all:no-tail-calls all:tune-zen
        codegen:-aggressive-ext-opt=true codegen:-apply-ext-tsp-for-size=true
        codegen:-disable-lsr=true codegen:-disable-machine-licm=true
        codegen:-disable-x86-lea-opt=true codegen:-enable-machine-outliner=always
        codegen:-max-store-memcpy=1 codegen:-max-store-memset=1
        codegen:-outliner-benefit-threshold=8 codegen:-pre-RA-sched=list-hybrid
        codegen:-regalloc-csr-first-time-cost=100 codegen:-terminal-rule=false
        codegen:-x86-br-merging-base-cost=-1 drop:indvars drop:licm drop:loop-rotate drop:sroa#1
        early:gvn-hoist first:instcombine first:reassociate last:resink opt:-enable-pre=false
        opt:-inline-call-penalty=0 opt:-inline-threshold=30
        opt:-two-entry-phi-node-folding-threshold=2
      ]],
    },
    weights = {
      ["codegen:-aggressive-machine-cse=true"] = 308,
      ["codegen:-disable-2addr-hack=false"] = 9,
      ["codegen:-disable-block-placement=true"] = 24,
      ["codegen:-disable-machine-cse=true"] = 371,
      ["codegen:-disable-machine-sink=true"] = 254,
      ["codegen:-disable-phi-elim-edge-splitting=true"] = 318,
      ["codegen:-disable-x86-lea-opt=true"] = 170,
      ["codegen:-enable-misched=false"] = 127,
      ["codegen:-greedy-reverse-local-assignment=true"] = 213,
      ["codegen:-grow-region-complexity-budget=0"] = 103,
      ["codegen:-join-globalcopies=false"] = 102,
      ["codegen:-machine-sink-split=false"] = 301,
      ["codegen:-min-bit-test-cmps=6"] = 38,
      ["codegen:-misched-limit=1"] = 179,
      ["codegen:-misched-prera-direction=topdown"] = 55,
      ["codegen:-outliner-benefit-threshold=16"] = 6,
      ["codegen:-pre-RA-sched=source"] = 416,
      ["codegen:-regalloc=basic"] = 248,
      ["codegen:-tail-merge-size=1"] = 11,
      ["codegen:-tail-merge-size=2"] = 11,
      ["codegen:-undef-reg-clearance=0"] = 25,
      ["codegen:-x86-cmov-converter=false"] = 6,
      ["drop:correlated-propagation"] = 55,
      ["drop:early-cse"] = 64,
      ["drop:instcombine"] = 339,
      ["drop:instcombine#1"] = 56,
      ["drop:reassociate"] = 32,
      ["drop:simplifycfg"] = 699,
      ["drop:simplifycfg#8"] = 172,
      ["early:loop-reduce"] = 345,
      ["early:rehoist"] = 50,
      ["finish:again"] = 180,
      ["finish:mergefunc"] = 63,
      ["first:resink"] = 218,
      ["first:simplifycfg"] = 276,
      ["function drop -aggressive-ext-opt=true"] = 7,
      ["function drop -apply-ext-tsp-for-size=true"] = 108,
      ["function drop -disable-lsr=true"] = 151,
      ["function drop -disable-machine-licm=true"] = 20,
      ["function drop -disable-machine-sink=true"] = 29,
      ["function drop -enable-machine-outliner=always"] = 27,
      ["function drop -max-store-memcpy=1"] = 9,
      ["function drop -max-store-memset=1"] = 18,
      ["function drop -outliner-benefit-threshold=8"] = 9,
      ["function drop -pre-RA-sched=list-hybrid"] = 58,
      ["function drop -regalloc-csr-first-time-cost=100"] = 17,
      ["function loops -aggressive-machine-cse=true"] = 109,
      ["function loops -consthoist-gep=true"] = 23,
      ["function loops -disable-block-placement=true"] = 192,
      ["function loops -disable-cgp-ext-ld-promotion=true"] = 38,
      ["function loops -disable-cgp=true"] = 96,
      ["function loops -disable-early-taildup=true"] = 23,
      ["function loops -disable-machine-cse=true"] = 185,
      ["function loops -disable-machine-sink=true"] = 160,
      ["function loops -disable-phi-elim-edge-splitting=true"] = 46,
      ["function loops -disable-post-ra=true"] = 11,
      ["function loops -disable-x86-lea-opt=true"] = 54,
      ["function loops -enable-misched=false"] = 65,
      ["function loops -grow-region-complexity-budget=0"] = 31,
      ["function loops -join-globalcopies=false"] = 84,
      ["function loops -join-splitedges=true"] = 50,
      ["function loops -machine-sink-split=false"] = 115,
      ["function loops -max-store-memcpy=8"] = 17,
      ["function loops -max-store-memset=4"] = 34,
      ["function loops -misched-limit=1"] = 144,
      ["function loops -misched-prera-direction=bidirectional"] = 37,
      ["function loops -no-phi-elim-live-out-early-exit=true"] = 39,
      ["function loops -outliner-benefit-threshold=10"] = 18,
      ["function loops -phi-elim-split-all-critical-edges=true"] = 32,
      ["function loops -pre-RA-sched=list-hybrid"] = 95,
      ["function loops -pre-RA-sched=source"] = 39,
      ["function loops -regalloc-csr-first-time-cost=1"] = 34,
      ["function loops -regalloc-csr-first-time-cost=10000"] = 27,
      ["function loops -regalloc=basic"] = 334,
      ["function loops -split-spill-mode=size"] = 24,
      ["function loops -x86-early-ifcvt=true"] = 10,
      ["function loops combine"] = 8,
      ["function loops edges"] = 59,
      ["function loops fn:frame-pointer"] = 787,
      ["function loops fn:tune-zen"] = 40,
      ["function loops gvn"] = 15,
      ["function loops idiom"] = 59,
      ["function loops indvars"] = 106,
      ["function loops licm"] = 83,
      ["function loops pre"] = 10,
      ["function loops propagate"] = 43,
      ["function loops rebuild"] = 81,
      ["function loops recombine"] = 8,
      ["function loops reduce"] = 299,
      ["function loops rehoist"] = 81,
      ["function loops resink"] = 22,
      ["function loops rotate"] = 74,
      ["function loops speculate"] = 12,
      ["function loops thread"] = 23,
      ["function loops unroll"] = 59,
      ["function loops unswitch"] = 209,
      ["function plain -aggressive-machine-cse=true"] = 45,
      ["function plain -disable-2addr-hack=false"] = 41,
      ["function plain -disable-block-placement=true"] = 53,
      ["function plain -disable-branch-fold=true"] = 22,
      ["function plain -disable-cgp=true"] = 77,
      ["function plain -disable-machine-cse=true"] = 111,
      ["function plain -disable-machine-sink=true"] = 55,
      ["function plain -disable-peephole=true"] = 9,
      ["function plain -disable-phi-elim-edge-splitting=true"] = 16,
      ["function plain -disable-x86-lea-opt=true"] = 18,
      ["function plain -machine-sink-split=false"] = 42,
      ["function plain -misched-limit=1"] = 56,
      ["function plain -misched-prera-direction=bidirectional"] = 83,
      ["function plain -misched-prera-direction=topdown"] = 61,
      ["function plain -pre-RA-sched=source"] = 71,
      ["function plain -regalloc-csr-first-time-cost=10000"] = 74,
      ["function plain -regalloc=basic"] = 199,
      ["function plain -tail-merge-size=1"] = 22,
      ["function plain -tail-merge-size=2"] = 22,
      ["function plain fn:frame-pointer"] = 672,
      ["function plain fn:no-tail-calls"] = 51,
      ["function plain fn:not-minsize"] = 52,
      ["function plain reassociate"] = 19,
      ["last:licm"] = 151,
      ["last:loop-reduce"] = 592,
      ["last:rehoist"] = 174,
      ["late:break-crit-edges"] = 335,
      ["late:gvn"] = 57,
      ["late:indvars"] = 223,
      ["late:licm"] = 309,
      ["late:loop-reduce"] = 759,
      ["late:rehoist"] = 329,
      ["late:resink"] = 139,
      ["late:rotate"] = 147,
      ["middle:loop-reduce"] = 478,
      ["middle:rehoist"] = 36,
      ["opt:-inline-call-penalty=10"] = 190,
      ["opt:-inline-instr-cost=3"] = 148,
      ["opt:-inline-threshold=-10"] = 62,
      ["opt:-inline-threshold=-20"] = 62,
      ["opt:-inline-threshold=0"] = 62,
      ["opt:-inline-threshold=15"] = 62,
      ["opt:-inline-threshold=50"] = 320,
      ["opt:-inline-threshold=80"] = 462,
      ["opt:-max-phi-entries-increase-after-removing-empty-block=0"] = 67,
      ["opt:-memdep-block-number-limit=2"] = 52,
      ["opt:-phi-node-folding-threshold=0"] = 84,
      ["opt:-simplifycfg-branch-fold-threshold=0"] = 192,
      ["opt:-sink-common-insts=true"] = 294,
    },
  },
  x86_large = {
    portfolio = {
      [[
        all:frame-pointer all:no-jump-tables all:no-tail-calls codegen:-aggressive-ext-opt=true
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-lsr=true
        codegen:-disable-machine-licm=true codegen:-disable-x86-lea-opt=true
        codegen:-enable-machine-outliner=always codegen:-max-store-memcpy=1
        codegen:-max-store-memset=1 codegen:-outliner-benefit-threshold=8
        codegen:-regalloc-csr-first-time-cost=100 codegen:-regalloc=basic
        codegen:-x86-br-merging-base-cost=-1 drop:indvars drop:licm early:gvn-hoist finish:again
        first:instcombine opt:-enable-pre=false opt:-inline-call-penalty=0 opt:-inline-threshold=15
        opt:-sink-common-insts=true opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:frame-pointer all:no-jump-tables all:no-tail-calls codegen:-aggressive-ext-opt=true
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-lsr=true
        codegen:-disable-machine-cse=true codegen:-disable-machine-licm=true
        codegen:-disable-x86-lea-opt=true codegen:-enable-machine-outliner=always
        codegen:-max-store-memcpy=1 codegen:-outliner-benefit-threshold=8
        codegen:-regalloc-csr-first-time-cost=100 codegen:-regalloc=basic
        codegen:-x86-br-merging-base-cost=-1 drop:indvars drop:licm early:gvn-hoist finish:again
        first:instcombine opt:-enable-pre=false opt:-inline-call-penalty=0 opt:-inline-threshold=15
        opt:-sink-common-insts=true opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:frame-pointer all:no-jump-tables all:no-tail-calls codegen:-aggressive-ext-opt=true
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-lsr=true
        codegen:-disable-machine-cse=true codegen:-disable-machine-licm=true
        codegen:-disable-x86-lea-opt=true codegen:-enable-machine-outliner=always
        codegen:-max-store-memcpy=1 codegen:-max-store-memset=1
        codegen:-outliner-benefit-threshold=8 codegen:-regalloc-csr-first-time-cost=100
        codegen:-regalloc=basic codegen:-x86-br-merging-base-cost=-1 drop:indvars drop:licm
        early:gvn-hoist finish:again first:instcombine opt:-enable-pre=false
        opt:-inline-call-penalty=0 opt:-inline-threshold=15 opt:-sink-common-insts=true
        opt:-two-entry-phi-node-folding-threshold=2
      ]],
      [[
        all:frame-pointer all:no-jump-tables all:no-tail-calls codegen:-aggressive-ext-opt=true
        codegen:-apply-ext-tsp-for-size=true codegen:-disable-lsr=true
        codegen:-disable-machine-cse=true codegen:-disable-machine-licm=true
        codegen:-disable-x86-lea-opt=true codegen:-enable-machine-outliner=always
        codegen:-grow-region-complexity-budget=0 codegen:-max-store-memcpy=1
        codegen:-max-store-memset=1 codegen:-outliner-benefit-threshold=8
        codegen:-regalloc-csr-first-time-cost=100 codegen:-regalloc=basic
        codegen:-x86-br-merging-base-cost=-1 drop:indvars drop:licm early:gvn-hoist finish:again
        first:instcombine opt:-enable-pre=false opt:-inline-call-penalty=0 opt:-inline-threshold=50
        opt:-sink-common-insts=true opt:-two-entry-phi-node-folding-threshold=2
      ]],
    },
    weights = {
      ["codegen:-aggressive-machine-cse=true"] = 33,
      ["codegen:-disable-2addr-hack=false"] = 9,
      ["codegen:-disable-machine-cse=true"] = 1610,
      ["codegen:-disable-machine-sink=true"] = 36,
      ["codegen:-enable-misched=false"] = 62,
      ["codegen:-enable-shrink-wrap=false"] = 55,
      ["codegen:-greedy-reverse-local-assignment=true"] = 9,
      ["codegen:-grow-region-complexity-budget=0"] = 139,
      ["codegen:-join-globalcopies=false"] = 74,
      ["codegen:-machine-sink-split=false"] = 66,
      ["codegen:-min-bit-test-cmps=6"] = 183,
      ["codegen:-misched-limit=1"] = 700,
      ["codegen:-misched-prera-direction=topdown"] = 3,
      ["codegen:-outliner-benefit-threshold=10"] = 174,
      ["codegen:-outliner-benefit-threshold=16"] = 94,
      ["codegen:-outliner-benefit-threshold=6"] = 362,
      ["codegen:-regalloc=basic"] = 1768,
      ["codegen:-tail-merge-size=1"] = 136,
      ["codegen:-tail-merge-size=2"] = 98,
      ["codegen:-x86-cmov-converter=false"] = 12,
      ["drop:early-cse"] = 14,
      ["drop:early-cse#1"] = 14,
      ["drop:gvn"] = 38,
      ["drop:instcombine"] = 90,
      ["drop:loop-idiom"] = 25,
      ["drop:reassociate"] = 60,
      ["drop:simplifycfg"] = 173,
      ["drop:simplifycfg#8"] = 218,
      ["early:loop-reduce"] = 66,
      ["early:rehoist"] = 65,
      ["finish:again"] = 1418,
      ["first:reassociate"] = 64,
      ["first:resink"] = 401,
      ["first:simplifycfg"] = 300,
      ["function drop -aggressive-ext-opt=true"] = 7,
      ["function drop -apply-ext-tsp-for-size=true"] = 108,
      ["function drop -disable-lsr=true"] = 151,
      ["function drop -disable-machine-licm=true"] = 20,
      ["function drop -max-store-memcpy=1"] = 9,
      ["function drop -max-store-memset=1"] = 18,
      ["function drop -pre-RA-sched=list-hybrid"] = 58,
      ["function drop -regalloc-csr-first-time-cost=100"] = 17,
      ["function loops -aggressive-machine-cse=true"] = 109,
      ["function loops -consthoist-gep=true"] = 23,
      ["function loops -disable-block-placement=true"] = 192,
      ["function loops -disable-cgp-ext-ld-promotion=true"] = 38,
      ["function loops -disable-cgp=true"] = 96,
      ["function loops -disable-early-taildup=true"] = 23,
      ["function loops -disable-machine-cse=true"] = 185,
      ["function loops -disable-machine-sink=true"] = 160,
      ["function loops -disable-phi-elim-edge-splitting=true"] = 46,
      ["function loops -disable-post-ra=true"] = 11,
      ["function loops -disable-x86-lea-opt=true"] = 54,
      ["function loops -enable-misched=false"] = 65,
      ["function loops -grow-region-complexity-budget=0"] = 31,
      ["function loops -join-globalcopies=false"] = 84,
      ["function loops -join-splitedges=true"] = 50,
      ["function loops -machine-sink-split=false"] = 115,
      ["function loops -max-store-memcpy=8"] = 17,
      ["function loops -max-store-memset=4"] = 34,
      ["function loops -misched-limit=1"] = 144,
      ["function loops -misched-prera-direction=bidirectional"] = 37,
      ["function loops -no-phi-elim-live-out-early-exit=true"] = 39,
      ["function loops -phi-elim-split-all-critical-edges=true"] = 32,
      ["function loops -pre-RA-sched=source"] = 39,
      ["function loops -regalloc-csr-first-time-cost=1"] = 34,
      ["function loops -regalloc-csr-first-time-cost=10000"] = 27,
      ["function loops -regalloc=basic"] = 334,
      ["function loops -split-spill-mode=size"] = 24,
      ["function loops -x86-early-ifcvt=true"] = 10,
      ["function loops combine"] = 8,
      ["function loops edges"] = 59,
      ["function loops fn:frame-pointer"] = 787,
      ["function loops fn:tune-zen"] = 40,
      ["function loops gvn"] = 15,
      ["function loops idiom"] = 59,
      ["function loops indvars"] = 106,
      ["function loops licm"] = 83,
      ["function loops pre"] = 10,
      ["function loops propagate"] = 43,
      ["function loops rebuild"] = 81,
      ["function loops recombine"] = 8,
      ["function loops reduce"] = 299,
      ["function loops rehoist"] = 81,
      ["function loops resink"] = 22,
      ["function loops rotate"] = 74,
      ["function loops speculate"] = 12,
      ["function loops thread"] = 23,
      ["function loops unroll"] = 59,
      ["function loops unswitch"] = 209,
      ["function plain -aggressive-machine-cse=true"] = 45,
      ["function plain -disable-2addr-hack=false"] = 41,
      ["function plain -disable-block-placement=true"] = 53,
      ["function plain -disable-branch-fold=true"] = 22,
      ["function plain -disable-cgp=true"] = 77,
      ["function plain -disable-machine-cse=true"] = 111,
      ["function plain -disable-machine-sink=true"] = 55,
      ["function plain -disable-peephole=true"] = 9,
      ["function plain -disable-phi-elim-edge-splitting=true"] = 16,
      ["function plain -disable-x86-lea-opt=true"] = 18,
      ["function plain -machine-sink-split=false"] = 42,
      ["function plain -misched-limit=1"] = 56,
      ["function plain -misched-prera-direction=bidirectional"] = 83,
      ["function plain -misched-prera-direction=topdown"] = 61,
      ["function plain -pre-RA-sched=source"] = 71,
      ["function plain -regalloc-csr-first-time-cost=10000"] = 74,
      ["function plain -regalloc=basic"] = 199,
      ["function plain -tail-merge-size=1"] = 22,
      ["function plain -tail-merge-size=2"] = 22,
      ["function plain fn:frame-pointer"] = 672,
      ["function plain fn:no-tail-calls"] = 51,
      ["function plain fn:not-minsize"] = 52,
      ["function plain reassociate"] = 19,
      ["last:licm"] = 129,
      ["last:loop-reduce"] = 124,
      ["last:rehoist"] = 293,
      ["last:resink"] = 99,
      ["late:break-crit-edges"] = 84,
      ["late:indvars"] = 44,
      ["late:licm"] = 112,
      ["late:loop-reduce"] = 19,
      ["late:rehoist"] = 164,
      ["late:resink"] = 16,
      ["late:rotate"] = 163,
      ["middle:loop-reduce"] = 50,
      ["middle:rehoist"] = 162,
      ["middle:resink"] = 37,
      ["opt:-inline-call-penalty=10"] = 882,
      ["opt:-inline-instr-cost=3"] = 778,
      ["opt:-inline-threshold=15"] = 1225,
      ["opt:-inline-threshold=50"] = 1115,
      ["opt:-inline-threshold=80"] = 146,
      ["opt:-max-phi-entries-increase-after-removing-empty-block=0"] = 23,
      ["opt:-memdep-block-number-limit=2"] = 170,
      ["opt:-phi-node-folding-threshold=0"] = 108,
      ["opt:-simplifycfg-branch-fold-threshold=0"] = 299,
      ["opt:-sink-common-insts=true"] = 491,
    },
  },
}
