/* The memo: a quicker way to take the steps that observe nothing but counts.
 *
 * Most actions change nothing, yet each gives the state a new name, so two episodes that differ in
 * one idle action share no work after it. And the verifier costs a third as much as the passes.
 *
 * So a state has a shortcut: the list of only those actions that had an effect. Counts are taken
 * from the module that the shortcut leads to, and are cached under its name. An action that is
 * known to be idle there needs no worker, and no replay runs it. Passes that are not known to leave
 * invalid IR are not verified on the shortcut.
 *
 * An action is idle if it leaves the module's fingerprint as it was, with the order of its use
 * lists, so later passes decide as they would have. It may still leave a mark that steers no pass:
 * a value that is made and deleted again uses up a number for names such as %add12. Therefore
 * nothing but counts is ever taken from a shortcut. IR and code come from running every action, and
 * that run verifies each action that the memo took. A state that has needed one stays off the memo,
 * so that it does not do its work twice. scripts/check-memo.lua compares the two ways. */
#include "backends/llvm/backend.h"

/* The length of the pass or adaptor's name at the start of a text. */
static size_t name_length(const char *text) { return strcspn(text, "<(),"); }

static bool starts_with_name(const char *text, lope_bytes name) {
  return strncmp(text, name.data, name.size) == 0 && name_length(text) == name.size;
}

static bool is_in_space(const lope_action_space *space, lope_bytes pass) {
  for (size_t i = 0; i < space->count; i++)
    if (starts_with_name(space->actions[i].text, pass))
      return true;
  return false;
}

/* From the least trust to the most. */
typedef enum { TRUST_NONE, TRUST_REPEATABLE, TRUST_VALID } trust;

static trust trust_in_pass(const state *at, lope_bytes pass) {
  const lope_action_space *spaces = at->compiler->spaces.actions;
  const char *also = at->texts[TEXT_TRUSTED];
  if (is_in_space(&spaces[SPACE_DEFAULT], pass) || (also && starts_with_name(also, pass)))
    return TRUST_VALID;
  /* Two runs of the attributor may differ. */
  if (is_in_space(&spaces[SPACE_LEGACY], pass) && !starts_with_name("attributor", pass))
    return TRUST_REPEATABLE;
  return TRUST_NONE;
}

/* The least trust in any pass of a pipeline. */
static trust trust_in(const state *at, const char *pipeline) {
  trust least = TRUST_VALID;
  while (*pipeline) {
    lope_bytes name = {pipeline, name_length(pipeline)};
    pipeline += strcspn(pipeline, "(),");
    trust here = *pipeline == '(' ? TRUST_VALID : trust_in_pass(at, name);
    least = here < least ? here : least;
    pipeline += strspn(pipeline, "(),");
  }
  return least;
}

static bool is_count(size_t observation) {
  view seen = observables[observation].view;
  return !observables[observation].observe &&
         (seen == VIEW_COUNT || seen == VIEW_INST_COUNT || seen == VIEW_AUTOPHASE);
}

bool memo_serves(const state *at, size_t from, const lope_step *step) {
  if (!at->counts[COUNT_MEMO] || at->is_off_memo || step->action_count > 1)
    return false;
  for (size_t i = 0; i < step->observation_count; i++)
    if (!is_count(step->observations[i]) && !observables[step->observations[i]].baseline)
      return false;
  return from == state_depth(at) || trust_in(at, at->path->text) != TRUST_NONE;
}

lope_status memo_advance(effect *out, lope_buffer *values, state *at, size_t from,
                         const lope_step *step, lope_error *err) {
  move *taken = from < state_depth(at) ? at->path : NULL;
  const move *before = path_start(at->path, from);

  /* With a root and an episode of its own, it shares no name and no slot with the whole path. */
  state shortcut = *at;
  shortcut.is_shortcut = true;
  shortcut.root = digest_with(at->root, text_bytes("shortcut"));
  shortcut.episode = ~at->episode;
  shortcut.path = path_hold(before ? before->shortcut : NULL);
  size_t length = state_depth(&shortcut);

  lope_status status = taken ? state_extend(&shortcut, text_bytes(taken->text), err) : LOPE_OK;
  bool verifies = taken && trust_in(at, taken->text) != TRUST_VALID;
  if (status == LOPE_OK)
    status = state_advance(out, values, &shortcut, length, step, verifies, err);
  at->home = shortcut.home;
  at->settled = shortcut.settled;
  if (status == LOPE_OK && taken) {
    taken->shortcut = path_hold(shortcut.path);
    taken->is_unverified = true;
  }
  path_release(shortcut.path);
  return status;
}
