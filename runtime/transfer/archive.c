/* Reading strangers' archives, and writing our own. */
#include <lope/transfer.h>

#include "base/util.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEEPEST_PATH 100

static lope_status archive_failure(struct archive *archive, const char *doing, lope_error *err) {
  const char *why = archive_error_string(archive);
  int number = archive_errno(archive);
  bool from_disk = number == ENOSPC || number == EDQUOT || number == EFBIG || number == EACCES;
  return lope_fail(err, LOPE_EIO, "%s: %s", doing,
                   from_disk ? strerror(number) : (why ? why : "it is damaged"));
}

/* libarchive converts names by the locale, and drops those that it cannot. */
static locale_t use_utf8(void) {
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
  return utf8 ? uselocale(utf8) : (locale_t)0;
}

static void restore_locale(locale_t before) {
  if (before)
    freelocale(uselocale(before));
}

static struct archive *new_reader(void) {
  struct archive *reader = archive_read_new();
  if (reader) {
    archive_read_support_filter_gzip(reader);
    archive_read_support_filter_bzip2(reader);
    archive_read_support_filter_xz(reader);
    archive_read_support_filter_zstd(reader);
  }
  return reader;
}

/* Counts a relative path's leading ".." steps and the names after them. A ".." after a name is
 * refused, as the name may be a link. */
static bool measure_path(int *up, int *down, const char *path) {
  *up = *down = 0;
  if (path[0] == '/')
    return false;
  for (size_t length; *path; path += length + (path[length] == '/')) {
    length = strcspn(path, "/");
    if (length == 2 && strncmp(path, "..", 2) == 0) {
      if (*down > 0)
        return false;
      ++*up;
    } else if (length > 1 || (length == 1 && path[0] != '.')) {
      ++*down;
    }
  }
  return true;
}

