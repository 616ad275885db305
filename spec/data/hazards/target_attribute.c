/* AVX2 code behind a test of the processor. Its vectors travel in registers that plain code lacks. */
#include "hazard.h"

typedef unsigned vector __attribute__((vector_size(32)));
void blend(vector *pixels, int has_avx2), brighten(vector *pixels, int has_avx2);

#ifndef HARNESS
#define AVX2 __attribute__((target("avx2")))

AVX2 NOINLINE vector weigh(vector a, vector b) { return a * 3 + b; }
AVX2 static void blend_wide(vector *pixels) { CHURN(1); pixels[0] = weigh(pixels[0], pixels[1]); }

static void blend_narrow(vector *pixels) {
  CHURN(1);
  for (int i = 0; i < 8; i++)
    pixels[0][i] = pixels[0][i] * 3 + pixels[1][i];
}

void blend(vector *pixels, int has_avx2) { has_avx2 ? blend_wide(pixels) : blend_narrow(pixels); }

void brighten(vector *pixels, int has_avx2) {
  for (int i = 0; i < 2; i++)
    has_avx2 ? blend_wide(pixels + i) : blend_narrow(pixels + i);
}

#else
#include "harness/stepping.h"

static void forbid_avx(const unsigned char *code) {
  expect(code[0] != 0xc4 && code[0] != 0xc5, "the plain path runs an AVX instruction");
}

void check(void) {
  static vector pixels[3] = {{1, 2, 3, 4, 5, 6, 7, 8}, {9, 8, 7, 6, 5, 4, 3, 2}, {1, 1, 2, 3, 5, 8}};
  blend(pixels, __builtin_cpu_supports("avx2"));
  brighten(pixels, __builtin_cpu_supports("avx2"));
  step_with(forbid_avx);
  blend(pixels, 0);
  stop_stepping();
  for (int i = 0; i < 16; i++)
    note(pixels[i / 8][i % 8]);
}
#endif
