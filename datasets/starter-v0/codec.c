/* LZSS compression and Base64, each checked by a round trip. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { WINDOW = 4096, SHORTEST = 3, LONGEST = 18, SIZE = 20000, BUCKETS = 1024 };

static unsigned bucket_of(const uint8_t *at) {
  return (at[0] * 961u + at[1] * 31u + at[2]) % BUCKETS;
}

static int match_length(const uint8_t *a, const uint8_t *b, int most) {
  int length = 0;
  while (length < most && a[length] == b[length])
    length++;
  return length;
}

/* A byte of flags tells literals from matches for the next eight items. */
static int compress(uint8_t *out, const uint8_t *in, int size) {
  static int latest[BUCKETS], earlier[SIZE];
  int written = 0, flags_at = 0, items = 0;
  memset(latest, -1, sizeof latest);
  for (int at = 0; at < size; items++) {
    int most = size - at < LONGEST ? size - at : LONGEST, length = 1, distance = 0;
    int from = most >= SHORTEST ? latest[bucket_of(in + at)] : -1;
    for (; from >= 0 && at - from < WINDOW; from = earlier[from]) {
      int found = match_length(in + from, in + at, most);
      if (found >= SHORTEST && found > length) {
        length = found;
        distance = at - from;
      }
    }
    if (items % 8 == 0)
      out[flags_at = written++] = 0;
    if (distance) {
      out[flags_at] |= (uint8_t)(1 << items % 8);
      out[written++] = (uint8_t)(distance >> 4);
      out[written++] = (uint8_t)(distance << 4 | (length - SHORTEST));
    } else {
      out[written++] = in[at];
    }
    for (; length > 0; length--, at++) {
      if (at + SHORTEST <= size) {
        earlier[at] = latest[bucket_of(in + at)];
        latest[bucket_of(in + at)] = at;
      }
    }
  }
  return written;
}

static int expand(uint8_t *out, const uint8_t *in, int size) {
  int written = 0;
  for (unsigned at = 0, flags = 1; at < (unsigned)size; flags >>= 1) {
    if (flags == 1)
      flags = in[at++] | 256u;
    if (!(flags & 1)) {
      out[written++] = in[at++];
      continue;
    }
    int distance = in[at] << 4 | in[at + 1] >> 4;
    for (int length = (in[at + 1] & 15) + SHORTEST; length > 0; length--, written++)
      out[written] = out[written - distance];
    at += 2;
  }
  return written;
}

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void encode(char *out, const uint8_t *in, int size) {
  for (int at = 0; at < size; at += 3) {
    uint32_t group = 0;
    for (int i = 0; i < 3; i++)
      group = group << 8 | (at + i < size ? in[at + i] : 0);
    for (int i = 0; i < 4; i++)
      *out++ = at + i <= size ? digits[group >> (18 - 6 * i) & 63] : (char)'=';
  }
  *out = '\0';
}

static int decode(uint8_t *out, const char *text) {
  int written = 0, held = 0;
  for (uint32_t bits = 0; *text && *text != '='; text++) {
    bits = bits << 6 | (uint32_t)(strchr(digits, *text) - digits);
    held += 6;
    if (held >= 8)
      out[written++] = (uint8_t)(bits >> (held -= 8));
  }
  return written;
}

static void make_prose(uint8_t *out, int size, uint32_t seed) {
  static const char *const words[] = {"pass ", "order ", "inline ", "the ",
                                      "loop ", "size\n", "of "};
  for (int at = 0; at < size;) {
    seed = seed * 1664525u + 1013904223u;
    for (const char *c = words[(seed >> 16) % 7]; *c && at < size; c++)
      out[at++] = (uint8_t)(seed >> 28 ? *c : *c ^ 32);
  }
}

int main(void) {
  static uint8_t plain[SIZE], packed[SIZE * 2], decoded[SIZE * 2], restored[SIZE];
  static char text[SIZE * 3];
  encode(text, (const uint8_t *)"foobar", 4);
  int wrong = strcmp(text, "Zm9vYg==") != 0;
  for (int size = 1; size <= SIZE; size = size * 5 + 2) {
    make_prose(plain, size, (uint32_t)size);
    int packed_size = compress(packed, plain, size);
    encode(text, packed, packed_size);
    int restored_size = expand(restored, decoded, decode(decoded, text));
    wrong += restored_size != size || memcmp(plain, restored, (size_t)size) != 0;
    printf("%5d -> %5d %.12s\n", size, packed_size, text);
  }
  return wrong;
}
