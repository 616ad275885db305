/* A shared library with pairs of equal functions. The program overrides one of each pair, and the
 * other must stay as it is. */
#include "hazard.h"

unsigned a_open(unsigned), a_reopen(unsigned), b_close(unsigned), b_reclose(unsigned);
unsigned hook(unsigned), through_hook(unsigned);

#ifndef HARNESS
unsigned a_open(unsigned file) { CHURN(file); return file + 1; }
unsigned a_reopen(unsigned file) { CHURN(file); return file + 1; }
unsigned b_close(unsigned file) { CHURN(file); return file + 2; }
unsigned b_reclose(unsigned file) { CHURN(file); return file + 2; }

NOINLINE unsigned hook(unsigned file) { return note(file) * note(file + 5) + cell[3]; }
unsigned through_hook(unsigned file) { return hook(file) + hook(file + 1); }

#else
unsigned a_open(unsigned file) { return 100; }
unsigned b_reclose(unsigned file) { return 200; }
unsigned hook(unsigned file) { return 300; }

void check(void) {
  expect(a_reopen(1) == 2 && b_close(1) == 3, "overriding one function changed another");
  expect(through_hook(1) == 600, "the library ignores an override");
}
#endif
