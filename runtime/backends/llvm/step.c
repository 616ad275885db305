/* Steps a state. What the caches know costs nothing, and the worker catches up when needed. */
#include "backends/llvm/backend.h"

#include <lope/llvm.h>

#define USUAL_STEP_SECONDS 1e-3

static lope_status push(state *at, const char *action, lope_error *err) {
  lope_buffer text = {0};
  lope_status status = lope_llvm_pipeline(&text, action, err);
  if (status == LOPE_OK) {
    digest name = digest_with(state_name(at, state_depth(at)), lope_buffer_bytes(&text));
    move *longer = path_extend(at->path, lope_buffer_bytes(&text), name);
    at->path = longer ? longer : at->path;
    status = longer ? LOPE_OK : out_of_memory(err);
  }
  lope_buffer_free(&text);
  return status;
}

void state_truncate(state *at, size_t depth) {
  move *shorter = path_hold(path_start(at->path, depth));
  path_release(at->path);
  at->path = shorter;
}

/* Whether an observation is made apart from the request that steps. */
static bool needs_child(size_t observation) {
  const observable *wanted = &observables[observation];
  return wanted->baseline || wanted->observe || (wanted->details.needs & LOPE_NEEDS_CODE);
}

static lope_status ask(bool *changed, lope_buffer *values, worker *lent, state *at, size_t from,
                       const lope_step *step, lope_error *err) {
  request_begin(lent, at, OP_STEP);
  slot *used = request_add_position(lent, at, from);
  request_add_actions(lent, at, from, state_depth(at));
  size_t views = 0;
  for (size_t i = 0; i < step->observation_count; i++)
    views += !needs_child(step->observations[i]);
  wire_add_number(&lent->request, views);
  for (size_t i = 0; i < step->observation_count; i++)
    if (!needs_child(step->observations[i]))
      wire_add_number(&lent->request, observables[step->observations[i]].view);

  wire_reader reply;
  patience wait = state_patience(at);
  lope_status status = worker_send(&at->compiler->pool, lent, wait, err);
  if (status == LOPE_OK) {
    wire_expect(&lent->inbox, lent->socket, USUAL_STEP_SECONDS);
    status = worker_reply(&reply, lent, wait, err);
  }
  if (status != LOPE_OK) {
    used->used = 0;
    return status;
  }
  used->depth = state_depth(at);
  used->name = state_name(at, state_depth(at));
  *changed = wire_number(&reply) != 0;
  for (size_t i = 0; status == LOPE_OK && i < step->observation_count; i++) {
    size_t observation = step->observations[i];
    if (needs_child(observation))
      continue;
    lope_buffer_clear(&values[i]);
    status = observation_from(&values[i], at, &observables[observation], wire_bytes(&reply), err);
    if (status == LOPE_OK)
      fact_remember(at, used->name, observation, &values[i]);
  }
  return status;
}

/* Applies the actions after `from`, and makes the observations that need no child. */
static lope_status advance(bool *changed, lope_buffer *values, state *at, size_t from,
                           const lope_step *step, lope_error *err) {
  digest name = state_name(at, state_depth(at)), key = name;
  key.high64 += state_depth(at) - from;

  blob *flag = from < state_depth(at) ? cache_get(&at->compiler->facts, digest_bytes(&key)) : NULL;
  bool known = flag || from == state_depth(at);
  *changed = flag && flag->size > 0;
  blob_release(flag);
  for (size_t i = 0; known && i < step->observation_count; i++)
    known = needs_child(step->observations[i]) ||
            fact_recall(&values[i], at, name, step->observations[i]);
  if (known)
    return LOPE_OK;

  worker *lent = pool_borrow(&at->compiler->pool, at->home, at->settled, state_patience(at), err);
  if (!lent)
    return LOPE_EINTERRUPTED;
  lope_status status = ask(changed, values, lent, at, from, step, err);
  for (int attempt = 1; attempt < MOST_ATTEMPTS && lent->vanished; attempt++)
    status = ask(changed, values, lent, at, from, step, err);
  at->home = lent->index;
  at->settled = state_depth(at) > 0;
  pool_return(&at->compiler->pool, lent);
  if (status == LOPE_OK && from < state_depth(at))
    cache_put(&at->compiler->facts, digest_bytes(&key), text_bytes(*changed ? "changed" : ""));
  return status;
}

lope_status state_observe(lope_buffer *value, const state *at, const char *baseline,
                          size_t observation, lope_error *err) {
  lope_action action = {baseline, 0};
  lope_candidate candidate = {.actions = &action, .action_count = baseline && *baseline};
  lope_outcome outcome = {LOPE_OK, *value};
  probe(&outcome, at, baseline ? 0 : state_depth(at), &candidate, 1, observation,
        state_patience(at));
  *value = outcome.value;
  if (outcome.status != LOPE_OK)
    return lope_fail(err, outcome.status, "%s", lope_buffer_bytes(value).data);
  return LOPE_OK;
}

lope_status state_step(lope_step_result *out, lope_buffer *values, void *stepped,
                       const lope_step *step, lope_error *err) {
  state *at = stepped;
  size_t from = state_depth(at);
  bool changed = false;
  lope_status status = LOPE_OK;
  for (size_t i = 0; status == LOPE_OK && i < step->action_count; i++)
    status = push(at, step->actions[i].text, err);
  if (status == LOPE_OK)
    status = advance(&changed, values, at, from, step, err);
  for (size_t i = 0; status == LOPE_OK && i < step->observation_count; i++) {
    const observable *wanted = &observables[step->observations[i]];
    if (wanted->observe)
      status = wanted->observe(&values[i], at, wanted, err);
    else if (needs_child(step->observations[i]))
      status = state_observe(&values[i], at, wanted->baseline, step->observations[i], err);
  }
  if (status != LOPE_OK)
    state_truncate(at, from);
  out->action_had_no_effect = !changed;
  return status;
}
