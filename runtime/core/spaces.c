/* What a runtime's spaces are, by index and by name. */
#include "core/core.h"

lope_observation_space lope_observation_declare(const char *name,
                                                lope_observation_details details) {
  lope_observation_space space = {.name = name, .type = LOPE_BYTES, .deterministic = true};
  bool is_whole = details.kind == LOPE_KIND_INTEGER || details.kind == LOPE_KIND_BOOLEAN;
  if (details.kind == LOPE_KIND_TEXT || details.kind == LOPE_KIND_RECORD) {
    space.type = LOPE_TEXT;
  } else if (is_whole && (details.rank == 0 || (details.rank == 1 && details.shape[0] > 0))) {
    space.type = LOPE_INT64;
    space.length = details.rank == 0 ? 1 : (size_t)details.shape[0];
  }
  return space;
}

lope_observation_details lope_observation_describe(const lope_runtime *runtime, size_t index) {
  if (runtime->module.describe)
    return runtime->module.describe(runtime->compiler, index);
  const lope_observation_space *space = &lope_runtime_spaces(runtime)->observations[index];
  if (space->type != LOPE_INT64)
    return (lope_observation_details){.kind = space->type == LOPE_TEXT ? LOPE_KIND_TEXT
                                                                       : LOPE_KIND_BYTES};
  return (lope_observation_details){
      .kind = LOPE_KIND_INTEGER, .rank = space->length > 1, .shape = {(int64_t)space->length}};
}

lope_rewards lope_runtime_rewards(const lope_runtime *runtime) {
  return runtime->module.rewards ? runtime->module.rewards(runtime->compiler) : (lope_rewards){0};
}

size_t lope_observation_find(const lope_runtime *runtime, const char *name) {
  const lope_spaces *spaces = lope_runtime_spaces(runtime);
  for (size_t i = 0; i < spaces->observation_count; i++)
    if (strcmp(spaces->observations[i].name, name) == 0)
      return i;
  return LOPE_NONE;
}

size_t lope_reward_find(const lope_runtime *runtime, const char *name) {
  lope_rewards rewards = lope_runtime_rewards(runtime);
  for (size_t i = 0; i < rewards.count; i++)
    if (strcmp(rewards.spaces[i].name, name) == 0)
      return i;
  return LOPE_NONE;
}

lope_status runtime_check_observation(const lope_runtime *runtime, size_t index, lope_error *err) {
  size_t count = lope_runtime_spaces(runtime)->observation_count;
  if (index >= count)
    return lope_fail(err, LOPE_ERANGE, "observation space %zu is out of range: there are %zu",
                     index, count);
  return LOPE_OK;
}

lope_status runtime_check_spaces(const lope_runtime *runtime, lope_error *err) {
  const char *name = runtime->module.name;
  const lope_spaces *spaces = lope_runtime_spaces(runtime);
  if (!spaces || spaces->action_count == 0)
    return lope_fail(err, LOPE_EINVAL, "the backend %s has no action space", name);
  lope_rewards rewards = lope_runtime_rewards(runtime);
  for (const lope_reward_space *r = rewards.spaces; r < rewards.spaces + rewards.count; r++)
    if (r->cost >= spaces->observation_count ||
        (r->baseline != LOPE_NONE && r->baseline >= spaces->observation_count))
      return lope_fail(err, LOPE_EINVAL, "the reward %s of %s names no observation", r->name, name);
  return LOPE_OK;
}
