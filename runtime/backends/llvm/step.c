/* Steps a state. What the caches know costs nothing, and the worker catches up when needed. */
#include "backends/llvm/backend.h"

#include <lope/llvm.h>

#define USUAL_STEP_SECONDS 1e-3

static lope_status push(state *at, const char *action, lope_error *err) {
  if (at->depth == at->capacity) {
    size_t capacity = at->capacity * 2 + 16;
    move *moves = reallocarray(at->moves, capacity, sizeof *moves);
    if (!moves)
      return out_of_memory(err);
    at->moves = moves;
    at->capacity = capacity;
  }
  lope_buffer text = {0};
  lope_status status = lope_llvm_pipeline(&text, action, err);
  if (status != LOPE_OK) {
    lope_buffer_free(&text);
    return status;
  }
  digest name = digest_with(state_name(at, at->depth), lope_buffer_bytes(&text));
  at->moves[at->depth++] = (move){text.data, name};
  return LOPE_OK;
}

void state_truncate(state *at, size_t depth) {
  while (at->depth > depth)
    free(at->moves[--at->depth].text);
}

static bool needs_child(size_t observation) {
  return observables[observation].baseline || observables[observation].view >= VIEW_OBJECT;
}

static lope_status ask(bool *changed, lope_buffer *values, worker *lent, state *at, size_t from,
                       const lope_step *step, lope_error *err) {
  request_begin(lent, at, OP_STEP);
  slot *used = request_add_position(lent, at, from);
  wire_add_number(&lent->request, at->depth - from);
  for (size_t i = from; i < at->depth; i++)
    wire_add_bytes(&lent->request, text_bytes(at->moves[i].text));
  size_t views = 0;
  for (size_t i = 0; i < step->observation_count; i++)
    views += !needs_child(step->observations[i]);
  wire_add_number(&lent->request, views);
  for (size_t i = 0; i < step->observation_count; i++)
    if (!needs_child(step->observations[i]))
      wire_add_number(&lent->request, observables[step->observations[i]].view);

  wire_reader reply;
  patience wait = {at->time_limit, at->compiler->interrupt};
  lope_status status = worker_send(&at->compiler->pool, lent, wait, err);
  if (status == LOPE_OK) {
    wire_expect(&lent->inbox, lent->socket, USUAL_STEP_SECONDS);
    status = reply_receive(&reply, lent, wait, err);
  }
  if (status != LOPE_OK) {
    used->used = 0;
    return status;
  }
  used->depth = at->depth;
  used->name = state_name(at, at->depth);
  *changed = wire_number(&reply) != 0;
  for (size_t i = 0; status == LOPE_OK && i < step->observation_count; i++) {
    size_t observation = step->observations[i];
    if (needs_child(observation))
      continue;
    lope_buffer_clear(&values[i]);
    status = observation_from(&values[i], &observables[observation], wire_bytes(&reply), err);
    if (status == LOPE_OK)
      fact_remember(at, used->name, observation, &values[i]);
  }
  return status;
}

/* Applies the actions after `from`, and makes the observations that need no child. */
static lope_status advance(bool *changed, lope_buffer *values, state *at, size_t from,
                           const lope_step *step, lope_error *err) {
  digest name = state_name(at, at->depth), key = name;
  key.high64 += at->depth - from;

  blob *flag = from < at->depth ? cache_get(&at->compiler->facts, digest_bytes(&key)) : NULL;
  bool known = flag || from == at->depth;
  *changed = flag && flag->size > 0;
  blob_release(flag);
  for (size_t i = 0; known && i < step->observation_count; i++)
    known = needs_child(step->observations[i]) ||
            fact_recall(&values[i], at, name, step->observations[i]);
  if (known)
    return LOPE_OK;

  worker *lent = pool_borrow(&at->compiler->pool, at->home, at->settled);
  lope_status status = ask(changed, values, lent, at, from, step, err);
  if (lent->vanished) /* Killed from outside, perhaps while idle: not this step's fault. */
    status = ask(changed, values, lent, at, from, step, err);
  at->home = lent->index;
  at->settled = at->depth > 0;
  pool_return(&at->compiler->pool, lent);
  if (status == LOPE_OK && from < at->depth)
    cache_put(&at->compiler->facts, digest_bytes(&key), text_bytes(*changed ? "changed" : ""));
  return status;
}

static lope_status observe_in_child(lope_buffer *value, const state *at, size_t observation,
                                    lope_error *err) {
  const char *baseline = observables[observation].baseline;
  lope_action action = {baseline, 0};
  lope_candidate candidate = {.actions = &action, .action_count = baseline && *baseline};
  lope_outcome outcome = {LOPE_OK, *value};
  probe(&outcome, at, baseline ? 0 : at->depth, &candidate, 1, observation,
        at->compiler->interrupt);
  *value = outcome.value;
  if (outcome.status != LOPE_OK)
    return lope_fail(err, outcome.status, "%s", lope_buffer_bytes(value).data);
  return LOPE_OK;
}

lope_status state_step(lope_step_result *out, lope_buffer *values, void *stepped,
                       const lope_step *step, lope_error *err) {
  state *at = stepped;
  size_t from = at->depth;
  bool changed = false;
  lope_status status = LOPE_OK;
  for (size_t i = 0; status == LOPE_OK && i < step->action_count; i++)
    status = push(at, step->actions[i].text, err);
  if (status == LOPE_OK)
    status = advance(&changed, values, at, from, step, err);
  for (size_t i = 0; status == LOPE_OK && i < step->observation_count; i++)
    if (needs_child(step->observations[i]))
      status = observe_in_child(&values[i], at, step->observations[i], err);
  if (status != LOPE_OK)
    state_truncate(at, from);
  out->action_had_no_effect = !changed;
  return status;
}
