/* The interpreter that gives a plan as commands of the stock tools. A step's "word"s name its tool.
 */
#include "plans/plan.h"

#include "base/util.h"
#include "process/run.h"

#include <stdio.h>

typedef struct {
  const plan_step *step;
  const char *folder;
  const lope_plan_visitor *visitor;
  word_list words;
  bool failed;
} writer;

static void add_each(writer *w, const char *key, const char *prefix) {
  EACH_SETTING(each, w->step, key) words_printf(&w->words, "%s%s", prefix, each->value);
}

/* A name with a slash is a file of the user's; any other is one of the plan's own. */
static void add_file(writer *w, const char *name) {
  if (strchr(name, '/'))
    words_add(&w->words, name);
  else
    words_printf(&w->words, "%s/%s", w->folder, name);
}

static void add_inputs(writer *w) {
  EACH_SETTING(input, w->step, "input") add_file(w, input->value);
}

/* Writes the values of a key to a file, one on each line, and adds the option that names it. */
static bool add_list(writer *w, const char *key, const char *option) {
  lope_buffer lines = {0};
  EACH_SETTING(each, w->step, key) lope_buffer_printf(&lines, "%s\n", each->value);
  bool any = lines.size > 0;
  if (any) {
    char name[256];
    snprintf(name, sizeof name, "%s.%ss", w->step->output, key);
    w->visitor->file(w->visitor->context, name, lope_buffer_bytes(&lines));
    words_printf(&w->words, "%s=%s/%s", option, w->folder, name);
  }
  w->failed |= lines.failed;
  lope_buffer_free(&lines);
  return any;
}

static void finish(writer *w, const char *output, bool chatty) {
  if (w->step->kind != STEP_HIDE && w->step->kind != STEP_COPY)
    words_add(&w->words, "-o");
  add_file(w, output);
  lope_plan_command command = {words_argv(&w->words), step_value(w->step, "stdin"), output, chatty};
  if (command.argv)
    w->visitor->command(w->visitor->context, &command);
  w->failed |= !command.argv;
  words_free(&w->words);
}

static void optimise(writer *w) {
  add_each(w, "option", "");
  /* forceattrs remarks on each function that has been inlined away. */
  bool chatty = add_list(w, "attribute", "-forceattrs-csv-path");
  add_each(w, "passes", "-passes=");
  add_inputs(w);
  finish(w, w->step->output, chatty);
}

/* opt cannot run a pass on one function, but passes skip those that are marked optnone. So each
 * pipeline is a run of opt in which every other function is marked, and a last run takes the marks
 * off. The verifier objects to optnone beside minsize, so only that last run verifies. */
static void refine(writer *w) {
  const plan_step *step = w->step;
  char input[256], output[256];
  snprintf(input, sizeof input, "%s", step_value(step, "input"));
  int layer = 0;
  EACH_SETTING(passes, step, "passes") {
    const lope_setting *end = step_next(step, passes, "passes");
    words_add_all(&w->words, (const char *[]){"-disable-verify", "-disable-auto-upgrade-debug-info",
                                              "-force-attribute=optnone", NULL});
    for (const lope_setting *symbol = step_next(step, passes, "symbol");
         symbol && (!end || symbol < end); symbol = step_next(step, symbol, "symbol"))
      words_printf(&w->words, "-force-remove-attribute=%s:optnone", symbol->value);
    words_printf(&w->words, "-passes=forceattrs,function(%s)", passes->value);
    add_file(w, input);
    snprintf(output, sizeof output, "%d-%s", ++layer, step->output);
    finish(w, output, false);
    memcpy(input, output, sizeof input);
    add_each(w, "word", "");
  }
  words_add_all(&w->words, (const char *[]){"-disable-verify", "-disable-auto-upgrade-debug-info",
                                            "-preserve-bc-uselistorder=false",
                                            "-force-remove-attribute=optnone",
                                            "-passes=forceattrs,verify", NULL});
  add_file(w, input);
  finish(w, step->output, false);
}

static void generate(writer *w) {
  words_add_all(&w->words, (const char *[]){"-Xclang", "-disable-llvm-passes", NULL});
  EACH_SETTING(option, w->step, "option") {
    words_add_all(&w->words, (const char *[]){"-mllvm", option->value, NULL});
  }
  words_add_all(&w->words, (const char *[]){"-c", "-x", "ir", NULL});
}

lope_status step_commands(const plan_step *step, const char *folder,
                          const lope_plan_visitor *visitor, lope_error *err) {
  if (step->kind == STEP_ISOLATE || step->kind == STEP_DISCARD || !step_value(step, "word"))
    return lope_fail(err, LOPE_EINVAL, "no stock tool makes %s", step->output);
  writer w = {.step = step, .folder = folder, .visitor = visitor};
  add_each(&w, "word", "");
  if (step->kind == STEP_OPTIMISE) {
    optimise(&w);
  } else if (step->kind == STEP_REFINE) {
    refine(&w);
  } else {
    if (step->kind == STEP_GENERATE)
      generate(&w);
    if (step->kind == STEP_REMAINDER)
      words_add(&w.words, "--delete");
    if (step->kind == STEP_EXTRACT || step->kind == STEP_REMAINDER)
      add_each(&w, "symbol", "--func=");
    if (step->kind == STEP_HIDE && !add_list(&w, "symbol", "--keep-global-symbols"))
      words_add(&w.words, "--localize-hidden");
    add_inputs(&w);
    if (step->kind == STEP_LINK) /* Libraries must follow the objects that need them. */
      add_each(&w, "option", "");
    finish(&w, step->output, false);
  }
  return w.failed ? out_of_memory(err) : LOPE_OK;
}

lope_status lope_plan_commands(const lope_setting *settings, size_t count, const char *folder,
                               const lope_plan_visitor *visitor, lope_error *err) {
  plan read;
  lope_status status = plan_read(&read, settings, count, err);
  for (size_t i = 0; status == LOPE_OK && i < read.count; i++)
    status = step_commands(&read.steps[i], folder, visitor, err);
  plan_free(&read);
  return status;
}
