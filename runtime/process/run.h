/* Commands that liblope runs to their end, and the files that it passes to them. */
#ifndef LOPE_RUN_H
#define LOPE_RUN_H

#include <lope/process.h>

/* A command's words as they are gathered; start from {0}. */
typedef struct {
  lope_buffer pointers; /* Each to a word that the list owns. */
  size_t count;
  bool failed;
} word_list;

void words_add(word_list *list, const char *word);
void words_printf(word_list *list, const char *format, ...) LOPE_PRINTF(2, 3);
/* `words` ends with NULL, or is NULL. */
void words_add_all(word_list *list, const char *const *words);
/* Ends with NULL, and is valid until the list next changes. NULL if memory ran out. */
const char *const *words_argv(word_list *list);
void words_free(word_list *list);

/* How long to wait for something, and the flags that end the wait early. Each may be NULL. */
typedef struct {
  double seconds;
  const lope_flag *cancel, *interrupt;
} patience;

static inline bool is_cancelled(patience wait) {
  return (wait.cancel && *wait.cancel) || (wait.interrupt && *wait.interrupt);
}

/* Runs a command until it ends in any way. The caller frees *out, which is NULL on failure. */
lope_status run_to_end(lope_process **out, word_list *words, const char *directory, patience wait,
                       lope_error *err);
/* As run_to_end, but any exit status other than 0 is the status `failure`. `out` may be NULL. */
lope_status run_checked(lope_process **out, word_list *words, const char *directory, patience wait,
                        lope_status failure, lope_error *err);

lope_status file_write(const char *folder, const char *name, lope_bytes contents, lope_error *err);
/* Appends the file. `folder` is ignored if it is NULL or the name is absolute. */
lope_status file_read(lope_buffer *out, const char *folder, const char *name, lope_error *err);

#endif
