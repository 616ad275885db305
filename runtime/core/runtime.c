/* A runtime's life, and its benchmark cache. */
#include "backends/llvm/backend.h"
#include "core/core.h"

#include <inttypes.h>

#define BENCHMARK_CACHE_BYTES ((uint64_t)256 << 20)

lope_status lope_runtime_new(lope_runtime **out, const lope_options *options, lope_error *err) {
  *out = NULL;
  lope_runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime)
    return out_of_memory(err);
  if (options)
    runtime->options = *options;
  if (!runtime->options.backend)
    runtime->options.backend = &llvm_backend;
  if (runtime->options.jobs == 0)
    runtime->options.jobs = lope_cores();

  lope_status status = runtime->options.backend->open(&runtime->compiler, &runtime->options, err);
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

lope_status runtime_check_observation(const lope_runtime *runtime, size_t index, lope_error *err) {
  size_t count = lope_runtime_spaces(runtime)->observation_count;
  if (index >= count)
    return lope_fail(err, LOPE_ERANGE, "observation space %zu is out of range: there are %zu",
                     index, count);
  return LOPE_OK;
}

lope_status lope_benchmark_add(lope_runtime *runtime, const char *uri, lope_bytes program,
                               lope_error *err) {
  if (!uri || !*uri)
    return lope_fail(err, LOPE_EEMPTY_URI, "the benchmark's URI is empty");
  return cache_put(&runtime->benchmarks, text_bytes(uri), program) ? LOPE_OK : out_of_memory(err);
}

lope_status runtime_cache_parameter(lope_buffer *reply, lope_runtime *runtime,
                                    lope_setting parameter, lope_error *err) {
  uint64_t size, limit;
  cache_usage(&runtime->benchmarks, &size, &limit);
  if (strcmp(parameter.key, "service.benchmark_cache.get_size_in_bytes") == 0) {
    lope_buffer_printf(reply, "%" PRIu64, size);
    return LOPE_OK;
  }
  if (strcmp(parameter.key, "service.benchmark_cache.set_max_size_in_bytes") == 0) {
    lope_status status = parse_count(&limit, parameter, err);
    if (status != LOPE_OK)
      return status;
    cache_set_limit(&runtime->benchmarks, limit);
  } else if (strcmp(parameter.key, "service.benchmark_cache.get_max_size_in_bytes") != 0) {
    return LOPE_ENO_PARAMETER;
  }
  lope_buffer_printf(reply, "%" PRIu64, limit);
  return LOPE_OK;
}
