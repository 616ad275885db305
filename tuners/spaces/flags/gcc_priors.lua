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
  avr = {
    portfolio = {
      [[
        -fira-algorithm=priority -ftree-pre=off -mcall-prologues=on -mstrict-X=on
      ]],
    },
    weights = {
      ["-fexpensive-optimizations=off"] = 563,
      ["-fgcse=off"] = 706,
      ["-fguess-branch-probability=off"] = 111,
      ["-finline-small-functions=off"] = 92,
      ["-fira-algorithm=default"] = 152,
      ["-fira-algorithm=priority"] = 1114,
      ["-fira-hoist-pressure=off"] = 158,
      ["-fmove-loop-invariants=off"] = 561,
      ["-fpartial-inlining=off"] = 92,
      ["-freorder-blocks=off"] = 95,
      ["-fshrink-wrap=off"] = 168,
      ["-fsplit-wide-types=off"] = 108,
      ["-fssa-phiopt=off"] = 15,
      ["-ftree-coalesce-vars=off"] = 177,
      ["-ftree-dominator-opts=off"] = 2150,
      ["-ftree-forwprop=off"] = 204,
      ["-ftree-fre=off"] = 129,
      ["-ftree-loop-im=off"] = 92,
      ["-ftree-pre=default"] = 57,
      ["-ftree-pre=off"] = 15,
      ["-ftree-reassoc=off"] = 457,
      ["-ftree-sink=off"] = 53,
      ["-ftree-ter=off"] = 108,
      ["-ftree-vrp=off"] = 876,
      ["-maccumulate-args=on"] = 61,
      ["-mbranch-cost=1"] = 19,
      ["-mbranch-cost=2"] = 1475,
      ["-mstrict-X=on"] = 2290,
      ["function -fforward-propagate=off"] = 77,
      ["function -fgcse=off"] = 1589,
      ["function -fmove-loop-invariants=off"] = 791,
      ["function -freorder-blocks=off"] = 220,
      ["function -frerun-cse-after-loop=off"] = 19,
      ["function -fsplit-wide-types=off"] = 123,
      ["function -fssa-phiopt=off"] = 15,
      ["function -ftree-dominator-opts=off"] = 2322,
      ["function -ftree-forwprop=off"] = 323,
      ["function -ftree-fre=off"] = 129,
      ["function -ftree-loop-im=off"] = 92,
      ["function -ftree-loop-optimize=off"] = 185,
      ["function -ftree-pre=default"] = 57,
      ["function -ftree-pre=off"] = 61,
      ["function -ftree-reassoc=off"] = 533,
      ["function -ftree-sink=off"] = 53,
      ["function -ftree-vrp=off"] = 1391,
      ["gcse-unrestricted-cost"] = 77,
      ["max-jump-thread-duplication-stmts"] = 2630,
      ["sink-frequency-threshold"] = 46,
    },
  },
  thumb1 = {
    portfolio = {
      [[
        -fexpensive-optimizations=off -fmove-loop-invariants=off -ftree-forwprop=off
      ]],
    },
    weights = {
      ["-fcode-hoisting=off"] = 37,
      ["-fcse-follow-jumps=off"] = 90,
      ["-fexpensive-optimizations=off"] = 826,
      ["-fgcse=off"] = 143,
      ["-fguess-branch-probability=off"] = 80,
      ["-fif-conversion=off"] = 80,
      ["-finline-functions-called-once=off"] = 225,
      ["-finline-small-functions=off"] = 80,
      ["-fira-algorithm=priority"] = 112,
      ["-fira-hoist-pressure=off"] = 75,
      ["-fira-loop-pressure=on"] = 338,
      ["-fira-region=all"] = 262,
      ["-fmove-loop-invariants=off"] = 413,
      ["-fpartial-inlining=off"] = 80,
      ["-frename-registers=on"] = 165,
      ["-frerun-cse-after-loop=off"] = 299,
      ["-fschedule-insns2=off"] = 37,
      ["-fthread-jumps=off"] = 616,
      ["-ftree-coalesce-vars=off"] = 37,
      ["-ftree-dominator-opts=off"] = 503,
      ["-ftree-forwprop=default"] = 160,
      ["-ftree-forwprop=off"] = 863,
      ["-ftree-loop-im=off"] = 37,
      ["-ftree-loop-optimize=off"] = 53,
      ["-ftree-sink=off"] = 37,
      ["-ftree-tail-merge=off"] = 18,
      ["-ftree-ter=off"] = 197,
      ["-ftree-vrp=off"] = 37,
      ["-mbranch-cost=0"] = 26,
      ["-mbranch-cost=1"] = 133,
      ["fsm-scale-path-stmts"] = 676,
      ["function -fforward-propagate=off"] = 26,
      ["function -fgcse=off"] = 412,
      ["function -fif-conversion=off"] = 160,
      ["function -fivopts=off"] = 37,
      ["function -fmove-loop-invariants=off"] = 450,
      ["function -frerun-cse-after-loop=off"] = 390,
      ["function -fschedule-insns2=off"] = 37,
      ["function -fssa-phiopt=off"] = 26,
      ["function -fthread-jumps=off"] = 747,
      ["function -ftree-dominator-opts=off"] = 503,
      ["function -ftree-forwprop=default"] = 160,
      ["function -ftree-forwprop=off"] = 863,
      ["function -ftree-loop-im=off"] = 37,
      ["function -ftree-loop-optimize=off"] = 90,
      ["function -ftree-reassoc=off"] = 37,
      ["function -ftree-sink=off"] = 37,
      ["function -ftree-vrp=off"] = 235,
      ["gcse-unrestricted-cost"] = 80,
      ["max-jump-thread-duplication-stmts"] = 729,
      ["sink-frequency-threshold"] = 106,
      ["uninlined-function-insns"] = 213,
    },
  },
  thumb2 = {
    portfolio = {
      [[
        -fira-algorithm=priority -fmove-loop-invariants=off -foptimize-sibling-calls=off
        -fschedule-insns2=off -ftree-dominator-opts=off max-jump-thread-duplication-stmts=3
      ]],
    },
    weights = {
      ["-fauto-inc-dec=off"] = 36,
      ["-fcode-hoisting=off"] = 18,
      ["-fcse-follow-jumps=off"] = 150,
      ["-fexpensive-optimizations=off"] = 1505,
      ["-fforward-propagate=off"] = 474,
      ["-fgcse=off"] = 640,
      ["-fguess-branch-probability=off"] = 27,
      ["-fif-conversion2=off"] = 37,
      ["-fif-conversion=off"] = 145,
      ["-finline-functions-called-once=off"] = 140,
      ["-finline-small-functions=off"] = 27,
      ["-fipa-sra=off"] = 36,
      ["-fira-algorithm=default"] = 18,
      ["-fira-algorithm=priority"] = 641,
      ["-fira-hoist-pressure=off"] = 378,
      ["-fira-loop-pressure=on"] = 37,
      ["-fira-region=all"] = 36,
      ["-fjump-tables=off"] = 528,
      ["-fmove-loop-invariants=off"] = 546,
      ["-foptimize-sibling-calls=default"] = 126,
      ["-foptimize-sibling-calls=off"] = 641,
      ["-fpartial-inlining=off"] = 27,
      ["-freorder-blocks=off"] = 281,
      ["-frerun-cse-after-loop=off"] = 246,
      ["-fschedule-insns2=off"] = 245,
      ["-fschedule-insns=on"] = 94,
      ["-fssa-phiopt=off"] = 18,
      ["-fthread-jumps=off"] = 1508,
      ["-ftree-dominator-opts=default"] = 18,
      ["-ftree-dominator-opts=off"] = 1150,
      ["-ftree-forwprop=off"] = 1204,
      ["-ftree-fre=off"] = 113,
      ["-ftree-loop-im=off"] = 37,
      ["-ftree-loop-optimize=off"] = 490,
      ["-ftree-reassoc=off"] = 9,
      ["-ftree-sink=off"] = 27,
      ["-ftree-tail-merge=off"] = 219,
      ["-ftree-ter=off"] = 450,
      ["-ftree-vrp=off"] = 56,
      ["-mbranch-cost=2"] = 169,
      ["fsm-scale-path-stmts"] = 1772,
      ["function -fauto-inc-dec=off"] = 36,
      ["function -fforward-propagate=off"] = 600,
      ["function -fgcse=off"] = 994,
      ["function -fif-conversion2=off"] = 94,
      ["function -fif-conversion=off"] = 201,
      ["function -fivopts=off"] = 168,
      ["function -fmove-loop-invariants=default"] = 90,
      ["function -fmove-loop-invariants=off"] = 584,
      ["function -foptimize-sibling-calls=default"] = 270,
      ["function -foptimize-sibling-calls=off"] = 754,
      ["function -freorder-blocks=off"] = 627,
      ["function -frerun-cse-after-loop=off"] = 555,
      ["function -fschedule-insns2=default"] = 18,
      ["function -fschedule-insns2=off"] = 245,
      ["function -fssa-phiopt=off"] = 90,
      ["function -fthread-jumps=off"] = 1937,
      ["function -ftree-ch=off"] = 9,
      ["function -ftree-dominator-opts=default"] = 153,
      ["function -ftree-dominator-opts=off"] = 1188,
      ["function -ftree-forwprop=off"] = 1456,
      ["function -ftree-fre=off"] = 584,
      ["function -ftree-loop-im=off"] = 55,
      ["function -ftree-loop-optimize=off"] = 673,
      ["function -ftree-reassoc=off"] = 72,
      ["function -ftree-sink=off"] = 27,
      ["function -ftree-vrp=off"] = 223,
      ["max-jump-thread-duplication-stmts"] = 1961,
      ["sink-frequency-threshold"] = 55,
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
