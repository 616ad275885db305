/* The LLVM backend, as seen from the caller's process. It never calls LLVM: workers do.
 *
 * A state is a program and a list of actions, named by a hash of both. Modules in workers and
 * entries in the caches are found by that name, so either can be lost at no cost but time. */
#ifndef LOPE_LLVM_BACKEND_H
#define LOPE_LLVM_BACKEND_H

#include <lope/backend.h>

#include "backends/llvm/observables.h"
#include "backends/llvm/path.h"
#include "base/cache.h"
#include "base/util.h"
#include "pool/pool.h"

#include <jansson.h>

/* How often a request is sent when workers are killed from outside, which is not its fault. */
#define MOST_ATTEMPTS 4

enum { REWARD_COUNT = 14 };
enum { SPACE_DEFAULT, SPACE_LEGACY }; /* The action spaces. */

/* An observation that is not offered, for those that link. */
#define OBSERVE_LOWERED_OBJECT observable_count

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
  pthread_mutex_t lock; /* Guards the next two. */
  lope_buffer ended_episodes;
  lope_scratch *scratch; /* For BitcodeFile; made when first needed. */
  const lope_flag *interrupt;
  cache facts;  /* Small observations and no-effect flags. */
  cache builds; /* Bitcode and objects between the stages of builds. */
  lope_spaces spaces;
  lope_reward_space rewards[REWARD_COUNT];
} compiler;

/* Session parameters. The first four texts describe the target. */
enum {
  TEXT_CPU,
  TEXT_FEATURES,
  TEXT_ABI,
  TEXT_OPTIONS,
  TEXT_LINK,
  TEXT_RUN,
  TEXT_DIRECTORY,
  TEXT_FILES,
  TEXT_TRUSTED,
  TEXT_FIELDS
};
enum { TARGET_FIELDS = TEXT_OPTIONS + 1 };
enum {
  COUNT_MILLISECONDS,
  COUNT_MEMORY,
  COUNT_RUNS,
  COUNT_WARM_UPS,
  COUNT_BUILDS,
  COUNT_MEMO,
  COUNT_FIELDS
};

typedef struct state {
  compiler *compiler;
  lope_bytes program;
  digest root;
  move *path;
  uint64_t episode; /* Marks the slots that this state may overwrite. */
  size_t home;      /* The worker that most likely holds the module. */
  bool settled;     /* Whether that worker has run any of its actions. */
  bool is_off_memo; /* It has needed more than the memo gives. */
  bool is_shortcut; /* It is the memo's copy of a state, whose path leaves out idle actions. */
  const lope_flag *cancel;
  uint64_t counts[COUNT_FIELDS];
  char *texts[TEXT_FIELDS];
} state;

static inline size_t state_depth(const state *at) { return path_depth(at->path); }

static inline digest state_name(const state *at, size_t depth) {
  return depth > 0 ? path_start(at->path, depth)->name : at->root;
}

static inline patience state_patience(const state *at) {
  return (patience){(double)at->counts[COUNT_MILLISECONDS] / 1000, at->cancel,
                    at->compiler->interrupt};
}

/* The same for a candidate of a batch, which only `cancel` ends. */
static inline patience batch_patience(const state *at, const lope_flag *cancel) {
  return (patience){.seconds = state_patience(at).seconds, .cancel = cancel};
}

/* parameters.c */
void parameters_init(state *at);
lope_status state_parameter(lope_buffer *reply, void *asked, lope_setting setting, lope_error *err);

/* derived.c: appends a record as JSON, and frees it. */
lope_status record_add(lope_buffer *out, json_t *record, lope_error *err);

/* spaces.c */
lope_status spaces_init(compiler *self, lope_error *err);
void spaces_destroy(compiler *self);

/* exchange.c: requests and replies. */
void request_begin(worker *lent, const state *at, int operation);
/* Brings a slot to the first `depth` actions of the state, and returns it. */
slot *request_add_position(worker *lent, const state *at, size_t depth);
/* Adds the list of the state's actions after the first `from`, up to `depth`. */
void request_add_actions(worker *lent, const state *at, size_t from, size_t depth);
/* Appends the observation that `value`, a view, gives. */
lope_status observation_from(lope_buffer *out, const state *at, const observable *wanted,
                             lope_bytes value, lope_error *err);
bool fact_recall(lope_buffer *out, const state *at, digest name, size_t observation);
void fact_remember(const state *at, digest name, size_t observation, const lope_buffer *value);
digest target_digest(const state *at, digest name);

/* step.c */
lope_status state_step(lope_step_result *out, lope_buffer *values, void *stepped,
                       const lope_step *step, lope_error *err);
/* Adds an action, as lope_llvm_pipeline spells it, to the path. Nothing runs. */
lope_status state_extend(state *at, lope_bytes text, lope_error *err);
void state_truncate(state *at, size_t depth);
/* Applies the actions after `from`, and makes the observations that need no child. */
lope_status state_advance(effect *out, lope_buffer *values, state *at, size_t from,
                          const lope_step *step, bool verifies, lope_error *err);
/* Observes, in a child of a worker, the state or else the program after the pipeline `baseline`. */
lope_status state_observe(lope_buffer *value, const state *at, const char *baseline,
                          size_t observation, lope_error *err);

/* memo.c. The step's actions are those of the path after `from`. */
bool memo_serves(const state *at, size_t from, const lope_step *step);
/* As state_advance, by the state's shortcut. */
lope_status memo_advance(effect *out, lope_buffer *values, state *at, size_t from,
                         const lope_step *step, lope_error *err);

/* probe.c: observes lists of actions after the state's first `depth`, leaving it unmoved. */
void probe(lope_outcome *outcomes, const state *at, size_t depth, const lope_candidate *candidates,
           size_t count, size_t observation, patience wait);

/* build.c: observes the program as the candidate's settings build it. */
void build(lope_outcome *outcome, const state *at, const lope_candidate *candidate,
           size_t observation, const lope_flag *cancel);

#endif
