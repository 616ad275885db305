/* The interpreter that runs a plan in the workers. A step is cached by the bytes that enter it, so
 * new options for the code generator do not run the optimiser again, and passes that end in IR
 * already seen generate no code. A step that no worker can take goes to its stock tool. */
#include "backends/llvm/backend.h"
#include "plans/plan.h"

#include <lope/llvm.h>

typedef struct {
  const state *at;
  patience wait;
  plan steps;
  lope_buffer *files; /* What each step has made. */
  bool *made;
} builder;

/* The fields of OP_BUILD. */
typedef struct {
  lope_buffer options, attributes, pipeline, script;
} order;

static lope_status ask(lope_buffer *out, const builder *b, lope_bytes input, const order *what,
                       view wanted, lope_error *err) {
  pool *workers = &b->at->compiler->pool;
  worker *lent = pool_borrow(workers, 0, false, b->wait, err);
  if (!lent)
    return LOPE_EINTERRUPTED;
  lope_status status = LOPE_OK;
  for (int attempt = 0; attempt == 0 || (attempt < MOST_ATTEMPTS && lent->vanished); attempt++) {
    request_begin(lent, b->at, OP_BUILD);
    wire_add_bytes(&lent->request, input);
    wire_add_bytes(&lent->request, lope_buffer_bytes(&what->options));
    wire_add_bytes(&lent->request, lope_buffer_bytes(&what->attributes));
    wire_add_bytes(&lent->request, lope_buffer_bytes(&what->pipeline));
    wire_add_bytes(&lent->request, lope_buffer_bytes(&what->script));
    wire_add_number(&lent->request, wanted);

    wire_reader reply;
    status = worker_send(workers, lent, b->wait, err);
    if (status == LOPE_OK)
      status = worker_reply(&reply, lent, b->wait, err);
    if (status == LOPE_OK) {
      lope_bytes value = wire_bytes(&reply);
      lope_buffer_add(out, value.data, value.size);
    }
  }
  pool_return(workers, lent);
  return status;
}

/* Appends what the cache has for a key, and says whether it had anything. */
static bool recall(lope_buffer *out, const builder *b, digest key) {
  blob *known = cache_get(&b->at->compiler->builds, digest_bytes(&key));
  if (known)
    lope_buffer_add(out, known->data, known->size);
  blob_release(known);
  return known != NULL;
}

static lope_status in_worker(lope_buffer *out, const builder *b, lope_bytes input,
                             const order *what, view wanted, lope_error *err) {
  const lope_buffer *fields[] = {&what->options, &what->attributes, &what->pipeline, &what->script};
  digest key = digest_with(target_digest(b->at, (digest){wanted, 0}), input);
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    if (fields[i]->failed)
      return out_of_memory(err);
    key = digest_with(key, lope_buffer_bytes(fields[i]));
  }
  if (recall(out, b, key))
    return LOPE_OK;
  lope_status status = ask(out, b, input, what, wanted, err);
  if (status == LOPE_OK && !out->failed)
    cache_put(&b->at->compiler->builds, digest_bytes(&key), lope_buffer_bytes(out));
  return status;
}

static lope_status write_order(order *out, const plan_step *step, lope_error *err) {
  if (step->kind == STEP_ISOLATE || step->kind == STEP_DISCARD)
    lope_buffer_printf(&out->script, "%s", step->kind == STEP_ISOLATE ? "isolate" : "discard");
  lope_status status = LOPE_OK;
  for (size_t i = 0; status == LOPE_OK && i < step->count; i++) {
    const char *key = step->settings[i].key, *value = step->settings[i].value;
    if (strcmp(key, "option") == 0 || strcmp(key, "implied") == 0)
      lope_buffer_printf(&out->options, "%s\n", value);
    else if (strcmp(key, "attribute") == 0)
      lope_buffer_printf(&out->attributes, "%s\n", value);
    else if (strcmp(key, "symbol") == 0)
      lope_buffer_printf(&out->script, "\t%s", value);
    else if (strcmp(key, "passes") == 0 && step->kind == STEP_REFINE)
      lope_buffer_printf(&out->script, "\nrefine\t%s", value);
    else if (strcmp(key, "passes") == 0)
      status = lope_llvm_pipeline(&out->pipeline, value, err);
  }
  return status;
}

