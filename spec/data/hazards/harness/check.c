/* The part of the harness that is the same on every target. */
#include "../hazard.h"

volatile unsigned cell[8];
static unsigned digest;

unsigned note(unsigned value) {
  digest = (digest ^ value) * 16777619 + 1;
  return value;
}

void expect(int holds, const char *otherwise) {
  if (holds)
    return;
  print(otherwise);
  print("\n");
  quit(1);
}

int run_check(void) {
  static char line[] = "digest ........\n";
  check();
  for (int i = 0; i < 8; i++)
    note(cell[i]);
  for (int i = 0; i < 8; i++)
    line[7 + i] = "0123456789abcdef"[digest >> 4 * i & 15];
  print(line);
  return 0;
}
