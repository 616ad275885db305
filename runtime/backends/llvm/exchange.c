/* The parts of requests and replies that steps, probes and builds share. */
#include "backends/llvm/backend.h"

#define LARGEST_FACT 1024

void request_begin(worker *lent, const state *at, int operation) {
  wire_begin(&lent->request);
  wire_add_number(&lent->request, (uint64_t)operation);
  wire_add_number(&lent->request, at->counts[COUNT_MEMORY]);
  for (int i = 0; i < TARGET_FIELDS; i++)
    wire_add_bytes(&lent->request, text_bytes(at->texts[i] ? at->texts[i] : ""));
}

static bool is_live(const slot *candidate, const worker *lent) {
  return candidate->used && candidate->generation == lent->generation;
}

/* The slot furthest along the state's own path. Whoever left it there replays if they return. */
static slot *find_ancestor(slot *slots, const worker *lent, const state *at, size_t depth) {
  slot *best = NULL;
  for (slot *s = slots; s < slots + SLOT_COUNT; s++)
    if (is_live(s, lent) && s->depth <= depth && (!best || s->depth > best->depth) &&
        XXH128_isEqual(s->name, state_name(at, s->depth)))
      best = s;
  return best;
}

/* An episode overwrites its own old module first, then an empty slot, then the stalest. */
static slot *find_victim(slot *slots, const worker *lent, const state *at) {
  slot *best = slots;
  for (slot *s = slots; s < slots + SLOT_COUNT; s++) {
    if (!is_live(s, lent))
      s->used = 0;
    else if (s->owner == at->episode)
      return s;
    if (s->used < best->used)
      best = s;
  }
  return best;
}

void request_add_actions(worker *lent, const state *at, size_t from, size_t depth) {
  wire_add_number(&lent->request, depth - from);
  for (size_t i = from; i < depth; i++)
    wire_add_bytes(&lent->request, text_bytes(path_start(at->path, i + 1)->text));
}

slot *request_add_position(worker *lent, const state *at, size_t depth) {
  slot *slots = at->compiler->slots[lent->index];
  slot *ancestor = find_ancestor(slots, lent, at, depth);
  slot *chosen = ancestor ? ancestor : find_victim(slots, lent, at);
  size_t from = ancestor ? ancestor->depth : 0;

  wire_add_number(&lent->request, (uint64_t)(chosen - slots));
  wire_add_number(&lent->request, !ancestor);
  if (!ancestor)
    wire_add_bytes(&lent->request, at->program);
  wire_add_number(&lent->request, depth - from);
  for (size_t i = from + 1; i <= depth; i++) {
    const move *replayed = path_start(at->path, i);
    wire_add_bytes(&lent->request, text_bytes(replayed->text));
    wire_add_number(&lent->request, replayed->is_unverified ? i : 0);
  }
  *chosen =
      (slot){lent->generation, ++at->compiler->clock, depth, state_name(at, depth), at->episode};
  return chosen;
}

lope_status observation_from(lope_buffer *out, const state *at, const observable *wanted,
                             lope_bytes value, lope_error *err) {
  lope_observation_space space = lope_observation_declare(wanted->name, wanted->details);
  lope_status status = LOPE_OK;
  if (wanted->convert)
    status = wanted->convert(out, at, value, err);
  else if (space.type == LOPE_INT64 && value.size != space.length * sizeof(int64_t))
    status = lope_fail(err, LOPE_ECRASH, "the compiler sent a garbled %s", wanted->name);
  else
    lope_buffer_add(out, value.data, value.size);
  return status == LOPE_OK && out->failed ? out_of_memory(err) : status;
}

digest target_digest(const state *at, digest name) {
  for (int i = 0; i < TARGET_FIELDS; i++)
    name = digest_with(name, text_bytes(at->texts[i] ? at->texts[i] : ""));
  return name;
}

static digest fact_key(const state *at, digest name, size_t observation) {
  if (observables[observation].details.needs & LOPE_NEEDS_CODE)
    name = target_digest(at, name);
  name.low64 += observation + 1;
  return name;
}

bool fact_recall(lope_buffer *out, const state *at, digest name, size_t observation) {
  digest key = fact_key(at, name, observation);
  blob *known = cache_get(&at->compiler->facts, digest_bytes(&key));
  if (!known)
    return false;
  lope_buffer_add(out, known->data, known->size);
  blob_release(known);
  return !out->failed;
}

void fact_remember(const state *at, digest name, size_t observation, const lope_buffer *value) {
  const observable *about = &observables[observation];
  if (about->varies || (value->size > LARGEST_FACT && about->view != VIEW_SUMMARY))
    return;
  digest key = fact_key(at, name, observation);
  cache_put(&at->compiler->facts, digest_bytes(&key), lope_buffer_bytes(value));
}