/* Says what is wrong with the entry, or moves it under `root` and returns NULL. */
static const char *confine(struct archive_entry *entry, const char *root, lope_buffer *path) {
  const char *name = archive_entry_pathname(entry), *hard = archive_entry_hardlink(entry);
  const char *soft = archive_entry_symlink(entry);
  mode_t type = archive_entry_filetype(entry);
  int up, depth, down;
  if (!name || !measure_path(&up, &depth, name) || up > 0 || (depth == 0 && type != AE_IFDIR))
    return "leads outside the dataset's folder";
  if (depth > DEEPEST_PATH)
    return "is nested too deeply";
  if (!hard && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
    return "is a device or a pipe";
  if (soft && (!measure_path(&up, &down, soft) || up >= depth))
    return "is a link that leads outside the dataset's folder";
  if (hard) {
    struct stat target;
    lope_buffer_clear(path);
    lope_buffer_printf(path, "%s/%s", root, hard);
    /* A second name for a symbolic link would resolve it from another folder. */
    if (!measure_path(&up, &down, hard) || up > 0 || path->failed ||
        lstat(path->data, &target) != 0 || !S_ISREG(target.st_mode))
      return "is a link to something that is not one of the archive's files";
    archive_entry_copy_hardlink(entry, path->data);
  }
  lope_buffer_clear(path);
  lope_buffer_printf(path, "%s/%s", root, name);
  if (path->failed)
    return "has too long a name";
  archive_entry_copy_pathname(entry, path->data);
  archive_entry_set_perm(entry, type == AE_IFDIR || archive_entry_perm(entry) & 0100 ? 0755 : 0644);
  return NULL;
}

typedef struct {
  struct archive *reader, *writer;
  lope_unpack_limits limits, used;
  lope_progress progress;
  uint64_t archive_size;
} unpacking;

static lope_status check_limits(const unpacking *u, uint64_t more, lope_error *err) {
  if (more > u->limits.bytes - u->used.bytes)
    return lope_fail(err, LOPE_ERANGE, "it unpacks to more than the limit of %" PRIu64 " bytes",
                     u->limits.bytes);
  if (u->used.files > u->limits.files)
    return lope_fail(err, LOPE_ERANGE, "it holds more than the limit of %" PRIu64 " files",
                     u->limits.files);
  uint64_t done = (uint64_t)archive_filter_bytes(u->reader, -1);
  if (u->progress.report && !u->progress.report(u->progress.context, done, u->archive_size))
    return lope_fail(err, LOPE_EINTERRUPTED, "interrupted");
  return LOPE_OK;
}

/* A zip entry may hold more than it declares, so the limit is checked before and during. */
static lope_status unpack_entry(unpacking *u, struct archive_entry *entry, lope_error *err) {
  uint64_t size = (uint64_t)archive_entry_size(entry);
  u->used.files++;
  lope_status status = check_limits(u, size, err);
  if (status != LOPE_OK)
    return status;
  if (archive_write_header(u->writer, entry) != ARCHIVE_OK)
    return archive_failure(u->writer, "cannot unpack it", err);
  const void *block;
  size_t length;
  la_int64_t offset;
  int result;
  while ((result = archive_read_data_block(u->reader, &block, &length, &offset)) == ARCHIVE_OK) {
    if ((uint64_t)offset + length > size)
      size = (uint64_t)offset + length;
    status = check_limits(u, size, err);
    if (status != LOPE_OK)
      return status;
    if (archive_write_data_block(u->writer, block, length, offset) < ARCHIVE_OK)
      return archive_failure(u->writer, "cannot unpack it", err);
  }
  if (result != ARCHIVE_EOF)
    return archive_failure(u->reader, "cannot read it", err);
  u->used.bytes += size;
  if (archive_write_finish_entry(u->writer) != ARCHIVE_OK)
    return archive_failure(u->writer, "cannot unpack it", err);
  return LOPE_OK;
}

static lope_status unpack_all(unpacking *u, const char *root, lope_error *err) {
  lope_status status = LOPE_OK;
  lope_buffer path = {0};
  struct archive_entry *entry;
  for (int result; status == LOPE_OK &&
                   (result = archive_read_next_header(u->reader, &entry)) != ARCHIVE_EOF;) {
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
      status = archive_failure(u->reader, "cannot read it", err);
      break;
    }
    const char *fault = confine(entry, root, &path), *name = archive_entry_pathname(entry);
    status = fault ? lope_fail(err, LOPE_EPARSE, "its entry '%.300s' %s", name ? name : "", fault)
                   : unpack_entry(u, entry, err);
  }
  lope_buffer_free(&path);
  return status;
}

lope_status lope_unpack(const char *archive, const char *folder, lope_unpack_limits limits,
                        lope_progress progress, lope_error *err) {
  struct stat info;
  if (stat(archive, &info) != 0)
    return lope_fail(err, LOPE_EIO, "cannot read '%s': %m", archive);
  char *root = realpath(folder, NULL);
  if (!root)
    return lope_fail(err, LOPE_EIO, "cannot unpack it into '%s': %m", folder);
  locale_t locale = use_utf8();
  unpacking u = {new_reader(), archive_write_disk_new(), limits, {0, 0},
                 progress,     (uint64_t)info.st_size};
  lope_status status;
  if (!u.reader || !u.writer) {
    status = out_of_memory(err);
  } else {
    archive_read_support_format_tar(u.reader);
    archive_read_support_format_zip(u.reader);
    archive_write_disk_set_options(u.writer, ARCHIVE_EXTRACT_SECURE_SYMLINKS |
                                                 ARCHIVE_EXTRACT_SECURE_NODOTDOT);
    status = archive_read_open_filename(u.reader, archive, 1 << 16) == ARCHIVE_OK
                 ? unpack_all(&u, root, err)
                 : archive_failure(u.reader, "cannot read it", err);
  }
  archive_read_free(u.reader);
  archive_write_free(u.writer);
  restore_locale(locale);
  free(root);
  return status;
}

