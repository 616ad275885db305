/* The session parameters of the LLVM backend: each "llvm.set_NAME" has its "llvm.get_NAME". */
#include "backends/llvm/backend.h"

#include <inttypes.h>

static const char *const text_names[TEXT_FIELDS] = {
    [TEXT_CPU] = "target_cpu",      [TEXT_FEATURES] = "target_features",
    [TEXT_ABI] = "target_abi",      [TEXT_OPTIONS] = "target_options",
    [TEXT_LINK] = "link_command",   [TEXT_RUN] = "run_command",
    [TEXT_DIRECTORY] = "directory", [TEXT_FILES] = "file_folder",
    [TEXT_TRUSTED] = "trusted_pass"};

static const struct {
  const char *name;
  uint64_t least, first;
} counts[COUNT_FIELDS] = {
    [COUNT_MILLISECONDS] = {"time_limit_in_ms", 1, 60000},
    [COUNT_MEMORY] = {"memory_limit_in_bytes", 1, (uint64_t)4 << 30},
    [COUNT_RUNS] = {"runtimes_per_observation_count", 1, 1},
    [COUNT_WARM_UPS] = {"warmup_runs_count_per_runtime_observation", 0, 0},
    [COUNT_BUILDS] = {"buildtimes_per_observation_count", 1, 1},
    [COUNT_MEMO] = {"memo", 0, 1},
};

void parameters_init(state *at) {
  for (int i = 0; i < COUNT_FIELDS; i++)
    at->counts[i] = counts[i].first;
}

static lope_status set_count(state *at, int field, lope_setting setting, lope_error *err) {
  uint64_t count;
  if (parse_count(&count, setting, err) != LOPE_OK || count < counts[field].least)
    return lope_fail(err, LOPE_EINVAL, "%s needs a whole number from %" PRIu64 ", not '%s'",
                     setting.key, counts[field].least, setting.value);
  at->counts[field] = count;
  return LOPE_OK;
}

static lope_status set_text(state *at, int field, const char *value, lope_error *err) {
  char *copy = strdup(value);
  if (!copy)
    return out_of_memory(err);
  free(at->texts[field]);
  at->texts[field] = copy;
  return LOPE_OK;
}

lope_status state_parameter(lope_buffer *reply, void *asked, lope_setting setting,
                            lope_error *err) {
  state *at = asked;
  bool set = strncmp(setting.key, "llvm.set_", strlen("llvm.set_")) == 0;
  if (!set && strncmp(setting.key, "llvm.get_", strlen("llvm.get_")) != 0)
    return LOPE_ENO_PARAMETER;
  const char *name = setting.key + strlen("llvm.set_");
  for (int i = 0; i < COUNT_FIELDS; i++) {
    if (strcmp(name, counts[i].name) == 0) {
      lope_status status = set ? set_count(at, i, setting, err) : LOPE_OK;
      lope_buffer_printf(reply, "%" PRIu64, at->counts[i]);
      return status;
    }
  }
  for (int i = 0; i < TEXT_FIELDS; i++) {
    if (strcmp(name, text_names[i]) == 0) {
      lope_status status = set ? set_text(at, i, setting.value, err) : LOPE_OK;
      lope_buffer_printf(reply, "%s", at->texts[i] ? at->texts[i] : "");
      return status;
    }
  }
  return LOPE_ENO_PARAMETER;
}
