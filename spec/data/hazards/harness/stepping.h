/* x86-64: shows a function each instruction in flash, just before it runs. */
#include <signal.h>
#include <ucontext.h>

enum { TRAP_FLAG = 0x100 };
static void (*volatile inspector)(const unsigned char *code);

static void on_step(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const unsigned char *code = (const unsigned char *)registers[REG_RIP];
  if (!inspector) {
    registers[REG_EFL] &= ~TRAP_FLAG;
    return;
  }
  registers[REG_EFL] |= TRAP_FLAG;
  if (code >= flash_start && code < flash_end)
    inspector(code);
}

static void step_with(void (*inspect)(const unsigned char *code)) {
  inspector = inspect;
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
  __asm__ volatile("int3" ::: "memory");
}

static void stop_stepping(void) { inspector = NULL; }
