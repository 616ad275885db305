/* Loading a module, running passes on it, and checking what they leave. */
#include "worker.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>

/* Without a handler, LLVM exits on the first error. */
static void note_diagnostic(LLVMDiagnosticInfoRef info, void *diagnostics) {
  if (LLVMGetDiagInfoSeverity(info) != LLVMDSError)
    return;
  char *text = LLVMGetDiagInfoDescription(info);
  lope_buffer_printf(diagnostics, "%s\n", text);
  LLVMDisposeMessage(text);
}

static lope_status adopt_target(unit *loaded, lope_error *err) {
  loaded->assumed_triple = !*LLVMGetTarget(loaded->module);
  if (loaded->assumed_triple) {
    char *host = LLVMGetDefaultTargetTriple();
    LLVMSetTarget(loaded->module, host);
    LLVMDisposeMessage(host);
  }
  lope_status status = target_for_passes(&loaded->machine, loaded->module, err);
  if (status == LOPE_OK && !*LLVMGetDataLayoutStr(loaded->module)) {
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(loaded->machine);
    LLVMSetModuleDataLayout(loaded->module, layout);
    LLVMDisposeTargetData(layout);
  }
  return status;
}

lope_status unit_load(unit *out, lope_bytes program, bool nameless, lope_error *err) {
  unit_close(out);
  out->context = LLVMContextCreate();
  /* Only bitcode can be read without its names. */
  LLVMContextSetDiscardValueNames(out->context, nameless && memcmp(program.data, "BC", 2) == 0);
  LLVMContextSetDiagnosticHandler(out->context, note_diagnostic, &out->diagnostics);

  char *why = NULL;
  /* The parser consumes the buffer even when it fails. */
  LLVMMemoryBufferRef bytes =
      LLVMCreateMemoryBufferWithMemoryRange(program.data, program.size, "-", true);
  lope_status status;
  if (LLVMParseIRInContext(out->context, bytes, &out->module, &why))
    status = lope_fail(err, LOPE_EPARSE, "%s", why + strspn(why, "-: "));
  else
    status = adopt_target(out, err);
  LLVMDisposeMessage(why);
  if (status != LOPE_OK)
    unit_close(out);
  return status;
}

void unit_close(unit *loaded) {
  if (loaded->context)
    LLVMContextDispose(loaded->context); /* And its module. */
  lope_buffer_free(&loaded->print.functions);
  lope_buffer_free(&loaded->diagnostics);
  for (size_t i = 0; i < COUNT_OF(loaded->counted); i++)
    lope_buffer_free(&loaded->counted[i]);
  *loaded = (unit){0};
}

lope_status unit_verify(unit *loaded, lope_error *err) {
  char *why = NULL;
  lope_status status = LOPE_OK;
  if (LLVMVerifyModule(loaded->module, LLVMReturnStatusAction, &why))
    status = lope_fail(err, LOPE_EINVALID_IR, "the IR is invalid: %s", why);
  LLVMDisposeMessage(why);
  return status;
}

static LLVMPassBuilderOptionsRef pass_options(void) {
  static LLVMPassBuilderOptionsRef options;
  if (!options)
    options = LLVMCreatePassBuilderOptions();
  return options;
}

static lope_status after_passes(unit *loaded, LLVMErrorRef failure, lope_error *err) {
  loaded->printed = false;
  if (failure) {
    char *why = LLVMGetErrorMessage(failure);
    lope_fail(err, LOPE_EINVAL, "%s", why);
    LLVMDisposeErrorMessage(why);
    return LOPE_EINVAL;
  }
  if (loaded->diagnostics.size > 0)
    return lope_fail(err, LOPE_ECRASH, "%s", loaded->diagnostics.data);
  return LOPE_OK;
}

lope_status unit_run(unit *loaded, const char *pipeline, lope_error *err) {
  return after_passes(
      loaded, LLVMRunPasses(loaded->module, pipeline, loaded->machine, pass_options()), err);
}

#if LLVM_VERSION_MAJOR >= 20
lope_status unit_run_on(unit *loaded, LLVMValueRef function, const char *passes, lope_error *err) {
  return after_passes(
      loaded, LLVMRunPassesOnFunction(function, passes, loaded->machine, pass_options()), err);
}
#else
/* LLVM 19 runs passes only on a module, but they skip the functions that are marked optnone. */
lope_status unit_run_on(unit *loaded, LLVMValueRef function, const char *passes, lope_error *err) {
  unsigned kind = LLVMGetEnumAttributeKindForName("optnone", strlen("optnone"));
  LLVMAttributeRef mark = LLVMCreateEnumAttribute(loaded->context, kind, 0);
  EACH_FUNCTION(f, loaded->module) {
    if (f != function)
      LLVMAddAttributeAtIndex(f, LLVMAttributeFunctionIndex, mark);
  }
  lope_buffer pipeline = {0};
  lope_buffer_printf(&pipeline, "function(%s)", passes);
  lope_status status = unit_run(loaded, lope_buffer_bytes(&pipeline).data, err);
  lope_buffer_free(&pipeline);
  EACH_FUNCTION(f, loaded->module) {
    LLVMRemoveEnumAttributeAtIndex(f, LLVMAttributeFunctionIndex, kind);
  }
  return status;
}
#endif

static effect effect_between(const fingerprint *before, const fingerprint *after) {
  lope_bytes old = lope_buffer_bytes(&before->functions),
             new = lope_buffer_bytes(&after->functions);
  if (before->globals != after->globals || old.size != new.size ||
      memcmp(old.data, new.data, new.size) != 0)
    return EFFECT_CHANGE;
  return before->uses == after->uses ? EFFECT_NONE : EFFECT_USE_ORDER;
}

static lope_status verify_changes(unit *loaded, const fingerprint *before, lope_error *err) {
  const fingerprint *after = &loaded->print;
  if (before->globals != after->globals || before->functions.size != after->functions.size)
    return unit_verify(loaded, err);
  /* Equal globals mean the same functions in the same order. */
  const function_print *old = (const void *)before->functions.data;
  const function_print *new = (const void *)after->functions.data;
  for (size_t i = 0; i < after->functions.size / sizeof *new; i++) {
    if (old[i].hash == new[i].hash)
      continue;
    if (LLVMIsDeclaration(new[i].function) ||
        LLVMVerifyFunction(new[i].function, LLVMReturnStatusAction))
      return unit_verify(loaded, err); /* Only this call gives the reason. */
  }
  return LOPE_OK;
}

lope_status unit_apply(effect *out, unit *loaded, const char *pipeline, bool verifies,
                       lope_error *err) {
  if (!loaded->printed)
    fingerprint_take(&loaded->print, loaded->module);
  lope_status status = unit_run(loaded, pipeline, err);
  if (status != LOPE_OK)
    return status;

  fingerprint before = loaded->print;
  loaded->print = (fingerprint){0};
  fingerprint_take(&loaded->print, loaded->module);
  loaded->printed = true;
  if (before.functions.failed || loaded->print.functions.failed)
    status = out_of_memory(err);
  else
    *out = effect_between(&before, &loaded->print);
  if (status == LOPE_OK && verifies)
    status = verify_changes(loaded, &before, err);
  lope_buffer_free(&before.functions);
  return status;
}
