/* Batches of candidates, and the threads that feed them to the backend while the caller thinks. */
#include "core/core.h"

#include <math.h>
#include <signal.h>
#include <utlist.h>

struct lope_batch {
  lope_runtime *runtime;
  lope_batch *next;
  blob *program;
  void *state; /* A fork of the session as it stood. */
  lope_candidate *candidates;
  lope_outcome *outcomes;
  size_t count, observation;
  size_t taken, finished;
  lope_flag cancel;
};

void lope_outcome_fail(lope_outcome *outcome, lope_status status, const char *message) {
  outcome->status = status;
  lope_buffer_clear(&outcome->value);
  lope_buffer_add(&outcome->value, message, strlen(message));
}

/* Single actions are cheap, so a thread takes several, fewer as the batch runs out. */
static size_t next_share(const lope_batch *batch) {
  size_t most = (batch->count - batch->taken) / (2 * batch->runtime->options.jobs), share = 1;
  const lope_candidate *first = &batch->candidates[batch->taken];
  while (share < most && first[share - 1].action_count == 1 && first[share].action_count == 1)
    share++;
  return share;
}

/* For a backend with no `evaluate` of its own. */
static void evaluate_by_steps(lope_outcome *outcome, lope_batch *batch,
                              const lope_candidate *candidate) {
  const lope_module *module = &batch->runtime->module;
  lope_error err;
  void *copy = NULL;
  lope_status status = candidate->setting_count > 0
                           ? lope_fail(&err, LOPE_EINVAL, "this compiler takes only actions")
                           : module->backend->fork(&copy, batch->state, &err);
  bool forked = status == LOPE_OK;
  if (forked && module->watch)
    module->watch(copy, &batch->cancel);
  lope_step_result result = {0};
  for (size_t i = 0; status == LOPE_OK && i < candidate->action_count && !result.end_of_episode;
       i++) {
    result = (lope_step_result){0};
    lope_step step = {&candidate->actions[i], 1, NULL, 0};
    status = module->backend->step(&result, NULL, copy, &step, &err);
  }
  lope_step look = {NULL, 0, &batch->observation, 1};
  if (status == LOPE_OK)
    status = module->backend->step(&result, &outcome->value, copy, &look, &err);
  if (status != LOPE_OK)
    lope_outcome_fail(outcome, status, err.message);
  if (forked)
    module->backend->end(copy);
}

static void evaluate(lope_batch *batch, size_t first, size_t count) {
  const lope_backend *backend = batch->runtime->module.backend;
  if (backend->evaluate)
    backend->evaluate(batch->outcomes + first, batch->state, batch->candidates + first, count,
                      batch->observation, &batch->cancel);
  for (size_t i = first; !backend->evaluate && i < first + count; i++)
    evaluate_by_steps(&batch->outcomes[i], batch, &batch->candidates[i]);
}

static void *serve(void *argument) {
  lope_runtime *runtime = argument;
  pthread_mutex_lock(&runtime->lock);
  while (!runtime->closing) {
    lope_batch *batch = runtime->queue;
    if (!batch) {
      pthread_cond_wait(&runtime->work, &runtime->lock);
      continue;
    }
    size_t first = batch->taken, share = next_share(batch);
    batch->taken += share;
    if (batch->taken == batch->count)
      runtime->queue = batch->next;
    pthread_mutex_unlock(&runtime->lock);
    evaluate(batch, first, share);
    pthread_mutex_lock(&runtime->lock);
    batch->finished += share;
    if (batch->finished == batch->count)
      pthread_cond_broadcast(&runtime->progress);
  }
  pthread_mutex_unlock(&runtime->lock);
  return NULL;
}

/* The threads take no signals, so the caller's handlers run on the caller's threads. */
static bool start_threads(lope_runtime *runtime) {
  if (!runtime->threads)
    runtime->threads = calloc(runtime->options.jobs, sizeof *runtime->threads);
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  while (runtime->threads && runtime->thread_count < runtime->options.jobs &&
         pthread_create(&runtime->threads[runtime->thread_count], NULL, serve, runtime) == 0)
    runtime->thread_count++;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return runtime->thread_count > 0;
}

void batch_stop_threads(lope_runtime *runtime) {
  pthread_mutex_lock(&runtime->lock);
  runtime->closing = true;
  pthread_cond_broadcast(&runtime->work);
  pthread_mutex_unlock(&runtime->lock);
  for (size_t i = 0; i < runtime->thread_count; i++)
    pthread_join(runtime->threads[i], NULL);
  free(runtime->threads);
}

/* Leaves `copy` fit for free_candidate, however far it got. */
static lope_status copy_candidate(lope_candidate *copy, const lope_candidate *original,
                                  const session *owner, lope_error *err) {
  lope_action *actions = calloc(original->action_count + 1, sizeof *actions);
  lope_setting *settings = calloc(original->setting_count + 1, sizeof *settings);
  copy->actions = actions;
  copy->settings = settings;
  if (!actions || !settings)
    return out_of_memory(err);
  copy->action_count = original->action_count;
  copy->setting_count = original->setting_count;
  for (size_t i = 0; i < copy->action_count; i++) {
    const char *text = "";
    lope_status status = session_action_text(&text, owner, original->actions[i], err);
    if (status != LOPE_OK)
      return status;
    actions[i].text = strdup(text);
    if (!actions[i].text)
      return out_of_memory(err);
  }
  for (size_t i = 0; i < copy->setting_count; i++) {
    settings[i].key = strdup(original->settings[i].key);
    settings[i].value = strdup(original->settings[i].value);
    if (!settings[i].key || !settings[i].value)
      return out_of_memory(err);
  }
  return LOPE_OK;
}