static lope_status copy_stream(FILE *out, struct archive *reader, uint64_t limit, lope_error *err) {
  char chunk[1 << 16];
  struct archive_entry *entry;
  int result = archive_read_next_header(reader, &entry);
  la_ssize_t size = result == ARCHIVE_OK || result == ARCHIVE_EOF ? 0 : -1;
  uint64_t total = 0;
  while (result == ARCHIVE_OK && (size = archive_read_data(reader, chunk, sizeof chunk)) > 0) {
    total += (uint64_t)size;
    if (total > limit)
      return lope_fail(err, LOPE_ERANGE, "it unpacks to more than the limit of %" PRIu64 " bytes",
                       limit);
    if (fwrite(chunk, 1, (size_t)size, out) != (size_t)size)
      return lope_fail(err, LOPE_EIO, "cannot unpack it: %m");
  }
  return size < 0 ? archive_failure(reader, "cannot read it", err) : LOPE_OK;
}

lope_status lope_decompress(const char *from, const char *to, uint64_t size_limit,
                            lope_error *err) {
  FILE *out = fopen(to, "wbe");
  if (!out)
    return lope_fail(err, LOPE_EIO, "cannot write '%s': %m", to);
  struct archive *reader = new_reader();
  lope_status status = reader ? LOPE_OK : out_of_memory(err);
  if (reader) {
    archive_read_support_format_raw(reader);
    archive_read_support_format_empty(reader);
    status = archive_read_open_filename(reader, from, 1 << 16) == ARCHIVE_OK
                 ? copy_stream(out, reader, size_limit, err)
                 : archive_failure(reader, "cannot read it", err);
  }
  archive_read_free(reader);
  if (fclose(out) != 0 && status == LOPE_OK)
    status = lope_fail(err, LOPE_EIO, "cannot write '%s': %m", to);
  return status;
}

static lope_status pack_file(struct archive *writer, int folder, const char *name,
                             lope_error *err) {
  struct stat info;
  int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
  struct archive_entry *entry = file >= 0 && fstat(file, &info) == 0 ? archive_entry_new() : NULL;
  ssize_t size = -1;
  bool written = true;
  if (entry) {
    archive_entry_copy_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, info.st_size);
    written = archive_write_header(writer, entry) >= ARCHIVE_WARN;
    char chunk[1 << 16];
    while (written && (size = read(file, chunk, sizeof chunk)) > 0)
      written = archive_write_data(writer, chunk, (size_t)size) == size;
  }
  lope_status status = LOPE_OK;
  if (!written)
    status = archive_failure(writer, "cannot write the archive", err);
  else if (size < 0)
    status = lope_fail(err, LOPE_EIO, "cannot read '%s': %m", name);
  archive_entry_free(entry);
  if (file >= 0)
    close(file);
  return status;
}

lope_status lope_pack(const char *archive, const char *folder, const char *const *names,
                      size_t count, lope_error *err) {
  int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (root < 0)
    return lope_fail(err, LOPE_EIO, "cannot read '%s': %m", folder);
  locale_t locale = use_utf8();
  struct archive *writer = archive_write_new();
  lope_status status = writer ? LOPE_OK : out_of_memory(err);
  if (writer) {
    archive_write_set_format_pax_restricted(writer);
    archive_write_add_filter_gzip(writer);
    archive_write_set_filter_option(writer, "gzip", "timestamp", NULL);
    if (archive_write_open_filename(writer, archive) != ARCHIVE_OK)
      status = archive_failure(writer, "cannot write the archive", err);
  }
  for (size_t i = 0; status == LOPE_OK && i < count; i++)
    status = pack_file(writer, root, names[i], err);
  if (status == LOPE_OK && archive_write_close(writer) != ARCHIVE_OK)
    status = archive_failure(writer, "cannot write the archive", err);
  archive_write_free(writer);
  restore_locale(locale);
  close(root);
  return status;
}
