/* Functions that are called through pointers, so each must start with a landing pad. QEMU and most
 * hosts do not enforce that, so the harness reads the code. */
#include "hazard.h"

typedef unsigned method(unsigned, unsigned);
extern method *const methods[8];

#ifndef HARNESS
#define HASH(a, b) (((a) * 40503 ^ (b) >> 7) * 2654435761u + ((b) ^ 0x7f4a7c15))
#define METHOD(name, salt) unsigned name(unsigned a, unsigned b) { return HASH(a, b) ^ salt; }

METHOD(get, 11) METHOD(put, 12) METHOD(seek, 13) METHOD(tell, 14)
METHOD(trim, 15) METHOD(cut, 15) static METHOD(hide, 16) static METHOD(show, 17)
method *const methods[8] = {get, put, seek, tell, trim, cut, hide, show};

#else
static int is_landing_pad(uint32_t code) {
#ifdef __x86_64__
  return code == 0xfa1e0ff3; /* endbr64 */
#else
  return code == 0xd503245f || code == 0xd50324df || code == 0xd503233f; /* bti c, bti jc, paciasp */
#endif
}

void check(void) {
  for (unsigned i = 0; i < 8; i++) {
    uint32_t code;
    __builtin_memcpy(&code, (const void *)methods[i], sizeof code);
    expect(is_landing_pad(code), "a function has no landing pad");
    note(methods[i](i, i * 999));
  }
}
#endif
