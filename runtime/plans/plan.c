/* Reads settings as a plan. Each "step" starts one. Settings with no "step" at all are the short
 * form: each "passes" ends a run of the optimiser, and what is left goes to the code generator. */
#include "plans/plan.h"

#include "base/util.h"

#include <stdio.h>

static const char *const kinds[] = {
    [STEP_COMPILE] = "compile", [STEP_OPTIMISE] = "optimise",   [STEP_REFINE] = "refine",
    [STEP_EXTRACT] = "extract", [STEP_REMAINDER] = "remainder", [STEP_ISOLATE] = "isolate",
    [STEP_DISCARD] = "discard", [STEP_GENERATE] = "generate",   [STEP_JOIN] = "join",
    [STEP_HIDE] = "hide",       [STEP_LINK] = "link",           [STEP_COPY] = "copy"};

static const char *const keys[] = {"step",    "output", "input",     "word",   "directory", "stdin",
                                   "implied", "option", "attribute", "passes", "symbol"};

static size_t position_of(const char *word, const char *const *words, size_t count) {
  size_t i = 0;
  while (i < count && strcmp(words[i], word) != 0)
    i++;
  return i;
}

const lope_setting *step_next(const plan_step *step, const lope_setting *after, const char *key) {
  const lope_setting *end = step->settings + step->count;
  for (const lope_setting *next = after ? after + 1 : step->settings; next < end; next++)
    if (strcmp(next->key, key) == 0)
      return next;
  return NULL;
}

const char *step_value(const plan_step *step, const char *key) {
  const lope_setting *found = step_next(step, NULL, key);
  return found ? found->value : NULL;
}

static void read_short_form(plan *out, const lope_setting *settings, size_t count) {
  size_t first = 0;
  for (size_t i = 0; i <= count; i++) {
    if (i < count && strcmp(settings[i].key, "passes") != 0)
      continue;
    snprintf(out->names[out->count], sizeof *out->names, "stage%zu", out->count);
    out->steps[out->count] =
        (plan_step){i < count ? STEP_OPTIMISE : STEP_GENERATE, out->names[out->count],
                    settings + first, (i < count ? i + 1 : i) - first};
    out->count++;
    first = i + 1;
  }
}

static lope_status read_steps(plan *out, const lope_setting *settings, size_t count,
                              lope_error *err) {
  for (size_t i = 0; i < count; i++) {
    if (strcmp(settings[i].key, "step") == 0) {
      size_t kind = position_of(settings[i].value, kinds, COUNT_OF(kinds));
      if (kind == COUNT_OF(kinds))
        return lope_fail(err, LOPE_EINVAL, "there is no kind of step '%s'", settings[i].value);
      out->steps[out->count++] = (plan_step){.kind = (step_kind)kind, .settings = settings + i};
    }
    out->steps[out->count - 1].count++;
  }
  for (plan_step *step = out->steps; step < out->steps + out->count; step++) {
    step->output = step_value(step, "output");
    if (!step->output || strchr(step->output, '/'))
      return lope_fail(err, LOPE_EINVAL, "a step to %s needs the name of its output",
                       kinds[step->kind]);
    if (step->kind != STEP_COMPILE && !step_value(step, "input"))
      return lope_fail(err, LOPE_EINVAL, "a step to %s needs an input", kinds[step->kind]);
  }
  return LOPE_OK;
}

lope_status plan_read(plan *out, const lope_setting *settings, size_t count, lope_error *err) {
  *out = (plan){0};
  bool is_short = count == 0 || strcmp(settings[0].key, "step") != 0;
  for (size_t i = 0; i < count; i++) {
    const char *key = settings[i].key;
    size_t position = position_of(key, keys, COUNT_OF(keys));
    bool is_short_key =
        !strcmp(key, "option") || !strcmp(key, "attribute") || !strcmp(key, "passes");
    if (position == COUNT_OF(keys) || (is_short && !is_short_key))
      return lope_fail(err, LOPE_EINVAL, "there is no build setting '%s'", key);
  }
  out->steps = calloc(count + 1, sizeof *out->steps);
  out->names = calloc(count + 1, sizeof *out->names);
  if (!out->steps || !out->names)
    return out_of_memory(err);
  if (!is_short)
    return read_steps(out, settings, count, err);
  read_short_form(out, settings, count);
  return LOPE_OK;
}

void plan_free(plan *read) {
  free(read->steps);
  free((void *)read->names);
}
