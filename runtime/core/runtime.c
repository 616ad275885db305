/* A runtime's life. */
#include "core/core.h"

#define BENCHMARK_CACHE_BYTES ((uint64_t)256 << 20)

static lope_status start_runtime(lope_runtime **out, const lope_module *module,
                                 const char *argument, const lope_options *options,
                                 lope_error *err) {
  lope_runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime)
    return out_of_memory(err);
  if (options)
    runtime->options = *options;
  runtime->module = *module;
  runtime->options.backend = module->backend;
  if (runtime->options.jobs == 0)
    runtime->options.jobs = lope_cores();

  lope_status status = module->open_with
                           ? module->open_with(&runtime->compiler, argument, &runtime->options, err)
                           : module->backend->open(&runtime->compiler, &runtime->options, err);
  if (status != LOPE_OK) {
    free(runtime);
    return status;
  }
  cache_init(&runtime->benchmarks, BENCHMARK_CACHE_BYTES, 0);
  pthread_mutex_init(&runtime->lock, NULL);
  pthread_condattr_t monotonic;
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&runtime->work, NULL);
  pthread_cond_init(&runtime->progress, &monotonic);
  pthread_condattr_destroy(&monotonic);
  *out = runtime;
  return LOPE_OK;
}

lope_status lope_runtime_new(lope_runtime **out, const lope_options *options, lope_error *err) {
  if (!options || !options->backend)
    return lope_runtime_open(out, lope_default_module, NULL, options, err);
  /* A bare table need have only the functions that its program goes on to use. */
  *out = NULL;
  return start_runtime(out, &(lope_module){.backend = options->backend}, NULL, options, err);
}

lope_status lope_runtime_open(lope_runtime **out, const lope_module *module, const char *argument,
                              const lope_options *options, lope_error *err) {
  *out = NULL;
  lope_status status = module_check(module, "the backend", err);
  if (status == LOPE_OK)
    status = start_runtime(out, module, argument, options, err);
  if (status == LOPE_OK)
    status = runtime_check_spaces(*out, err);
  if (status != LOPE_OK) {
    lope_runtime_free(*out);
    *out = NULL;
  }
  return status;
}

void lope_runtime_free(lope_runtime *runtime) {
  if (!runtime)
    return;
  batch_stop_threads(runtime);
  while (runtime->sessions)
    lope_session_end(runtime, runtime->sessions->id);
  runtime->options.backend->close(runtime->compiler);
  cache_destroy(&runtime->benchmarks);
  pthread_cond_destroy(&runtime->work);
  pthread_cond_destroy(&runtime->progress);
  pthread_mutex_destroy(&runtime->lock);
  free(runtime);
}

lope_version lope_runtime_version(const lope_runtime *runtime) {
  return (lope_version){LOPE_VERSION, runtime->options.backend->version(runtime->compiler)};
}

const lope_spaces *lope_runtime_spaces(const lope_runtime *runtime) {
  return runtime->options.backend->spaces(runtime->compiler);
}
