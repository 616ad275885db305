/* An allocator that records who called it. */
#include "hazard.h"

extern void *volatile owner;
unsigned take(unsigned), give(unsigned), grow(unsigned), regrow(unsigned);

#ifndef HARNESS
#define RECORD(size) do { CHURN(size); owner = __builtin_return_address(0); CHURN(7); } while (0)

unsigned take(unsigned size) { RECORD(size); if (size & 1) cell[6]++; return size; }
unsigned give(unsigned size) { RECORD(size); while (cell[6] & 3) cell[6]++; return 0; }
unsigned grow(unsigned size) { RECORD(size); if (size > 2) note(size); return size * 2; }
unsigned regrow(unsigned size) { RECORD(size); if (size > 2) note(size); return size * 2; }

#else
void *volatile owner;

static unsigned reference(unsigned size) {
  owner = __builtin_return_address(0);
  return size;
}

NOINLINE static void *owner_after(unsigned (*volatile allocate)(unsigned)) {
  note(allocate(3));
  return owner;
}

void check(void) {
  static unsigned (*const allocators[])(unsigned) = {take, give, grow, regrow};
  for (int i = 0; i < 4; i++)
    expect(owner_after(allocators[i]) == owner_after(reference), "the return address is another frame's");
}
#endif
