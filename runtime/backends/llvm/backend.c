/* The LLVM backend's table: the life of its states. */
#include "backends/llvm/backend.h"

#include <lope/llvm.h>

#define FACT_CACHE_BYTES ((uint64_t)4 << 20)
#define BUILD_CACHE_BYTES ((uint64_t)128 << 20)
#define ENTRY_OVERHEAD 160

const char *lope_llvm_version(void) { return LOPE_LLVM_VERSION; }
int lope_llvm_major(void) { return LOPE_LLVM_MAJOR; }
const char *lope_llvm_bindir(void) { return LOPE_LLVM_BINDIR; }

static void close_compiler(void *opened) {
  compiler *self = opened;
  pool_destroy(&self->pool);
  cache_destroy(&self->facts);
  cache_destroy(&self->builds);
  pthread_mutex_destroy(&self->lock);
  lope_buffer_free(&self->ended_episodes);
  lope_scratch_free(self->scratch);
  spaces_destroy(self);
  free((void *)self->slots);
  free(self);
}

static lope_status open_compiler(void **out, const lope_options *options, lope_error *err) {
  compiler *self = calloc(1, sizeof *self);
  if (!self)
    return out_of_memory(err);
  lope_buffer program = {0};
  lope_status status = lope_prefix(&program, err);
  lope_buffer_printf(&program, "/lib/lope/lope-worker");
  if (status == LOPE_OK)
    status = pool_init(&self->pool, lope_buffer_bytes(&program).data, options->jobs, err);
  lope_buffer_free(&program);
  if (status != LOPE_OK) {
    free(self);
    return status;
  }
  /* Passes follow pointers all over a module, which is quicker on huge pages. LLVM allocates before
   * the worker's main starts, so only the environment tells mimalloc in time. */
  static const char *const huge_pages[] = {"MIMALLOC_LARGE_OS_PAGES=1", NULL};
  self->pool.environment = huge_pages;
  self->interrupt = options->interrupt;
  cache_init(&self->facts, FACT_CACHE_BYTES, ENTRY_OVERHEAD);
  cache_init(&self->builds, BUILD_CACHE_BYTES, ENTRY_OVERHEAD);
  pthread_mutex_init(&self->lock, NULL);
  self->slots = calloc(options->jobs, sizeof *self->slots);
  status = self->slots ? spaces_init(self, err) : out_of_memory(err);
  if (status == LOPE_OK)
    *out = self;
  else
    close_compiler(self);
  return status;
}

static const char *version(void *self) {
  (void)self;
  return "LLVM " LOPE_LLVM_VERSION;
}

static const lope_spaces *spaces(void *self) { return &((compiler *)self)->spaces; }

/* A new state takes the number of one that ended, and with it that one's slots. So workers hold
 * no more modules than there have been states at once. */
static uint64_t claim_episode(compiler *self) {
  uint64_t episode;
  lope_buffer *ended = &self->ended_episodes;
  pthread_mutex_lock(&self->lock);
  if (ended->size > 0) {
    ended->size -= sizeof episode;
    memcpy(&episode, ended->data + ended->size, sizeof episode);
  } else {
    episode = ++self->clock;
  }
  pthread_mutex_unlock(&self->lock);
  return episode;
}

static void end(void *ended) {
  state *at = ended;
  pthread_mutex_lock(&at->compiler->lock);
  lope_buffer_add(&at->compiler->ended_episodes, &at->episode, sizeof at->episode);
  pthread_mutex_unlock(&at->compiler->lock);
  path_release(at->path);
  for (int i = 0; i < TEXT_FIELDS; i++)
    free(at->texts[i]);
  free(at);
}

