/* Six checksums, each compared with its published value for the text "123456789". */
#include <stdint.h>
#include <stdio.h>

static uint32_t crc32(const uint8_t *data, size_t size) {
  static uint32_t table[256];
  if (!table[1]) {
    for (uint32_t byte = 0; byte < 256; byte++) {
      uint32_t remainder = byte;
      for (int bit = 0; bit < 8; bit++)
        remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320u : 0);
      table[byte] = remainder;
    }
  }
  uint32_t crc = ~0u;
  while (size--)
    crc = crc >> 8 ^ table[(crc ^ *data++) & 255];
  return ~crc;
}

/* The CCITT polynomial, starting from all ones. */
static uint32_t crc16(const uint8_t *data, size_t size) {
  uint16_t crc = 0xffff;
  for (size_t i = 0; i < size; i++) {
    crc ^= (uint16_t)(data[i] << 8);
    for (int bit = 0; bit < 8; bit++)
      crc = (uint16_t)(crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1);
  }
  return crc;
}

static uint32_t crc8(const uint8_t *data, size_t size) {
  uint8_t crc = 0;
  for (size_t i = 0; i < size; i++) {
    crc ^= data[i];
    for (int bit = 0; bit < 8; bit++)
      crc = (uint8_t)(crc & 0x80 ? crc << 1 ^ 7 : crc << 1);
  }
  return crc;
}

static uint32_t adler32(const uint8_t *data, size_t size) {
  uint32_t low = 1, high = 0;
  while (size > 0) {
    size_t run = size < 5552 ? size : 5552; /* The most that cannot overflow. */
    for (size -= run; run > 0; run--) {
      low += *data++;
      high += low;
    }
    low %= 65521;
    high %= 65521;
  }
  return high << 16 | low;
}

static uint32_t fletcher16(const uint8_t *data, size_t size) {
  uint32_t low = 0, high = 0;
  for (size_t i = 0; i < size; i++) {
    low = (low + data[i]) % 255;
    high = (high + low) % 255;
  }
  return high << 8 | low;
}

static uint32_t fnv1a(const uint8_t *data, size_t size) {
  uint32_t hash = 2166136261u;
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ data[i]) * 16777619u;
  return hash;
}

static const struct {
  const char *name;
  uint32_t (*sum)(const uint8_t *, size_t);
  uint32_t check;
} algorithms[] = {
    {"crc32", crc32, 0xcbf43926u},
    {"crc16", crc16, 0x29b1},
    {"crc8", crc8, 0xf4},
    {"adler32", adler32, 0x091e01deu},
    {"fletcher16", fletcher16, 0x1ede},
    {"fnv1a", fnv1a, 0xbb86b11cu},
};

static void fill(uint8_t *data, size_t size) {
  uint32_t state = 2463534242u;
  for (size_t i = 0; i < size; i++) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    data[i] = (uint8_t)(state >> 11);
  }
}

/* Each of these notices every single flipped bit. */
static int missed_flips(uint32_t (*sum)(const uint8_t *, size_t), uint8_t *data, size_t size) {
  int missed = 0;
  uint32_t before = sum(data, size);
  for (size_t bit = 0; bit < size * 8; bit++) {
    data[bit / 8] ^= (uint8_t)(1 << bit % 8);
    missed += sum(data, size) == before;
    data[bit / 8] ^= (uint8_t)(1 << bit % 8);
  }
  return missed;
}

int main(void) {
  static uint8_t data[1 << 17];
  int wrong = 0;
  fill(data, sizeof data);
  for (size_t i = 0; i < sizeof algorithms / sizeof *algorithms; i++) {
    wrong += algorithms[i].sum((const uint8_t *)"123456789", 9) != algorithms[i].check;
    wrong += missed_flips(algorithms[i].sum, data, 64);
    printf("%-10s %08lx\n", algorithms[i].name,
           (unsigned long)algorithms[i].sum(data, sizeof data));
  }
  return wrong != 0;
}
