/* The parts of requests and replies that steps, probes and builds share. */
#include "backends/llvm/backend.h"

#include <lope/object.h>

#define LARGEST_FACT 1024

void request_begin(worker *lent, const state *at, int operation) {
  wire_begin(&lent->request);
  wire_add_number(&lent->request, (uint64_t)operation);
  wire_add_number(&lent->request, at->memory_limit);
  for (int i = 0; i < TARGET_FIELDS; i++)
    wire_add_bytes(&lent->request, text_bytes(at->target[i] ? at->target[i] : ""));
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
  for (size_t i = from; i < depth; i++)
    wire_add_bytes(&lent->request, text_bytes(at->moves[i].text));
  *chosen =
      (slot){lent->generation, ++at->compiler->clock, depth, state_name(at, depth), at->episode};
  return chosen;
}

lope_status reply_receive(wire_reader *out, worker *lent, patience wait, lope_error *err) {
  lope_status status = worker_receive(out, lent, wait, err);
  if (status != LOPE_OK)
    return status;
  uint64_t reported = wire_number(out);
  if (out->failed || reported > LOPE_ECODEGEN) {
    worker_stop(lent);
    return lope_fail(err, LOPE_ECRASH, "the compiler sent a garbled reply");
  }
  if (reported == LOPE_OK)
    return LOPE_OK;
  return lope_fail(err, (lope_status)reported, "%s", wire_bytes(out).data);
}

lope_status observation_from(lope_buffer *out, const observable *wanted, lope_bytes value,
                             lope_error *err) {
  if (wanted->measure == AS_IS) {
    if (wanted->space.type == LOPE_INT64 && value.size != wanted->space.length * sizeof(int64_t))
      return lope_fail(err, LOPE_ECRASH, "the compiler sent a garbled %s", wanted->space.name);
    lope_buffer_add(out, value.data, value.size);
  } else {
    lope_object_size size;
    if (lope_object_read(&size, value, NULL, err) != LOPE_OK)
      return LOPE_ECODEGEN;
    int64_t bytes = (int64_t)(size.text + (wanted->measure == AS_SIZE ? size.data : 0));
    lope_buffer_add(out, &bytes, sizeof bytes);
  }
  return out->failed ? out_of_memory(err) : LOPE_OK;
}

digest target_digest(const state *at, digest name) {
  for (int i = 0; i < TARGET_FIELDS; i++)
    name = digest_with(name, text_bytes(at->target[i] ? at->target[i] : ""));
  return name;
}

static digest fact_key(const state *at, digest name, size_t observation) {
  if (observables[observation].view >= VIEW_OBJECT)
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
  if (value->size > LARGEST_FACT && observables[observation].view != VIEW_SUMMARY)
    return;
  digest key = fact_key(at, name, observation);
  cache_put(&at->compiler->facts, digest_bytes(&key), lope_buffer_bytes(value));
}
