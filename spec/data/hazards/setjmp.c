/* Functions that return twice. What they held at setjmp must survive the code that runs after it. */
#include "hazard.h"
#include <setjmp.h>

extern jmp_buf recovery;
void fail_if(unsigned failed);
unsigned load(unsigned), store(unsigned), retry(unsigned), crowded(unsigned);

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

/* More values than there are registers. Those from before setjmp look dead on the path that goes on, so
 * their places on the stack seem free for the later ones. */
#define TWELVE(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11)
#define TAKE_OLD(n) unsigned old##n = note(job + n);
#define TAKE_NEW(n) unsigned new##n = note(job * 99 + n);
#define USE_OLD(n) note(old##n);
#define USE_NEW(n) note(new##n);

unsigned crowded(unsigned job) {
  TWELVE(TAKE_OLD)
  if (setjmp(recovery)) {
    TWELVE(USE_OLD)
    return old0 + old1 + old2 + old3 + old4 + old5 + old6 + old7 + old8 + old9 + old10 + old11;
  }
  TWELVE(TAKE_NEW)
  fail_if(job);
  TWELVE(USE_NEW)
  return 0;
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
  expect(crowded(1) == 78, "a value was overwritten after setjmp");
}
#endif
