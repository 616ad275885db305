/* Compilation sessions. A runtime holds one compiler, its benchmarks and any number of sessions.
 * Every function here may be called from any thread; calls on one session take turns. */
#ifndef LOPE_LOPE_H
#define LOPE_LOPE_H

#include <lope/base.h>

LOPE_BEGIN_C

typedef struct lope_runtime lope_runtime;
typedef struct lope_backend lope_backend;
typedef struct lope_batch lope_batch;
typedef uint64_t lope_session;

typedef struct {
  const lope_backend *backend; /* NULL: LLVM. */
  size_t jobs;                 /* Compilations at once. 0: one for each core. */
  const lope_flag *interrupt;  /* While set, waits end with LOPE_EINTERRUPTED. May be NULL. */
} lope_options;

typedef struct {
  const char *service, *compiler;
} lope_version;

typedef struct {
  const char *name; /* What a user calls it. */
  const char *text; /* What the compiler is given. */
} lope_named_action;

typedef struct {
  const char *name;
  const lope_named_action *actions;
  size_t count;
} lope_action_space;

typedef enum { LOPE_TEXT, LOPE_BYTES, LOPE_INT64 } lope_type;

typedef struct {
  const char *name;
  lope_type type;
  size_t length; /* LOPE_INT64 only: the observation is so many int64_t. */
  bool deterministic, platform_dependent;
} lope_observation_space;

typedef struct {
  const lope_action_space *actions;
  size_t action_count;
  const lope_observation_space *observations;
  size_t observation_count;
} lope_spaces;

/* Text in the compiler's own language or, where that is NULL, an index from 0 into the
 * session's action space. */
typedef struct {
  const char *text;
  size_t index;
} lope_action;

typedef struct {
  const lope_action *actions;
  size_t action_count;
  const size_t *observations; /* Indices into lope_spaces.observations. */
  size_t observation_count;
} lope_step;

typedef struct {
  const lope_buffer *observations; /* In the order asked; valid until the session's next call. */
  bool action_had_no_effect;       /* No action changed anything. True for no actions. */
  bool end_of_episode;
  const lope_action_space *new_action_space; /* NULL while it is unchanged. */
} lope_step_result;

typedef struct {
  const char *key, *value;
} lope_setting;

/* Actions to try from a session's state, or settings for a whole build of its benchmark.
 * docs/c-api.md lists LLVM's settings. */
typedef struct {
  const lope_action *actions;
  size_t action_count;
  const lope_setting *settings;
  size_t setting_count;
} lope_candidate;

typedef struct {
  lope_status status;
  lope_buffer value; /* The observation, or the message where status is not LOPE_OK. */
} lope_outcome;

/* `options` may be NULL. Worker processes start when they are first needed. */
LOPE_API lope_status lope_runtime_new(lope_runtime **out, const lope_options *options,
                                      lope_error *err);
/* Ends every session and worker. Free the runtime's batches first. Accepts NULL. */
LOPE_API void lope_runtime_free(lope_runtime *runtime);

/* Both results live as long as the runtime. */
LOPE_API lope_version lope_runtime_version(const lope_runtime *runtime);
LOPE_API const lope_spaces *lope_runtime_spaces(const lope_runtime *runtime);

/* Copies a program into the cache, replacing any of that URI. The cache drops the least recently
 * used past its size, though never the newest. Sessions keep the program they started with. */
LOPE_API lope_status lope_benchmark_add(lope_runtime *runtime, const char *uri, lope_bytes program,
                                        lope_error *err);

/* LOPE_ENO_BENCHMARK means that the URI is not in the cache: add it and call again. */
LOPE_API lope_status lope_session_start(lope_session *out, lope_runtime *runtime, const char *uri,
                                        size_t action_space, lope_error *err);
/* An independent session in the same state, with the same parameters. */
LOPE_API lope_status lope_session_fork(lope_session *out, lope_runtime *runtime,
                                       lope_session session, lope_error *err);
/* Returns the number of sessions left. An unknown session is no error. */
LOPE_API size_t lope_session_end(lope_runtime *runtime, lope_session session);

/* Applies the actions in order, then observes. On failure none of them is applied. */
LOPE_API lope_status lope_session_step(lope_step_result *out, lope_runtime *runtime,
                                       lope_session session, const lope_step *step,
                                       lope_error *err);
/* Takes back the last `count` actions. */
LOPE_API lope_status lope_session_undo(lope_runtime *runtime, lope_session session, size_t count,
                                       lope_error *err);
/* Ends the call that is in progress on the session, if one is, with LOPE_EINTERRUPTED. Other
 * sessions go on. Unlike the rest, this does not wait its turn. */
LOPE_API void lope_session_cancel(lope_runtime *runtime, lope_session session);

typedef struct {
  size_t depth;                     /* Actions taken and not undone. */
  const lope_action_space *actions; /* What an index now refers to. */
} lope_position;

LOPE_API lope_status lope_session_position(lope_position *out, lope_runtime *runtime,
                                           lope_session session, lope_error *err);
/* Appends the reply to `reply`. */
LOPE_API lope_status lope_session_parameter(lope_buffer *reply, lope_runtime *runtime,
                                            lope_session session, lope_setting parameter,
                                            lope_error *err);

/* Starts observing each candidate, on all the runtime's jobs, and returns at once. The
 * candidates are copied. The session does not move, and may step or end meanwhile. */
LOPE_API lope_status lope_batch_start(lope_batch **out, lope_runtime *runtime, lope_session session,
                                      const lope_candidate *candidates, size_t count,
                                      size_t observation, lope_error *err);
/* Waits up to `seconds` (INFINITY for no limit) and says whether every outcome is there. */
LOPE_API bool lope_batch_wait(lope_batch *batch, double seconds);
/* Stops the work. Candidates that had not finished get LOPE_EINTERRUPTED. */
LOPE_API void lope_batch_cancel(lope_batch *batch);
/* One for each candidate, once the batch is complete or cancelled. The batch owns them. */
LOPE_API const lope_outcome *lope_batch_outcomes(const lope_batch *batch);
/* Cancels what is unfinished. Accepts NULL. */
LOPE_API void lope_batch_free(lope_batch *batch);

LOPE_END_C

#endif
