/* Routines that run from RAM while the flash is off. The plain build inlines their helpers, and
 * gives them no call to the C library and no table among the constants. */
#include "hazard.h"

#ifdef __riscv
struct header { unsigned words[2]; }; /* gcc calls memcpy for any more. */
#else
struct header { unsigned words[3]; };
#endif
unsigned erase_page(unsigned), program_word(unsigned), lock_page(unsigned), command(unsigned);
void copy_header(struct header *to, const struct header *from);
unsigned from_flash(unsigned);

#ifndef HARNESS
#define IN_RAM __attribute__((section(".ramcode"), noinline))

static inline void strobe(unsigned bits) { cell[6] |= bits; }
static inline unsigned status(void) { return cell[7] & 0x30; }

IN_RAM unsigned erase_page(unsigned page) { CHURN(page); if (page & 1) strobe(1); return status(); }
IN_RAM unsigned program_word(unsigned word) { CHURN(word); while (status()) strobe(2); return 1; }
IN_RAM unsigned lock_page(unsigned page) { CHURN(page); if (page > 2) strobe(4); return 2; }
IN_RAM void copy_header(struct header *to, const struct header *from) { *to = *from; }

IN_RAM unsigned command(unsigned code) {
  switch (code) {
  case 0: cell[0]++; break;
  case 1: cell[1] ^= 5; break;
  case 2: strobe(8); break;
  }
  return status();
}

unsigned from_flash(unsigned page) { CHURN(page); if (page & 1) strobe(1); return status(); }

#else
void check(void) {
  static struct header from = {{1, 2}}, to;
  note(from_flash(1));
  flash_off();
  for (unsigned i = 0; i < 4; i++) {
    note(erase_page(i));
    note(program_word(i));
    note(lock_page(i));
    note(command(i));
  }
  copy_header(&to, &from);
  flash_on();
  note(to.words[1] + from_flash(2));
}
#endif
