/* A list of actions that shares its start with the lists that it was forked from. */
#ifndef LOPE_PATH_H
#define LOPE_PATH_H

#include <lope/base.h>

#include <xxhash.h>

typedef XXH128_hash_t digest;

static inline digest digest_with(digest before, lope_bytes more) {
  digest both[] = {before, XXH3_128bits(more.data, more.size)};
  return XXH3_128bits(both, sizeof both);
}

static inline lope_bytes digest_bytes(const digest *key) {
  return (lope_bytes){(const char *)key, sizeof *key};
}

/* A path is its last move, or NULL where it is empty. Once a move is shared, only
 * `is_unverified` changes. */
typedef struct move {
  atomic_size_t holders;
  struct move *before;
  const struct move *leap; /* An earlier move, chosen so that any is reached in O(log depth). */
  struct move *shortcut;   /* Held. If the memo took this move: the actions that had an effect. */
  atomic_bool is_unverified;
  size_t depth;
  digest name; /* Of the state that this action leads to. */
  char text[]; /* As lope_llvm_pipeline spells it. */
} move;

static inline size_t path_depth(const move *path) { return path ? path->depth : 0; }

/* A longer path, which takes over the hold on `path`. NULL, with that hold kept, without memory. */
move *path_extend(move *path, lope_bytes text, digest name);
/* The start of a path. It is borrowed. */
move *path_start(const move *path, size_t depth);
/* Notes that the first `depth` actions have been run and verified. */
void path_verified(const move *path, size_t depth);
move *path_hold(move *path);
void path_release(move *path);

#endif