static void free_candidate(lope_candidate *candidate) {
  for (size_t i = 0; i < candidate->action_count; i++)
    free((char *)candidate->actions[i].text);
  for (size_t i = 0; i < candidate->setting_count; i++) {
    free((char *)candidate->settings[i].key);
    free((char *)candidate->settings[i].value);
  }
  free((lope_action *)candidate->actions);
  free((lope_setting *)candidate->settings);
}

static void free_batch(lope_batch *batch) {
  for (size_t i = 0; i < batch->count; i++) {
    free_candidate(&batch->candidates[i]);
    lope_buffer_free(&batch->outcomes[i].value);
  }
  if (batch->state)
    batch->runtime->options.backend->end(batch->state);
  blob_release(batch->program);
  free(batch->candidates);
  free(batch->outcomes);
  free(batch);
}

static lope_status fill_batch(lope_batch *batch, lope_session id, const lope_candidate *candidates,
                              size_t count, lope_error *err) {
  batch->candidates = calloc(count + 1, sizeof *batch->candidates);
  batch->outcomes = calloc(count + 1, sizeof *batch->outcomes);
  if (!batch->candidates || !batch->outcomes)
    return out_of_memory(err);
  batch->count = count;

  session *owner;
  lope_status status = session_enter(&owner, batch->runtime, id, err);
  if (status != LOPE_OK)
    return status;
  for (size_t i = 0; status == LOPE_OK && i < count; i++)
    status = copy_candidate(&batch->candidates[i], &candidates[i], owner, err);
  void *state = NULL;
  if (status == LOPE_OK)
    status = batch->runtime->options.backend->fork(&state, owner->state, err);
  if (status == LOPE_OK) {
    batch->state = state;
    batch->program = blob_hold(owner->program);
  }
  session_leave(batch->runtime, owner);
  return status;
}

lope_status lope_batch_start(lope_batch **out, lope_runtime *runtime, lope_session id,
                             const lope_candidate *candidates, size_t count, size_t observation,
                             lope_error *err) {
  *out = NULL;
  lope_status status = runtime_check_observation(runtime, observation, err);
  if (status != LOPE_OK)
    return status;
  lope_batch *batch = calloc(1, sizeof *batch);
  if (!batch)
    return out_of_memory(err);
  batch->runtime = runtime;
  batch->observation = observation;

  status = fill_batch(batch, id, candidates, count, err);
  if (status == LOPE_OK && count > 0) {
    pthread_mutex_lock(&runtime->lock);
    if (start_threads(runtime)) {
      LL_APPEND(runtime->queue, batch);
      pthread_cond_broadcast(&runtime->work);
    } else {
      status = lope_fail(err, LOPE_ENOMEM, "cannot start a thread");
    }
    pthread_mutex_unlock(&runtime->lock);
  }
  if (status == LOPE_OK)
    *out = batch;
  else
    free_batch(batch);
  return status;
}

bool lope_batch_wait(lope_batch *batch, double seconds) {
  lope_runtime *runtime = batch->runtime;
  const lope_flag *interrupt = runtime->options.interrupt;
  double deadline = lope_clock() + seconds;
  pthread_mutex_lock(&runtime->lock);
  while (batch->finished < batch->count && !(interrupt && *interrupt)) {
    double now = lope_clock(), until = fmin(deadline, now + 0.05);
    if (now >= deadline)
      break;
    struct timespec when = {(time_t)until, (long)((until - floor(until)) * 1e9)};
    pthread_cond_timedwait(&runtime->progress, &runtime->lock, &when);
  }
  bool complete = batch->finished == batch->count;
  pthread_mutex_unlock(&runtime->lock);
  return complete;
}

void lope_batch_cancel(lope_batch *batch) {
  lope_runtime *runtime = batch->runtime;
  pthread_mutex_lock(&runtime->lock);
  batch->cancel = 1;
  if (batch->taken < batch->count)
    LL_DELETE(runtime->queue, batch);
  for (; batch->taken < batch->count; batch->taken++, batch->finished++)
    lope_outcome_fail(&batch->outcomes[batch->taken], LOPE_EINTERRUPTED, "cancelled");
  while (batch->finished < batch->count)
    pthread_cond_wait(&runtime->progress, &runtime->lock);
  pthread_mutex_unlock(&runtime->lock);
}

const lope_outcome *lope_batch_outcomes(const lope_batch *batch) { return batch->outcomes; }

void lope_batch_free(lope_batch *batch) {
  if (!batch)
    return;
  lope_batch_cancel(batch);
  free_batch(batch);
}
