/* Functions that return twice. What they held at setjmp must survive the code that runs after it. */
#include "hazard.h"
#include <setjmp.h>

extern jmp_buf recovery;
void fail_if(unsigned failed);
unsigned load(unsigned), store(unsigned), retry(unsigned);

#ifndef HARNESS
static unsigned attempt(unsigned job) {
  volatile unsigned stage = 0;
  unsigned a = note(job * 3), b = note(job + 7), c = note(job ^ 9);
  CHURN(job);
  if (setjmp(recovery))
    return a + b * stage + c;
  stage = 1;
  unsigned d = note(cell[0]), e = note(cell[1]), f = note(cell[2]), g = note(cell[3]);
  fail_if(job & 1);
  stage = 2;
  fail_if(job & 2);
  return d + e * f + g;
}

unsigned load(unsigned job) { return attempt(job) + attempt(job + 1); }
unsigned store(unsigned job) { return attempt(job) + attempt(job + 1); }

unsigned retry(unsigned job) {
  volatile unsigned tries = 0;
  CHURN(job);
  setjmp(recovery);
  CHURN(tries);
  fail_if(++tries < 3);
  return tries + job;
}

#else
jmp_buf recovery;

void fail_if(unsigned failed) {
  volatile unsigned litter[64];
  for (int i = 0; i < 64; i++)
    litter[i] = ~0u;
  if (failed)
    longjmp(recovery, 1);
}

void check(void) {
  note(load(1));
  note(store(3));
  expect(retry(10) == 13, "a count was lost across longjmp");
}
#endif
