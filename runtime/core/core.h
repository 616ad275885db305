/* What runtime.c, session.c and batch.c share. */
#ifndef LOPE_CORE_H
#define LOPE_CORE_H

#include <lope/backend.h>

#include "base/cache.h"
#include "base/util.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

typedef struct {
  UT_hash_handle hh;
  lope_session id;
  size_t users; /* The table, and each call in progress. Guarded by the runtime's lock. */
  pthread_mutex_t turn;
  blob *program;
  void *state;
  const lope_action_space *actions;
  lope_buffer *values;
  size_t value_count;
} session;

struct lope_runtime {
  lope_options options;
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

/* Takes the session's turn. Each success is followed by one session_leave. */
lope_status session_enter(session **out, lope_runtime *runtime, lope_session id, lope_error *err);
void session_leave(lope_runtime *runtime, session *entered);
lope_status session_action_text(const char **out, const session *owner, lope_action action,
                                lope_error *err);
lope_status runtime_check_observation(const lope_runtime *runtime, size_t index, lope_error *err);
lope_status runtime_cache_parameter(lope_buffer *reply, lope_runtime *runtime,
                                    lope_setting parameter, lope_error *err);
void batch_stop_threads(lope_runtime *runtime);

#endif
