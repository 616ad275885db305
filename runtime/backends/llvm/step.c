/* Steps a state. What the caches know costs nothing, and the worker catches up when needed. */
#include "backends/llvm/backend.h"

#include <lope/llvm.h>

#define USUAL_STEP_SECONDS 1e-3

lope_status state_extend(state *at, lope_bytes text, lope_error *err) {
  move *longer = path_extend(at->path, text, digest_with(state_name(at, state_depth(at)), text));
  if (!longer)
    return out_of_memory(err);
  at->path = longer;
  return LOPE_OK;
}

static lope_status push(state *at, const char *action, lope_error *err) {
  lope_buffer text = {0};
  lope_status status = lope_llvm_pipeline(&text, action, err);
  if (status == LOPE_OK)
    status = state_extend(at, lope_buffer_bytes(&text), err);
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

static void drop_if_idle(state *at, size_t from, effect had) {
  if (at->is_shortcut && had == EFFECT_NONE)
    state_truncate(at, from);
}

static lope_status ask(effect *out, lope_buffer *values, worker *lent, state *at, size_t from,
                       const lope_step *step, bool verifies, lope_error *err) {
  request_begin(lent, at, OP_STEP);
  slot *used = request_add_position(lent, at, from);
  wire_add_number(&lent->request, verifies);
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
  path_verified(at->path, from);
  *out = (effect)wire_number(&reply);
  drop_if_idle(at, from, *out);
  used->depth = state_depth(at);
  used->name = state_name(at, state_depth(at));

  /* The usual reward asks for this next, so every reply brings it. */
  lope_buffer count = {0};
  status = observation_from(&count, at, &observables[OBSERVE_COUNT], wire_bytes(&reply), err);
  if (status == LOPE_OK)
    fact_remember(at, used->name, OBSERVE_COUNT, &count);
  lope_buffer_free(&count);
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

lope_status state_advance(effect *out, lope_buffer *values, state *at, size_t from,
                          const lope_step *step, bool verifies, lope_error *err) {
  digest key = state_name(at, state_depth(at));
  key.high64 += 2 * (state_depth(at) - from) + verifies;

  blob *recalled =
      from < state_depth(at) ? cache_get(&at->compiler->facts, digest_bytes(&key)) : NULL;
  bool is_new = !recalled && from < state_depth(at), known = !is_new;
  *out = EFFECT_NONE;
  if (recalled) {
    memcpy(out, recalled->data, sizeof *out);
    drop_if_idle(at, from, *out);
  }
  blob_release(recalled);
  for (size_t i = 0; known && i < step->observation_count; i++)
    known = needs_child(step->observations[i]) ||
            fact_recall(&values[i], at, state_name(at, state_depth(at)), step->observations[i]);
  if (known)
    return LOPE_OK;

  worker *lent = pool_borrow(&at->compiler->pool, at->home, at->settled, state_patience(at), err);
  if (!lent)
    return LOPE_EINTERRUPTED;
  lope_status status = ask(out, values, lent, at, from, step, verifies, err);
  for (int attempt = 1; attempt < MOST_ATTEMPTS && lent->vanished; attempt++)
    status = ask(out, values, lent, at, from, step, verifies, err);
  at->home = lent->index;
  at->settled = state_depth(at) > 0;
  pool_return(&at->compiler->pool, lent);
  if (status == LOPE_OK && is_new)
    cache_put(&at->compiler->facts, digest_bytes(&key),
              (lope_bytes){(const char *)out, sizeof *out});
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
  effect had = EFFECT_NONE;
  lope_status status = LOPE_OK;
  for (size_t i = 0; status == LOPE_OK && i < step->action_count; i++)
    status = push(at, step->actions[i].text, err);
  if (status == LOPE_OK && memo_serves(at, from, step)) {
    status = memo_advance(&had, values, at, from, step, err);
  } else if (status == LOPE_OK) {
    at->is_off_memo |= state_depth(at) > 0;
    status = state_advance(&had, values, at, from, step, true, err);
  }
  for (size_t i = 0; status == LOPE_OK && i < step->observation_count; i++) {
    const observable *wanted = &observables[step->observations[i]];
    if (wanted->observe)
      status = wanted->observe(&values[i], at, wanted, err);
    else if (needs_child(step->observations[i]))
      status = state_observe(&values[i], at, wanted->baseline, step->observations[i], err);
  }
  if (status != LOPE_OK)
    state_truncate(at, from);
  out->action_had_no_effect = had != EFFECT_CHANGE;
  return status;
}
