/* A freestanding program's own memcpy and memset, whose loops must not become calls to themselves. */
#include "hazard.h"

void *memcpy(void *restrict, const void *restrict, size_t), *memset(void *, int, size_t);
unsigned send_frame(const unsigned char *payload, size_t size);

#ifndef HARNESS
void *memcpy(void *restrict to, const void *restrict from, size_t size) {
  for (size_t at = 0; at != size; at++)
    ((char *)to)[at] = ((const char *)from)[at];
  return to;
}

void *memset(void *to, int byte, size_t size) {
  for (char *at = to; size; size--)
    *at++ = byte;
  return to;
}

static struct frame { unsigned char bytes[96]; } building, sent;

unsigned send_frame(const unsigned char *payload, size_t size) {
  for (size_t i = 0; i < sizeof building.bytes; i++)
    building.bytes[i] = 0x55;
  memcpy(building.bytes + 8, payload, size);
  sent = building;
  return sent.bytes[size] + sent.bytes[size + 9];
}

#else
static uintptr_t top;

/* A routine that calls itself never returns, so a timer watches the time and the stack. */
static void watch(void) {
  static unsigned ticks;
  uintptr_t depth = top - (uintptr_t)__builtin_frame_address(0);
  expect(++ticks < 1000 && depth < 4096, "a routine calls itself");
}

void check(void) {
  static unsigned char payload[40], copy[40];
  top = (uintptr_t)__builtin_frame_address(0);
  set_timer(watch);
  memset(payload, 7, sizeof payload);
  memcpy(copy, payload, sizeof copy);
  expect(send_frame(copy, sizeof copy) == 7 + 0x55, "the frame is garbled");
  set_timer(NULL);
}
#endif
