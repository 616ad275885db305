/* Functions with a buffer on the stack. Each must notice that its canary no longer matches. */
#include "hazard.h"

typedef unsigned parser(unsigned);
parser parse_name, parse_path, parse_either, unprotected;
void fill(char *buffer, unsigned size);

#ifndef HARNESS
#define PARSE(size) char buffer[24]; CHURN(size); fill(buffer, size); CHURN(buffer[1])

static unsigned parse_field(unsigned size) { PARSE(size); return buffer[2] + 1; }

unsigned parse_name(unsigned size) { PARSE(size); return buffer[0]; }
unsigned parse_path(unsigned size) { PARSE(size); return buffer[0]; }
unsigned parse_either(unsigned size) { return size > 9 ? parse_field(size) + 1 : parse_field(4) * 2; }
__attribute__((no_stack_protector)) unsigned unprotected(unsigned size) { return parse_field(size) + 3; }

#else
/* Changing the guard while a function runs has the effect of overwriting its canary. */
uintptr_t __stack_chk_guard = 0x5eed1e55;
static int attacking;
static void *escape[5];

void fill(char *buffer, unsigned size) {
  for (unsigned i = 0; i < size; i++)
    buffer[i] = i + 1;
  __stack_chk_guard += attacking;
}

void __stack_chk_fail(void) {
  expect(attacking, "a sound canary was rejected");
  __builtin_longjmp(escape, 1);
}

NOINLINE static void attack(parser *parse) {
  attacking = 1;
  if (__builtin_setjmp(escape) == 0) {
    parse(12);
    expect(0, "a bad canary went unnoticed");
  }
  attacking = 0;
}

void check(void) {
  static parser *const parsers[] = {parse_name, parse_path, parse_either, unprotected};
  for (int i = 0; i < 4; i++) {
    note(parsers[i](12));
    attack(parsers[i]);
  }
}
#endif
