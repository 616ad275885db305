#include "../hazard.h"

#define MTIME (*(volatile unsigned *)0x200bff8)
#define MTIMECMP ((volatile unsigned *)0x2004000)
enum { MIE_TIMER = 0x80, MSTATUS_MIE = 8, PERIOD = 131 };

static void (*volatile on_tick)(void);

__attribute__((naked, aligned(16))) void semihost(unsigned operation, uintptr_t argument) {
  __asm__(".option push\n .option norvc\n slli x0, x0, 31\n ebreak\n srai x0, x0, 7\n"
          ".option pop\n ret");
}

__attribute__((interrupt("machine"), aligned(4), used)) static void trap(void) {
  int cause;
  __asm__ volatile("csrr %0, mcause" : "=r"(cause));
  expect(cause < 0, "the processor faulted");
  MTIMECMP[0] = MTIME + PERIOD;
  on_tick();
}

void set_timer(void (*tick)(void)) {
  __asm__ volatile("csrc mie, %0" ::"r"(MIE_TIMER) : "memory");
  if (!tick)
    return;
  on_tick = tick;
  MTIMECMP[1] = 0;
  MTIMECMP[0] = MTIME + PERIOD;
  __asm__ volatile("csrs mie, %0\n csrs mstatus, %1" ::"r"(MIE_TIMER), "r"(MSTATUS_MIE) : "memory");
}

__attribute__((naked, section(".boot"))) void reset(void) {
  __asm__("la sp, stack_top\n la t0, trap\n csrw mtvec, t0\n tail start");
}
