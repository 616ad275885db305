#include "process/run.h"

#include "base/util.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#define OUTPUT_LIMIT ((size_t)16 << 20)

void words_printf(word_list *list, const char *format, ...) {
  char *word;
  va_list args;
  va_start(args, format);
  int length = vasprintf(&word, format, args);
  va_end(args);
  if (length < 0 || !lope_buffer_reserve(&list->pointers, 2 * sizeof word)) {
    free(length < 0 ? NULL : word);
    list->failed = true;
    return;
  }
  lope_buffer_add(&list->pointers, (const void *)&word, sizeof word);
  list->count++;
}

void words_add(word_list *list, const char *word) { words_printf(list, "%s", word); }

void words_add_all(word_list *list, const char *const *words) {
  for (; words && *words; words++)
    words_add(list, *words);
}

const char *const *words_argv(word_list *list) {
  if (list->failed || !lope_buffer_reserve(&list->pointers, sizeof(char *)))
    return NULL;
  const char **argv = (const char **)list->pointers.data;
  argv[list->count] = NULL;
  return argv;
}

void words_free(word_list *list) {
  for (size_t i = 0; i < list->count; i++)
    free(((char **)list->pointers.data)[i]);
  lope_buffer_free(&list->pointers);
  *list = (word_list){0};
}

lope_status run_to_end(lope_process **out, word_list *words, const char *directory, patience wait,
                       lope_error *err) {
  *out = NULL;
  lope_command command = {.argv = words_argv(words),
                          .directory = directory,
                          .time_limit = wait.seconds,
                          .output_limit = OUTPUT_LIMIT};
  if (!command.argv)
    return out_of_memory(err);
  lope_status status = lope_process_start(out, &command, err);
  while (status == LOPE_OK && !lope_process_status(*out)->finished) {
    lope_process_poll(out, 1, 0.02);
    if (is_cancelled(wait))
      status = lope_fail(err, LOPE_EINTERRUPTED, "interrupted");
  }
  if (status == LOPE_OK && lope_process_status(*out)->timed_out)
    status = lope_fail(err, LOPE_ETIMEOUT, "%s passed its time limit of %g s", command.argv[0],
                       wait.seconds);
  if (status != LOPE_OK) {
    lope_process_free(*out);
    *out = NULL;
  }
  return status;
}

lope_status run_checked(lope_process **out, word_list *words, const char *directory, patience wait,
                        lope_status failure, lope_error *err) {
  lope_process *process;
  lope_status status = run_to_end(&process, words, directory, wait, err);
  if (status == LOPE_OK && lope_process_status(process)->exit_code != 0)
    status = lope_fail(err, failure, "%s failed: %s", words_argv(words)[0],
                       lope_buffer_bytes(&lope_process_status(process)->errors).data);
  if (status != LOPE_OK || !out) {
    lope_process_free(process);
    process = NULL;
  }
  if (out)
    *out = process;
  return status;
}

static FILE *open_in(const char *folder, const char *name, const char *mode) {
  char path[2 * PATH_MAX];
  bool alone = !folder || name[0] == '/';
  snprintf(path, sizeof path, "%s%s%s", alone ? "" : folder, alone ? "" : "/", name);
  return fopen(path, mode);
}

lope_status file_write(const char *folder, const char *name, lope_bytes contents, lope_error *err) {
  FILE *file = open_in(folder, name, "wbe");
  bool written = file && fwrite(contents.data, 1, contents.size, file) == contents.size;
  if (file && fclose(file) != 0)
    written = false;
  return written ? LOPE_OK : lope_fail(err, LOPE_EIO, "cannot write '%s/%s': %m", folder, name);
}

lope_status file_read(lope_buffer *out, const char *folder, const char *name, lope_error *err) {
  FILE *file = open_in(folder, name, "rbe");
  char chunk[1 << 16];
  while (file && !feof(file) && !ferror(file))
    lope_buffer_add(out, chunk, fread(chunk, 1, sizeof chunk, file));
  lope_status status = LOPE_OK;
  if (!file || ferror(file))
    status = lope_fail(err, LOPE_EIO, "cannot read '%s': %m", name);
  if (file)
    fclose(file);
  return status == LOPE_OK && out->failed ? out_of_memory(err) : status;
}
