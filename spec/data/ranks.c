/* Sorts numbers by the C library's qsort, and prints their median and range. */
#include <stdio.h>
#include <stdlib.h>

static int compare(const void *one, const void *other) { return *(const int *)one - *(const int *)other; }

static int numbers[200];

int main(void)
{
    unsigned seed = 7;
    for (int round = 1; round <= 4; round++) {
        int count = 50 * round;
        for (int i = 0; i < count; i++) {
            seed = seed * 69069 + 1;
            numbers[i] = (int)(seed >> 16) % (round & 1 ? 1000 : 77) - 30;
        }
        qsort(numbers, count, sizeof *numbers, compare);
        printf("%3d numbers: median %d, range %x\n", count, numbers[count / 2], numbers[count - 1] - numbers[0]);
    }
    return 0;
}
