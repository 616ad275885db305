--- Run time against the fastest ordinary build: -O2, -O3, or -O3 with a profile. Profiles and searches use
--- one input. Every build is then timed afresh on another, in turn with the others.
local common = require("bench.common")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")
local profile = require("lope.profile")

local measures = {}

local FINAL_RUNS = 31

local FLAGS = { "-w", "-ffp-contract=off", "-lm" }

local ENOUGH = "/usr/share/doc/zlib1g-dev/examples/enough.c"

local HEAD = [[
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#define STB_%s_IMPLEMENTATION
#include <stb/stb_%s.h>
static unsigned char in[1 << 20], out[1 << 20];
static unsigned sum;
static void add(void *unused, void *bytes, int size) {
  for (int i = 0; i < size; i += 7) sum = sum * 31 + ((unsigned char *)bytes)[i];
}
int main(int count, char **words) {
  for (unsigned i = 0, noise = atoi(words[1]); i < sizeof in; i++)
    in[i] = i / 64 + i %% 251 / 8 + ((noise = noise * 1664525 + 1013904223) >> 30);
  %s
  add(0, out, sizeof out);
  printf("%%u\n", sum);
}
]]

--- A program that gives one of stb's libraries some tens of milliseconds of work.
local function workload(name, library, body)
  return { name = name, source = HEAD:format(library:upper(), library, body), tuning = { "1" }, timing = { "2" } }
end

local function list_programs()
  return {
    { name = "enough", source = fs.read(ENOUGH), tuning = { "110", "9", "15" }, timing = { "120", "8", "14" } },
    workload("png", "image_write", "stbi_write_png_to_func(add, 0, 400, 400, 4, in, 0);"),
    workload("dxt", "dxt", "for (int i = 0; i < 60000; i++) stb_compress_dxt_block(out + 16 * i, in + 16 * i, 1, 2);"),
    workload(
      "lexer",
      "c_lexer",
      [[static const char *tokens[] = { "if ", "name_", "7 ", "0x2a ", "<<= ", "'c' ",
        "\"words\" ", "// note\n", "{", "}" };
      static char text[1 << 22];
      char *end = text, store[256];
      for (unsigned i = 0; end < text + sizeof text - 16; i++) end = stpcpy(end, tokens[(in[i % sizeof in] + i) % 10]);
      for (int round = 0; round < 3; round++) {
        stb_lexer lexer;
        stb_c_lexer_init(&lexer, text, end, store, sizeof store);
        while (stb_c_lexer_get_token(&lexer)) sum = sum * 5 + lexer.token;
      }]]
    ),
    workload(
      "resize",
      "image_resize",
      "for (int n = 3; n < 9; n++) stbir_resize_uint8(in, 512, 512, 0, out, 60 * n, 400, 0, 4);"
    ),
    workload(
      "perlin",
      "perlin",
      "for (int i = 0; i < 400000; i++) out[i] = 99 + 50 * stb_perlin_fbm_noise3(i * .01f, i % 99 * .1f, 1, 2, .5f, 5);"
    ),
    workload(
      "hash map",
      "ds",
      "struct { int key, value; } *map = 0; for (int i = 0; i < 1000000; i++) {"
        .. " int key = in[i] << 6 ^ i % 4093; hmput(map, key, i); key ^= 5; sum += hmget(map, key); }"
    ),
  }
end

--- A compiler's ordinary builds of program.c in a folder: -O2, -O3, and -O3 with a profile.
---@param compiler string
---@param folder string
---@param arguments string[] For the run that gives the profile.
---@return string[] paths
---@return string[] guided The flags that use the profile.
local function ordinary_builds(compiler, folder, arguments)
  local is_gcc = compiler == "gcc"
  local own = fs.make_folder(folder .. (is_gcc and "/by-gcc" or "/by-clang"))
  local function build(name, flags)
    local path = own .. "/" .. name
    process.output(lists.join({ compiler }, flags, { folder .. "/program.c" }, FLAGS, { "-o", path }))
    return path
  end
  local naming = is_gcc and { "-dumpbase", "/program" } or {} -- gcc would name the profile after the output.
  process.output(
    lists.join({ build("counting", lists.join({ "-O3", "-fprofile-generate=" .. own }, naming)) }, arguments)
  )
  if not is_gcc then
    fs.write(own .. "/default.profdata", profile.merged(own, lope.llvm_tool("llvm-profdata")))
  end
  local guided = lists.join({ "-O3", "-fprofile-use=" .. own }, naming)
  return { build("O2", { "-O2" }), build("O3", { "-O3" }), build("guided", guided) }, guided
end

--- The program that `lope tune` delivers.
---@return string path
local function tune(env, folder, arguments, seconds)
  local out, run = folder .. "/" .. env, "{} " .. table.concat(arguments, " ")
  local options = { "--env", env, "--objective", "runtime", "--seed", "1", "--time", tostring(seconds), "--out", out }
  process.output(lists.join({ common.lope, "tune", folder .. "/program.c", "--run", run }, options, { "--" }, FLAGS))
  return out .. "/program"
end

--- The program that OpenTuner finds in Lope's space of gcc's flags. It too starts from the profile-guided build.
---@return string path
local function open_tune(python, folder, guided, arguments, seconds)
  local source = folder .. "/program.c"
  local env <close> = lope.make("gcc", { benchmark = source, level = "-O3" })
  local request = {
    options = lists.join(env.parameters),
    command = lists.join({ "gcc" }, guided, { source }, FLAGS),
    arguments = json.array(arguments),
    seconds = seconds,
    seed = 1,
  }
  process.output(
    { python, common.folder .. "/opentuner_side.py" },
    { directory = folder, input = json.encode(request) }
  )
  return folder .. "/winner"
end

--- The time of the fastest ordinary build over that of each tuned one.
---@param ordinary string[]
---@param tuned string[]
---@param arguments string[]
---@return number[]
local function scores(ordinary, tuned, arguments)
  local expected = process.output(lists.join({ ordinary[1] }, arguments))
  local sides = lists.map(lists.join(ordinary, tuned), function(path)
    return function()
      local result = process.run(lists.join({ path }, arguments))
      assert(result.stdout == expected, path .. " prints something else")
      return result.seconds
    end
  end)
  local times = { common.interleave(FINAL_RUNS, sides) }
  local fastest = math.min(table.unpack(times, 1, #ordinary))
  return lists.map(lists.slice(times, #ordinary + 1), function(seconds)
    return fastest / seconds
  end)
end

function measures.runtime(options)
  local headings = { "best clang / llvm", "best gcc / gcc", options.opentuner and "best gcc / OpenTuner" }
  common.table(common.chosen(list_programs(), options), headings, function(program)
    local scratch <close> = fs.scratch()
    local folder, seconds = scratch.path, 2 * options.seconds
    fs.write(folder .. "/program.c", program.source)
    local by_clang = ordinary_builds(lope.llvm_tool("clang"), folder, program.tuning)
    local of_llvm = scores(by_clang, { tune("llvm", folder, program.tuning, seconds) }, program.timing)
    local by_gcc, guided = ordinary_builds("gcc", folder, program.tuning)
    local tuned = {
      tune("gcc", folder, program.tuning, seconds),
      options.opentuner and open_tune(options.opentuner, folder, guided, program.tuning, seconds),
    }
    return of_llvm[1], table.unpack(scores(by_gcc, tuned, program.timing))
  end)
end

return measures
