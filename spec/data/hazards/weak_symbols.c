/* Weak defaults, of which the harness replaces some; aliases; and a weak reference to nothing. */
#include "hazard.h"

unsigned clock_hz(unsigned), bus_hz(unsigned), pin_count(void), boot(unsigned);
unsigned unhandled(unsigned), on_usb(unsigned), on_can(unsigned), crc(unsigned), crc_v1(unsigned);
extern const unsigned revision;

#ifndef HARNESS
#define WEAK __attribute__((weak))

WEAK const unsigned revision = 1;
WEAK unsigned clock_hz(unsigned divider) { CHURN(divider); return 8; }
WEAK unsigned bus_hz(unsigned divider) { CHURN(divider); return 8; }
WEAK unsigned pin_count(void) { return 16; }
WEAK unsigned absent(unsigned);

unsigned unhandled(unsigned line) { CHURN(line); return 8; }
unsigned on_usb(unsigned) __attribute__((weak, alias("unhandled")));
unsigned on_can(unsigned) __attribute__((weak, alias("unhandled")));

static unsigned fold(unsigned word) { CHURN(word); return word >> 1; }
static unsigned fold_again(unsigned word) { CHURN(word); return word >> 1; }
unsigned crc(unsigned) __attribute__((alias("fold")));
unsigned crc_v1(unsigned) __attribute__((alias("fold")));

unsigned boot(unsigned mode) {
  if (absent)
    return absent(mode);
  note(fold(mode));
  note(fold_again(mode + 1));
  note(fold_again(mode + 2));
  return clock_hz(1) + bus_hz(1) + pin_count() + on_usb(1) + on_can(1);
}

#else
unsigned clock_hz(unsigned divider) { return 1000; }
unsigned pin_count(void) { return 2000; }
unsigned on_usb(unsigned line) { return 4000; }

void check(void) {
  unsigned (*volatile first)(unsigned) = crc, (*volatile second)(unsigned) = on_can;
  expect(boot(6) == 7016, "a weak default is used in place of its replacement");
  expect(first == crc_v1 && second == unhandled, "an alias has an address of its own");
  note(crc(9) + revision);
}
#endif
