/* The parts of a build that concern single functions. A script is lines of tab-separated fields:
 *
 *   refine   passes, then the functions to run them on
 *   isolate  the only functions whose code is to stay, or "*" for all. No data stays
 *   discard  the functions and variables that are to go, unless the rest needs them */
#include "worker.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>

static void make_local(LLVMValueRef global) {
  LLVMSetComdat(global, NULL);
  LLVMSetVisibility(global, LLVMDefaultVisibility);
  LLVMSetLinkage(global, LLVMInternalLinkage);
}

/* An alias needs a definition, and a list that holds a function would keep all that it uses. */
static void drop_anchors(LLVMModuleRef module) {
  static const char *const lists[] = {"llvm.used", "llvm.compiler.used", "llvm.global_ctors",
                                      "llvm.global_dtors"};
  for (size_t i = 0; i < COUNT_OF(lists); i++)
    if (LLVMGetNamedGlobal(module, lists[i]))
      LLVMDeleteGlobal(LLVMGetNamedGlobal(module, lists[i]));
  LLVMSetModuleInlineAsm2(module, "", 0);
}

static bool is_local(LLVMValueRef global) {
  LLVMLinkage linkage = LLVMGetLinkage(global);
  return linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
}

/* A hidden symbol is reached by the same instructions as a local one. */
static void make_hidden(LLVMValueRef global, LLVMLinkage linkage) {
  bool was_local = is_local(global);
  LLVMSetLinkage(global, linkage);
  if (was_local)
    LLVMSetVisibility(global, LLVMHiddenVisibility);
}

/* A variable that is only available keeps its value for the optimiser, and takes no bytes. */
static void set_variables(LLVMModuleRef module, LLVMLinkage linkage) {
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g)) {
    if (!LLVMIsDeclaration(g) && !is_anchored(g)) {
      make_hidden(g, linkage);
      LLVMSetComdat(g, NULL);
    }
  }
}

static lope_status isolate(unit *loaded, char *names, lope_error *err) {
  LLVMModuleRef module = loaded->module;
  bool keeps_all = names && strcmp(names, "*") == 0;
  LLVMStripModuleDebugInfo(module);
  drop_anchors(module);
  EACH_FUNCTION(f, module) {
    if (!LLVMIsDeclaration(f)) {
      make_hidden(f, keeps_all || is_anchored(f) ? LLVMExternalLinkage
                                                 : LLVMAvailableExternallyLinkage);
      LLVMSetComdat(f, NULL);
    }
  }
  for (const char *name; (name = strsep(&names, "\t"));) {
    LLVMValueRef kept = LLVMGetNamedFunction(module, name);
    if (kept && !LLVMIsDeclaration(kept))
      LLVMSetLinkage(kept, LLVMExternalLinkage);
  }
  set_variables(module, LLVMExternalLinkage);
  lope_status status = unit_run(loaded, "elim-avail-extern", err);
  set_variables(module, LLVMAvailableExternallyLinkage);
  return status == LOPE_OK && !keeps_all ? unit_run(loaded, "globaldce", err) : status;
}

static lope_status discard(unit *loaded, char *names, lope_error *err) {
  for (const char *name; (name = strsep(&names, "\t"));) {
    LLVMValueRef global = LLVMGetNamedFunction(loaded->module, name);
    if (!global)
      global = LLVMGetNamedGlobal(loaded->module, name);
    if (global && !LLVMIsDeclaration(global) && !is_anchored(global))
      make_local(global);
  }
  return unit_run(loaded, "globaldce", err);
}

static lope_status refine(unit *loaded, char *fields, lope_error *err) {
  const char *passes = strsep(&fields, "\t");
  lope_status status = LOPE_OK;
  for (const char *name; status == LOPE_OK && (name = strsep(&fields, "\t"));) {
    LLVMValueRef function = LLVMGetNamedFunction(loaded->module, name);
    if (function && !LLVMIsDeclaration(function))
      status = unit_run_on(loaded, function, passes, err);
  }
  return status;
}

lope_status script_run(unit *loaded, char *script, lope_error *err) {
  lope_status status = LOPE_OK;
  for (char *line; status == LOPE_OK && (line = strsep(&script, "\n"));) {
    const char *verb = strsep(&line, "\t");
    if (strcmp(verb, "refine") == 0 && line)
      status = refine(loaded, line, err);
    else if (strcmp(verb, "isolate") == 0)
      status = isolate(loaded, line, err);
    else if (strcmp(verb, "discard") == 0)
      status = discard(loaded, line, err);
  }
  return status;
}
