#include "codes.h"

#include <string.h>

int main(void) {
  static const char digits[] = "313233343536373839";
  uint8_t bytes[9];
  char again[sizeof digits];
  size_t count = hex_decode(bytes, sizeof bytes, digits);
  hex_encode(again, bytes, count);
  return strcmp(again, digits) != 0 || crc32(bytes, count) != 0xCBF43926;
}
