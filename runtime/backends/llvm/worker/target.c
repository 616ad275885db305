/* Target machines, and code generation. */
#include "worker.h"

#include <llvm-c/Target.h>

void target_init(void) {
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();
  LLVMInitializeAllAsmParsers();
}

uint64_t module_flag(LLVMModuleRef module, const char *name) {
  LLVMMetadataRef flag = LLVMGetModuleFlag(module, name, strlen(name));
  if (!flag)
    return 0;
  LLVMValueRef node = LLVMMetadataAsValue(LLVMGetModuleContext(module), flag), value = NULL;
  if (!LLVMIsAValueAsMetadata(node))
    return 0;
  LLVMGetMDNodeOperands(node, &value);
  return LLVMIsAConstantInt(value) ? LLVMConstIntGetZExtValue(value) : 0;
}

/* IR written by hand has no module flags; on Linux it has to link as PIE. */
static bool is_pic(LLVMModuleRef module) {
  if (LLVMGetNamedMetadataNumOperands(module, "llvm.module.flags") == 0)
    return strstr(LLVMGetTarget(module), "linux") != NULL;
  return module_flag(module, "PIC Level") != 0;
}

const char *target_relocation_model(LLVMModuleRef module) {
  return is_pic(module) ? "pic" : "static";
}

/* What -mcmodel has recorded. The flag numbers the models from Tiny, in the C API's order. */
static LLVMCodeModel code_model(LLVMModuleRef module) {
  const char *name = "Code Model";
  uint64_t model = module_flag(module, name);
  if (!LLVMGetModuleFlag(module, name, strlen(name)) ||
      model > LLVMCodeModelLarge - LLVMCodeModelTiny)
    return LLVMCodeModelDefault;
  return (LLVMCodeModel)(LLVMCodeModelTiny + model);
}

static lope_status create(LLVMTargetMachineRef *out, LLVMModuleRef module, target wanted,
                          LLVMCodeGenOptLevel level, lope_error *err) {
  const char *triple = LLVMGetTarget(module);
  LLVMTargetRef found;
  char *why = NULL;
  if (LLVMGetTargetFromTriple(triple, &found, &why)) {
    lope_fail(err, LOPE_EPARSE, "this LLVM has no target '%s'", triple);
    LLVMDisposeMessage(why);
    return LOPE_EPARSE;
  }
  LLVMTargetMachineOptionsRef options = LLVMCreateTargetMachineOptions();
  LLVMTargetMachineOptionsSetCPU(options, wanted.cpu);
  LLVMTargetMachineOptionsSetFeatures(options, wanted.features);
  LLVMTargetMachineOptionsSetABI(options, wanted.abi);
  LLVMTargetMachineOptionsSetCodeGenOptLevel(options, level);
  LLVMTargetMachineOptionsSetRelocMode(options, is_pic(module) ? LLVMRelocPIC : LLVMRelocStatic);
  if (level != LLVMCodeGenLevelNone) /* The machine for passes is shared between modules. */
    LLVMTargetMachineOptionsSetCodeModel(options, code_model(module));
  *out = LLVMCreateTargetMachineWithOptions(found, triple, options);
  LLVMDisposeTargetMachineOptions(options);
  return *out ? LOPE_OK : lope_fail(err, LOPE_EPARSE, "cannot target '%s'", triple);
}

/* Passes get the machine that `opt -relocation-model=...` makes. There is one for each target,
 * kept for the worker's life, because each takes a while to learn a function's subtarget. */
lope_status target_for_passes(LLVMTargetMachineRef *out, LLVMModuleRef module, lope_error *err) {
  static struct known {
    struct known *next;
    LLVMTargetMachineRef machine;
    bool pic;
    char triple[];
  } *all;
  const char *triple = LLVMGetTarget(module);
  bool pic = is_pic(module);
  for (struct known *k = all; k; k = k->next) {
    if (k->pic == pic && strcmp(k->triple, triple) == 0) {
      *out = k->machine;
      return LOPE_OK;
    }
  }
  struct known *added = malloc(sizeof *added + strlen(triple) + 1);
  if (!added)
    return out_of_memory(err);
  lope_status status = create(out, module, (target){.cpu = "", .features = "", .abi = ""},
                              LLVMCodeGenLevelNone, err);
  if (status != LOPE_OK) {
    free(added);
    return status;
  }
  *added = (struct known){all, *out, pic};
  memcpy(added->triple, triple, strlen(triple) + 1);
  all = added;
  return LOPE_OK;
}

lope_status target_emit(lope_buffer *out, unit *loaded, target wanted, LLVMCodeGenFileType type,
                        lope_error *err) {
  LLVMTargetMachineRef machine;
  lope_status status = create(&machine, loaded->module, wanted, LLVMCodeGenLevelDefault, err);
  if (status != LOPE_OK)
    return status;
  constructors_lower(loaded->module);
  char *why = NULL;
  LLVMMemoryBufferRef code = NULL;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine, loaded->module, type, &why, &code) ||
      loaded->diagnostics.size > 0)
    status = lope_fail(err, LOPE_ECODEGEN, "code generation failed: %s",
                       why ? why : loaded->diagnostics.data);
  else
    lope_buffer_add(out, LLVMGetBufferStart(code), LLVMGetBufferSize(code));
  if (code)
    LLVMDisposeMemoryBuffer(code);
  LLVMDisposeMessage(why);
  LLVMDisposeTargetMachine(machine);
  return status;
}
