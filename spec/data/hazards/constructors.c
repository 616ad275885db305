/* Constructors, two of them equal, which must each run once and in the order of their priorities. */
#include "hazard.h"

extern volatile unsigned order;
unsigned configured(void);

#ifndef HARNESS
static unsigned baud;

static void ran(unsigned digit) { CHURN(digit); order = order * 10 + digit; }

__attribute__((constructor)) static void start_console(void) { baud = 9600; ran(3); }
__attribute__((constructor(300))) static void start_bus(void) { ran(2); cell[6]++; }
__attribute__((constructor(200))) static void start_other_bus(void) { ran(2); cell[6]++; }
__attribute__((constructor(101))) static void start_clock(void) { ran(1); }

unsigned configured(void) { return baud; }

#else
volatile unsigned order;

void check(void) { expect(order == 1223 && configured() == 9600, "the constructors did not run in order"); }
#endif
