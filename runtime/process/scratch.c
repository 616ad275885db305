/* Scratch folders are $TMPDIR/lope-UID/XXXXXX. Each owner holds a flock on its folder, so one
 * that can be locked belongs to a dead process. */
#include "base/util.h"
#include "process/spawn.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

struct lope_scratch {
  int lock;
  char path[PATH_MAX];
};

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

static bool remove_at(int parent, const char *name) {
  if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
    return true;
  if (errno != EISDIR)
    return false;
  fchmodat(parent, name, 0700, 0);
  int descriptor = openat(parent, name, OPEN_FOLDER);
  DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
  if (!folder) {
    close_if_open(&descriptor);
    return errno == ENOENT;
  }
  for (struct dirent *entry; (entry = readdir(folder));)
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
      remove_at(descriptor, entry->d_name);
  closedir(folder);
  return unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT;
}

lope_status lope_remove_tree(const char *path, lope_error *err) {
  return remove_at(AT_FDCWD, path) ? LOPE_OK
                                   : lope_fail(err, LOPE_EIO, "cannot remove '%s': %m", path);
}

static void root_path(char *path, size_t size) {
  const char *folder = getenv("TMPDIR");
  char *absolute = folder && *folder ? realpath(folder, NULL) : NULL;
  snprintf(path, size, "%s/lope-%u", absolute ? absolute : "/tmp", (unsigned)getuid());
  free(absolute);
}

/* Another user may have made the root first, to read or swap what goes there. */
static int open_own(const char *path) {
  struct stat info;
  int folder = open(path, OPEN_FOLDER);
  if (folder >= 0 && (fstat(folder, &info) != 0 || info.st_uid != getuid())) {
    close_if_open(&folder);
    errno = EACCES;
  }
  return folder;
}

void lope_scratch_sweep(void) {
  char path[PATH_MAX];
  root_path(path, sizeof path);
  int root = open_own(path);
  DIR *listing = root < 0 ? NULL : fdopendir(root);
  if (!listing) {
    close_if_open(&root);
    return;
  }
  for (struct dirent *entry; (entry = readdir(listing));) {
    int folder = entry->d_name[0] == '.' ? -1 : openat(root, entry->d_name, OPEN_FOLDER);
    if (folder >= 0 && flock(folder, LOCK_EX | LOCK_NB) == 0)
      remove_at(root, entry->d_name);
    close_if_open(&folder);
  }
  closedir(listing);
  rmdir(path);
}

/* Fails with ENOENT when another process's sweep came between two of the steps. */
static bool try_claim(lope_scratch *scratch) {
  root_path(scratch->path, sizeof scratch->path - 8);
  if (mkdir(scratch->path, 0700) != 0 && errno != EEXIST)
    return false;
  int root = open_own(scratch->path);
  if (root < 0)
    return false;
  close(root);
  memcpy(scratch->path + strlen(scratch->path), "/XXXXXX", 8);
  if (!mkdtemp(scratch->path))
    return false;
  scratch->lock = open(scratch->path, OPEN_FOLDER);
  if (scratch->lock >= 0 && flock(scratch->lock, LOCK_EX) == 0 && access(scratch->path, F_OK) == 0)
    return true;
  close_if_open(&scratch->lock);
  errno = ENOENT;
  return false;
}

lope_status lope_scratch_new(lope_scratch **out, lope_error *err) {
  lope_scratch *scratch = *out = malloc(sizeof *scratch);
  if (!scratch)
    return out_of_memory(err);
  for (int attempt = 0; attempt < 20; attempt++) {
    if (try_claim(scratch))
      return LOPE_OK;
    if (errno != ENOENT)
      break;
  }
  lope_fail(err, LOPE_EIO, "cannot make the scratch folder '%s': %m; set TMPDIR to another folder",
            scratch->path);
  free(scratch);
  *out = NULL;
  return LOPE_EIO;
}

const char *lope_scratch_path(const lope_scratch *scratch) { return scratch->path; }

void lope_scratch_free(lope_scratch *scratch) {
  if (!scratch)
    return;
  remove_at(AT_FDCWD, scratch->path);
  close(scratch->lock);
  char *slash = strrchr(scratch->path, '/');
  if (slash) {
    *slash = '\0';
    rmdir(scratch->path); /* Fails while others use it. */
  }
  free(scratch);
}
