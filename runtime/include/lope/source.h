/* Benchmarks that are source files, and what a compiler says of its target. */
#ifndef LOPE_SOURCE_H
#define LOPE_SOURCE_H

#include <lope/lope.h>

LOPE_BEGIN_C

/* Each list ends with NULL. Only `paths` is required. */
typedef struct {
  const char *const *paths; /* C, C++, .ll or .bc files. Several are joined into one module. */
  const char *const *flags; /* clang's. */
  const char *const *run;   /* The command that runs the program, "{}" standing for it. */
  const char *directory;    /* Where paths start from and commands run. */
} lope_source;

/* Compiles the sources as `clang -Oz` would, but without optimising, and adds the module to the
 * cache. Its sessions know its target, and how to link and run it. */
LOPE_API lope_status lope_benchmark_add_source(lope_runtime *runtime, const char *uri,
                                               const lope_source *source, lope_error *err);

/* As lope_benchmark_add. Each session of the benchmark is sent these parameters as it starts. */
LOPE_API lope_status lope_benchmark_add_with(lope_runtime *runtime, const char *uri,
                                             lope_bytes program, const lope_setting *parameters,
                                             size_t count, lope_error *err);

/* What clang's driver decides from its name and its flags. */
typedef struct {
  lope_buffer triple, cpu, abi;
  lope_buffer features; /* With commas between them. */
  lope_buffer options;  /* For LLVM, each on a line. */
  lope_buffer pipeline; /* The passes, as opt takes them. */
} lope_target;

/* `clang` is the compiler and its flags, ending with NULL. `directory` may be NULL. Start `out`
 * from {0}, and free it whatever the status. */
LOPE_API lope_status lope_target_ask(lope_target *out, const char *const *clang,
                                     const char *directory, lope_error *err);
LOPE_API void lope_target_free(lope_target *target);

LOPE_END_C

#endif
