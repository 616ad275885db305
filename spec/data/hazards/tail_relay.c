/* A loop of jumps through another file, with no flag that asks for tail calls. `relay` is static, but
 * is on the loop. `aside` jumps to the same place, but is only ever called, and so needs no tail call. */
#include "hazard.h"

unsigned serve(unsigned left), bounce(unsigned left), enter_aside(unsigned left);

#ifndef HARNESS
static NOINLINE unsigned relay(unsigned left) { CHURN(left); return bounce(left); }
static NOINLINE unsigned aside(unsigned left) { CHURN(left); return bounce(left + 1); }

unsigned serve(unsigned left) { cell[7] += left; return relay(left); }
unsigned enter_aside(unsigned left) { return cell[7] = aside(left); }

#else
static uintptr_t top;

static NOINLINE unsigned measure_stack(void) {
  expect(top - (uintptr_t)__builtin_frame_address(0) < 1024, "the stack grows with the input");
  return cell[0];
}

NOINLINE unsigned bounce(unsigned left) { return left ? serve(left - 1) : measure_stack(); }

void check(void) {
  top = (uintptr_t)__builtin_frame_address(0);
  note(serve(600));
  note(enter_aside(600));
}
#endif
