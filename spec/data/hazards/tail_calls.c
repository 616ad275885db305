/* A parser whose states jump to each other through a table, and two functions that call each other.
 * Both rely on tail calls to keep the stack flat. */
#include "hazard.h"

typedef unsigned state(const unsigned char *input, unsigned sum);
state in_word, in_number, in_space, at_end;
extern state *const states[4];
unsigned ping(unsigned left), pong(unsigned left), measure_stack(unsigned result);

#ifndef HARNESS
#define NEXT(sum) return states[*input](input + 1, sum)

static unsigned mix(unsigned sum) { return (sum << 5 ^ sum >> 3) + cell[6]++; }

unsigned in_word(const unsigned char *input, unsigned sum) { CHURN(sum); NEXT(mix(sum)); }
unsigned in_number(const unsigned char *input, unsigned sum) { CHURN(sum); NEXT(mix(sum)); }
unsigned in_space(const unsigned char *input, unsigned sum) { CHURN(sum); NEXT(mix(sum + 1)); }
unsigned at_end(const unsigned char *input, unsigned sum) { return measure_stack(sum); }

NOINLINE unsigned ping(unsigned left) { CHURN(left); return left ? pong(left - 1) : measure_stack(1); }
NOINLINE unsigned pong(unsigned left) { cell[7] += left; return ping(left); }

#else
state *const states[4] = {in_word, in_number, in_space, at_end};
static uintptr_t top;

unsigned measure_stack(unsigned result) {
  expect(top - (uintptr_t)__builtin_frame_address(0) < 1024, "the stack grows with the input");
  return result;
}

void check(void) {
  static unsigned char input[1200];
  top = (uintptr_t)__builtin_frame_address(0);
  for (unsigned i = 0; i < sizeof input; i++)
    input[i] = i % 3;
  input[sizeof input - 1] = 3;
  note(in_word(input, 1));
  note(ping(600));
}
#endif
