#ifndef CODES_H
#define CODES_H

#include <stddef.h>
#include <stdint.h>

uint32_t crc32(const uint8_t *bytes, size_t count);

/* Writes two digits for each byte, and a zero after them. */
void hex_encode(char *out, const uint8_t *bytes, size_t count);

/* Returns the number of bytes, which is less than `most` if the digits end sooner. */
size_t hex_decode(uint8_t *out, size_t most, const char *digits);

#endif
