#include "../hazard.h"

#define REGISTER(address) (*(volatile unsigned *)(address))
#define SYST_CSR REGISTER(0xe000e010)
#define SYST_RVR REGISTER(0xe000e014)
#define SYST_CVR REGISTER(0xe000e018)
enum { SYSTICK = 15 };

void start(void);
extern char stack_top[];

void (*volatile vectors[32])(void);

void semihost(unsigned operation, uintptr_t argument) {
  register unsigned r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

static void fault(void) { expect(0, "the processor faulted"); }

/* Cortex-M0 cannot move its vector table. This jumps to the handler with lr and sp untouched. */
__attribute__((naked)) static void dispatch(void) {
  __asm__("mrs r0, ipsr\n lsls r0, r0, #2\n ldr r1, =vectors\n ldr r0, [r1, r0]\n bx r0\n .ltorg");
}

void set_timer(void (*tick)(void)) {
  SYST_CSR = 0;
  if (!tick)
    return;
  vectors[SYSTICK] = tick;
  SYST_RVR = 210;
  SYST_CVR = 0;
  SYST_CSR = 7;
}

void reset(void) {
  for (int i = 0; i < 32; i++)
    vectors[i] = fault;
  start();
}

__attribute__((section(".boot"), used)) static void *const table[32] = {
    stack_top, reset, [2 ... 31] = dispatch};
