/* The table of sessions, and the calls that act on one. */
#include "core/core.h"

#include <inttypes.h>

static void session_free(lope_runtime *runtime, session *ended) {
  runtime->options.backend->end(ended->state);
  blob_release(ended->program);
  for (size_t i = 0; i < ended->value_count; i++)
    lope_buffer_free(&ended->values[i]);
  free(ended->values);
  pthread_mutex_destroy(&ended->turn);
  free(ended);
}

/* Takes over `state` and one hold on the model's program, even when it fails. `readings` may be
 * NULL. */
static lope_status session_add(lope_session *out, lope_runtime *runtime, void *state,
                               const session *model, const reading *readings, lope_error *err) {
  size_t readings_size = lope_runtime_rewards(runtime).count * sizeof(reading);
  session *added = calloc(1, sizeof *added + readings_size);
  if (!added) {
    runtime->options.backend->end(state);
    blob_release(model->program);
    return out_of_memory(err);
  }
  added->users = 1;
  added->state = state;
  added->program = model->program;
  added->depth = model->depth;
  added->first_actions = model->first_actions;
  added->actions = model->actions;
  if (readings)
    memcpy(added->readings, readings, readings_size);
  if (runtime->module.watch)
    runtime->module.watch(state, &added->cancel);
  pthread_mutex_init(&added->turn, NULL);
  pthread_mutex_lock(&runtime->lock);
  *out = added->id = runtime->next_id++;
  HASH_ADD(hh, runtime->sessions, id, sizeof added->id, added);
  bool stored = added->hh.tbl != NULL;
  pthread_mutex_unlock(&runtime->lock);
  if (!stored)
    session_free(runtime, added);
  return stored ? LOPE_OK : out_of_memory(err);
}

static void session_release(lope_runtime *runtime, session *used) {
  pthread_mutex_lock(&runtime->lock);
  bool last = --used->users == 0;
  pthread_mutex_unlock(&runtime->lock);
  if (last)
    session_free(runtime, used);
}

lope_status session_enter(session **out, lope_runtime *runtime, lope_session id, lope_error *err) {
  session *found;
  pthread_mutex_lock(&runtime->lock);
  HASH_FIND(hh, runtime->sessions, &id, sizeof id, found);
  if (found)
    found->users++;
  pthread_mutex_unlock(&runtime->lock);
  *out = found;
  if (!found) {
    lope_fail(err, LOPE_ENO_SESSION, "there is no session %" PRIu64, id);
    return LOPE_ENO_SESSION;
  }
  pthread_mutex_lock(&found->turn);
  found->cancel = 0;
  return LOPE_OK;
}

void lope_session_cancel(lope_runtime *runtime, lope_session id) {
  session *found;
  pthread_mutex_lock(&runtime->lock);
  HASH_FIND(hh, runtime->sessions, &id, sizeof id, found);
  if (found)
    found->cancel = 1;
  pthread_mutex_unlock(&runtime->lock);
}

lope_status lope_session_position(lope_position *out, lope_runtime *runtime, lope_session id,
                                  lope_error *err) {
  session *asked;
  lope_status status = session_enter(&asked, runtime, id, err);
  if (status == LOPE_OK) {
    *out = (lope_position){asked->depth, asked->actions};
    session_leave(runtime, asked);
  }
  return status;
}

void session_leave(lope_runtime *runtime, session *entered) {
  pthread_mutex_unlock(&entered->turn);
  session_release(runtime, entered);
}

lope_status session_action_text(const char **out, const session *owner, lope_action action,
                                lope_error *err) {
  if (!action.text && action.index >= owner->actions->count)
    return lope_fail(err, LOPE_ERANGE, "action %zu is out of range: %s has %zu", action.index,
                     owner->actions->name, owner->actions->count);
  *out = action.text ? action.text : owner->actions->actions[action.index].text;
  return LOPE_OK;
}

lope_status lope_session_start(lope_session *out, lope_runtime *runtime, const char *uri,
                               size_t action_space, lope_error *err) {
  const lope_spaces *spaces = lope_runtime_spaces(runtime);
  if (!uri || !*uri)
    return lope_fail(err, LOPE_EEMPTY_URI, "the benchmark's URI is empty");
  if (action_space >= spaces->action_count)
    return lope_fail(err, LOPE_ERANGE, "action space %zu is out of range: there are %zu",
                     action_space, spaces->action_count);
  blob *program = cache_get(&runtime->benchmarks, text_bytes(uri));
  if (!program)
    return lope_fail(err, LOPE_ENO_BENCHMARK, "the benchmark '%s' has not been added", uri);

  void *state;
  lope_status status =
      runtime->options.backend->start(&state, runtime->compiler, blob_bytes(program), err);
  if (status == LOPE_OK && (status = benchmark_prepare(runtime, program, state, err)) != LOPE_OK)
    runtime->options.backend->end(state);
  if (status != LOPE_OK) {
    blob_release(program);
    return status;
  }
  const lope_action_space *actions = &spaces->actions[action_space];
  session model = {.program = program, .first_actions = actions, .actions = actions};
  return session_add(out, runtime, state, &model, NULL, err);
}

lope_status lope_session_fork(lope_session *out, lope_runtime *runtime, lope_session id,
                              lope_error *err) {
  session *parent;
  lope_status status = session_enter(&parent, runtime, id, err);
  if (status != LOPE_OK)
    return status;
  void *state;
  status = runtime->options.backend->fork(&state, parent->state, err);
  if (status == LOPE_OK) {
    blob_hold(parent->program);
    status = session_add(out, runtime, state, parent, parent->readings, err);
  }
  session_leave(runtime, parent);
  return status;
}

