/* What the runtime can ask to see of a module. */
#include "worker.h"

#include <llvm-c/BitWriter.h>

/* Valid IR may not compile as it stands: an "i" operand of inline assembly that is constant only
 * once inlined, a call marked `error` on a dead path. Each remedy is tried on a fresh copy. */
static lope_status add_lowered_object(lope_buffer *out, unit *loaded, target machine,
                                      lope_error *err) {
  static const char *const remedies[] = {
      "always-inline,function(sroa,lower-constant-intrinsics,sccp,simplifycfg),globaldce",
      "default<Oz>"};
  LLVMMemoryBufferRef original = LLVMWriteBitcodeToMemoryBuffer(loaded->module);
  lope_bytes bitcode = {LLVMGetBufferStart(original), LLVMGetBufferSize(original)};
  /* Instruction selection aborts on coroutines, so there is no trying without this. */
  lope_status status =
      unit_run(loaded, "coro-cond(coro-early,cgscc(coro-split),coro-cleanup,globaldce)", err);
  if (status == LOPE_OK)
    status = target_emit(out, loaded, machine, LLVMObjectFile, err);
  for (size_t i = 0; status == LOPE_ECODEGEN && i < COUNT_OF(remedies); i++) {
    status = unit_load(loaded, bitcode, true, err);
    if (status == LOPE_OK)
      status = unit_run(loaded, remedies[i], err);
    if (status == LOPE_OK)
      status = target_emit(out, loaded, machine, LLVMObjectFile, err);
  }
  LLVMDisposeMemoryBuffer(original);
  return status;
}

lope_status view_add(lope_buffer *out, unit *loaded, view wanted, target machine, lope_error *err) {
  int64_t numbers[INST_COUNT_LENGTH] = {0};
  switch (wanted) {
  case VIEW_IR: {
    char *text = LLVMPrintModuleToString(loaded->module);
    lope_buffer_add(out, text, strlen(text));
    LLVMDisposeMessage(text);
    return LOPE_OK;
  }
  case VIEW_BITCODE: {
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(loaded->module);
    lope_buffer_add(out, LLVMGetBufferStart(bitcode), LLVMGetBufferSize(bitcode));
    LLVMDisposeMemoryBuffer(bitcode);
    return LOPE_OK;
  }
  case VIEW_COUNT:
    if (loaded->printed)
      numbers[0] = loaded->print.instructions;
    else
      EACH_FUNCTION(f, loaded->module) numbers[0] += count_instructions(f);
    lope_buffer_add(out, numbers, sizeof *numbers);
    return LOPE_OK;
  case VIEW_INST_COUNT:
    features_inst_count(numbers, loaded->module);
    lope_buffer_add(out, numbers, INST_COUNT_LENGTH * sizeof *numbers);
    return LOPE_OK;
  case VIEW_AUTOPHASE:
    features_autophase(numbers, loaded->module);
    lope_buffer_add(out, numbers, AUTOPHASE_LENGTH * sizeof *numbers);
    return LOPE_OK;
  case VIEW_SUMMARY:
    summary_add(out, loaded);
    return LOPE_OK;
  case VIEW_OBJECT:
    return target_emit(out, loaded, machine, LLVMObjectFile, err);
  case VIEW_LOWERED_OBJECT:
    return add_lowered_object(out, loaded, machine, err);
  case VIEW_ASSEMBLY:
    return target_emit(out, loaded, machine, LLVMAssemblyFile, err);
  }
  return lope_fail(err, LOPE_EINVAL, "there is no view %d", (int)wanted);
}
