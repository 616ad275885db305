--- Written by scripts/train.lua. A weight is how much an edit tends to pay, in arbitrary units.
return {
  arm = {
    portfolio = {
      [[
        -fforward-propagate=off -fif-conversion=off -fira-hoist-pressure=off -fira-region=all
        -fmove-loop-invariants=off -fschedule-insns2=off -ftree-dominator-opts=off
        -ftree-loop-im=off -ftree-loop-optimize=off -ftree-tail-merge=off fsm-scale-path-stmts=8
        sink-frequency-threshold=100
      ]],
      [[
        -fcse-follow-jumps=off -fexpensive-optimizations=off -finline-functions-called-once=off
        -fira-region=all -fmove-loop-invariants=off -fschedule-insns2=off -ftree-cselim=off
        -ftree-loop-optimize=off -ftree-sink=off -ftree-tail-merge=off -ftree-ter=off
        fsm-scale-path-stmts=6 sink-frequency-threshold=38
      ]],
      [[
        -fcode-hoisting=off -fira-hoist-pressure=off -fsched-critical-path-heuristic=off
        -fschedule-insns2=off -fschedule-insns=on -ftree-dominator-opts=off -ftree-loop-optimize=off
        fsm-scale-path-stmts=3 max-jump-thread-duplication-stmts=14 sink-frequency-threshold=20
      ]],
      [[
        -fforward-propagate=off -fguess-branch-probability=off -fira-hoist-pressure=off
        -fmove-loop-invariants=off -fsched-critical-path-heuristic=off -ftree-tail-merge=off
        -ftree-ter=off fsm-scale-path-stmts=8 sink-frequency-threshold=100
      ]],
      [[
        -fcaller-saves=off -fif-conversion=off -fira-region=all -fmove-loop-invariants=off
        -fsched-critical-path-heuristic=off -fschedule-insns2=off -ftree-dominator-opts=off
        -ftree-loop-optimize=off -ftree-tail-merge=off max-inline-functions-called-once-loop-depth=0
        max-jump-thread-duplication-stmts=22 sink-frequency-threshold=100
      ]],
    },
    weights = {
      ["-fcaller-saves=off"] = 371,
      ["-fcode-hoisting=off"] = 375,
      ["-fcse-follow-jumps=off"] = 66,
      ["-fexpensive-optimizations=off"] = 295,
      ["-fforward-propagate=off"] = 649,
      ["-fgcse=off"] = 62,
      ["-fguess-branch-probability=off"] = 191,
      ["-fif-conversion2=off"] = 147,
      ["-fif-conversion=off"] = 458,
      ["-finline-functions-called-once=off"] = 786,
      ["-fipa-cp=off"] = 54,
      ["-fira-algorithm=priority"] = 233,
      ["-flive-range-shrinkage=on"] = 168,
      ["-floop-interchange=off"] = 25,
      ["-fmove-loop-stores=on"] = 25,
      ["-freorder-blocks=off"] = 169,
      ["-frerun-cse-after-loop=off"] = 189,
      ["-fsched-critical-path-heuristic=off"] = 614,
      ["-fschedule-fusion=on"] = 101,
      ["-fschedule-insns2=off"] = 826,
      ["-fschedule-insns=on"] = 391,
      ["-fthread-jumps=off"] = 393,
      ["-fthread-jumps=on"] = 25,
      ["-ftree-coalesce-vars=off"] = 163,
      ["-ftree-cselim=off"] = 25,
      ["-ftree-dce=off"] = 85,
      ["-ftree-forwprop=off"] = 889,
      ["-ftree-fre=off"] = 398,
      ["-ftree-fre=on"] = 25,
      ["-ftree-sink=off"] = 290,
      ["-ftree-tail-merge=off"] = 71,
      ["-ftree-ter=off"] = 910,
      ["-funroll-all-loops=on"] = 64,
      ["-funroll-loops=on"] = 39,
      ["-fweb=on"] = 19,
      ["fsm-scale-path-stmts"] = 897,
      ["gcse-unrestricted-cost"] = 327,
      ["max-fsm-thread-length"] = 846,
      ["max-inline-functions-called-once-loop-depth"] = 634,
      ["max-jump-thread-duplication-stmts"] = 872,
      ["max-tail-merge-iterations"] = 96,
      ["sink-frequency-threshold"] = 310,
    },
  },
  x86 = {
    portfolio = {
      [[
        -O=z -fira-hoist-pressure=off -fira-region=all -fmove-loop-invariants=off
        -foptimize-sibling-calls=off -fshrink-wrap=off -fthread-jumps=off -ftree-coalesce-vars=off
        -ftree-dce=off -ftree-dominator-opts=off -ftree-loop-im=off -ftree-loop-ivcanon=off
        -ftree-loop-optimize=off sink-frequency-threshold=100 uninlined-function-insns=8
      ]],
      [[
        -O=z -fcode-hoisting=off -fomit-frame-pointer=off -fshrink-wrap=off -fssa-phiopt=off
        -fthread-jumps=off -ftree-coalesce-vars=off -ftree-dce=off -ftree-loop-im=off
        -ftree-loop-ivcanon=off gcse-unrestricted-cost=0 sink-frequency-threshold=36
        uninlined-function-insns=8
      ]],
      [[
        -O=z -fcaller-saves=off -fexpensive-optimizations=off -fif-conversion=off -fira-region=all
        -fomit-frame-pointer=off -fssa-phiopt=off -fthread-jumps=off -ftree-dce=off
        -ftree-loop-im=off -ftree-loop-ivcanon=off -ftree-loop-optimize=off max-fsm-thread-length=7
        sink-frequency-threshold=100 uninlined-function-insns=5
      ]],
      [[
        -O=z -fcaller-saves=off -fhoist-adjacent-loads=on -fira-hoist-pressure=off -fira-region=all
        -fmove-loop-invariants=off -frerun-cse-after-loop=off -fshrink-wrap=off -ftree-forwprop=off
        -ftree-loop-ivcanon=off -ftree-loop-optimize=off -ftree-tail-merge=off
        sink-frequency-threshold=18 uninlined-function-insns=8
      ]],
      [[
        -O=z -fexpensive-optimizations=off -fif-conversion=off -fipa-cp=off
        -fmove-loop-invariants=off -foptimize-sibling-calls=off -fthread-jumps=off -ftree-ch=off
        -ftree-coalesce-vars=off -ftree-dce=off -ftree-dominator-opts=off -ftree-loop-im=off
        -ftree-loop-ivcanon=off -ftree-loop-optimize=off max-cse-path-length=9
        sink-frequency-threshold=100 uninlined-function-insns=8
      ]],
    },
    weights = {
      ["-O=z"] = 5057,
      ["-fcaller-saves=off"] = 184,
      ["-fcode-hoisting=off"] = 275,
      ["-fcse-follow-jumps=off"] = 170,
      ["-fexpensive-optimizations=off"] = 254,
      ["-fforward-propagate=off"] = 227,
      ["-fgcse=off"] = 210,
      ["-fguess-branch-probability=off"] = 466,
      ["-fhoist-adjacent-loads=on"] = 25,
      ["-fif-conversion=off"] = 412,
      ["-fipa-cp=off"] = 213,
      ["-fipa-modref=off"] = 42,
      ["-fipa-pure-const=off"] = 85,
      ["-fira-algorithm=priority"] = 144,
      ["-fira-hoist-pressure=off"] = 894,
      ["-fira-hoist-pressure=on"] = 25,
      ["-fira-region=all"] = 416,
      ["-fira-region=mixed"] = 441,
      ["-fmove-loop-invariants=off"] = 1180,
      ["-fomit-frame-pointer=off"] = 1995,
      ["-foptimize-sibling-calls=off"] = 62,
      ["-frename-registers=on"] = 27,
      ["-freorder-blocks-algorithm=simple"] = 91,
      ["-frerun-cse-after-loop=off"] = 35,
      ["-fschedule-insns2=off"] = 16,
      ["-fschedule-insns=on"] = 106,
      ["-fshrink-wrap=off"] = 88,
      ["-fssa-phiopt=off"] = 123,
      ["-fthread-jumps=off"] = 1622,
      ["-ftree-ch=off"] = 49,
      ["-ftree-coalesce-vars=off"] = 321,
      ["-ftree-dce=off"] = 88,
      ["-ftree-dominator-opts=off"] = 855,
      ["-ftree-forwprop=off"] = 345,
      ["-ftree-fre=off"] = 28,
      ["-ftree-loop-im=off"] = 296,
      ["-ftree-loop-ivcanon=off"] = 471,
      ["-ftree-loop-optimize=off"] = 947,
      ["-ftree-tail-merge=off"] = 117,
      ["-ftree-ter=off"] = 223,
      ["-ftree-vrp=off"] = 12,
      ["-funroll-all-loops=on"] = 79,
      ["-funroll-loops=on"] = 79,
      ["-fweb=on"] = 216,
      ["fsm-scale-path-stmts"] = 194,
      ["gcse-cost-distance-ratio"] = 563,
      ["gcse-unrestricted-cost"] = 514,
      ["max-cse-path-length"] = 245,
      ["max-fsm-thread-length"] = 194,
      ["max-jump-thread-duplication-stmts"] = 144,
      ["max-tail-merge-iterations"] = 117,
      ["sink-frequency-threshold"] = 531,
      ["uninlined-function-insns"] = 539,
    },
  },
}