size_t lope_session_end(lope_runtime *runtime, lope_session id) {
  session *found;
  pthread_mutex_lock(&runtime->lock);
  HASH_FIND(hh, runtime->sessions, &id, sizeof id, found);
  if (found)
    HASH_DEL(runtime->sessions, found);
  size_t left = HASH_COUNT(runtime->sessions);
  pthread_mutex_unlock(&runtime->lock);
  if (found)
    session_release(runtime, found);
  return left;
}

static lope_status clear_values(session *owner, size_t count, lope_error *err) {
  if (count > owner->value_count) {
    lope_buffer *values = reallocarray(owner->values, count, sizeof *values);
    if (!values)
      return out_of_memory(err);
    memset(values + owner->value_count, 0, (count - owner->value_count) * sizeof *values);
    owner->values = values;
    owner->value_count = count;
  }
  for (size_t i = 0; i < count; i++)
    lope_buffer_clear(&owner->values[i]);
  return LOPE_OK;
}

static lope_status take_back(lope_runtime *runtime, session *undone, size_t count,
                             lope_error *err) {
  const lope_module *module = &runtime->module;
  if (!module->backend->undo)
    return lope_fail(err, LOPE_EINVAL, "this compiler cannot undo");
  lope_status status = module->backend->undo(undone->state, count, err);
  if (status != LOPE_OK)
    return status;
  undone->depth -= count;
  rewards_take_back(runtime, undone);
  if (module->actions) {
    const lope_action_space *changed = module->actions(undone->state);
    undone->actions = changed ? changed : undone->first_actions;
  }
  return LOPE_OK;
}

/* One call of the backend. */
static lope_status step_once(lope_step_result *out, lope_runtime *runtime, session *stepped,
                             lope_step step, lope_error *err) {
  lope_action *actions = calloc(step.action_count + 1, sizeof *actions);
  lope_status status = actions ? LOPE_OK : out_of_memory(err);
  for (size_t i = 0; status == LOPE_OK && i < step.action_count; i++)
    status = session_action_text(&actions[i].text, stepped, step.actions[i], err);
  step.actions = actions;
  *out = (lope_step_result){0};
  if (status == LOPE_OK)
    status = runtime->options.backend->step(out, stepped->values, stepped->state, &step, err);
  if (status == LOPE_OK) {
    stepped->depth += step.action_count;
    if (out->new_action_space)
      stepped->actions = out->new_action_space;
  }
  free(actions);
  return status;
}

/* Each action by itself, up to the episode's end, and then the observations. */
static lope_status step_singly(lope_step_result *out, lope_runtime *runtime, session *stepped,
                               const lope_step *step, lope_error *err) {
  size_t depth = stepped->depth;
  lope_step_result one;
  lope_status status = LOPE_OK;
  out->action_had_no_effect = true;
  for (size_t i = 0; status == LOPE_OK && i < step->action_count && !out->end_of_episode; i++) {
    status = step_once(&one, runtime, stepped, (lope_step){&step->actions[i], 1, NULL, 0}, err);
    out->action_had_no_effect &= one.action_had_no_effect;
    out->end_of_episode = one.end_of_episode;
    if (one.new_action_space)
      out->new_action_space = one.new_action_space;
  }
  lope_step look = {NULL, 0, step->observations, step->observation_count};
  if (status == LOPE_OK && look.observation_count > 0)
    status = step_once(&one, runtime, stepped, look, err);
  if (status != LOPE_OK && stepped->depth > depth)
    take_back(runtime, stepped, stepped->depth - depth, &(lope_error){""});
  return status;
}

lope_status lope_session_step(lope_step_result *out, lope_runtime *runtime, lope_session id,
                              const lope_step *step, lope_error *err) {
  session *stepped;
  *out = (lope_step_result){0};
  lope_status status = session_enter(&stepped, runtime, id, err);
  if (status != LOPE_OK)
    return status;
  status = clear_values(stepped, step->observation_count, err);
  for (size_t i = 0; status == LOPE_OK && i < step->observation_count; i++)
    status = runtime_check_observation(runtime, step->observations[i], err);
  if (status == LOPE_OK && runtime->module.stepwise)
    status = step_singly(out, runtime, stepped, step, err);
  else if (status == LOPE_OK)
    status = step_once(out, runtime, stepped, *step, err);
  if (status == LOPE_OK)
    out->observations = stepped->values;
  session_leave(runtime, stepped);
  return status;
}

lope_status lope_session_undo(lope_runtime *runtime, lope_session id, size_t count,
                              lope_error *err) {
  session *undone;
  lope_status status = session_enter(&undone, runtime, id, err);
  if (status != LOPE_OK)
    return status;
  if (count > undone->depth && runtime->options.backend->undo)
    status = lope_fail(err, LOPE_ERANGE, "cannot undo %zu actions of %zu", count, undone->depth);
  else
    status = take_back(runtime, undone, count, err);
  session_leave(runtime, undone);
  return status;
}

lope_status lope_session_parameter(lope_buffer *reply, lope_runtime *runtime, lope_session id,
                                   lope_setting parameter, lope_error *err) {
  session *asked;
  lope_status status = session_enter(&asked, runtime, id, err);
  if (status != LOPE_OK)
    return status;
  status = runtime_cache_parameter(reply, runtime, parameter, err);
  if (status == LOPE_ENO_PARAMETER && runtime->options.backend->parameter)
    status = runtime->options.backend->parameter(reply, asked->state, parameter, err);
  session_leave(runtime, asked);
  if (status == LOPE_ENO_PARAMETER)
    return lope_fail(err, status, "there is no session parameter '%s'", parameter.key);
  return status == LOPE_OK && reply->failed ? out_of_memory(err) : status;
}
