/* Valid C whose code cannot be generated until `emit` is inlined and the dead call is gone. */
__attribute__((error("the size must be constant"))) void not_constant(void);

static inline void emit(int code) { __asm__ volatile("/* %0 */" : : "i"(code)); }

static inline int checked(int size) {
  if (!__builtin_constant_p(size))
    not_constant();
  return size;
}

int main(void) {
  emit(7);
  return checked(4) - 4;
}