static lope_status start(void **out, void *self, lope_bytes program, lope_error *err) {
  if (program.size == 0)
    return lope_fail(err, LOPE_EPARSE, "it is empty");
  state *at = malloc(sizeof *at);
  if (!at)
    return out_of_memory(err);
  *at = (state){.compiler = self,
                .program = program,
                .root = XXH3_128bits(program.data, program.size),
                .episode = claim_episode(self)};
  parameters_init(at);

  /* The first look at a program parses and verifies it. */
  lope_step_result result;
  lope_buffer count = {0};
  lope_step look = {.observations = &(size_t){OBSERVE_COUNT}, .observation_count = 1};
  lope_status status = state_step(&result, &count, at, &look, err);
  lope_buffer_free(&count);
  if (status == LOPE_OK)
    *out = at;
  else
    end(at);
  return status;
}

static lope_status fork_state(void **out, const void *original, lope_error *err) {
  const state *parent = original;
  state *at = malloc(sizeof *at);
  if (!at)
    return out_of_memory(err);
  *at = *parent;
  at->episode = claim_episode(at->compiler);
  at->cancel = NULL;
  path_hold(at->path);
  bool whole = true;
  for (int i = 0; i < TEXT_FIELDS; i++) {
    at->texts[i] = parent->texts[i] ? strdup(parent->texts[i]) : NULL;
    whole &= at->texts[i] || !parent->texts[i];
  }
  if (!whole) {
    end(at);
    return out_of_memory(err);
  }
  *out = at;
  return LOPE_OK;
}

static lope_status undo(void *undone, size_t count, lope_error *err) {
  (void)err;
  state_truncate(undone, state_depth(undone) - count);
  return LOPE_OK;
}

static void watch(void *watched, const lope_flag *cancel) { ((state *)watched)->cancel = cancel; }

/* For an observation that is no view of a worker's: a copy of the state takes the actions. */
static void step_copy(lope_outcome *outcome, const state *at, const lope_candidate *candidate,
                      size_t observation, const lope_flag *cancel) {
  lope_error err;
  void *copy = NULL;
  lope_step_result result;
  lope_step step = {candidate->actions, candidate->action_count, &observation, 1};
  lope_status status = fork_state(&copy, at, &err);
  if (status == LOPE_OK) {
    watch(copy, cancel);
    status = state_step(&result, &outcome->value, copy, &step, &err);
    end(copy);
  }
  if (status != LOPE_OK)
    lope_outcome_fail(outcome, status, err.message);
}

static void evaluate(lope_outcome *outcomes, const void *from, const lope_candidate *candidates,
                     size_t count, size_t observation, const lope_flag *cancel) {
  const state *at = from;
  const observable *wanted = &observables[observation];
  for (size_t i = 0, run; i < count; i += run) {
    run = 1;
    if (wanted->observe && candidates[i].setting_count > 0) {
      lope_outcome_fail(&outcomes[i], LOPE_EINVAL,
                        "it can be evaluated for actions, but not for a configuration");
    } else if (wanted->observe) {
      step_copy(&outcomes[i], at, &candidates[i], observation, cancel);
    } else if (wanted->baseline) {
      lope_outcome_fail(&outcomes[i], LOPE_EINVAL, "a baseline is the same for every candidate");
    } else if (candidates[i].setting_count > 0) {
      build(&outcomes[i], at, &candidates[i], observation, cancel);
    } else {
      while (i + run < count && candidates[i + run].setting_count == 0)
        run++;
      probe(&outcomes[i], at, state_depth(at), &candidates[i], run, observation,
            batch_patience(at, cancel));
    }
  }
}

static lope_observation_details describe(void *self, size_t observation) {
  (void)self;
  return observables[observation].details;
}

static lope_rewards rewards(void *self) {
  return (lope_rewards){((compiler *)self)->rewards, REWARD_COUNT};
}

static const lope_backend backend = {
    .open = open_compiler,
    .close = close_compiler,
    .version = version,
    .spaces = spaces,
    .start = start,
    .fork = fork_state,
    .end = end,
    .step = state_step,
    .undo = undo,
    .parameter = state_parameter,
    .evaluate = evaluate,
};

static const lope_module module = {
    .version = LOPE_MODULE_VERSION,
    .name = "llvm",
    .backend = &backend,
    .describe = describe,
    .rewards = rewards,
    .watch = watch,
};

const lope_module *const lope_default_module = &module;
