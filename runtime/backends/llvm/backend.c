/* The LLVM backend's table: the life of its states, and their parameters. */
#include "backends/llvm/backend.h"

#include <inttypes.h>
#include <lope/llvm.h>

#define FACT_CACHE_BYTES ((uint64_t)4 << 20)
#define BUILD_CACHE_BYTES ((uint64_t)128 << 20)
#define ENTRY_OVERHEAD 160
#define DEFAULT_TIME_LIMIT 60.0
#define DEFAULT_MEMORY_LIMIT ((uint64_t)4 << 30)

int lope_llvm_major(void) { return LOPE_LLVM_MAJOR; }
const char *lope_llvm_bindir(void) { return LOPE_LLVM_BINDIR; }

static void close_compiler(void *opened) {
  compiler *self = opened;
  pool_destroy(&self->pool);
  cache_destroy(&self->facts);
  cache_destroy(&self->builds);
  pthread_mutex_destroy(&self->episodes_lock);
  lope_buffer_free(&self->ended_episodes);
  spaces_destroy(self);
  free((void *)self->slots);
  free(self);
}

static lope_status open_compiler(void **out, const lope_options *options, lope_error *err) {
  compiler *self = calloc(1, sizeof *self);
  if (!self)
    return out_of_memory(err);
  lope_status status = pool_init(&self->pool, "lib/lope/lope-worker", options->jobs, err);
  if (status != LOPE_OK) {
    free(self);
    return status;
  }
  self->interrupt = options->interrupt;
  cache_init(&self->facts, FACT_CACHE_BYTES, ENTRY_OVERHEAD);
  cache_init(&self->builds, BUILD_CACHE_BYTES, ENTRY_OVERHEAD);
  pthread_mutex_init(&self->episodes_lock, NULL);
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
  pthread_mutex_lock(&self->episodes_lock);
  if (ended->size > 0) {
    ended->size -= sizeof episode;
    memcpy(&episode, ended->data + ended->size, sizeof episode);
  } else {
    episode = ++self->clock;
  }
  pthread_mutex_unlock(&self->episodes_lock);
  return episode;
}

static void end(void *ended) {
  state *at = ended;
  pthread_mutex_lock(&at->compiler->episodes_lock);
  lope_buffer_add(&at->compiler->ended_episodes, &at->episode, sizeof at->episode);
  pthread_mutex_unlock(&at->compiler->episodes_lock);
  state_truncate(at, 0);
  for (int i = 0; i < TARGET_FIELDS; i++)
    free(at->target[i]);
  free(at->moves);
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
                .episode = claim_episode(self),
                .time_limit = DEFAULT_TIME_LIMIT,
                .memory_limit = DEFAULT_MEMORY_LIMIT};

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
  at->capacity = parent->depth + 1;
  at->moves = calloc(at->capacity, sizeof *at->moves);
  bool whole = at->moves != NULL;
  for (at->depth = 0; whole && at->depth < parent->depth; at->depth++) {
    move *copy = &at->moves[at->depth];
    *copy = (move){strdup(parent->moves[at->depth].text), parent->moves[at->depth].name};
    whole = copy->text != NULL;
  }
  for (int i = 0; i < TARGET_FIELDS; i++) {
    at->target[i] = parent->target[i] ? strdup(parent->target[i]) : NULL;
    whole &= at->target[i] || !parent->target[i];
  }
  if (!whole) {
    end(at);
    return out_of_memory(err);
  }
  *out = at;
  return LOPE_OK;
}

static lope_status undo(void *undone, size_t count, lope_error *err) {
  state *at = undone;
  if (count > at->depth)
    return lope_fail(err, LOPE_ERANGE, "cannot undo %zu actions of %zu", count, at->depth);
  state_truncate(at, at->depth - count);
  return LOPE_OK;
}

static lope_status parameter(lope_buffer *reply, void *asked, lope_setting setting,
                             lope_error *err) {
  static const char *const targets[TARGET_FIELDS] = {"target_cpu", "target_features", "target_abi"};
  state *at = asked;
  bool set = strncmp(setting.key, "llvm.set_", 9) == 0;
  if (!set && strncmp(setting.key, "llvm.get_", 9) != 0)
    return LOPE_ENO_PARAMETER;
  const char *name = setting.key + 9;

  bool is_time = strcmp(name, "time_limit_in_ms") == 0;
  if (is_time || strcmp(name, "memory_limit_in_bytes") == 0) {
    uint64_t limit = is_time ? (uint64_t)(at->time_limit * 1000 + 0.5) : at->memory_limit;
    if (set && parse_count(&limit, setting, err) != LOPE_OK)
      return LOPE_EINVAL;
    if (limit == 0)
      return lope_fail(err, LOPE_EINVAL, "%s must be above 0", setting.key);
    if (is_time)
      at->time_limit = (double)limit / 1000;
    else
      at->memory_limit = limit;
    lope_buffer_printf(reply, "%" PRIu64, limit);
    return LOPE_OK;
  }
  for (int i = 0; i < TARGET_FIELDS; i++) {
    if (strcmp(name, targets[i]) != 0)
      continue;
    if (set) {
      char *value = strdup(setting.value);
      if (!value)
        return out_of_memory(err);
      free(at->target[i]);
      at->target[i] = value;
    }
    lope_buffer_printf(reply, "%s", at->target[i] ? at->target[i] : "");
    return LOPE_OK;
  }
  return LOPE_ENO_PARAMETER;
}

static void evaluate(lope_outcome *outcomes, const void *from, const lope_candidate *candidates,
                     size_t count, size_t observation, const lope_flag *cancel) {
  const state *at = from;
  for (size_t i = 0, run; i < count; i += run) {
    run = 1;
    if (observables[observation].baseline) {
      lope_outcome_fail(&outcomes[i], LOPE_EINVAL, "a baseline is the same for every candidate");
    } else if (candidates[i].setting_count > 0) {
      build(&outcomes[i], at, &candidates[i], observation, cancel);
    } else {
      while (i + run < count && candidates[i + run].setting_count == 0)
        run++;
      probe(&outcomes[i], at, at->depth, &candidates[i], run, observation, cancel);
    }
  }
}

const lope_backend llvm_backend = {
    .open = open_compiler,
    .close = close_compiler,
    .version = version,
    .spaces = spaces,
    .start = start,
    .fork = fork_state,
    .end = end,
    .step = state_step,
    .undo = undo,
    .parameter = parameter,
    .evaluate = evaluate,
};
