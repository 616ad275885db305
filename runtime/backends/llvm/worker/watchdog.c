/* Looks at the resident size after every 10 ms of work. A limit on address space would be
 * simpler, but allocators and sanitizers reserve far more than they use. */
#include "pool/wire.h"
#include "worker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static atomic_uint_fast64_t page_limit = UINT64_MAX;

static void look(int signal) {
  (void)signal;
  int saved = errno;
  char text[128] = "";
  int statm = open("/proc/self/statm", O_RDONLY);
  if (statm >= 0 && read(statm, text, sizeof text - 1) > 0) {
    uint64_t pages = 0;
    const char *digit = strchr(text, ' '); /* The second field. */
    for (; digit && digit[1] >= '0'; digit++)
      pages = pages * 10 + (uint64_t)(digit[1] - '0');
    if (pages > page_limit)
      _exit(WIRE_EXIT_MEMORY);
  }
  if (statm >= 0)
    close(statm);
  errno = saved;
}

void watchdog_start(void) {
  sigaction(SIGPROF, &(struct sigaction){.sa_handler = look, .sa_flags = SA_RESTART}, NULL);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
}

void watchdog_set_limit(uint64_t bytes) {
  uint64_t pages = bytes / (uint64_t)getpagesize();
  if (atomic_exchange(&page_limit, pages) > pages)
    look(0);
}
