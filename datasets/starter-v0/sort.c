/* Five sorts on four kinds of input, each compared with the C library's qsort. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 6000 };

static long comparisons;
static uint32_t spare[COUNT];

static int less(uint32_t a, uint32_t b) {
  comparisons++;
  return a < b;
}

static void swap(uint32_t *a, uint32_t *b) {
  uint32_t held = *a;
  *a = *b;
  *b = held;
}

static void shell_sort(uint32_t *v, int n) {
  for (int gap = n / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11)
    for (int i = gap; i < n; i++)
      for (int j = i; j >= gap && less(v[j], v[j - gap]); j -= gap)
        swap(&v[j], &v[j - gap]);
}

static void sift_down(uint32_t *v, int at, int n) {
  for (int child; (child = 2 * at + 1) < n; at = child) {
    child += child + 1 < n && less(v[child], v[child + 1]);
    if (!less(v[at], v[child]))
      return;
    swap(&v[at], &v[child]);
  }
}

static void heap_sort(uint32_t *v, int n) {
  for (int at = n / 2; at-- > 0;)
    sift_down(v, at, n);
  while (n-- > 1) {
    swap(&v[0], &v[n]);
    sift_down(v, 0, n);
  }
}

static void quick_sort(uint32_t *v, int n) {
  while (n > 1) {
    uint32_t pivot = v[n / 2];
    int low = 0, high = n - 1;
    while (low <= high) {
      while (less(v[low], pivot))
        low++;
      while (less(pivot, v[high]))
        high--;
      if (low <= high)
        swap(&v[low++], &v[high--]);
    }
    quick_sort(v, high + 1);
    v += low;
    n -= low;
  }
}

static void merge_sort(uint32_t *v, int n) {
  if (n < 2)
    return;
  int half = n / 2, left = 0, right = half;
  merge_sort(v, half);
  merge_sort(v + half, n - half);
  for (int i = 0; i < n; i++)
    spare[i] = left == half || (right < n && less(v[right], v[left])) ? v[right++] : v[left++];
  memcpy(v, spare, (size_t)n * sizeof *v);
}

static void radix_sort(uint32_t *v, int n) {
  for (int shift = 0; shift < 32; shift += 8) {
    int starts[257] = {0};
    for (int i = 0; i < n; i++)
      starts[(v[i] >> shift & 255) + 1]++;
    for (int digit = 1; digit < 256; digit++)
      starts[digit] += starts[digit - 1];
    for (int i = 0; i < n; i++)
      spare[starts[v[i] >> shift & 255]++] = v[i];
    memcpy(v, spare, (size_t)n * sizeof *v);
  }
}

static int compare(const void *left, const void *right) {
  uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
  return (a > b) - (a < b);
}

static void fill(uint32_t *v, int kind) {
  uint32_t seed = 204;
  for (uint32_t i = 0; i < COUNT; i++) {
    seed = seed * 69069u + 1;
    v[i] = kind == 0 ? seed : kind == 1 ? i : kind == 2 ? COUNT - i : seed >> 29;
  }
}

int main(void) {
  static void (*const sorts[])(uint32_t *, int) = {shell_sort, heap_sort, quick_sort, merge_sort,
                                                   radix_sort};
  static const char *const kinds[] = {"random", "rising", "falling", "few"};
  static uint32_t expected[COUNT], sorted[COUNT];
  int wrong = 0;
  for (int kind = 0; kind < 4; kind++) {
    fill(expected, kind);
    qsort(expected, COUNT, sizeof *expected, compare);
    printf("%-8s", kinds[kind]);
    for (size_t i = 0; i < sizeof sorts / sizeof *sorts; i++) {
      comparisons = 0;
      fill(sorted, kind);
      sorts[i](sorted, COUNT);
      wrong += memcmp(sorted, expected, sizeof sorted) != 0;
      printf(" %7ld", comparisons);
    }
    putchar('\n');
  }
  return wrong;
}
