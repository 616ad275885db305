#include "backends/llvm/path.h"

#include <stdlib.h>
#include <string.h>

static const move *leap_of(const move *path) { return path ? path->leap : NULL; }

move *path_extend(move *path, lope_bytes text, digest name) {
  move *added = malloc(sizeof *added + text.size + 1);
  if (!added)
    return NULL;
  /* Two leaps of one length make the next, as the digits of a skew binary number do. */
  const move *near = leap_of(path), *far = leap_of(near);
  bool equal = path_depth(path) - path_depth(near) == path_depth(near) - path_depth(far);
  atomic_init(&added->holders, 1);
  atomic_init(&added->is_unverified, false);
  added->shortcut = NULL;
  added->before = path;
  added->leap = equal ? far : path;
  added->depth = path_depth(path) + 1;
  added->name = name;
  memcpy(added->text, text.data, text.size);
  added->text[text.size] = '\0';
  return added;
}

move *path_start(const move *path, size_t depth) {
  while (path && path->depth > depth)
    path = path_depth(path->leap) >= depth ? path->leap : path->before;
  return (move *)path;
}

void path_verified(const move *path, size_t depth) {
  for (move *each = path_start(path, depth); each && each->is_unverified; each = each->before)
    each->is_unverified = false;
}

move *path_hold(move *path) {
  if (path)
    atomic_fetch_add(&path->holders, 1);
  return path;
}

void path_release(move *path) {
  while (path && atomic_fetch_sub(&path->holders, 1) == 1) {
    move *before = path->before;
    path_release(path->shortcut);
    free(path);
    path = before;
  }
}
