--- Run time against -O3, and against OpenTuner. Every winner is timed afresh, in turn with the others.
local common = require("bench.common")
local fs = require("lope.util.fs")
local json = require("lope.util.json")
local lists = require("lope.util.lists")
local lope = require("lope")
local process = require("lope.process")

local measures = {}

local FINAL_RUNS = 31

local ENOUGH = "/usr/share/doc/zlib1g-dev/examples/enough.c"

local HEAD = [[
#include <stdio.h>
#include <string.h>
#define STB_%s_IMPLEMENTATION
#include <stb/stb_%s.h>
static unsigned char in[1 << 20], out[1 << 20];
static unsigned sum;
static void add(void *unused, void *bytes, int size) {
  for (int i = 0; i < size; i += 7) sum = sum * 31 + ((unsigned char *)bytes)[i];
}
int main(void) {
  for (unsigned i = 0, noise = 1; i < sizeof in; i++)
    in[i] = i / 64 + i %% 251 / 8 + ((noise = noise * 1664525 + 1) >> 30);
  %s
  add(0, out, sizeof out);
  printf("%%u\n", sum);
}
]]

--- A program that gives one of stb's libraries some tens of milliseconds of work.
local function workload(name, library, body)
  return { name = name, source = HEAD:format(library:upper(), library, body), arguments = {} }
end

local function list_programs()
  return {
    { name = "enough", source = fs.read(ENOUGH), arguments = { "110", "9", "15" } },
    workload("png", "image_write", "stbi_write_png_to_func(add, 0, 400, 400, 4, in, 0);"),
    workload("dxt", "dxt", "for (int i = 0; i < 60000; i++) stb_compress_dxt_block(out + 16 * i, in + 16 * i, 1, 2);"),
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

--- The program that `lope tune` delivers.
---@return string path
local function tune(env, source, run, seconds)
  local out = fs.folder(source) .. "/" .. env
  local options = { "--env", env, "--objective", "runtime", "--seed", "1", "--time", tostring(seconds), "--out", out }
  process.output(lists.join({ common.lope, "tune", source, "--run", run }, options, { "--", "-w", "-lm" }))
  return out .. "/program"
end

--- The program that OpenTuner finds in Lope's space of gcc's flags.
---@return string path
local function open_tune(python, source, arguments, seconds)
  local env <close> = lope.make("gcc", { benchmark = source, level = "-O3" })
  local request = {
    options = lists.join(env.parameters),
    command = { "gcc", "-O3", "-w", source, "-lm" },
    arguments = json.array(arguments),
    seconds = seconds,
    seed = 1,
  }
  local options = { directory = fs.folder(source), input = json.encode(request) }
  process.output({ python, common.folder .. "/opentuner_side.py" }, options)
  return fs.folder(source) .. "/winner"
end

function measures.runtime(options)
  local headings = { "clang -O3 / llvm", "gcc -O3 / gcc", options.opentuner and "OpenTuner / gcc" }
  common.table(common.chosen(list_programs(), options), headings, function(program)
    local scratch <close> = fs.scratch()
    local source, seconds = scratch.path .. "/program.c", 2 * options.seconds
    fs.write(source, program.source)
    local function plain(compiler, name)
      process.output({ compiler, "-O3", "-w", source, "-lm", "-o", scratch.path .. name })
      return scratch.path .. name
    end
    local run = "{} " .. table.concat(program.arguments, " ")
    local paths = {
      plain(lope.llvm_tool("clang"), "/by-clang"),
      tune("llvm", source, run, seconds),
      plain("gcc", "/by-gcc"),
      tune("gcc", source, run, seconds),
      options.opentuner and open_tune(options.opentuner, source, program.arguments, seconds),
    }
    local expected = process.output(lists.join({ paths[1] }, program.arguments))
    local clang, llvm, gcc, ours, theirs = common.interleave(
      FINAL_RUNS,
      lists.map(paths, function(path)
        return function()
          local result = process.run(lists.join({ path }, program.arguments))
          assert(result.stdout == expected, path .. " prints something else")
          return result.seconds
        end
      end)
    )
    return table.unpack({ clang / llvm, gcc / ours, theirs and theirs / ours })
  end)
end

return measures
