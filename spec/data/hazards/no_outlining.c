/* Code that invites outlining, built with -mno-outline. It makes no calls, so the harness looks for one. */
#include "hazard.h"

unsigned step_x(unsigned), step_y(unsigned), step_z(unsigned);

#ifndef HARNESS
#define RAMP(steps) do { CHURN(steps); CHURN(cell[6]); } while (0)

unsigned step_x(unsigned steps) { RAMP(steps); if (steps & 1) cell[6]++; return steps; }
unsigned step_y(unsigned steps) { RAMP(steps); while (cell[6] & 3) cell[6]++; return 0; }
unsigned step_z(unsigned steps) { RAMP(steps); if (steps > 2) cell[7]--; return steps * 9; }

#else
#ifdef __thumb__
extern const uint16_t library_start[];

static int has_call(void) {
  for (const uint16_t *code = (const uint16_t *)flash_start; code < library_start; code++)
    if ((code[0] == 0xf000 || code[0] == 0xf7ff) && (code[1] & 0xf800) == 0xf800) /* A near bl. */
      return 1;
  return 0;
}
#else
static int has_call(void) {
  for (const uint32_t *code = (const uint32_t *)flash_start; code < (const uint32_t *)flash_end; code++)
    if (*code >> 26 == 0x25) /* bl */
      return 1;
  return 0;
}
#endif

void check(void) {
  expect(!has_call(), "the code is outlined");
  note(step_x(1));
  note(step_y(3));
  note(step_z(5));
}
#endif
