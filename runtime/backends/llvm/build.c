/* Whole builds, in the stages that stock tools would use: each run of opt, then code generation.
 * A stage is cached by the bytes that enter it. So new code-generation options do not run the
 * optimiser again, and a pipeline that ends in IR already seen generates no code. */
#include "backends/llvm/backend.h"

#include <lope/llvm.h>

typedef struct {
  lope_buffer options, attributes, pipeline;
} stage;

static lope_status ask(lope_buffer *out, const state *at, lope_bytes input, const stage *step,
                       view wanted, patience wait, lope_error *err) {
  worker *lent = pool_borrow(&at->compiler->pool, 0, false);
  lope_status status = LOPE_OK;
  for (int attempt = 0; attempt == 0 || (attempt == 1 && lent->vanished); attempt++) {
    request_begin(lent, at, OP_BUILD);
    wire_add_bytes(&lent->request, input);
    wire_add_bytes(&lent->request, lope_buffer_bytes(&step->options));
    wire_add_bytes(&lent->request, lope_buffer_bytes(&step->attributes));
    wire_add_bytes(&lent->request, lope_buffer_bytes(&step->pipeline));
    wire_add_number(&lent->request, wanted);

    wire_reader reply;
    status = worker_send(&at->compiler->pool, lent, wait, err);
    if (status == LOPE_OK)
      status = reply_receive(&reply, lent, wait, err);
    if (status == LOPE_OK) {
      lope_bytes value = wire_bytes(&reply);
      lope_buffer_add(out, value.data, value.size);
    }
  }
  pool_return(&at->compiler->pool, lent);
  return status;
}

/* Replaces `value` with the stage's output, and empties the stage. */
static lope_status run_stage(lope_buffer *value, const state *at, stage *step, view wanted,
                             patience wait, lope_error *err) {
  lope_buffer *fields[] = {value, &step->options, &step->attributes, &step->pipeline};
  digest key = target_digest(at, (digest){wanted, 0});
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    if (fields[i]->failed)
      return out_of_memory(err);
    key = digest_with(key, lope_buffer_bytes(fields[i]));
  }

  lope_status status = LOPE_OK;
  lope_buffer output = {0};
  blob *known = cache_get(&at->compiler->builds, digest_bytes(&key));
  if (known)
    lope_buffer_add(&output, known->data, known->size);
  else
    status = ask(&output, at, lope_buffer_bytes(value), step, wanted, wait, err);
  if (status == LOPE_OK && output.failed)
    status = out_of_memory(err);
  if (status == LOPE_OK && !known)
    cache_put(&at->compiler->builds, digest_bytes(&key), lope_buffer_bytes(&output));
  blob_release(known);
  for (size_t i = 0; i < COUNT_OF(fields); i++)
    lope_buffer_free(fields[i]);
  *value = output;
  return status;
}

void build(lope_outcome *outcome, const state *at, const lope_candidate *candidate,
           size_t observation, const lope_flag *cancel) {
  const observable *wanted = &observables[observation];
  patience wait = {at->time_limit, cancel};
  lope_status status = LOPE_OK;
  lope_error err;
  lope_buffer value = {0};
  stage step = {0};

  lope_buffer_add(&value, at->program.data, at->program.size);
  for (size_t i = 0; status == LOPE_OK && i < candidate->setting_count; i++) {
    lope_setting setting = candidate->settings[i];
    if (strcmp(setting.key, "option") == 0) {
      lope_buffer_printf(&step.options, "%s\n", setting.value);
    } else if (strcmp(setting.key, "attribute") == 0) {
      lope_buffer_printf(&step.attributes, "%s\n", setting.value);
    } else if (strcmp(setting.key, "passes") == 0) {
      status = lope_llvm_pipeline(&step.pipeline, setting.value, &err);
      if (status == LOPE_OK)
        status = run_stage(&value, at, &step, VIEW_BITCODE, wait, &err);
    } else {
      status = lope_fail(&err, LOPE_EINVAL, "there is no build setting '%s'", setting.key);
    }
  }
  if (wanted->view < VIEW_OBJECT)
    lope_buffer_clear(&step.options); /* The last options are the code generator's. */
  if (status == LOPE_OK && wanted->view != VIEW_BITCODE)
    status = run_stage(&value, at, &step, wanted->view, wait, &err);
  if (status == LOPE_OK)
    status = observation_from(&outcome->value, wanted, lope_buffer_bytes(&value), &err);
  if (status != LOPE_OK)
    lope_outcome_fail(outcome, status, err.message);
  lope_buffer_free(&value);
  lope_buffer_free(&step.options);
  lope_buffer_free(&step.attributes);
  lope_buffer_free(&step.pipeline);
}
