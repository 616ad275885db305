/* Built to sign return addresses. QEMU checks the signatures, and the harness looks on the stack for
 * a return address that has none. */
#include "hazard.h"

typedef unsigned service(unsigned);
service open_session, reopen_session, close_session, renew_session;
unsigned inspect_stack(unsigned result);

#ifndef HARNESS
static unsigned verify(unsigned token) { CHURN(token); return inspect_stack(token) + note(token); }

unsigned open_session(unsigned token) { CHURN(token); return verify(token) + inspect_stack(1); }
unsigned reopen_session(unsigned token) { CHURN(token); return verify(token) + inspect_stack(1); }
unsigned close_session(unsigned token) { CHURN(token); return token & 1 ? verify(token) * 3 : 0; }
unsigned renew_session(unsigned token) { CHURN(token); return inspect_stack(token) ^ 5; }

#else
static const uintptr_t *top;
static uintptr_t return_address;
static int saw_unsigned;

static unsigned reference(unsigned token) {
  return_address = (uintptr_t)__builtin_return_address(0);
  return token;
}

unsigned inspect_stack(unsigned result) {
  /* The two words at a frame's address are its own record. */
  for (const uintptr_t *word = (const uintptr_t *)__builtin_frame_address(0) + 2; word < top; word++)
    saw_unsigned |= *word == return_address;
  return result;
}

NOINLINE static void wipe_stack(void) {
  volatile uintptr_t words[128];
  for (int i = 0; i < 128; i++)
    words[i] = 0;
}

NOINLINE static int leaves_unsigned(service *volatile serve, int depth) {
  volatile uintptr_t padding[2 * depth];
  padding[0] = 0;
  top = (const uintptr_t *)padding;
  saw_unsigned = 0;
  wipe_stack();
  note(serve(3));
  return saw_unsigned + padding[0];
}

void check(void) {
  static service *const services[] = {open_session, reopen_session, close_session, renew_session};
  leaves_unsigned(reference, 1);
  for (int i = 0; i < 4; i++) {
    /* One signature in 128 is zero, and it depends on the stack's depth. */
    int times = 0;
    for (int depth = 1; depth <= 5; depth++)
      times += leaves_unsigned(services[i], depth);
    expect(times < 5, "a return address is on the stack unsigned");
  }
}
#endif
