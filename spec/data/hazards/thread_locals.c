/* A shared library whose functions differ only in the thread-local variable that they use. */
#include "hazard.h"

unsigned count_reads(unsigned), count_writes(unsigned), count_errors(unsigned), count_all(void);

#ifndef HARNESS
__thread unsigned reads = 10;
static __thread unsigned writes = 20;
static __thread unsigned errors __attribute__((tls_model("initial-exec")));

static unsigned bump(unsigned *counter, unsigned by) { CHURN(by); return *counter += note(by); }

unsigned count_reads(unsigned by) { return bump(&reads, by); }
unsigned count_writes(unsigned by) { return bump(&writes, by); }
unsigned count_errors(unsigned by) { return bump(&errors, by); }
unsigned count_all(void) { CHURN(reads); CHURN(writes); CHURN(errors); return reads + writes + errors; }

#else
#include <pthread.h>

static void *count(void *unused) {
  expect(count_reads(1) == 11 && count_writes(2) == 22 && count_errors(3) == 3, "threads share a variable");
  return NULL;
}

void check(void) {
  pthread_t thread;
  count(NULL);
  expect(pthread_create(&thread, NULL, count, NULL) == 0, "no thread could start");
  pthread_join(thread, NULL);
  expect(count_all() == 36, "another thread changed a variable");
}
#endif
