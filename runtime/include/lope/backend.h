/* A compiler, as a table of functions. The runtime checks indices, keeps the benchmarks and the
 * sessions, and runs the threads; a backend sees action texts and its own states. */
#ifndef LOPE_BACKEND_H
#define LOPE_BACKEND_H

#include <lope/spaces.h>

LOPE_BEGIN_C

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

  /* The rest may be NULL. Without `evaluate` the runtime forks and steps; the others' calls fail.
   */
  lope_status (*undo)(void *state, size_t count, lope_error *err);
  lope_status (*parameter)(lope_buffer *reply, void *state, lope_setting parameter,
                           lope_error *err);
  /* Sets one outcome for each candidate, and returns soon after `cancel` is set. Several threads
   * call this on one state at once. */
  void (*evaluate)(lope_outcome *outcomes, const void *state, const lope_candidate *candidates,
                   size_t count, size_t observation, const lope_flag *cancel);
};

#define LOPE_MODULE_VERSION 1

/* A backend with a name, a version and typed spaces. A shared library is one if it defines
 * `lope_backend_module`. Later versions only add fields at the end. */
typedef struct {
  uint32_t version; /* LOPE_MODULE_VERSION. */
  const char *name;
  const lope_backend *backend;

  /* All the rest may be left out. */
  /* In place of the backend's `open`, with the argument of lope_runtime_open. */
  lope_status (*open_with)(void **self, const char *argument, const lope_options *options,
                           lope_error *err);
  lope_observation_details (*describe)(void *self, size_t observation);
  lope_rewards (*rewards)(void *self);
  /* From now on, the state's calls should end with LOPE_EINTERRUPTED soon after `cancel` is set. */
  void (*watch)(void *state, const lope_flag *cancel);
  /* The state's action space, where an action has changed it; otherwise NULL. */
  const lope_action_space *(*actions)(const void *state);
  /* An action may end the episode or change the action space. The runtime then gives `step` one
   * action at a time, and drops those after the end. */
  bool stepwise;
} lope_module;

LOPE_API extern const lope_module lope_backend_module;

/* A path with a slash is a shared library. Any other name is "llvm", or that of a library in the
 * installation's lib/lope/backends. The table is checked, and stays loaded. */
LOPE_API lope_status lope_module_find(const lope_module **out, const char *name, lope_error *err);

/* As lope_runtime_new, for a module. `argument` and `options` may be NULL. */
LOPE_API lope_status lope_runtime_open(lope_runtime **out, const lope_module *module,
                                       const char *argument, const lope_options *options,
                                       lope_error *err);

/* The plain entry for a typed observation: deterministic, and the same on every platform. */
LOPE_API lope_observation_space lope_observation_declare(const char *name,
                                                         lope_observation_details details);

/* Makes `outcome` a failure with this status and message. */
LOPE_API void lope_outcome_fail(lope_outcome *outcome, lope_status status, const char *message);

LOPE_END_C

#endif
