/* A flash driver for docs/safety.md. While the flash is being erased, no code in it can run. */
#include <stdint.h>

extern volatile uint32_t flash_status, flash_command;

static void wait(void) {
  while (flash_status & 1)
    continue;
}

__attribute__((section(".ramfunc"))) void erase(uint32_t page) {
  flash_command = page << 8 | 2;
  wait();
}
