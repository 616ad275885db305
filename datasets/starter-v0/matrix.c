/* Matrices modulo a prime, so that every identity holds exactly: products, powers, inverses and
 * determinants. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { N = 24, PRIME = 32749 };

typedef struct {
  uint32_t at[N][N];
} matrix;

static void set_identity(matrix *m) {
  for (int row = 0; row < N; row++)
    for (int column = 0; column < N; column++)
      m->at[row][column] = row == column;
}

static void set_random(matrix *m, uint32_t seed) {
  for (int row = 0; row < N; row++) {
    for (int column = 0; column < N; column++) {
      seed = seed * 1103515245u + 12345;
      m->at[row][column] = (seed >> 12) % PRIME;
    }
  }
}

static void multiply(matrix *out, const matrix *a, const matrix *b) {
  matrix product;
  for (int row = 0; row < N; row++) {
    for (int column = 0; column < N; column++) {
      uint32_t sum = 0;
      for (int k = 0; k < N; k++)
        sum = (sum + a->at[row][k] * b->at[k][column]) % PRIME;
      product.at[row][column] = sum;
    }
  }
  *out = product;
}

static void exponentiate(matrix *out, const matrix *base, unsigned exponent) {
  matrix square = *base;
  for (set_identity(out); exponent > 0; exponent /= 2) {
    if (exponent % 2)
      multiply(out, out, &square);
    multiply(&square, &square, &square);
  }
}

static uint32_t power(uint32_t base, unsigned exponent) {
  uint32_t result = 1;
  for (; exponent > 0; exponent /= 2, base = base * base % PRIME)
    if (exponent % 2)
      result = result * base % PRIME;
  return result;
}

static void add_row(matrix *m, int to, int from, uint32_t times) {
  for (int column = 0; column < N; column++)
    m->at[to][column] = (m->at[to][column] + m->at[from][column] * times) % PRIME;
}

/* Does one row operation to a matrix and to what will be its inverse. */
static void add_to_both(matrix *a, matrix *b, int to, int from, uint32_t times) {
  add_row(a, to, from, times);
  add_row(b, to, from, times);
}

/* Gauss-Jordan elimination. Returns the determinant; at 0 there is no inverse. */
static uint32_t invert(matrix *inverse, const matrix *original) {
  matrix m = *original;
  uint32_t determinant = 1;
  set_identity(inverse);
  for (int pivot = 0; pivot < N; pivot++) {
    for (int row = pivot + 1; row < N && m.at[pivot][pivot] == 0; row++)
      add_to_both(&m, inverse, pivot, row, 1);
    if (m.at[pivot][pivot] == 0)
      return 0;
    determinant = determinant * m.at[pivot][pivot] % PRIME;
    add_to_both(&m, inverse, pivot, pivot, power(m.at[pivot][pivot], PRIME - 2) - 1);
    for (int row = 0; row < N; row++)
      if (row != pivot)
        add_to_both(&m, inverse, row, pivot, PRIME - m.at[row][pivot]);
  }
  return determinant;
}

static uint32_t trace(const matrix *m) {
  uint32_t sum = 0;
  for (int i = 0; i < N; i++)
    sum += m->at[i][i];
  return sum % PRIME;
}

int main(void) {
  static matrix a, raised, inverse, identity;
  int wrong = 0;
  set_identity(&identity);
  for (unsigned round = 1; round <= 5; round++) {
    set_random(&a, round);
    exponentiate(&raised, &a, round * 100);
    uint32_t of_power = invert(&inverse, &raised), determinant = invert(&inverse, &a);
    wrong += of_power != power(determinant, round * 100);
    multiply(&a, &a, &inverse);
    wrong += memcmp(&a, &identity, sizeof a) != 0;
    printf("determinant %5u, trace of the power %5u\n", (unsigned)determinant,
           (unsigned)trace(&raised));
  }
  memcpy(a.at[3], a.at[7], sizeof a.at[3]);
  return wrong + (invert(&inverse, &a) != 0);
}
