/* Tries lists of actions in forked children of a worker, which are exact copies of its module. */
#include "backends/llvm/backend.h"

#include <lope/llvm.h>

typedef struct {
  lope_outcome *outcome;
  digest name;
  lope_buffer actions; /* Ready for the wire. */
} trial;

static lope_status prepare(trial *out, digest name, const lope_candidate *candidate,
                           lope_error *err) {
  lope_status status = LOPE_OK;
  lope_buffer text = {0};
  wire_add_number(&out->actions, candidate->action_count);
  for (size_t i = 0; status == LOPE_OK && i < candidate->action_count; i++) {
    lope_buffer_clear(&text);
    status = lope_llvm_pipeline(&text, candidate->actions[i].text, err);
    wire_add_bytes(&out->actions, lope_buffer_bytes(&text));
    name = digest_with(name, lope_buffer_bytes(&text));
  }
  out->name = name;
  lope_buffer_free(&text);
  return status == LOPE_OK && out->actions.failed ? out_of_memory(err) : status;
}

static lope_status ask(worker *lent, const state *at, size_t depth, const trial *trials,
                       size_t count, view wanted, patience wait, lope_error *err) {
  request_begin(lent, at, OP_PROBE);
  slot *used = request_add_position(lent, at, depth);
  wire_add_number(&lent->request, wanted);
  wire_add_number(&lent->request, count);
  for (size_t i = 0; i < count; i++)
    lope_buffer_add(&lent->request, trials[i].actions.data, trials[i].actions.size);

  wire_reader reply;
  lope_status status = worker_send(&at->compiler->pool, lent, wait, err);
  if (status == LOPE_OK)
    status = worker_reply(&reply, lent, wait, err);
  if (status == LOPE_OK)
    path_verified(at->path, depth);
  else
    used->used = 0;
  return status;
}

/* A trial that takes the worker down fails alone: the rest go to its replacement. */
static void run_trials(trial *trials, size_t count, const state *at, size_t depth,
                       size_t observation, patience wait) {
  const observable *wanted = &observables[observation];
  lope_error err;
  worker *lent = pool_borrow(&at->compiler->pool, at->home, false, wait, &err);
  if (!lent) {
    for (size_t i = 0; i < count; i++)
      lope_outcome_fail(trials[i].outcome, LOPE_EINTERRUPTED, err.message);
    return;
  }
  size_t next = 0, retried = SIZE_MAX, attempts = 0;

  while (next < count) {
    lope_status status =
        ask(lent, at, depth, trials + next, count - next, wanted->view, wait, &err);
    bool reached = status == LOPE_OK;
    for (uint64_t generation = lent->generation; reached && next < count; next++) {
      wire_reader reply;
      lope_outcome *outcome = trials[next].outcome;
      status = worker_reply(&reply, lent, wait, &err);
      if (lent->generation != generation)
        break;
      if (status == LOPE_OK)
        status = observation_from(&outcome->value, at, wanted, wire_bytes(&reply), &err);
      if (status == LOPE_OK)
        fact_remember(at, trials[next].name, observation, &outcome->value);
      else
        lope_outcome_fail(outcome, status, err.message);
    }
    attempts = retried == next ? attempts + 1 : 1;
    retried = next;
    if (lent->vanished && attempts < MOST_ATTEMPTS)
      continue;
    size_t lost = reached && status != LOPE_EINTERRUPTED ? next + 1 : count;
    for (; next < lost && next < count; next++)
      lope_outcome_fail(trials[next].outcome, status, err.message);
  }
  pool_return(&at->compiler->pool, lent);
}

void probe(lope_outcome *outcomes, const state *at, size_t depth, const lope_candidate *candidates,
           size_t count, size_t observation, patience wait) {
  trial *trials = calloc(count, sizeof *trials);
  size_t unknown = 0;
  for (size_t i = 0; i < count; i++) {
    lope_error err;
    trial next = {.outcome = &outcomes[i]};
    lope_status status =
        trials ? prepare(&next, state_name(at, depth), &candidates[i], &err) : out_of_memory(&err);
    if (status != LOPE_OK)
      lope_outcome_fail(&outcomes[i], status, err.message);
    if (status == LOPE_OK && !fact_recall(&outcomes[i].value, at, next.name, observation))
      trials[unknown++] = next;
    else
      lope_buffer_free(&next.actions);
  }
  if (unknown > 0)
    run_trials(trials, unknown, at, depth, observation, wait);
  for (size_t i = 0; i < unknown; i++)
    lope_buffer_free(&trials[i].actions);
  free(trials);
}
