/* LLVM-C has no switch for .init_array, and its code generator writes .ctors, which lld does not
 * run. So each constructor and destructor becomes a plain pointer in the right section. */
#include "worker.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/Target.h>
#include <stdio.h>

#define DEFAULT_PRIORITY 65535

static void add_entry(LLVMModuleRef module, LLVMValueRef entry, const char *array) {
  uint64_t priority = LLVMConstIntGetZExtValue(LLVMGetAggregateElement(entry, 0));
  LLVMValueRef function = LLVMGetAggregateElement(entry, 1);
  LLVMValueRef owner = LLVMGetAggregateElement(entry, 2);
  if (LLVMIsNull(function) || (LLVMIsAGlobalValue(owner) && LLVMIsDeclaration(owner)))
    return;

  char section[48];
  if (priority == DEFAULT_PRIORITY)
    snprintf(section, sizeof section, "%s", array);
  else
    snprintf(section, sizeof section, "%s.%u", array, (unsigned)priority);
  LLVMValueRef pointer = LLVMAddGlobal(module, LLVMTypeOf(function), "");
  LLVMSetInitializer(pointer, function);
  LLVMSetLinkage(pointer, LLVMPrivateLinkage);
  LLVMSetSection(pointer, section);
  LLVMSetAlignment(pointer, LLVMPointerSize(LLVMGetModuleDataLayout(module)));
  if (LLVMIsAGlobalObject(owner))
    LLVMSetComdat(pointer, LLVMGetComdat(owner));
}

static void lower_list(LLVMModuleRef module, const char *name, const char *array) {
  LLVMValueRef list = LLVMGetNamedGlobal(module, name);
  if (!list || !LLVMGetInitializer(list))
    return;
  LLVMValueRef entry;
  for (unsigned i = 0; (entry = LLVMGetAggregateElement(LLVMGetInitializer(list), i)); i++)
    add_entry(module, entry, array);
  LLVMDeleteGlobal(list);
}

void constructors_lower(LLVMModuleRef module) {
  const char *triple = LLVMGetTarget(module);
  if (strstr(triple, "wasm") || strstr(triple, "apple") || strstr(triple, "windows"))
    return;
  lower_list(module, "llvm.global_ctors", ".init_array");
  lower_list(module, "llvm.global_dtors", ".fini_array");
}
