/* A driver whose every access must keep its place, width and order. The device is at an address that
 * faults, and the harness decodes each faulting instruction. */
#include "hazard.h"

struct device { uint8_t bytes[4]; uint16_t halves[2]; uint32_t words[4]; };
typedef void routine(volatile struct device *, unsigned);
routine reset_device, restart_device, drain, configure;

#ifndef HARNESS
static void clear(volatile struct device *device) {
  device->bytes[0] = 0, device->bytes[1] = 0, device->bytes[2] = 0, device->bytes[3] = 0;
  device->halves[0] = 0, device->halves[1] = 0;
  device->words[0] = 0, device->words[1] = 0;
}

void reset_device(volatile struct device *device, unsigned mode) { clear(device); device->words[2] = mode; }
void restart_device(volatile struct device *device, unsigned mode) { clear(device); device->words[2] = mode; }

void drain(volatile struct device *device, unsigned count) {
  for (unsigned i = 0; i < count; i++)
    (void)device->words[3];
  device->bytes[0] = device->words[0] >> 8;
  device->bytes[1] = device->words[1];
  device->words[2] |= 0xff00;
}

void configure(volatile struct device *device, unsigned mode) {
  if (mode & 1)
    device->halves[0] = 1, device->words[0] = 2;
  else
    device->words[0] = 2, device->halves[0] = 1;
  for (unsigned i = 0; i < 4; i++)
    device->bytes[i] = mode;
  device->words[1] = 1, device->words[1] = 1;
}

#else
#ifdef __riscv
#define DEVICE 0x01000000

__attribute__((interrupt("machine"), aligned(4))) static void on_access(void) {
  const uint16_t *code;
  unsigned address;
  __asm__ volatile("csrr %0, mepc\n csrr %1, mtval" : "=r"(code), "=r"(address));
  expect(address - DEVICE < sizeof(struct device), "the processor faulted");
  int compressed = (*code & 3) != 3;
  note(address - DEVICE);
  note(compressed ? 2 : *code >> 12 & 3);          /* The width. */
  note(compressed ? *code >> 15 : *code >> 5 & 1); /* Whether it stores. */
  __asm__ volatile("csrw mepc, %0" ::"r"(code + (compressed ? 1 : 2)));
}

static void trap_accesses(void) { __asm__ volatile("csrw mtvec, %0" ::"r"(on_access)); }
#else
#include <signal.h>
#include <ucontext.h>
#define DEVICE 0x800

static void on_access(int number, siginfo_t *info, void *context) {
  mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
  uint32_t code = *(const uint32_t *)machine->pc;
  uintptr_t offset = (uintptr_t)info->si_addr - DEVICE;
  expect(offset < sizeof(struct device), "the processor faulted");
  expect((code & 0x3e000000) == 0x38000000, "an access is paired or uses a vector register");
  note(offset);
  note(code >> 30);            /* The width. */
  note((code >> 22 & 3) == 0); /* Whether it stores. */
  if ((code & 0x01200400) == 0x400) /* It writes its base register back. */
    machine->regs[code >> 5 & 31] += (int32_t)(code << 11) >> 23;
  machine->pc += 4;
}

static void trap_accesses(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_access, .sa_flags = SA_SIGINFO}, NULL);
}
#endif

void check(void) {
  static routine *const routines[] = {reset_device, restart_device, drain, configure, configure};
  trap_accesses();
  for (unsigned i = 0; i < 5; i++)
    routines[i]((volatile struct device *)DEVICE, i);
}
#endif
