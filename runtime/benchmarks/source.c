/* Turns source files into a benchmark of the LLVM backend. */
#include "base/util.h"
#include "process/run.h"

#include <lope/source.h>

#include <jansson.h>

#define TIME_LIMIT 600

static bool ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text), wanted = strlen(suffix);
  return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

static bool is_ir(const char *path) { return ends_with(path, ".bc") || ends_with(path, ".ll"); }

static void add_clang(word_list *words, const char *program, const lope_source *source) {
  words_printf(words, "%s/%s", LOPE_LLVM_BINDIR, program);
  words_add_all(words, (const char *[]){"-w", "-Qunused-arguments", NULL});
  words_add_all(words, source->flags);
  words_add(words, "-Oz");
}

/* Compiles each source into the folder, and joins them if there are several. */
static lope_status compile(lope_buffer *out, const lope_source *source, const char *folder,
                           lope_error *err) {
  patience wait = {.seconds = TIME_LIMIT};
  lope_status status = LOPE_OK;
  word_list join = {0};
  words_add(&join, LOPE_LLVM_BINDIR "/llvm-link");
  for (size_t i = 0; status == LOPE_OK && source->paths[i]; i++) {
    word_list words = {0};
    add_clang(&words, "clang", source);
    words_add_all(&words, (const char *[]){"-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c",
                                           "-o", NULL});
    words_printf(&words, "%s/%zu.bc", folder, i);
    words_printf(&words, "%s%s", strchr("-@", source->paths[i][0]) ? "./" : "", source->paths[i]);
    words_printf(&join, "%s/%zu.bc", folder, i);
    status = run_checked(NULL, &words, source->directory, wait, LOPE_EPARSE, err);
    words_free(&words);
  }
  if (status == LOPE_OK && source->paths[1]) {
    words_printf(&join, "-o=%s/joined.bc", folder);
    status = run_checked(NULL, &join, source->directory, wait, LOPE_EPARSE, err);
  }
  words_free(&join);
  if (status != LOPE_OK)
    return status;
  return file_read(out, folder, source->paths[1] ? "joined.bc" : "0.bc", err);
}

static lope_status read_program(lope_buffer *out, const lope_source *source, lope_error *err) {
  if (!source->paths[1] && is_ir(source->paths[0]))
    return file_read(out, source->directory, source->paths[0], err);
  lope_scratch *scratch;
  lope_status status = lope_scratch_new(&scratch, err);
  if (status == LOPE_OK)
    status = compile(out, source, lope_scratch_path(scratch), err);
  lope_scratch_free(scratch);
  return status;
}

/* The words as a JSON list, which the caller frees. NULL if memory ran out. */
static char *as_json(const char *const *words) {
  json_t *list = json_array();
  for (; words && *words; words++)
    json_array_append_new(list, json_string_nocheck(*words));
  char *text = json_dumps(list, JSON_COMPACT);
  json_decref(list);
  return text;
}

static char *link_command(const lope_source *source) {
  bool only_c = true;
  for (const char *const *path = source->paths; *path; path++)
    only_c &= ends_with(*path, ".c");
  word_list words = {0};
  add_clang(&words, only_c ? "clang" : "clang++", source);
  words_add(&words, "-lm");
  char *text = words_argv(&words) ? as_json(words_argv(&words)) : NULL;
  words_free(&words);
  return text;
}

lope_status lope_benchmark_add_source(lope_runtime *runtime, const char *uri,
                                      const lope_source *source, lope_error *err) {
  if (!source->paths || !source->paths[0])
    return lope_fail(err, LOPE_EINVAL, "the benchmark has no source");
  lope_buffer program = {0};
  lope_target target = {0};
  word_list clang = {0};
  add_clang(&clang, "clang", source);
  char *link = link_command(source), *run = as_json(source->run);

  lope_status status = link && run && words_argv(&clang) ? LOPE_OK : out_of_memory(err);
  if (status == LOPE_OK)
    status = read_program(&program, source, err);
  if (status == LOPE_OK && !is_ir(source->paths[0])) /* IR names its own target. */
    status = lope_target_ask(&target, words_argv(&clang), source->directory, err);
  if (status == LOPE_OK) {
    lope_setting parameters[] = {
        {"llvm.set_target_cpu", lope_buffer_bytes(&target.cpu).data},
        {"llvm.set_target_features", lope_buffer_bytes(&target.features).data},
        {"llvm.set_target_abi", lope_buffer_bytes(&target.abi).data},
        {"llvm.set_target_options", lope_buffer_bytes(&target.options).data},
        {"llvm.set_link_command", link},
        {"llvm.set_run_command", run},
        {"llvm.set_directory", source->directory ? source->directory : ""}};
    status = lope_benchmark_add_with(runtime, uri, lope_buffer_bytes(&program), parameters,
                                     COUNT_OF(parameters), err);
  }
  free(link);
  free(run);
  words_free(&clang);
  lope_target_free(&target);
  lope_buffer_free(&program);
  return status;
}
