/* Exceptions that pass through repeated code and destructors, to handlers that differ only in type. */
#include "hazard.h"

struct Timeout { unsigned code; };
struct Refusal { unsigned code; };
void transfer(unsigned job);
unsigned catch_timeout(unsigned), catch_refusal(unsigned), pass_on(unsigned);

#ifndef HARNESS
namespace {
struct Lock {
  unsigned id;
  ~Lock() { cell[6] = cell[6] * 5 + note(id); }
};

void locked(unsigned job) {
  Lock outer{job};
  CHURN(job);
  transfer(job);
  Lock inner{job + 1};
  CHURN(job);
  transfer(job >> 2);
}

template <class Caught> unsigned guard(unsigned job) {
  try {
    locked(job);
  } catch (const Caught &caught) {
    CHURN(caught.code);
    return caught.code;
  }
  return 0;
}
} // namespace

unsigned catch_timeout(unsigned job) { return guard<Timeout>(job); }
unsigned catch_refusal(unsigned job) { return guard<Refusal>(job); }

unsigned pass_on(unsigned job) {
  CHURN(job);
  transfer(job);
  try {
    locked(job);
  } catch (...) {
    cell[7]++;
    throw;
  }
  return 1;
}

#else
void transfer(unsigned job) {
  if (job % 4 == 1)
    throw Timeout{job + 100};
  if (job % 4 == 2)
    throw Refusal{job + 200};
}

void check() {
  static unsigned (*const callers[])(unsigned) = {catch_timeout, catch_refusal, pass_on};
  for (auto caller : callers) {
    for (unsigned job = 0; job < 9; job++) {
      try {
        note(caller(job));
      } catch (const Timeout &timeout) {
        note(timeout.code * 3);
      } catch (const Refusal &refusal) {
        note(refusal.code * 5);
      }
    }
  }
}
#endif
