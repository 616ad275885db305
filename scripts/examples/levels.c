/* A backend for gcc, in two phases: choose a level, then add flags until "done" ends the episode.
 * docs/backends.md walks through it.
 *
 *   cc -shared -fPIC levels.c -o levels.so $(pkg-config --cflags --libs lope)
 *   lope tune program.c --env ./levels.so */
#include <lope/backend.h>
#include <lope/object.h>
#include <lope/process.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define MOST_ACTIONS 64

static const lope_named_action levels[] = {{"-O1", "-O1"}, {"-O2", "-O2"}, {"-Os", "-Os"}};
static const lope_named_action flags[] = {{"-fno-inline-functions", "-fno-inline-functions"},
                                          {"-funroll-loops", "-funroll-loops"},
                                          {"-fno-jump-tables", "-fno-jump-tables"},
                                          {"-fno-tree-pre", "-fno-tree-pre"},
                                          {"done", "done"}};
static const lope_action_space level_space = {"Levels", levels, COUNT_OF(levels)};
static const lope_action_space flag_space = {"Flags", flags, COUNT_OF(flags)};

static const lope_observation_space size_space = {"size", LOPE_INT64, 1, true, true};
static const lope_spaces all_spaces = {&level_space, 1, &size_space, 1};
static const lope_reward_space size_reward = {"size", 0, LOPE_NONE, false};

typedef struct {
  lope_bytes source;
  const char *taken[MOST_ACTIONS];
  size_t depth;
  const lope_flag *cancel;
} state;

static lope_status open_gcc(void **self, const lope_options *options, lope_error *err) {
  (void)options, (void)err;
  *self = NULL;
  return LOPE_OK;
}

static void close_gcc(void *self) { (void)self; }
static const char *version(void *self) { return (void)self, "the gcc on PATH"; }
static const lope_spaces *spaces(void *self) { return (void)self, &all_spaces; }
static lope_rewards rewards(void *self) { return (void)self, (lope_rewards){&size_reward, 1}; }
static void watch(void *at, const lope_flag *cancel) { ((state *)at)->cancel = cancel; }

static lope_status fork_state(void **copy, const void *original, lope_error *err) {
  *copy = malloc(sizeof(state));
  if (!*copy)
    return lope_fail(err, LOPE_ENOMEM, "out of memory");
  *(state *)*copy = *(const state *)original;
  return LOPE_OK;
}

static lope_status start(void **out, void *self, lope_bytes program, lope_error *err) {
  (void)self;
  return fork_state(out, &(state){.source = program}, err);
}

static lope_status undo(void *at, size_t count, lope_error *err) {
  (void)err;
  ((state *)at)->depth -= count;
  return LOPE_OK;
}

static const lope_action_space *actions(const void *at) {
  return ((const state *)at)->depth > 0 ? &flag_space : NULL;
}

/* gcc cannot write an object to a pipe, so it is written to a scratch folder and then printed. */
static lope_status measure(lope_buffer *out, const state *at, lope_error *err) {
  lope_scratch *scratch;
  lope_status status = lope_scratch_new(&scratch, err);
  if (status != LOPE_OK)
    return status;
  const char *argv[MOST_ACTIONS + 5] = {"sh", "-c", "gcc -w -xc -c - -o a.o \"$@\" && cat a.o",
                                        "-"};
  for (size_t i = 0, next = 4; i < at->depth; i++)
    if (strcmp(at->taken[i], "done") != 0)
      argv[next++] = at->taken[i];
  lope_command command = {.argv = argv,
                          .directory = lope_scratch_path(scratch),
                          .input = at->source,
                          .time_limit = 60,
                          .output_limit = 1 << 28};
  lope_process *gcc;
  status = lope_process_start(&gcc, &command, err);
  while (status == LOPE_OK && !lope_process_status(gcc)->finished) {
    lope_process_poll(&gcc, 1, 0.05);
    if (at->cancel && *at->cancel)
      status = lope_fail(err, LOPE_EINTERRUPTED, "interrupted");
  }
  if (status == LOPE_OK && lope_process_status(gcc)->exit_code != 0)
    status = lope_fail(err, LOPE_ECODEGEN, "gcc failed: %s",
                       lope_buffer_bytes(&lope_process_status(gcc)->errors).data);
  lope_object_size size = {0};
  if (status == LOPE_OK)
    status =
        lope_object_read(&size, lope_buffer_bytes(&lope_process_status(gcc)->output), NULL, err);
  lope_buffer_add(out, &(int64_t){(int64_t)(size.text + size.data)}, sizeof(int64_t));
  lope_process_free(gcc);
  lope_scratch_free(scratch);
  return status;
}

static lope_status take(lope_step_result *out, state *at, const char *text, lope_error *err) {
  const lope_action_space *space = at->depth > 0 ? &flag_space : &level_space;
  for (size_t i = 0; i < space->count && at->depth < MOST_ACTIONS; i++) {
    if (strcmp(space->actions[i].text, text) == 0) {
      at->taken[at->depth++] = space->actions[i].text;
      out->end_of_episode = strcmp(text, "done") == 0 || at->depth == MOST_ACTIONS;
      out->new_action_space = at->depth == 1 ? &flag_space : NULL;
      return LOPE_OK;
    }
  }
  return lope_fail(err, LOPE_EINVAL, "unknown action '%s' in %s", text, space->name);
}

/* The module is stepwise, so a call has one action or else the observations. */
static lope_status step(lope_step_result *out, lope_buffer *values, void *at,
                        const lope_step *given, lope_error *err) {
  if (given->action_count > 0)
    return take(out, at, given->actions[0].text, err);
  lope_status status = LOPE_OK;
  for (size_t i = 0; status == LOPE_OK && i < given->observation_count; i++)
    status = measure(&values[i], at, err);
  return status;
}

static const lope_backend backend = {.open = open_gcc,
                                     .close = close_gcc,
                                     .version = version,
                                     .spaces = spaces,
                                     .start = start,
                                     .fork = fork_state,
                                     .end = free,
                                     .step = step,
                                     .undo = undo};

const lope_module lope_backend_module = {.version = LOPE_MODULE_VERSION,
                                         .name = "levels",
                                         .backend = &backend,
                                         .rewards = rewards,
                                         .watch = watch,
                                         .actions = actions,
                                         .stepwise = true};
