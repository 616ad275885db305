/* Rewards, for any backend. Costs of earlier states are observed only when a reward needs them. */
#include "core/core.h"

#include <math.h>

static int by_value(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

static lope_status as_cost(double *out, lope_buffer *value, lope_kind kind, lope_error *err) {
  size_t count = value->size / sizeof(double);
  if (kind == LOPE_KIND_RECORD) {
    char *end;
    *out = strtod(lope_buffer_bytes(value).data, &end);
    return *end ? lope_fail(err, LOPE_EINVAL, "the cost is not a number") : LOPE_OK;
  }
  if (count == 0 || (kind != LOPE_KIND_INTEGER && kind != LOPE_KIND_FLOAT))
    return lope_fail(err, LOPE_EINVAL, "this benchmark has no such cost");
  if (kind == LOPE_KIND_INTEGER) {
    *out = (double)*(const int64_t *)value->data;
    return LOPE_OK;
  }
  double *values = (double *)value->data;
  qsort(values, count, sizeof *values, by_value);
  *out = (values[(count - 1) / 2] + values[count / 2]) / 2;
  return LOPE_OK;
}

/* The cost after the session's first `depth` actions. */
static lope_status cost_at(double *out, lope_runtime *runtime, session *owner, size_t depth,
                           size_t observation, lope_error *err) {
  const lope_backend *backend = runtime->module.backend;
  void *state = owner->state, *copy = NULL;
  lope_status status = LOPE_OK;
  if (depth < owner->depth) {
    if (backend->undo)
      status = backend->fork(&copy, owner->state, err);
    else /* The depth is then always 0. */
      status = backend->start(&copy, runtime->compiler, blob_bytes(owner->program), err);
    if (status != LOPE_OK)
      return status;
    if (runtime->module.watch)
      runtime->module.watch(copy, &owner->cancel);
    if (backend->undo)
      status = backend->undo(copy, owner->depth - depth, err);
    state = copy;
  }
  lope_buffer value = {0};
  lope_step_result result = {0};
  lope_step look = {.observations = &observation, .observation_count = 1};
  if (status == LOPE_OK)
    status = backend->step(&result, &value, state, &look, err);
  if (status == LOPE_OK)
    status = as_cost(out, &value, lope_observation_describe(runtime, observation).kind, err);
  lope_buffer_free(&value);
  if (copy)
    backend->end(copy);
  return status;
}

/* What the fall in cost is divided by. */
static lope_status find_scale(double *out, lope_runtime *runtime, session *owner,
                              const lope_reward_space *space, lope_error *err) {
  double first = 1, baseline = 0;
  lope_status status = LOPE_OK;
  if (space->normalised || space->baseline != LOPE_NONE)
    status = cost_at(&first, runtime, owner, 0, space->cost, err);
  if (status == LOPE_OK && space->baseline != LOPE_NONE)
    status = cost_at(&baseline, runtime, owner, owner->depth, space->baseline, err);
  if (status == LOPE_OK)
    *out = fmax(first - baseline, 1);
  return status;
}

static lope_status read_reward(double *out, lope_runtime *runtime, session *owner, size_t index,
                               lope_error *err) {
  const lope_reward_space *space = &lope_runtime_rewards(runtime).spaces[index];
  reading *last = &owner->readings[index];
  lope_status status = LOPE_OK;
  if (last->scale == 0)
    status = find_scale(&last->scale, runtime, owner, space, err);
  if (status == LOPE_OK && !last->known)
    status = cost_at(&last->cost, runtime, owner, last->depth, space->cost, err);
  last->known |= status == LOPE_OK;
  double now = 0;
  if (status == LOPE_OK)
    status = cost_at(&now, runtime, owner, owner->depth, space->cost, err);
  if (status == LOPE_OK) {
    *out = (last->cost - now) / last->scale;
    last->cost = now;
    last->depth = owner->depth;
  }
  return status;
}

lope_status lope_session_reward(double *out, lope_runtime *runtime, lope_session id, size_t reward,
                                lope_error *err) {
  size_t count = lope_runtime_rewards(runtime).count;
  if (reward >= count)
    return lope_fail(err, LOPE_ERANGE, "reward space %zu is out of range: there are %zu", reward,
                     count);
  session *owner;
  lope_status status = session_enter(&owner, runtime, id, err);
  if (status != LOPE_OK)
    return status;
  status = read_reward(out, runtime, owner, reward, err);
  session_leave(runtime, owner);
  return status;
}

void rewards_take_back(const lope_runtime *runtime, session *undone) {
  for (size_t i = 0; i < lope_runtime_rewards(runtime).count; i++) {
    reading *last = &undone->readings[i];
    if (last->depth > undone->depth)
      *last = (reading){.depth = undone->depth, .scale = last->scale};
  }
}