static lope_status step_in_worker(lope_buffer *out, const builder *b, const plan_step *step,
                                  lope_bytes input, view wanted, lope_error *err) {
  order what = {0};
  lope_status status = write_order(&what, step, err);
  if (status == LOPE_OK)
    status = in_worker(out, b, input, &what, wanted, err);
  lope_buffer_free(&what.options);
  lope_buffer_free(&what.attributes);
  lope_buffer_free(&what.pipeline);
  lope_buffer_free(&what.script);
  return status;
}

static lope_status file_of(lope_bytes *out, builder *b, size_t user, const char *name,
                           lope_error *err);

typedef struct {
  const char *folder, *directory;
  patience wait;
  lope_status status;
  lope_error *err;
} stock_run;

static void write_file(void *context, const char *name, lope_bytes contents) {
  stock_run *run = context;
  if (run->status == LOPE_OK)
    run->status = file_write(run->folder, name, contents, run->err);
}

static void run_command(void *context, const lope_plan_command *command) {
  stock_run *run = context;
  word_list words = {0};
  words_add_all(&words, command->argv);
  if (run->status == LOPE_OK)
    run->status = run_checked(NULL, &words, run->directory, run->wait, LOPE_ECODEGEN, run->err);
  words_free(&words);
}

/* NOLINTBEGIN(misc-no-recursion): each step needs only steps before it. */
static lope_status step_by_tool(builder *b, size_t index, lope_error *err) {
  const plan_step *step = &b->steps.steps[index];
  digest key = {step->kind, 1};
  for (size_t i = 0; i < step->count; i++)
    key = digest_with(key, text_bytes(step->settings[i].value));
  lope_bytes input = {0};
  EACH_SETTING(each, step, "input") {
    lope_status status = file_of(&input, b, index, each->value, err);
    if (status != LOPE_OK)
      return status;
    key = digest_with(key, input);
  }
  /* These read files that the plan does not name. */
  bool is_pure = step->kind != STEP_COMPILE && step->kind != STEP_LINK;
  if (is_pure && recall(&b->files[index], b, key))
    return LOPE_OK;

  lope_scratch *scratch;
  stock_run run = {.directory = step_value(step, "directory"), .wait = b->wait, .err = err};
  run.status = lope_scratch_new(&scratch, err);
  if (run.status != LOPE_OK)
    return run.status;
  run.folder = lope_scratch_path(scratch);
  EACH_SETTING(each, step, "input") {
    if (file_of(&input, b, index, each->value, err) == LOPE_OK)
      write_file(&run, each->value, input);
  }
  lope_status status =
      step_commands(step, run.folder, &(lope_plan_visitor){write_file, run_command, &run}, err);
  if (status == LOPE_OK)
    status = run.status;
  if (status == LOPE_OK)
    status = file_read(&b->files[index], run.folder, step->output, err);
  if (status == LOPE_OK && is_pure)
    cache_put(&b->at->compiler->builds, digest_bytes(&key), lope_buffer_bytes(&b->files[index]));
  lope_scratch_free(scratch);
  return status;
}

static bool makes_bitcode(step_kind kind) {
  return kind == STEP_OPTIMISE || kind == STEP_REFINE || kind == STEP_ISOLATE ||
         kind == STEP_DISCARD;
}

static lope_status make(builder *b, size_t index, view code, lope_error *err) {
  const plan_step *step = &b->steps.steps[index];
  if (!makes_bitcode(step->kind) && step->kind != STEP_GENERATE)
    return step_by_tool(b, index, err);
  lope_bytes input = {0};
  lope_status status = file_of(&input, b, index, step_value(step, "input"), err);
  if (status != LOPE_OK)
    return status;
  view wanted = makes_bitcode(step->kind) ? VIEW_BITCODE : code;
  return step_in_worker(&b->files[index], b, step, input, wanted, err);
}

