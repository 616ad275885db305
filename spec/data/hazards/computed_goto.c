/* Two equal interpreters, each of which must jump to its own labels. */
#include "hazard.h"

unsigned run_a(const unsigned char *code), run_b(const unsigned char *code);

#ifndef HARNESS
#define INTERPRETER(name)                                                                          \
  static unsigned name(const unsigned char *code, unsigned top) {                                  \
    static const void *const labels[] = {&&halt, &&add, &&shift, &&skip};                          \
    goto *labels[*code++];                                                                         \
  add:                                                                                             \
    CHURN(top);                                                                                    \
    top += *code++;                                                                                \
    goto *labels[*code++];                                                                         \
  shift:                                                                                           \
    CHURN(top);                                                                                    \
    top <<= 2;                                                                                     \
    goto *labels[*code++];                                                                         \
  skip:                                                                                            \
    code += top & 1;                                                                               \
    goto *labels[*code++];                                                                         \
  halt:                                                                                            \
    return top;                                                                                    \
  }
INTERPRETER(first)
INTERPRETER(second)

unsigned run_a(const unsigned char *code) { return first(code, 1) + first(code, 2); }
unsigned run_b(const unsigned char *code) { return second(code, 3) ^ second(code, 4); }

#else
void check(void) {
  static const unsigned char code[] = {1, 4, 3, 2, 2, 1, 9, 3, 2, 0};
  note(run_a(code));
  note(run_b(code));
}
#endif
