/* Uses liblope as a C program would, through its public headers alone. Each argument names a
 * check; the exit status says whether all held. */
#include <lope/backend.h>

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)

static void check(bool holds, const char *text, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: %s\n", line, text);
    exit(EXIT_FAILURE);
  }
}

enum { COUNT = 2 }; /* IrInstructionCount */

static const char program[] = "define i32 @f(i32 %x) {\n"
                              "  %p = alloca i32\n"
                              "  store i32 %x, ptr %p\n"
                              "  %y = load i32, ptr %p\n"
                              "  %z = add i32 %y, 0\n"
                              "  ret i32 %z\n"
                              "}\n";

static void add(lope_runtime *runtime, const char *uri) {
  lope_error err;
  CHECK(lope_benchmark_add(runtime, uri, (lope_bytes){program, sizeof program - 1}, &err) ==
        LOPE_OK);
}

static lope_session start(lope_runtime *runtime, const char *uri) {
  lope_session session;
  lope_error err;
  CHECK(lope_session_start(&session, runtime, uri, 0, &err) == LOPE_OK);
  return session;
}

/* The instruction count after an action, or after none. */
static int64_t count_after(lope_runtime *runtime, lope_session session, const char *action) {
  lope_step_result result;
  lope_error err;
  lope_step step = {&(lope_action){action, 0}, action != NULL, &(size_t){COUNT}, 1};
  CHECK(lope_session_step(&result, runtime, session, &step, &err) == LOPE_OK);
  return *(const int64_t *)result.observations[0].data;
}

static void sessions(lope_runtime *runtime) {
  lope_error err;
  lope_step_result result;
  lope_session session = start(runtime, "a"), twin;
  CHECK(strncmp(lope_runtime_version(runtime).compiler, "LLVM ", 5) == 0);
  CHECK(strcmp(lope_runtime_spaces(runtime)->observations[COUNT].name, "IrInstructionCount") == 0);
  CHECK(lope_session_fork(&twin, runtime, session, &err) == LOPE_OK);

  lope_step step = {(lope_action[]){{"mem2reg", 0}, {"instsimplify", 0}}, 2, (size_t[]){0, COUNT},
                    2};
  CHECK(lope_session_step(&result, runtime, session, &step, &err) == LOPE_OK);
  CHECK(!result.action_had_no_effect && strstr(result.observations[0].data, "ret i32 %x"));
  CHECK(lope_session_step(&result, runtime, session, &step, &err) == LOPE_OK);
  CHECK(result.action_had_no_effect && *(const int64_t *)result.observations[1].data == 1);
  CHECK(count_after(runtime, twin, NULL) == 5);
  CHECK(lope_session_undo(runtime, session, 3, &err) == LOPE_OK);
  CHECK(count_after(runtime, session, NULL) == 2);

  lope_batch *batch;
  lope_candidate candidates[] = {
      {.actions = &(lope_action){"trigger-crash-module", 0}, .action_count = 1},
      {.actions = &(lope_action){"mem2reg", 0}, .action_count = 1}};
  CHECK(lope_batch_start(&batch, runtime, twin, candidates, 2, COUNT, &err) == LOPE_OK);
  CHECK(lope_session_end(runtime, twin) == 1);
  CHECK(lope_batch_wait(batch, INFINITY));
  CHECK(lope_batch_outcomes(batch)[0].status == LOPE_ECRASH);
  CHECK(*(const int64_t *)lope_batch_outcomes(batch)[1].value.data == 2);
  lope_batch_free(batch);
}

static void misuse(lope_runtime *runtime) {
  lope_error err;
  lope_step_result result;
  lope_buffer reply = {0};
  lope_session session = start(runtime, "a"), other;
  CHECK(lope_session_start(&other, runtime, "", 0, &err) == LOPE_EEMPTY_URI);
  CHECK(lope_benchmark_add(runtime, "", (lope_bytes){"", 0}, &err) == LOPE_EEMPTY_URI);
  CHECK(lope_session_start(&other, runtime, "absent", 0, &err) == LOPE_ENO_BENCHMARK);
  CHECK(strstr(err.message, "'absent'") != NULL);
  CHECK(lope_session_start(&other, runtime, "a", 9, &err) == LOPE_ERANGE);
  CHECK(lope_session_fork(&other, runtime, 99, &err) == LOPE_ENO_SESSION);
  CHECK(lope_session_step(&result, runtime, 99, &(lope_step){0}, &err) == LOPE_ENO_SESSION);
  lope_step action = {&(lope_action){NULL, 9999}, 1, NULL, 0}, look = {NULL, 0, &(size_t){9999}, 1};
  CHECK(lope_session_step(&result, runtime, session, &action, &err) == LOPE_ERANGE);
  CHECK(lope_session_step(&result, runtime, session, &look, &err) == LOPE_ERANGE);
  CHECK(lope_session_undo(runtime, session, 1, &err) == LOPE_ERANGE);
  CHECK(lope_session_parameter(&reply, runtime, session, (lope_setting){"x", ""}, &err) ==
        LOPE_ENO_PARAMETER);
  CHECK(lope_session_end(runtime, 99) == 1);
}

