#include <stdbool.h>
#include <stdio.h>

#ifndef LIMIT
#define LIMIT 10
#endif

static bool is_prime(unsigned n) {
  for (unsigned divisor = 2; divisor * divisor <= n; divisor++)
    if (n % divisor == 0)
      return false;
  return n >= 2;
}

int main(void) {
  unsigned count = 0, last = 0, widest = 0;
  for (unsigned n = 0; n < LIMIT; n++) {
    if (!is_prime(n))
      continue;
    if (count > 0 && n - last > widest)
      widest = n - last;
    count++;
    last = n;
  }
  printf("%u primes, at most %u apart\n", count, widest);
  return 0;
}
