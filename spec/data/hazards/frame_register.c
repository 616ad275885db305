/* Assembly that overwrites the frame register, and says so. That is legal in a function that has no
 * frame pointer. */
#include "hazard.h"

unsigned filter(unsigned), filter_twice(unsigned), with_scratch(unsigned);

#ifndef HARNESS
#if defined __x86_64__
#define CLOBBER() __asm__ volatile("mov $64, %%ebp" ::: "rbp")
#elif defined __aarch64__
#define CLOBBER() __asm__ volatile("mov x29, #64" ::: "x29")
#elif defined __thumb__
#define CLOBBER() __asm__ volatile("movs r7, #64" ::: "r7", "cc")
#else
#define CLOBBER() __asm__ volatile("li s0, 64" ::: "s0")
#endif

NOINLINE static unsigned taps(unsigned input) {
  volatile unsigned delay[4];
  for (int i = 0; i < 4; i++)
    delay[i] = input + i;
  CLOBBER();
  CHURN(delay[0]);
  delay[1] += delay[3];
  return delay[1] * delay[2];
}

static unsigned round_trip(unsigned input) {
  volatile unsigned kept = input;
  CLOBBER();
  CHURN(kept);
  return kept + 1;
}

unsigned filter(unsigned input) { return taps(input) + round_trip(input); }
unsigned filter_twice(unsigned input) { return taps(round_trip(round_trip(input))); }

/* This has a frame pointer, so the assembly must not be inlined here. */
unsigned with_scratch(unsigned size) {
  volatile unsigned scratch[size];
  scratch[size - 1] = round_trip(size);
  return scratch[size - 1] + round_trip(size + 1);
}

#else
void check(void) {
  note(filter(5));
  note(filter_twice(6));
  note(with_scratch(7));
}
#endif
