/* A product of matrices in tiles, for the space that docs/flags.md declares. */
#include <stdio.h>

#ifndef TILE
#define TILE 32
#define UNROLL 1
#endif

#define PRAGMA(words) _Pragma(#words)
#define UNROLLED(times) PRAGMA(GCC unroll times)

enum { SIZE = 256 };

static int a[SIZE][SIZE], b[SIZE][SIZE], c[SIZE][SIZE];

static void add_tile(int first_k, int first_j) {
  for (int i = 0; i < SIZE; i++) {
    for (int k = first_k; k < first_k + TILE; k++) {
      UNROLLED(UNROLL)
      for (int j = first_j; j < first_j + TILE; j++)
        c[i][j] += a[i][k] * b[k][j];
    }
  }
}

int main(void) {
  for (int i = 0; i < SIZE; i++) {
    for (int j = 0; j < SIZE; j++) {
      a[i][j] = (i + j) % 7;
      b[i][j] = (i * j) % 5;
    }
  }
  for (int k = 0; k < SIZE; k += TILE)
    for (int j = 0; j < SIZE; j += TILE)
      add_tile(k, j);
  long sum = 0;
  for (int i = 0; i < SIZE; i++)
    for (int j = 0; j < SIZE; j++)
      sum += c[i][j];
  printf("%ld\n", sum);
  return 0;
}
