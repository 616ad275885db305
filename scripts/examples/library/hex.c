#include "codes.h"

static char digit_of(unsigned value) { return (char)(value < 10 ? '0' + value : 'a' + value - 10); }

static int value_of(char digit) {
  if (digit >= '0' && digit <= '9')
    return digit - '0';
  if (digit >= 'a' && digit <= 'f')
    return digit - 'a' + 10;
  if (digit >= 'A' && digit <= 'F')
    return digit - 'A' + 10;
  return -1;
}

void hex_encode(char *out, const uint8_t *bytes, size_t count) {
  for (size_t i = 0; i < count; i++) {
    *out++ = digit_of(bytes[i] >> 4);
    *out++ = digit_of(bytes[i] & 15);
  }
  *out = 0;
}

size_t hex_decode(uint8_t *out, size_t most, const char *digits) {
  size_t count = 0;
  for (; count < most && value_of(digits[0]) >= 0 && value_of(digits[1]) >= 0; digits += 2)
    out[count++] = (uint8_t)(value_of(digits[0]) * 16 + value_of(digits[1]));
  return count;
}
