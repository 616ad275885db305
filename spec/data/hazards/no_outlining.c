/* Code that invites outlining, built with -mno-outline. */
#include "hazard.h"

unsigned step_x(unsigned), step_y(unsigned), step_z(unsigned);

#ifndef HARNESS
unsigned step_x(unsigned steps) { CHURN(steps); return steps & 1 ? note(steps) + 1 : 0; }
unsigned step_y(unsigned steps) { CHURN(steps); return steps > 2 ? cell[0] : 1; }
unsigned step_z(unsigned steps) { CHURN(steps); return steps * 9; }

#else
void check(void) {
  unsigned char *volatile start = outlined_start;
  expect(start == outlined_end, "the code is outlined");
  note(step_x(1));
  note(step_y(3));
  note(step_z(5));
}
#endif
