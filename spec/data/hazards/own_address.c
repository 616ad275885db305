/* Functions that differ only in naming themselves, and equal ones that are told apart by address. */
#include "hazard.h"

typedef void task(unsigned);
task blink, sample;
void schedule(task *next);
task *state(int which);

#ifndef HARNESS
void blink(unsigned now) { CHURN(now); schedule(blink); }
void sample(unsigned now) { CHURN(now); schedule(sample); }

static void idle(unsigned now) { cell[6] += note(now) * 5; cell[7] ^= note(now + 1); }
static void asleep(unsigned now) { cell[6] += note(now) * 5; cell[7] ^= note(now + 1); }
task *state(int which) { return which ? idle : asleep; }

#else
static task *scheduled;

void schedule(task *next) { scheduled = next; }

void check(void) {
  blink(1);
  expect(scheduled == blink, "blink scheduled another task");
  sample(2);
  expect(scheduled == sample, "sample scheduled another task");
  expect(state(0) != state(1), "two functions have one address");
  state(0)(3);
  state(1)(4);
}
#endif
