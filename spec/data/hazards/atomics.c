/* Counters and a mailbox that the main loop shares with a timer. Cortex-M0 has no atomic
 * instructions, so there the interrupts are masked instead. */
#include "hazard.h"

extern unsigned total, ticks, letter, posted;
void on_timer(void), start_ticks(void);
unsigned count_until(unsigned last_tick), receive(void);

#ifndef HARNESS
#ifdef __ARM_ARCH_6M__
#define LOAD(word, order) ({ unsigned got = *(volatile unsigned *)&word; __atomic_signal_fence(order); got; })
#define STORE(word, value, order) (__atomic_signal_fence(order), *(volatile unsigned *)&word = value)

static void add(unsigned amount) {
  unsigned mask;
  __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(mask)::"memory");
  total += amount;
  __asm__ volatile("msr primask, %0" ::"r"(mask) : "memory");
}
#define add_slowly add
#else
#define LOAD(word, order) __atomic_load_n(&word, order)
#define STORE(word, value, order) __atomic_store_n(&word, value, order)

static void add(unsigned amount) { __atomic_fetch_add(&total, amount, __ATOMIC_RELAXED); }

static void add_slowly(unsigned amount) {
  unsigned old = __atomic_load_n(&total, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&total, &old, old + amount, 1, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED)) {
  }
}
#endif

void on_timer(void) {
  add(1);
  letter = 42;
  STORE(posted, 1, __ATOMIC_RELEASE);
  STORE(ticks, ticks + 1, __ATOMIC_RELAXED);
}

unsigned count_until(unsigned last_tick) {
  unsigned added = 0;
  while (LOAD(ticks, __ATOMIC_RELAXED) < last_tick) {
    add(2);
    add_slowly(3);
    add_slowly(4);
    added += 9;
  }
  return added;
}

unsigned receive(void) {
  unsigned before = letter;
  start_ticks();
  while (!LOAD(posted, __ATOMIC_ACQUIRE)) {
  }
  return letter - before;
}

#else
unsigned total, ticks, letter, posted;

void start_ticks(void) { set_timer(on_timer); }

void check(void) {
  expect(receive() == 42, "the mailbox was read before it was posted");
  unsigned added = count_until(60);
  set_timer(NULL);
  expect(total == added + ticks, "an update was lost");
}
#endif
