/* Uses the environment contract from C: sources, typed observations, rewards, cancelling, plans,
 * backends and the pool. environment-check NAME ARGUMENT runs one check. */
#include <lope/backend.h>
#include <lope/pool.h>
#include <lope/source.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static lope_error err;

#define CHECK(condition) check(condition, #condition, __LINE__)

static void check(bool holds, const char *text, int line) {
  if (!holds) {
    fprintf(stderr, "line %d: %s (%s)\n", line, text, err.message);
    exit(EXIT_FAILURE);
  }
}

static lope_runtime *open_source(lope_session *session, const char *path) {
  lope_runtime *runtime;
  lope_source source = {.paths = (const char *[]){path, NULL},
                        .flags = (const char *[]){"-DUNUSED=1", NULL},
                        .run = (const char *[]){"{}", NULL}};
  CHECK(lope_runtime_new(&runtime, &(lope_options){.jobs = 2}, &err) == LOPE_OK);
  CHECK(lope_benchmark_add_source(runtime, "mine", &source, &err) == LOPE_OK);
  CHECK(lope_session_start(session, runtime, "mine", 0, &err) == LOPE_OK);
  return runtime;
}

/* Prints every observation's name with its first number or its length, and every reward. */
static void spaces(const char *path) {
  lope_session session;
  lope_runtime *runtime = open_source(&session, path);
  lope_step_result result;
  lope_step step = {&(lope_action){.text = "sroa,simplifycfg"}, 1, NULL, 0};
  CHECK(lope_session_step(&result, runtime, session, &step, &err) == LOPE_OK);
  for (size_t i = 0; i < lope_runtime_spaces(runtime)->observation_count; i++) {
    CHECK(lope_session_step(&result, runtime, session, &(lope_step){NULL, 0, &i, 1}, &err) ==
          LOPE_OK);
    const lope_buffer *value = result.observations;
    lope_kind kind = lope_observation_describe(runtime, i).kind;
    double shown = (double)value->size;
    if (kind == LOPE_KIND_FLOAT)
      shown = *(const double *)value->data;
    else if (kind == LOPE_KIND_INTEGER || kind == LOPE_KIND_BOOLEAN)
      shown = (double)*(const int64_t *)value->data;
    printf("observation %s %.17g\n", lope_runtime_spaces(runtime)->observations[i].name, shown);
  }
  double reward;
  for (size_t i = 0; i < lope_runtime_rewards(runtime).count; i++) {
    CHECK(lope_session_reward(&reward, runtime, session, i, &err) == LOPE_OK);
    printf("reward %s %.17g\n", lope_runtime_rewards(runtime).spaces[i].name, reward);
  }
  size_t count = lope_reward_find(runtime, "IrInstructionCount");
  CHECK(lope_session_undo(runtime, session, 1, &err) == LOPE_OK);
  CHECK(lope_session_reward(&reward, runtime, session, count, &err) == LOPE_OK && reward == 0);
  CHECK(lope_session_reward(&reward, runtime, session, LOPE_NONE, &err) == LOPE_ERANGE);
  lope_runtime_free(runtime);
}

typedef struct {
  lope_runtime *runtime;
  lope_session session;
  atomic_int status;
} slow_call;

static void *run_slowly(void *argument) {
  slow_call *call = argument;
  lope_step_result result;
  lope_step look = {NULL, 0, &(size_t){lope_observation_find(call->runtime, "Runtime")}, 1};
  call->status = lope_session_step(&result, call->runtime, call->session, &look, &(lope_error){""});
  return NULL;
}

static void cancel(const char *path) {
  slow_call calls[2] = {{.status = -1}, {.status = -1}};
  lope_runtime *runtime = open_source(&calls[0].session, path);
  CHECK(lope_session_fork(&calls[1].session, runtime, calls[0].session, &err) == LOPE_OK);
  lope_buffer reply = {0};
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) {
    lope_setting run = {"llvm.set_run_command",
                        i == 0 ? "[\"sleep\",\"50\"]" : "[\"sleep\",\"1\"]"};
    CHECK(lope_session_parameter(&reply, runtime, calls[i].session, run, &err) == LOPE_OK);
    calls[i].runtime = runtime;
    pthread_create(&threads[i], NULL, run_slowly, &calls[i]);
  }
  for (; calls[0].status == -1; usleep(50000))
    lope_session_cancel(runtime, calls[0].session);
  for (int i = 0; i < 2; i++)
    pthread_join(threads[i], NULL);
  CHECK(calls[0].status == LOPE_EINTERRUPTED && calls[1].status == LOPE_OK);
  lope_step_result result;
  lope_step step = {&(lope_action){.text = "sroa"}, 1, NULL, 0};
  CHECK(lope_session_step(&result, runtime, calls[0].session, &step, &err) == LOPE_OK);
  lope_buffer_free(&reply);
  lope_runtime_free(runtime);
}

static void tables(const char *unused) {
  (void)unused;
  const lope_module *llvm;
  lope_runtime *runtime;
  CHECK(lope_module_find(&llvm, "llvm", &err) == LOPE_OK);
  lope_module module = *llvm;
  module.version = LOPE_MODULE_VERSION + 1;
  CHECK(lope_runtime_open(&runtime, &module, NULL, NULL, &err) == LOPE_EINVAL);
  CHECK(strstr(err.message, "version 2"));
  lope_backend backend = *llvm->backend;
  backend.fork = NULL;
  module = (lope_module){.version = LOPE_MODULE_VERSION, .name = "broken", .backend = &backend};
  CHECK(lope_runtime_open(&runtime, &module, NULL, NULL, &err) == LOPE_EINVAL);
  CHECK(strstr(err.message, "'fork'"));
}

static lope_status shout(lope_buffer *reply, lope_bytes request, lope_error *failure) {
  if (strcmp(request.data, "crash") == 0)
    abort();
  if (strcmp(request.data, "hang") == 0)
    pause();
  if (request.size == 0)
    return lope_fail(failure, LOPE_EPARSE, "nothing to shout");
  lope_buffer_printf(reply, "%s!", request.data);
  return LOPE_OK;
}

static void pool(const char *self) {
  lope_pool *workers;
  lope_buffer reply = {0};
  CHECK(lope_pool_new(&workers, self, 1, &err) == LOPE_OK);
  CHECK(lope_pool_call(&reply, workers, (lope_bytes){"crash", 5}, 60, NULL, &err) == LOPE_ECRASH);
  CHECK(lope_pool_call(&reply, workers, (lope_bytes){"hang", 4}, 0.2, NULL, &err) == LOPE_ETIMEOUT);
  CHECK(lope_pool_call(&reply, workers, (lope_bytes){"", 0}, 60, NULL, &err) == LOPE_EPARSE);
  CHECK(lope_pool_call(&reply, workers, (lope_bytes){"hey", 3}, 60, NULL, &err) == LOPE_OK);
  CHECK(strcmp(reply.data, "hey!") == 0);
  lope_buffer_free(&reply);
  lope_pool_free(workers);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(const char *argument);
  } checks[] = {{"spaces", spaces}, {"cancel", cancel}, {"tables", tables}, {"pool", pool}};
  if (argc == 1) { /* The pool has started this program as its worker. */
    lope_pool_serve(shout);
    return EXIT_SUCCESS;
  }
  for (size_t i = 0; argc == 3 && i < sizeof checks / sizeof *checks; i++) {
    if (strcmp(argv[1], checks[i].name) == 0) {
      checks[i].run(argv[2]);
      printf("%s holds\n", argv[1]);
    }
  }
  return EXIT_SUCCESS;
}