/* The bytes of a file that step `user` reads. With no name it is what the step before has made. */
static lope_status file_of(lope_bytes *out, builder *b, size_t user, const char *name,
                           lope_error *err) {
  if (name ? strcmp(name, PLAN_PROGRAM) == 0 : user == 0) {
    *out = b->at->program;
    return LOPE_OK;
  }
  size_t maker = user;
  while (name && maker > 0 && strcmp(b->steps.steps[maker - 1].output, name) != 0)
    maker--;
  if (maker-- == 0)
    return lope_fail(err, LOPE_EINVAL, "no earlier step makes %s", name);
  lope_status status = b->made[maker] ? LOPE_OK : make(b, maker, VIEW_OBJECT, err);
  b->made[maker] = status == LOPE_OK;
  *out = lope_buffer_bytes(&b->files[maker]);
  return status == LOPE_OK && b->files[maker].failed ? out_of_memory(err) : status;
}
/* NOLINTEND(misc-no-recursion) */

/* A view of the module is taken of the last one that the plan optimises. */
static lope_status view_module(lope_buffer *out, builder *b, view wanted, lope_error *err) {
  size_t after = b->steps.count;
  while (after > 0 && !makes_bitcode(b->steps.steps[after - 1].kind))
    after--;
  lope_bytes module;
  lope_status status = file_of(&module, b, after, NULL, err);
  if (status != LOPE_OK)
    return status;
  if (wanted != VIEW_BITCODE)
    return in_worker(out, b, module, &(order){0}, wanted, err);
  lope_buffer_add(out, module.data, module.size);
  return LOPE_OK;
}

/* A view of the code is the last step's output. Assembly is that of every object, in order. */
static lope_status view_code(lope_buffer *out, builder *b, view wanted, lope_error *err) {
  lope_status status = LOPE_OK;
  for (size_t i = 0; status == LOPE_OK && i < b->steps.count; i++) {
    bool is_last = i + 1 == b->steps.count, generates = b->steps.steps[i].kind == STEP_GENERATE;
    if (wanted == VIEW_ASSEMBLY ? generates : is_last) {
      status = make(b, i, wanted, err);
      lope_buffer_add(out, b->files[i].data, b->files[i].size);
    }
  }
  return status;
}

void build(lope_outcome *outcome, const state *at, const lope_candidate *candidate,
           size_t observation, const lope_flag *cancel) {
  const observable *wanted = &observables[observation];
  builder b = {.at = at, .wait = batch_patience(at, cancel)};
  lope_error err;
  lope_buffer value = {0};
  lope_status status = plan_read(&b.steps, candidate->settings, candidate->setting_count, &err);
  b.files = calloc(b.steps.count + 1, sizeof *b.files);
  b.made = calloc(b.steps.count + 1, sizeof *b.made);
  if (status == LOPE_OK && (!b.files || !b.made))
    status = out_of_memory(&err);
  if (status == LOPE_OK && view_generates_code(wanted->view))
    status = view_code(&value, &b, wanted->view, &err);
  else if (status == LOPE_OK)
    status = view_module(&value, &b, wanted->view, &err);
  if (status == LOPE_OK && value.failed)
    status = out_of_memory(&err);
  if (status == LOPE_OK)
    status = observation_from(&outcome->value, at, wanted, lope_buffer_bytes(&value), &err);
  if (status != LOPE_OK)
    lope_outcome_fail(outcome, status, err.message);
  for (size_t i = 0; b.files && i < b.steps.count; i++)
    lope_buffer_free(&b.files[i]);
  free(b.files);
  free(b.made);
  lope_buffer_free(&value);
  plan_free(&b.steps);
}
