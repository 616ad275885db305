/* What the boards share: starting, semihosting and the flash. */
#include "../hazard.h"

enum { SYS_WRITE0 = 0x04, SYS_EXIT = 0x18, APPLICATION_EXIT = 0x20026, RUN_TIME_ERROR = 0x20023 };

void semihost(unsigned operation, uintptr_t argument);
extern void (*constructors_start[])(void), (*constructors_end[])(void);

static unsigned char saved_flash[0x8000];

void print(const char *text) { semihost(SYS_WRITE0, (uintptr_t)text); }

void quit(int status) {
  for (;;)
    semihost(SYS_EXIT, status == 0 ? APPLICATION_EXIT : RUN_TIME_ERROR);
}

/* 0xde bytes are an undefined instruction in Thumb, and zeros are one in RISC-V. */
#ifdef __thumb__
#define WIPED 0xde
#else
#define WIPED 0
#endif

void flash_off(void) {
  volatile unsigned char *flash = flash_start;
  expect(flash_end - flash_start <= sizeof saved_flash, "the flash is too small");
  for (int i = 0; i < flash_end - flash_start; i++) {
    saved_flash[i] = flash[i];
    flash[i] = WIPED;
  }
}

void flash_on(void) {
  volatile unsigned char *flash = flash_start;
  for (int i = 0; i < flash_end - flash_start; i++)
    flash[i] = saved_flash[i];
}

void start(void) {
  for (void (**constructor)(void) = constructors_start; constructor < constructors_end; constructor++)
    (*constructor)();
  quit(run_check());
}
