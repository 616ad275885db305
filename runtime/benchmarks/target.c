/* Asks clang what its driver tells the back end, and which passes it would run. */
#include "base/util.h"
#include "process/run.h"

#include <lope/source.h>

#define TIME_LIMIT 60

/* Reads one word of a command as `clang -v` prints it, and returns where the next starts. */
static const char *read_word(lope_buffer *out, const char *at) {
  lope_buffer_clear(out);
  bool quoted = *at == '"';
  for (at += quoted; *at && *at != '\n' && *at != (quoted ? '"' : ' '); at++) {
    if (quoted && *at == '\\' && at[1])
      at++;
    lope_buffer_add(out, at, 1);
  }
  at += quoted && *at == '"';
  return at + strspn(at, " ");
}

static void read_command(lope_target *out, const char *at) {
  lope_buffer flag = {0}, word = {0};
  while (*at && *at != '\n') {
    at = read_word(&word, at);
    const char *name = lope_buffer_bytes(&flag).data, *value = lope_buffer_bytes(&word).data;
    if (strcmp(name, "-triple") == 0 && out->triple.size == 0)
      lope_buffer_printf(&out->triple, "%s", value);
    else if (strcmp(name, "-target-cpu") == 0 && out->cpu.size == 0)
      lope_buffer_printf(&out->cpu, "%s", value);
    else if (strcmp(name, "-target-abi") == 0 && out->abi.size == 0)
      lope_buffer_printf(&out->abi, "%s", value);
    else if (strcmp(name, "-target-feature") == 0)
      lope_buffer_printf(&out->features, "%s%s", out->features.size ? "," : "", value);
    else if (strcmp(name, "-mllvm") == 0 && strcmp(value, "-print-pipeline-passes") != 0)
      lope_buffer_printf(&out->options, "%s\n", value);
    lope_buffer before = flag;
    flag = word;
    word = before;
  }
  lope_buffer_free(&flag);
  lope_buffer_free(&word);
}

lope_status lope_target_ask(lope_target *out, const char *const *clang, const char *directory,
                            lope_error *err) {
  word_list words = {0};
  words_add_all(&words, clang);
  words_add_all(&words,
                (const char *[]){"-Qunused-arguments", "-v", "-c", "-x", "ir", "/dev/null", "-o",
                                 "/dev/null", "-mllvm", "-print-pipeline-passes", NULL});
  lope_process *asked;
  lope_status status =
      run_checked(&asked, &words, directory, (patience){.seconds = TIME_LIMIT}, LOPE_EINVAL, err);
  words_free(&words);
  if (status != LOPE_OK)
    return status;
  const lope_process_state *printed = lope_process_status(asked);
  const char *command = strstr(lope_buffer_bytes(&printed->errors).data, " -cc1 ");
  const char *pipeline = lope_buffer_bytes(&printed->output).data;
  read_command(out, command ? command + 1 : "");
  lope_buffer_add(&out->pipeline, pipeline, strcspn(pipeline, "\n"));
  lope_process_free(asked);
  return LOPE_OK;
}

void lope_target_free(lope_target *target) {
  lope_buffer *fields[] = {&target->triple,   &target->cpu,     &target->abi,
                           &target->features, &target->options, &target->pipeline};
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    lope_buffer_free(fields[i]);
}
