/* Python runs its handler for Ctrl-C only between its own instructions. This one comes first, and
 * sets the flag that ends the core's waits, so that a long call returns to Python at once. */
#include <lope/base.h>

#include <signal.h>

LOPE_API lope_flag lope_python_interrupt;
LOPE_API void lope_python_watch(void);

static struct sigaction pythons;

static void handle(int number) {
  lope_python_interrupt = 1;
  pythons.sa_handler(number);
}

void lope_python_watch(void) {
  struct sigaction now;
  sigaction(SIGINT, NULL, &now);
  bool is_plain =
      now.sa_handler != SIG_DFL && now.sa_handler != SIG_IGN && !(now.sa_flags & SA_SIGINFO);
  if (is_plain && now.sa_handler != handle) {
    pythons = now;
    now.sa_handler = handle;
    sigaction(SIGINT, &now, NULL);
  }
}
