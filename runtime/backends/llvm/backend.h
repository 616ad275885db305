/* The LLVM backend, as seen from the caller's process. It never calls LLVM: workers do.
 *
 * A state is a program and a list of actions, named by a hash of both. Modules in workers and
 * entries in the caches are found by that name, so either can be lost at no cost but time. */
#ifndef LOPE_LLVM_BACKEND_H
#define LOPE_LLVM_BACKEND_H

#include <lope/backend.h>

#include "base/cache.h"
#include "base/util.h"
#include "backends/llvm/protocol.h"
#include "pool/pool.h"

#include <xxhash.h>

extern const lope_backend llvm_backend;

typedef XXH128_hash_t digest;

static inline digest digest_with(digest before, lope_bytes more) {
  digest both[] = {before, XXH3_128bits(more.data, more.size)};
  return XXH3_128bits(both, sizeof both);
}

static inline lope_bytes digest_bytes(const digest *key) {
  return (lope_bytes){(const char *)key, sizeof *key};
}

/* What a worker's slot holds. */
typedef struct {
  uint64_t generation, used; /* Empty unless the generation is its worker's and `used` is set. */
  size_t depth;
  digest name;
  uint64_t owner; /* The episode that last used it. */
} slot;

typedef struct {
  pool pool;
  slot (*slots)[SLOT_COUNT]; /* A row for each worker, guarded by borrowing the worker. */
  atomic_uint_fast64_t clock;
  pthread_mutex_t episodes_lock;
  lope_buffer ended_episodes;
  const lope_flag *interrupt;
  cache facts;  /* Small observations and no-effect flags. */
  cache builds; /* Bitcode and objects between the stages of builds. */
  lope_spaces spaces;
} compiler;

typedef struct {
  char *text;  /* As lope_llvm_pipeline spells it. */
  digest name; /* Of the state that this action leads to. */
} move;

enum { TARGET_CPU, TARGET_FEATURES, TARGET_ABI, TARGET_FIELDS };

typedef struct {
  compiler *compiler;
  lope_bytes program;
  digest root;
  move *moves;
  size_t depth, capacity;
  uint64_t episode; /* Marks the slots that this state may overwrite. */
  size_t home;      /* The worker that most likely holds the module. */
  bool settled;     /* Whether that worker has run any of its actions. */
  double time_limit;
  uint64_t memory_limit;
  char *target[TARGET_FIELDS];
} state;

static inline digest state_name(const state *at, size_t depth) {
  return depth > 0 ? at->moves[depth - 1].name : at->root;
}

/* How an observation is made from a view. */
typedef enum { AS_IS, AS_TEXT_SIZE, AS_SIZE } measure;

typedef struct {
  lope_observation_space space;
  view view;
  measure measure;
  const char *baseline; /* If set, observes the program after this pipeline, not the state. */
} observable;

/* spaces.c */
extern const observable observables[];
enum { OBSERVE_COUNT = 2 }; /* IrInstructionCount */
lope_status spaces_init(compiler *self, lope_error *err);
void spaces_destroy(compiler *self);

/* exchange.c: requests and replies. */
void request_begin(worker *lent, const state *at, int operation);
/* Brings a slot to the first `depth` actions of the state, and returns it. */
slot *request_add_position(worker *lent, const state *at, size_t depth);
/* A status from the worker itself becomes the call's status. */
lope_status reply_receive(wire_reader *out, worker *lent, patience wait, lope_error *err);
/* Appends the observation that `value`, a view, gives. */
lope_status observation_from(lope_buffer *out, const observable *wanted, lope_bytes value,
                             lope_error *err);
bool fact_recall(lope_buffer *out, const state *at, digest name, size_t observation);
void fact_remember(const state *at, digest name, size_t observation, const lope_buffer *value);
digest target_digest(const state *at, digest name);

/* step.c */
lope_status state_step(lope_step_result *out, lope_buffer *values, void *stepped,
                       const lope_step *step, lope_error *err);
void state_truncate(state *at, size_t depth);

/* probe.c: observes lists of actions after the state's first `depth`, leaving it unmoved. */
void probe(lope_outcome *outcomes, const state *at, size_t depth, const lope_candidate *candidates,
           size_t count, size_t observation, const lope_flag *cancel);

/* build.c: observes the program as the candidate's settings build it. */
void build(lope_outcome *outcome, const state *at, const lope_candidate *candidate,
           size_t observation, const lope_flag *cancel);

#endif
