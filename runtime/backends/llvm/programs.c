/* Observations that link the state into a program, or run it. */
#include "backends/llvm/backend.h"

#include <lope/object.h>

#define PROGRAM "program"

/* Adds the words of a JSON list from `first` on, with `program` in place of each "{}". */
static void add_command(word_list *words, const char *command, size_t first, size_t last,
                        const char *folder) {
  json_t *list = json_loads(command ? command : "", 0, NULL);
  for (size_t i = first; i < last && i < json_array_size(list); i++) {
    const char *word = json_string_value(json_array_get(list, i));
    const char *mark = word && folder ? strstr(word, "{}") : NULL;
    if (mark)
      words_printf(words, "%.*s%s/" PROGRAM "%s", (int)(mark - word), word, folder, mark + 2);
    else if (word)
      words_add(words, word);
  }
  json_decref(list);
}

static const char *directory_of(const state *at) {
  const char *directory = at->texts[TEXT_DIRECTORY];
  return directory && *directory ? directory : NULL;
}

/* Links the state, or the program after a pipeline. LOPE_EINVAL means that only the linker failed.
 */
static lope_status link_program(const char *folder, state *at, const char *baseline,
                                lope_error *err) {
  lope_buffer object = {0};
  lope_status status = state_observe(&object, at, baseline, OBSERVE_LOWERED_OBJECT, err);
  if (status == LOPE_OK)
    status = file_write(folder, "program.o", lope_buffer_bytes(&object), err);
  lope_buffer_free(&object);

  word_list words = {0};
  add_command(&words, at->texts[TEXT_LINK], 0, 1, NULL);
  bool is_given = words.count > 0;
  if (!is_given)
    words_add_all(&words, (const char *[]){LOPE_LLVM_BINDIR "/clang++", "-no-pie", NULL});
  words_printf(&words, "%s/program.o", folder);
  add_command(&words, at->texts[TEXT_LINK], 1, SIZE_MAX, NULL);
  words_printf(&words, "-o%s/" PROGRAM, folder);
  if (status == LOPE_OK)
    status = run_checked(NULL, &words, directory_of(at), state_patience(at), LOPE_EINVAL, err);
  words_free(&words);
  return status;
}

/* A program is buildable if it links once it is optimised. */
static lope_status is_buildable(bool *out, state *at, lope_error *err) {
  digest name = digest_with(at->root, text_bytes(at->texts[TEXT_LINK] ? at->texts[TEXT_LINK] : ""));
  lope_buffer known = {0};
  lope_status status = LOPE_OK;
  if (!fact_recall(&known, at, name, OBSERVE_LOWERED_OBJECT)) {
    lope_scratch *scratch;
    status = lope_scratch_new(&scratch, err);
    if (status == LOPE_OK)
      status = link_program(lope_scratch_path(scratch), at, "default<Oz>", err);
    lope_scratch_free(scratch);
    lope_buffer_printf(&known, "%s", status == LOPE_OK ? "links" : "");
    if (status == LOPE_EINVAL || status == LOPE_ECODEGEN)
      status = LOPE_OK;
    if (status == LOPE_OK)
      fact_remember(at, name, OBSERVE_LOWERED_OBJECT, &known);
  }
  *out = known.size > 0;
  lope_buffer_free(&known);
  return status;
}

static lope_status is_runnable(bool *out, state *at, lope_error *err) {
  word_list words = {0};
  add_command(&words, at->texts[TEXT_RUN], 0, 1, NULL);
  *out = words.count > 0;
  words_free(&words);
  return *out ? is_buildable(out, at, err) : LOPE_OK;
}

lope_status observe_buildable(lope_buffer *out, state *at, const observable *wanted,
                              lope_error *err) {
  (void)wanted;
  bool holds;
  lope_status status = is_buildable(&holds, at, err);
  lope_buffer_add(out, &(int64_t){holds}, sizeof(int64_t));
  return status;
}

lope_status observe_runnable(lope_buffer *out, state *at, const observable *wanted,
                             lope_error *err) {
  (void)wanted;
  bool holds;
  lope_status status = is_runnable(&holds, at, err);
  lope_buffer_add(out, &(int64_t){holds}, sizeof(int64_t));
  return status;
}

/* As link_program, in a new scratch folder that the caller frees, for a program that is buildable.
 */
static lope_status link_afresh(lope_scratch **out, state *at, const char *baseline,
                               lope_error *err) {
  lope_status status = lope_scratch_new(out, err);
  if (status == LOPE_OK)
    status = link_program(lope_scratch_path(*out), at, baseline, err);
  return status == LOPE_EINVAL ? LOPE_ECODEGEN : status;
}

/* The text of the linked program, or of the object where it cannot be linked. */
lope_status observe_linked_size(lope_buffer *out, state *at, const observable *wanted,
                                lope_error *err) {
  bool buildable;
  lope_buffer file = {0};
  lope_scratch *scratch = NULL;
  lope_status status = is_buildable(&buildable, at, err);
  if (status == LOPE_OK && !buildable)
    status = state_observe(&file, at, wanted->baseline, OBSERVE_LOWERED_OBJECT, err);
  else if (status == LOPE_OK)
    status = link_afresh(&scratch, at, wanted->baseline, err);
  if (status == LOPE_OK && buildable)
    status = file_read(&file, lope_scratch_path(scratch), PROGRAM, err);
  if (status == LOPE_OK)
    status = derive_text_size(out, at, lope_buffer_bytes(&file), err);
  lope_scratch_free(scratch);
  lope_buffer_free(&file);
  return status;
}

lope_status observe_build_times(lope_buffer *out, state *at, const observable *wanted,
                                lope_error *err) {
  (void)wanted;
  bool buildable;
  lope_status status = is_buildable(&buildable, at, err);
  for (uint64_t i = 0; status == LOPE_OK && buildable && i < at->counts[COUNT_BUILDS]; i++) {
    lope_scratch *scratch;
    double started = lope_clock();
    status = link_afresh(&scratch, at, NULL, err);
    lope_buffer_add(out, &(double){lope_clock() - started}, sizeof(double));
    lope_scratch_free(scratch);
  }
  return status;
}

static lope_status time_run(double *seconds, state *at, const char *folder, lope_error *err) {
  word_list words = {0};
  add_command(&words, at->texts[TEXT_RUN], 0, SIZE_MAX, folder);
  lope_process *run;
  lope_status status = run_to_end(&run, &words, directory_of(at), state_patience(at), err);
  words_free(&words);
  if (status != LOPE_OK)
    return status;
  const lope_process_state *ended = lope_process_status(run);
  *seconds = ended->seconds;
  if (ended->signal)
    status = lope_fail(err, LOPE_ECRASH, "the program died of SIG%s", sigabbrev_np(ended->signal));
  lope_process_free(run);
  return status;
}

lope_status observe_run_times(lope_buffer *out, state *at, const observable *wanted,
                              lope_error *err) {
  (void)wanted;
  bool runnable;
  lope_scratch *scratch = NULL;
  lope_status status = is_runnable(&runnable, at, err);
  if (status != LOPE_OK || !runnable)
    return status;
  status = link_afresh(&scratch, at, NULL, err);
  uint64_t warm_ups = at->counts[COUNT_WARM_UPS];
  for (uint64_t i = 0; status == LOPE_OK && i < warm_ups + at->counts[COUNT_RUNS]; i++) {
    double seconds = 0;
    status = time_run(&seconds, at, lope_scratch_path(scratch), err);
    if (i >= warm_ups)
      lope_buffer_add(out, &seconds, sizeof seconds);
  }
  lope_scratch_free(scratch);
  return status;
}
