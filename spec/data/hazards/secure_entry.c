/* CMSE entries. On Armv8.1-M each starts by saving the caller's floating-point context, and no
 * secure code may call one. The harness stays in the secure state, so it reads the code for both. */
#include "hazard.h"

int sign(int), seal(int), unseal(int), erase(int), attest(int);

#ifndef HARNESS
#define ENTRY __attribute__((cmse_nonsecure_entry))

ENTRY int sign(int key) { return note(key * 7) + note(cell[1] ^ key) * note(key + 3); }
ENTRY int seal(int key) { return note(key * 7) + note(cell[1] ^ key) * note(key + 3); }
ENTRY int unseal(int key) { CHURN(key); if (cell[0] & 2) cell[6]++; return 1; }
ENTRY int erase(int key) { CHURN(key); while (cell[7] & 3) cell[7]++; return 2; }
ENTRY int attest(int key) { if (key > 99) return 0; return note(key) ^ note(key << 4); }

#else
extern const uint16_t library_start[];

static int saves_context(const uint16_t *code) { return code[0] == 0xed6d && code[1] == 0xcf81; }

static void expect_no_call_to_entry(const uint16_t *code) {
  if ((code[0] & 0xf800) != 0xf000 || (code[1] & 0xb800) != 0xb800)
    return; /* Neither a near bl nor a near b.w. */
  int halfwords = (int)((unsigned)code[0] << 21) >> 10 | (code[1] & 0x7ff);
  const uint16_t *target = code + 2 + halfwords;
  if (target >= (const uint16_t *)flash_start && target < library_start)
    expect(!saves_context(target), "secure code calls an entry");
}

void check(void) {
  static int (*const entries[])(int) = {sign, seal, unseal, erase, attest};
  for (const uint16_t *code = (const uint16_t *)flash_start; code < library_start; code++)
    expect_no_call_to_entry(code);
  for (int i = 0; i < 5; i++) {
    expect(saves_context((const uint16_t *)((uintptr_t)entries[i] - 1)), "an entry skips its prologue");
    note(entries[i](i + 1));
    note(entries[i](100));
  }
}
#endif
