/* What the files of the core share. */
#ifndef LOPE_CORE_H
#define LOPE_CORE_H

#include <lope/backend.h>

#include "base/cache.h"
#include "base/util.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* Where a reward was last read. */
typedef struct {
  size_t depth;
  bool known; /* Whether the cost there has been observed. */
  double cost;
  double scale; /* What the reward is divided by; 0 until it is first needed. */
} reading;

typedef struct {
  UT_hash_handle hh;
  lope_session id;
  size_t users; /* The table, and each call in progress. Guarded by the runtime's lock. */
  pthread_mutex_t turn;
  blob *program;
  void *state;
  lope_flag cancel;
  size_t depth;
  const lope_action_space *first_actions, *actions;
  lope_buffer *values;
  size_t value_count;
  reading readings[]; /* One for each reward space. */
} session;

struct lope_runtime {
  lope_options options;
  lope_module module;
  void *compiler;
  cache benchmarks;

  pthread_mutex_t lock; /* Guards all below, and the progress of batches. */
  session *sessions;
  lope_session next_id;
  lope_batch *queue; /* Batches with candidates that no thread has taken. */
  pthread_cond_t work, progress;
  pthread_t *threads;
  size_t thread_count;
  bool closing;
};

/* What a runtime has when none is named. The backend defines it, so that the core names none. */
extern const lope_module *const lope_default_module;

/* Takes the session's turn. Each success is followed by one session_leave. */
lope_status session_enter(session **out, lope_runtime *runtime, lope_session id, lope_error *err);
void session_leave(lope_runtime *runtime, session *entered);
lope_status session_action_text(const char **out, const session *owner, lope_action action,
                                lope_error *err);
lope_status runtime_check_observation(const lope_runtime *runtime, size_t index, lope_error *err);
lope_status runtime_cache_parameter(lope_buffer *reply, lope_runtime *runtime,
                                    lope_setting parameter, lope_error *err);
lope_status runtime_check_spaces(const lope_runtime *runtime, lope_error *err);
lope_status module_check(const lope_module *module, const char *origin, lope_error *err);
/* Sends a new state its benchmark's parameters. */
lope_status benchmark_prepare(const lope_runtime *runtime, const blob *program, void *state,
                              lope_error *err);
/* Call after each undo. */
void rewards_take_back(const lope_runtime *runtime, session *undone);
void batch_stop_threads(lope_runtime *runtime);

#endif
