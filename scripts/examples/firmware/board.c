/* Start-up, a timer and an exit for QEMU's mps2-an386. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  volatile uint32_t control, reload, current;
} system_timer;

enum {
  TIMER_ON = 7,
  TIMER_PERIOD = 250,
  HOST_EXIT = 0x18,
  EXIT_GOOD = 0x20026,
  EXIT_BAD = 0x20023
};

extern uint32_t data_source[], data_start[], data_end[], bss_end[], stack_top[];
int run_checksum(void), run_codec(void), run_graph(void), run_interpreter(void), run_protocol(void),
    run_sort(void);
void host_call(uint32_t operation, uintptr_t argument), reset_handler(void);

static volatile unsigned ticks;

void host_call(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

__attribute__((interrupt)) static void timer_handler(void) { ticks++; }

void exit(int status) {
  for (;;)
    host_call(HOST_EXIT, status == 0 ? EXIT_GOOD : EXIT_BAD);
}

static void fault_handler(void) { exit(1); }

void reset_handler(void) {
  const uint32_t *from = data_source;
  for (volatile uint32_t *word = data_start; word < bss_end; word++)
    *word = word < data_end ? *from++ : 0;

  system_timer *timer = (system_timer *)0xE000E010;
  timer->reload = TIMER_PERIOD;
  timer->control = TIMER_ON;
  int failed = run_checksum() || run_codec() || run_graph() || run_interpreter() ||
               run_protocol() || run_sort();
  printf("ticks %u\n", ticks);
  exit(failed || ticks == 0);
}

__attribute__((section(".vectors"), used)) static const void *const vectors[16] = {
    stack_top, reset_handler, fault_handler, fault_handler, [15] = timer_handler};
