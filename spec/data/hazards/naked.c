/* Equal naked handlers. Each depends on the registers being exactly as the hardware left them. */
#include "hazard.h"

void first_stub(void), second_stub(void);
extern volatile uintptr_t seen;

#ifndef HARNESS
#ifdef __thumb__
#define BODY "ldr r0, =seen\n mov r1, lr\n str r1, [r0]\n bx lr\n .ltorg"
#else
#define BODY "csrw mscratch, t0\n la t0, seen\n sw t1, (t0)\n csrr t0, mepc\n addi t0, t0, 4\n" \
             "csrw mepc, t0\n csrr t0, mscratch\n mret"
#endif
__attribute__((naked, aligned(4))) void first_stub(void) { __asm__ volatile(BODY); }
__attribute__((naked, aligned(4))) void second_stub(void) { __asm__ volatile(BODY); }

static unsigned switch_task(unsigned task) { CHURN(task); return note(task + 1); }
unsigned yield(unsigned task) { return switch_task(task) + switch_task(task + 2); }
unsigned block(unsigned task) { CHURN(task); return switch_task(task); }

#else
unsigned yield(unsigned), block(unsigned);
volatile uintptr_t seen;

static void enter(void (*stub)(void)) {
  seen = 0;
#ifdef __thumb__
  vectors[11] = stub;
  __asm__ volatile("svc 0" ::: "memory");
  expect(seen == 0xfffffff9, "a naked handler did not get EXC_RETURN in lr");
#else
  uintptr_t before, after;
  __asm__ volatile("csrrw t2, mtvec, %2\n li t1, 77\n mv %0, ra\n ecall\n mv %1, ra\n csrw mtvec, t2"
                   : "=&r"(before), "=&r"(after) : "r"(stub) : "t1", "t2", "ra", "memory");
  expect(seen == 77 && before == after, "a naked handler lost a register");
#endif
}

void check(void) {
  enter(first_stub);
  enter(second_stub);
  note(yield(3) + block(4));
}
#endif