static unsigned long long ask(lope_runtime *runtime, lope_session session, const char *name,
                              const char *value) {
  char key[100];
  lope_error err;
  lope_buffer reply = {0};
  snprintf(key, sizeof key, "service.benchmark_cache.%s_in_bytes", name);
  CHECK(lope_session_parameter(&reply, runtime, session, (lope_setting){key, value}, &err) ==
        LOPE_OK);
  unsigned long long number = strtoull(reply.data, NULL, 10);
  lope_buffer_free(&reply);
  return number;
}

static void cache(lope_runtime *runtime) {
  lope_error err;
  char two[32];
  snprintf(two, sizeof two, "%zu", 2 * (sizeof program - 1));
  lope_session session = start(runtime, "a"), other;
  CHECK(ask(runtime, session, "set_max_size", "17179869184") == 17179869184ULL);
  CHECK(ask(runtime, session, "get_max_size", "") == 17179869184ULL);
  ask(runtime, session, "set_max_size", two);
  add(runtime, "b");
  start(runtime, "a"); /* So "b" is the least recently used. */
  add(runtime, "c");
  CHECK(ask(runtime, session, "get_size", "") == 2 * (sizeof program - 1));
  CHECK(lope_session_start(&other, runtime, "b", 0, &err) == LOPE_ENO_BENCHMARK);
  start(runtime, "a");
  ask(runtime, session, "set_max_size", "0");
  CHECK(ask(runtime, session, "get_size", "") == 0);
  CHECK(count_after(runtime, session, "mem2reg") == 2);
}

static void *play(void *runtime) {
  static atomic_int serial;
  for (int episode = 0; episode < 25; episode++) {
    char unique[64]; /* No cache can answer for this action. */
    snprintf(unique, sizeof unique, "simplifycfg<bonus-inst-threshold=%d>", serial++);
    lope_session session = start(runtime, "a");
    CHECK(count_after(runtime, session, unique) == 5);
    CHECK(count_after(runtime, session, "mem2reg") == 2);
    CHECK(count_after(runtime, session, "instsimplify") == 1);
    lope_session_end(runtime, session);
  }
  return NULL;
}

static void threads(lope_runtime *runtime) {
  pthread_t players[8];
  for (int i = 0; i < 8; i++)
    CHECK(pthread_create(&players[i], NULL, play, runtime) == 0);
  for (int i = 0; i < 8; i++)
    pthread_join(players[i], NULL);
  CHECK(lope_session_end(runtime, 9999) == 0);
}

/* A compiler whose one action opens a door to another space, whose second action ends it. */
static const lope_action_space rooms[] = {
    {"outside", (lope_named_action[]){{"enter", "enter"}}, 1},
    {"inside", (lope_named_action[]){{"wait", "wait"}, {"stop", "stop"}}, 2}};

static lope_status toy_open(void **self, const lope_options *options, lope_error *err) {
  (void)options, (void)err;
  *self = NULL;
  return LOPE_OK;
}

static const lope_spaces *toy_spaces(void *self) {
  static const lope_spaces spaces = {rooms, 2, NULL, 0};
  (void)self;
  return &spaces;
}

static lope_status toy_start(void **state, void *self, lope_bytes bytes, lope_error *err) {
  (void)bytes, (void)err;
  *state = self;
  return LOPE_OK;
}

static lope_status toy_step(lope_step_result *out, lope_buffer *values, void *state,
                            const lope_step *step, lope_error *err) {
  (void)values, (void)state, (void)err;
  out->new_action_space = strcmp(step->actions[0].text, "enter") == 0 ? &rooms[1] : NULL;
  out->end_of_episode = strcmp(step->actions[0].text, "stop") == 0;
  return LOPE_OK;
}

static void backend(lope_runtime *unused) {
  static const lope_backend toy = {.open = toy_open,
                                   .close = free,
                                   .spaces = toy_spaces,
                                   .start = toy_start,
                                   .end = free,
                                   .step = toy_step};
  lope_runtime *runtime = unused;
  lope_error err;
  lope_step_result result;
  CHECK(lope_runtime_new(&runtime, &(lope_options){.backend = &toy}, &err) == LOPE_OK);
  add(runtime, "a");
  lope_session session = start(runtime, "a");
  lope_step first = {&(lope_action){NULL, 0}, 1, NULL, 0},
            second = {&(lope_action){NULL, 1}, 1, NULL, 0};
  CHECK(lope_session_step(&result, runtime, session, &second, &err) == LOPE_ERANGE);
  CHECK(lope_session_step(&result, runtime, session, &first, &err) == LOPE_OK);
  CHECK(result.new_action_space == &rooms[1] && !result.end_of_episode);
  CHECK(lope_session_step(&result, runtime, session, &second, &err) == LOPE_OK);
  CHECK(result.end_of_episode && !result.new_action_space);
  lope_runtime_free(runtime);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(lope_runtime *);
  } checks[] = {{"sessions", sessions},
                {"misuse", misuse},
                {"cache", cache},
                {"threads", threads},
                {"backend", backend}};
  for (int arg = 1; arg < argc; arg++) {
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
      if (strcmp(argv[arg], checks[i].name) != 0)
        continue;
      lope_runtime *runtime;
      lope_error err;
      CHECK(lope_runtime_new(&runtime, &(lope_options){.jobs = 2}, &err) == LOPE_OK);
      add(runtime, "a");
      checks[i].run(runtime);
      lope_runtime_free(runtime);
      printf("%s holds\n", checks[i].name);
    }
  }
  return EXIT_SUCCESS;
}
