/* A runtime's cache of benchmarks. An entry is a program, with parameters for its sessions. */
#include "core/core.h"

#include <lope/source.h>

#include <inttypes.h>

lope_status lope_benchmark_add_with(lope_runtime *runtime, const char *uri, lope_bytes program,
                                    const lope_setting *parameters, size_t count, lope_error *err) {
  if (!uri || !*uri)
    return lope_fail(err, LOPE_EEMPTY_URI, "the benchmark's URI is empty");
  lope_buffer note = {0}; /* Keys and values, each with its zero byte. */
  for (size_t i = 0; i < count; i++) {
    lope_buffer_add(&note, parameters[i].key, strlen(parameters[i].key) + 1);
    lope_buffer_add(&note, parameters[i].value, strlen(parameters[i].value) + 1);
  }
  bool stored = !note.failed && cache_put_noted(&runtime->benchmarks, text_bytes(uri), program,
                                                lope_buffer_bytes(&note));
  lope_buffer_free(&note);
  return stored ? LOPE_OK : out_of_memory(err);
}

lope_status lope_benchmark_add(lope_runtime *runtime, const char *uri, lope_bytes program,
                               lope_error *err) {
  return lope_benchmark_add_with(runtime, uri, program, NULL, 0, err);
}

lope_status benchmark_prepare(const lope_runtime *runtime, const blob *program, void *state,
                              lope_error *err) {
  lope_status status = LOPE_OK;
  lope_buffer reply = {0};
  lope_bytes note = blob_note(program);
  for (const char *key = note.data; status == LOPE_OK && key < note.data + note.size;) {
    const char *value = key + strlen(key) + 1;
    status = LOPE_ENO_PARAMETER;
    if (runtime->module.backend->parameter)
      status = runtime->module.backend->parameter(&reply, state, (lope_setting){key, value}, err);
    if (status == LOPE_ENO_PARAMETER)
      lope_fail(err, status, "there is no session parameter '%s'", key);
    key = value + strlen(value) + 1;
  }
  lope_buffer_free(&reply);
  return status;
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
