--- What the flags of gcc's and clang's command line mean to Lope. No other file lists them.
--- The linker's own options are in tuners/toolchains/linker.lua.
---
--- A row is a flag and its kinds. In a flag, * stands for any text. The kinds are:
---
---   value       the next word is its value
---   =FLAG       it is a long name for FLAG
---   other       with it, the command builds neither an object nor an image
---   output      it says what to write and where, which is Lope's to choose
---   side        it writes a file beside the object, and changes nothing in the object
---   level       it is an optimisation level
---   lto         it says whether the linker generates the code
---   unreplayed  it adds or moves work that a replay with opt would not do as clang does
---   own_run     only the compiler's own run does what it asks
---   linking     it is for the link alone
---   strips      it leaves the image without the symbols that the audit reads
---   inert       it changes nothing in the code, or its effect shows in the headers' contents
---   cpp         its whole effect shows in the preprocessed text
---   folder      it names a folder of headers
---   target      it says what machine to generate code for
---   abi         it is a `target` flag that the linker's LTO ignores, since the bitcode has settled it
---   choice      it rules some of LLVM's edits in or out, or the merged module must still obey it. A tuning
---               file may hold these flags, so no row of theirs has a * that could stand for another option
local text = require("lope.util.text")

local ROWS = [[
-c output                       -S output other                 -E other
-o value output                 -x value                        -- other
-M other                        -MM other                       -M* output
-MF value                       -MT value                       -MQ value
-MJ value own_run               -Wp,-M* output                  --write-*dependencies side
-emit-llvm output               -emit-* other                   -fsyntax-only other
-### other                      --help* other                   --version other
--analyze other                 --precompile other              -cc1* other
-print-* other                  --print-* other                 -dump[mvsf]* other
-save-temps* output own_run     --save-temps* side own_run      --serialize-diagnostics value output
-dumpbase value side            -dumpbase-ext value side        -dumpdir value side
-fdump-* side                   -fcallgraph-info* side          -Wa,-a* side
-fstack-usage side unreplayed   -ftime-trace* side unreplayed   -aux-info value side

-O level                        -O[0-9]* level                  -O[szg] level
-Ofast level                    -flto lto unreplayed            -flto=* lto unreplayed
-fno-lto lto                    -flto-* unreplayed              -ffat-lto* unreplayed
-fsanitize=* unreplayed         -fsanitize-coverage* unreplayed --coverage unreplayed
-fprofile* unreplayed           -fcs-profile* unreplayed        -ftest-coverage unreplayed
-fmemory-profile* unreplayed    -fauto-profile* unreplayed      -fpass-plugin* unreplayed
-gsplit-dwarf* unreplayed       -fembed-bitcode* unreplayed     -fsave-optimization-record* unreplayed

-D value                        -U value                        -[DU]* cpp
-Wp,* cpp                       -Xpreprocessor value            -A value
-include value                  -imacros value                  -include-pch value
-i[nm]* cpp                     --sysroot value                 --sysroot* cpp
-I value                        -isystem value                  -iquote value
-idirafter value                -I* inert folder                -i[sqd]* inert folder
-isysroot value                 -iprefix value                  -iwithprefix value
-iwithprefixbefore value        -imultilib value                -ivfsoverlay value
-isystem-after value            -cxx-isystem value              -v cpp
-W[^pa]* inert                  -Wa[^,]* inert                  -Wp[^,]* inert
-w inert                        -pedantic* inert                -pipe inert
-g* inert                       -fdiagnostics* inert            -fno-diagnostics* inert
-fcolor* inert                  -fno-color* inert               -f*-prefix-map* inert

-L value                        -l value                        -T value
-u value linking                -z value linking                -e value linking
-[lLT]* linking                 -Wl,* linking                   -Xlinker value linking
-Ttext value                    -Tdata value                    -Tbss value
-fuse-ld* linking               --ld-path* linking              -shared* linking
-static* linking                -nostdlib linking               -nostartfiles linking
-nodefaultlibs linking          -nolibc linking                 -pie linking
-no-pie linking                 -rdynamic linking               -r linking
-s linking strips               -rtlib* linking                 --rtlib* linking
-unwindlib* linking             --unwindlib* linking            -mexec-model* linking
-rpath value linking            --entry=* linking               -fthinlto-* linking

-m* target                      -mfloat-abi=* abi               -mhard-float abi
-msoft-float abi                -target value target abi        --target=* target abi
--config value target           --config=* target               --no-default-config target
-femulated* target              -arch value                     -G value
-mllvm value                    -Xclang value                   -Xassembler value
-Xanalyzer value                --param value                   -B value
-F value                        -specs value                    -wrapper value
-resource-dir value             -working-directory value        -gcc-toolchain value
-mthread-model value            -meabi value                    -Xptxas value
-Xnvlink value                  -Xcompiler value                -gencode value
-ccbin value

-fno-vectorize choice           -fno-slp-vectorize choice       -fno-tree-vectorize choice
-fno-tree-slp-vectorize choice  -fno-unroll-loops choice        -ffreestanding choice
-fomit-frame-pointer choice     -fno-omit-frame-pointer choice  -fjump-tables choice
-fno-jump-tables choice         -foptimize-sibling-calls choice -fno-optimize-sibling-calls choice
-moutline choice                -mno-outline choice             -mglobal-merge choice
-mno-global-merge choice        -mcmodel=* choice

--output value =-o              --compile =-c                   --assemble =-S
--preprocess =-E                --language value =-x            --define-macro value =-D
--undefine-macro value =-U      --include value =-include       --imacros value =-imacros
--include-directory value =-I   --include-prefix value =-iprefix
--include-directory-after value =-idirafter                     --include-with-prefix value =-iwithprefix
--library-directory value =-L   --for-linker value =-Xlinker    --for-assembler value =-Xassembler
--force-link value =-u          --entry value =-e               --specs value =-specs
--prefix value =-B              --assert value =-A              --dumpbase value =-dumpbase
--dumpdir value =-dumpdir       --std value =-std=              --stdlib value =-stdlib=
--machine value =-m             --rtlib value =--rtlib=         --encoding value
]]

---@class lope.FlagTable
---@field kinds table<string, string[]> The flags of each kind, as Lua patterns that match from a word's start.
---@field takes_value table<string, boolean>
---@field short_names table<string, string>
local flag_table = { kinds = {}, takes_value = {}, short_names = {} }

---@param flag string
---@return string
local function pattern_of(flag)
  local pattern = flag:gsub("%b[]", "\0%0\0"):gsub("([^\0]*)(\0?[^\0]*\0?)", function(plain, set)
    return plain:gsub("[-+.]", "%%%0"):gsub("%*", ".*") .. set:gsub("\0", "")
  end)
  return ((pattern .. "$"):gsub("%.%*%$$", ""))
end

local flag
for _, word in ipairs(text.words(ROWS)) do
  if word:find("^%-") then
    flag = word
  elseif word == "value" then
    flag_table.takes_value[flag] = true
  elseif word:find("^=") then
    flag_table.short_names[flag] = word:sub(2)
  else
    flag_table.kinds[word] = flag_table.kinds[word] or {}
    table.insert(flag_table.kinds[word], pattern_of(flag))
  end
end

return flag_table
