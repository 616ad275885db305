/* Interrupt handlers: two are equal, and three share their first half with an ordinary function.
 * Each must return from the interrupt once, with the interrupted code's registers intact. */
#include "hazard.h"

void on_rx(void), on_tx(void), on_edge(void), on_level(void), on_error(void);
void poll(void), acknowledge(void);

#ifndef HARNESS
#ifdef __thumb__
#define HANDLER __attribute__((interrupt("IRQ")))
#else
#define HANDLER __attribute__((interrupt("machine"), aligned(4)))
#endif

static void count(unsigned line) { cell[6] += line; cell[7] ^= cell[6] << line; }

HANDLER void on_rx(void) { acknowledge(); note(cell[2] * 3); count(1); note(cell[7] + 9); }
HANDLER void on_tx(void) { acknowledge(); note(cell[2] * 3); count(1); note(cell[7] + 9); }
HANDLER void on_edge(void) { CHURN(5); if (cell[0] & 1) count(2); acknowledge(); }
HANDLER void on_level(void) { CHURN(5); while (cell[6] & 3) cell[6]++; acknowledge(); }
HANDLER void on_error(void) { CHURN(5); if (cell[1] > 9) cell[7]--; acknowledge(); }
void poll(void) { CHURN(5); if (cell[3] < 4) count(3); }

#else
static volatile unsigned served;

#ifdef __thumb__
void acknowledge(void) { served++; }

/* Raises PendSV, and returns zero if the registers survive. */
__attribute__((naked)) static unsigned take_interrupt(void) {
  __asm__("push {r4-r7, lr}\n .irp n, 2,3,4,5,6,7\n movs r\\n, #\\n\n .endr\n"
          "ldr r0, =0xe000ed04\n ldr r1, =0x10000000\n str r1, [r0]\n dsb\n isb\n movs r0, #0\n"
          ".irp n, 2,3,4,5,6,7\n subs r\\n, #\\n\n orrs r0, r\\n\n .endr\n pop {r4-r7, pc}\n .ltorg");
}

static unsigned interrupt_with(void (*handler)(void)) {
  vectors[14] = handler;
  return take_interrupt();
}
#else
#define MSIP (*(volatile unsigned *)0x2000000)
#define SCRATCH ".irp n, 1,5,6,7,11,12,13,14,15,16,17,28,29,30,31\n"

void acknowledge(void) {
  unsigned status;
  __asm__ volatile("csrr %0, mstatus" : "=r"(status));
  expect(!(status & 8), "interrupts came back on inside a handler");
  MSIP = 0;
  served++;
}

/* Lets the pending software interrupt in, and returns zero if the registers survive. */
__attribute__((naked)) static unsigned take_interrupt(void (*handler)(void)) {
  __asm__("addi sp, sp, -16\n sw ra, (sp)\n csrrw a0, mtvec, a0\n" SCRATCH "li x\\n, \\n\n .endr\n"
          "csrsi mie, 8\n csrsi mstatus, 8\n nop\n csrci mstatus, 8\n csrw mtvec, a0\n li a0, 0\n"
          SCRATCH "addi x\\n, x\\n, -\\n\n or a0, a0, x\\n\n .endr\n"
          "lw ra, (sp)\n addi sp, sp, 16\n ret");
}

static unsigned interrupt_with(void (*handler)(void)) {
  MSIP = 1;
  return take_interrupt(handler);
}
#endif

void check(void) {
  static void (*const handlers[])(void) = {on_rx, on_tx, on_edge, on_level, on_error};
  for (unsigned i = 0; i < 5; i++) {
    expect(interrupt_with(handlers[i]) == 0, "a handler changed a register");
    expect(served == i + 1, "a handler did not run to its end once");
    poll();
  }
}
#endif
