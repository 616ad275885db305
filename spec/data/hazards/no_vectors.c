/* Code that invites vectorising, built with the flags that forbid it. */
#include "hazard.h"

void add_quad(unsigned *restrict to, const unsigned *restrict from);
void add_all(unsigned *restrict to, const unsigned *restrict from);

#ifndef HARNESS
void add_quad(unsigned *restrict to, const unsigned *restrict from) {
  to[0] += from[0];
  to[1] += from[1];
  to[2] += from[2];
  to[3] += from[3];
}

void add_all(unsigned *restrict to, const unsigned *restrict from) {
  for (int i = 0; i < 16; i++)
    to[i] += from[i];
}

#else
#include "harness/stepping.h"

static void forbid_paddd(const unsigned char *code) {
  int rex = code[0] == 0x66 && (code[1] & 0xf0) == 0x40;
  expect(code[0] != 0x66 || code[1 + rex] != 0x0f || code[2 + rex] != 0xfe, "the code is vectorised");
}

void check(void) {
  static unsigned to[16], from[16] = {1, 2, 3, 4, 5};
  step_with(forbid_paddd);
  add_quad(to, from);
  add_all(to, from);
  stop_stepping();
  note(to[3] + to[4]);
}
#endif
