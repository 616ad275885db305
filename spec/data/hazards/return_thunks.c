/* Built so that every return goes through a thunk, as in a hardened kernel. */
#include "hazard.h"

unsigned map_page(unsigned), unmap_page(unsigned), pin_page(unsigned);

#ifndef HARNESS
unsigned map_page(unsigned page) { CHURN(page); return page & 1 ? note(page) + 1 : 0; }
unsigned unmap_page(unsigned page) { CHURN(page); return page > 2 ? cell[0] : 1; }
unsigned pin_page(unsigned page) { CHURN(page); return page * 9; }

#else
#include "harness/stepping.h"

__attribute__((naked)) void __x86_return_thunk(void) { __asm__("ret"); }

static void forbid_ret(const unsigned char *code) { expect(code[0] != 0xc3, "a return bypasses the thunk"); }

void check(void) {
  step_with(forbid_ret);
  note(map_page(1));
  note(unmap_page(3));
  note(pin_page(5));
  stop_stepping();
}
#endif
