/* Equal variadic functions, which a thunk cannot forward to, with arguments of every size. */
#include "hazard.h"
#include <stdarg.h>

unsigned log_info(const char *format, ...), log_error(const char *format, ...), log_both(unsigned);

#ifndef HARNESS
static unsigned sum_list(const char *format, va_list list) {
  unsigned sum = 0;
  for (; *format; format++) {
    if (*format == 'i')
      sum = sum * 3 + va_arg(list, unsigned);
    else if (*format == 'l')
      sum += va_arg(list, unsigned long long) >> 20;
    else
      sum ^= (int)va_arg(list, double);
  }
  return sum;
}

#define LOGGER(name, level)                                                                        \
  unsigned name(const char *format, ...) {                                                         \
    va_list list, again;                                                                           \
    va_start(list, format);                                                                        \
    va_copy(again, list);                                                                          \
    CHURN(level);                                                                                  \
    unsigned sum = sum_list(format, list) + 2 * sum_list(format, again);                           \
    va_end(again);                                                                                 \
    va_end(list);                                                                                  \
    return sum;                                                                                    \
  }
LOGGER(log_info, 1) LOGGER(log_error, 1) static LOGGER(log_debug, 2)

unsigned log_both(unsigned x) { return log_debug("il", x, 5ull << 33) + log_debug("di", 2.5, x); }

#else
void check(void) {
  note(log_info("ildiiiiiil", 1, 3ull << 40, 7.5, 2, 3, 4, 5, 6, 7, 9ull << 30));
  note(log_error("dliiiiiiid", 99.0, 1ull << 35, 1, 2, 3, 4, 5, 6, 7, 12.0));
  note(log_both(8));
}
#endif
