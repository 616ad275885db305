--- What the priors for run time are trained on: programs that run for about ten milliseconds. None uses
--- a library that scripts/bench/runtime.lua measures. Needs libstb-dev.
local lope = require("lope")

local REPEATED = [[
#define main once
#include "%s"
#undef main
int main(void) { for (int i = 0; i < %d; i++) once(); }
]]

local DRIVEN = [[
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
%s
#define STB_%s_IMPLEMENTATION
#include <stb/stb_%s.h>
static unsigned seed = 1, sum;
static unsigned draw(unsigned limit) { return ((seed = seed * 1664525 + 1013904223) >> 8) %% limit; }
int main(void) {
%s
  printf("%%u\n", sum);
}
]]

local function starter(name, times)
  local member = lope.datasets.get("starter-v0"):benchmark(name)
  return { name = name, source = REPEATED:format(member.directory .. "/" .. member.sources[1], times) }
end

local function stb(name, body, settings)
  return { name = name, source = DRIVEN:format(settings or "", name:upper(), name, body) }
end

return {
  starter("checksum", 1),
  starter("codec", 12),
  starter("graph", 2),
  starter("interpreter", 1),
  starter("matrix", 2),
  starter("protocol", 3),
  starter("sort", 1),
  stb(
    "sprintf",
    [[char line[200];
      for (int i = 0; i < 40000; i++)
        sum += stbsp_sprintf(line, "%d and %08x: %s %.3f",
          draw(99999), seed, "words" + draw(4), draw(999) / 7.) + line[9];]]
  ),
  stb(
    "hexwave",
    [[static float samples[4000];
      HexWave wave;
      hexwave_init(32, 16, NULL);
      hexwave_create(&wave, 1, .3f, .5f, .2f);
      for (int i = 0; i < 150; i++) {
        hexwave_generate_samples(samples, 4000, &wave, .01f + draw(50) * .001f);
        sum += (int)(1000 * samples[draw(4000)]);
      }]]
  ),
  stb(
    "connected_components",
    [[static unsigned char map[128 * 128];
      stbcc_grid *grid = malloc(stbcc_grid_sizeof());
      for (int i = 0; i < 128 * 128; i++) map[i] = draw(4) == 0;
      stbcc_init_grid(grid, map, 128, 128);
      for (int i = 0; i < 400; i++) {
        int x = draw(128), y = draw(128);
        stbcc_update_grid(grid, x, y, draw(4) == 0);
        sum += stbcc_query_grid_node_connection(grid, x, y, y, x);
      }]],
    "#define STBCC_GRID_COUNT_X_LOG2 7\n#define STBCC_GRID_COUNT_Y_LOG2 7"
  ),
}
