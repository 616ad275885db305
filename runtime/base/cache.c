#include "base/cache.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct cache_entry {
  UT_hash_handle hh;
  blob *value;
  char key[];
};

blob *blob_hold(blob *value) {
  atomic_fetch_add(&value->holders, 1);
  return value;
}

void blob_release(blob *value) {
  if (value && atomic_fetch_sub(&value->holders, 1) == 1)
    free(value);
}

static void free_entry(struct cache_entry *entry) {
  blob_release(entry->value);
  free(entry);
}

static void unlink_entry(cache *store, struct cache_entry *entry) {
  store->size -= entry->value->size + store->overhead;
  HASH_DEL(store->entries, entry);
}

/* Frees the entry if the table cannot grow. */
static bool link_newest(cache *store, struct cache_entry *entry, size_t key_size) {
  HASH_ADD(hh, store->entries, key, key_size, entry);
  if (!entry->hh.tbl) {
    free_entry(entry);
    return false;
  }
  store->size += entry->value->size + store->overhead;
  return true;
}

static void shrink(cache *store, uint64_t limit, unsigned keep) {
  while (store->size > limit && HASH_COUNT(store->entries) > keep) {
    struct cache_entry *oldest = store->entries;
    unlink_entry(store, oldest); // NOLINT(clang-analyzer-unix.Malloc): uthash moves the head on.
    free_entry(oldest);
  }
}

void cache_init(cache *store, uint64_t limit, size_t overhead) {
  *store = (cache){.limit = limit, .overhead = overhead};
  pthread_mutex_init(&store->lock, NULL);
}

void cache_destroy(cache *store) {
  struct cache_entry *entry = store->entries;
  HASH_CLEAR(hh, store->entries);
  while (entry) {
    struct cache_entry *next = entry->hh.next;
    free_entry(entry);
    entry = next;
  }
  pthread_mutex_destroy(&store->lock);
}

bool cache_put(cache *store, lope_bytes key, lope_bytes value) {
  return cache_put_noted(store, key, value, (lope_bytes){"", 0});
}

bool cache_put_noted(cache *store, lope_bytes key, lope_bytes value, lope_bytes note) {
  struct cache_entry *entry = calloc(1, sizeof *entry + key.size), *old;
  blob *copy = malloc(sizeof *copy + value.size + 1 + note.size);
  if (!entry || !copy) {
    free(entry);
    free(copy);
    return false;
  }
  atomic_init(&copy->holders, 1);
  copy->size = value.size;
  if (value.size > 0)
    memcpy(copy->data, value.data, value.size);
  copy->data[value.size] = '\0';
  copy->note_size = note.size;
  memcpy(copy->data + value.size + 1, note.data, note.size);
  entry->value = copy;
  memcpy(entry->key, key.data, key.size);

  pthread_mutex_lock(&store->lock);
  HASH_FIND(hh, store->entries, key.data, key.size, old);
  if (old) {
    unlink_entry(store, old);
    free_entry(old);
  }
  bool stored = link_newest(store, entry, key.size);
  shrink(store, store->limit, 1);
  pthread_mutex_unlock(&store->lock);
  return stored;
}

blob *cache_get(cache *store, lope_bytes key) {
  struct cache_entry *entry;
  blob *value = NULL;
  pthread_mutex_lock(&store->lock);
  HASH_FIND(hh, store->entries, key.data, key.size, entry);
  if (entry) {
    value = blob_hold(entry->value);
    if (entry->hh.next) {
      unlink_entry(store, entry);
      link_newest(store, entry, key.size);
    }
  }
  pthread_mutex_unlock(&store->lock);
  return value;
}

void cache_set_limit(cache *store, uint64_t limit) {
  pthread_mutex_lock(&store->lock);
  store->limit = limit;
  shrink(store, limit, 0);
  pthread_mutex_unlock(&store->lock);
}

void cache_usage(cache *store, uint64_t *size, uint64_t *limit) {
  pthread_mutex_lock(&store->lock);
  *size = store->size;
  *limit = store->limit;
  pthread_mutex_unlock(&store->lock);
}
