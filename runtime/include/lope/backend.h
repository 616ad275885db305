/* A compiler, as a table of functions. The runtime checks indices, keeps the benchmarks and the
 * sessions, and runs the threads; a backend sees action texts and its own states. */
#ifndef LOPE_BACKEND_H
#define LOPE_BACKEND_H

#include <lope/lope.h>

struct lope_backend {
  /* `options->jobs` is at least 1. */
  lope_status (*open)(void **self, const lope_options *options, lope_error *err);
  void (*close)(void *self);
  const char *(*version)(void *self);
  const lope_spaces *(*spaces)(void *self);

  /* `program` outlives the state and its forks. */
  lope_status (*start)(void **state, void *self, lope_bytes program, lope_error *err);
  lope_status (*fork)(void **copy, const void *state, lope_error *err);
  void (*end)(void *state);

  /* Every action has its text. Appends each observation to its empty buffer in `values` and sets
   * the flags of `out`, which start cleared. A failure leaves the state as it was. */
  lope_status (*step)(lope_step_result *out, lope_buffer *values, void *state,
                      const lope_step *step, lope_error *err);

  /* The rest may be NULL, and the matching calls then fail. */
  lope_status (*undo)(void *state, size_t count, lope_error *err);
  lope_status (*parameter)(lope_buffer *reply, void *state, lope_setting parameter,
                           lope_error *err);
  /* Sets one outcome for each candidate, and returns soon after `cancel` is set. Several threads
   * call this on one state at once. */
  void (*evaluate)(lope_outcome *outcomes, const void *state, const lope_candidate *candidates,
                   size_t count, size_t observation, const lope_flag *cancel);
};

/* Makes `outcome` a failure with this status and message. */
LOPE_API void lope_outcome_fail(lope_outcome *outcome, lope_status status, const char *message);

#endif
