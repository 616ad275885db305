#include "../hazard.h"
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

static void (*volatile on_tick)(void);

void print(const char *text) { write(STDOUT_FILENO, text, strlen(text)); }
void quit(int status) { _exit(status); }

static void protect_flash(int access) {
  expect(mprotect(flash_start, flash_end - flash_start, access) == 0, "mprotect failed");
}

void flash_off(void) { protect_flash(PROT_NONE); }
void flash_on(void) { protect_flash(PROT_READ | PROT_EXEC); }

static void alarm_rang(int number) {
  if (on_tick)
    on_tick();
}

void set_timer(void (*tick)(void)) {
  struct timeval period = {0, tick ? 200 : 0};
  on_tick = tick;
  signal(SIGALRM, alarm_rang);
  setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

int main(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  return run_check();
}
