/* Shared by the hazard programs, which scripts/lib/hazards.lua lists.
 *
 * Each program is compiled twice. Lope builds it as it stands. Plain clang builds it with -DHARNESS,
 * which gives check() instead. The two are linked with the files in harness/. A build is right if
 * no expect() fails, nothing faults, and it prints what the plain compiler's build prints. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NOINLINE __attribute__((noinline))

/* Stands for a device's registers. Its last state is printed. */
extern volatile unsigned cell[8];

/* Long enough for merging and outlining to pay wherever it is repeated. */
#define CHURN(x)                                                                                   \
  do {                                                                                             \
    cell[0] += (x);                                                                                \
    cell[1] ^= cell[0] >> 3;                                                                       \
    cell[2] += cell[1] ^ 0x5a17;                                                                   \
    cell[3] -= cell[2] << 2;                                                                       \
    cell[4] ^= cell[3] + 0x1234567;                                                                \
    cell[5] += cell[4] | 0x4100;                                                                   \
  } while (0)

/* Mixes a value into what is printed, and returns it. */
unsigned note(unsigned value);

#ifdef HARNESS
void check(void);
void expect(int holds, const char *otherwise);

/* "Flash" holds the code and constants that Lope built, except those in explicit sections. On a
 * board it also holds the C library. Between flash_off and flash_on, any use of it goes wrong. */
extern unsigned char flash_start[], flash_end[];
void flash_off(void);
void flash_on(void);

/* Calls `tick` from a timer's interrupt or signal. NULL stops that. */
void set_timer(void (*tick)(void));

void print(const char *text);
__attribute__((noreturn)) void quit(int status);
int run_check(void);

/* Cortex-M: the handlers by exception number. */
extern void (*volatile vectors[32])(void);
#endif

#ifdef __cplusplus
}
#endif
