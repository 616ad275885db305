/* The functions that a compiler may call even in a freestanding program. A program may replace them. */
#include <stddef.h>

#define WEAK __attribute__((weak))

WEAK void *memmove(void *to, const void *from, size_t size) {
  volatile char *target = to;
  const char *source = from;
  for (size_t i = 0; i < size; i++) {
    size_t at = to < from ? i : size - 1 - i;
    target[at] = source[at];
  }
  return to;
}

WEAK void *memcpy(void *to, const void *from, size_t size) { return memmove(to, from, size); }

WEAK void *memset(void *to, int byte, size_t size) {
  for (size_t i = 0; i < size; i++)
    ((volatile char *)to)[i] = byte;
  return to;
}

WEAK int memcmp(const void *left, const void *right, size_t size) {
  const unsigned char *a = left, *b = right;
  for (size_t i = 0; i < size; i++)
    if (a[i] != b[i])
      return a[i] - b[i];
  return 0;
}

#ifdef __arm__
#define AEABI(n)                                                                                   \
  void __aeabi_memcpy##n(void *to, const void *from, size_t size) { memcpy(to, from, size); }      \
  void __aeabi_memmove##n(void *to, const void *from, size_t size) { memmove(to, from, size); }    \
  void __aeabi_memset##n(void *to, size_t size, int byte) { memset(to, byte, size); }              \
  void __aeabi_memclr##n(void *to, size_t size) { memset(to, 0, size); }
AEABI() AEABI(4) AEABI(8)
#endif
