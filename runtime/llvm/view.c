/* What the runtime can ask to see of a module. */
#include "worker.h"

#include <inttypes.h>
#include <llvm-c/BitWriter.h>

static int64_t count_instructions(LLVMValueRef function) {
  int64_t count = 0;
  EACH_BLOCK(block, function) { EACH_INSTRUCTION(i, block) count++; }
  return count;
}

static bool has_attribute(LLVMValueRef function, const char *name) {
  unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
  return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind) != NULL;
}

/* Lines of tab-separated fields. A function's are: instructions, uses, traits, name. */
static void add_summary(lope_buffer *out, const unit *loaded) {
  static const char *const traits[] = {"optnone", "noinline", "alwaysinline", "minsize", "naked"};
  LLVMModuleRef module = loaded->module;
  lope_buffer_printf(out, "triple\t%s\nassumed\t%d\nrelocation\t%s\n", LLVMGetTarget(module),
                     loaded->assumed_triple, target_relocation_model(module));
  lope_buffer_printf(out, "pic\t%" PRIu64 "\npie\t%" PRIu64 "\n", module_flag(module, "PIC Level"),
                     module_flag(module, "PIE Level"));
  EACH_FUNCTION(f, module) {
    size_t length, uses = 0;
    const char *name = LLVMGetValueName2(f, &length);
    if (LLVMIsDeclaration(f) || length == 0 || strpbrk(name, "\t\n"))
      continue;
    for (LLVMUseRef use = LLVMGetFirstUse(f); use; use = LLVMGetNextUse(use))
      uses++;
    LLVMLinkage linkage = LLVMGetLinkage(f);
    bool local = linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
    lope_buffer_printf(out, "function\t%" PRId64 "\t%zu\t%s", count_instructions(f), uses,
                       local ? "internal" : "external");
    for (size_t i = 0; i < COUNT_OF(traits); i++)
      if (has_attribute(f, traits[i]))
        lope_buffer_printf(out, " %s", traits[i]);
    lope_buffer_printf(out, "\t%s\n", name);
  }
}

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
    add_summary(out, loaded);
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
