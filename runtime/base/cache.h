/* A cache of byte strings, bounded in bytes, that drops the least recently used. Thread-safe. */
#ifndef LOPE_CACHE_H
#define LOPE_CACHE_H

#include <lope/base.h>

#include <pthread.h>

/* Shared bytes that never change. A holder may keep one after the cache has dropped it. */
typedef struct {
  atomic_size_t holders;
  size_t size, note_size;
  char data[]; /* The bytes, a zero, and the note. */
} blob;

blob *blob_hold(blob *value);
void blob_release(blob *value);
static inline lope_bytes blob_bytes(const blob *value) {
  return (lope_bytes){value->data, value->size};
}
static inline lope_bytes blob_note(const blob *value) {
  return (lope_bytes){value->data + value->size + 1, value->note_size};
}

typedef struct {
  pthread_mutex_t lock;
  struct cache_entry *entries; /* Oldest first. */
  uint64_t size, limit;
  size_t overhead; /* Charged for each entry, beside its value. */
} cache;

void cache_init(cache *store, uint64_t limit, size_t overhead);
void cache_destroy(cache *store);
/* Copies the value. The newest entry stays even when it alone is past the limit. */
bool cache_put(cache *store, lope_bytes key, lope_bytes value);
/* The same, with a few more bytes that the limit does not count. */
bool cache_put_noted(cache *store, lope_bytes key, lope_bytes value, lope_bytes note);
/* NULL when absent. The caller releases the blob. */
blob *cache_get(cache *store, lope_bytes key);
void cache_set_limit(cache *store, uint64_t limit);
void cache_usage(cache *store, uint64_t *size, uint64_t *limit);

#endif
