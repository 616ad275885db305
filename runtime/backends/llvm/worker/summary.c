/* The ModuleSummary observation: what a search must know of a module to change it safely.
 *
 * Lines of tab-separated fields. Those for the module come first, and then for each definition:
 *
 *   function  instructions, uses, traits, name
 *   target    its CPU, its features and the level of its stack protector
 *   calls     the functions that it calls by name
 *   tails     those of them whose call may be the last thing that it does
 *   types     its number of parameters, and what alias_types.c says
 *
 * The trait `unknown` marks a function with an attribute, a calling convention or an intrinsic
 * that is not on the lists here. */
#include "worker.h"

#include <inttypes.h>

#define IS_VOLATILE_ARGUMENT 3 /* Of llvm.memcpy and its kin. */

/* Attributes whose meaning survives merging, outlining, inlining and a change of frame. */
static const char harmless_kinds[] =
    "allockind allocsize alwaysinline builtin cold hot inlinehint memory minsize mustprogress "
    "nobuiltin nocallback nocreateundeforpoison nofree noimplicitfloat noinline nomerge "
    "nonlazybind noprofile norecurse noredzone noreturn nosync nounwind null_pointer_is_valid "
    "optsize skipprofile speculatable ssp sspreq sspstrong uwtable vscale_range willreturn ";

/* Each also stands for the names that start with it. */
static const char harmless_keys[] =
    "alloc- approx-func-fp-math denormal-fp-math disable-tail-calls frame-pointer "
    "less-precise-fpmad min-legal-vector-width no-builtin no-infs-fp-math no-inline-line-tables "
    "no-jump-tables no-nans-fp-math no-signed-zeros-fp-math no-trapping-math prefer-vector-width "
    "probe-stack stack-protector-buffer-size target-abi target-cpu target-features tune-cpu "
    "unsafe-fp-math use-soft-float ";

/* Intrinsics that mean the same in any function. Each is what follows "llvm.". */
static const char harmless_intrinsics[] =
    "abs acos annotation asin assume atan bitreverse bswap canonicalize ceil copysign cos ctlz "
    "ctpop cttz dbg. debugtrap eh.typeid.for exp fabs floor fma fmuladd fpto frexp fsh invariant. "
    "is. "
    "launder.invariant ldexp lifetime. llr log lr masked. max mem min modf nearbyint objectsize "
    "pow prefetch ptr.annotation ptrmask rint round sadd. scmp sin smax smin smul. sqrt sshl. "
    "ssub. stackrestore stacksave strip.invariant tan threadlocal.address trap trunc uadd. "
    "ubsantrap ucmp umax umin umul. ushl. usub. va_ var.annotation vector. ";

static bool starts_with_any(const char *name, const char *words) {
  for (const char *word = words; *word; word = strchr(word, ' ') + 1)
    if (strncmp(name, word, strcspn(word, " ")) == 0)
      return true;
  return false;
}

static bool is_harmless_kind(unsigned kind) {
  static bool harmless[256], listed;
  for (const char *word = harmless_kinds; !listed && *word; word = strchr(word, ' ') + 1)
    harmless[LLVMGetEnumAttributeKindForName(word, strcspn(word, " ")) % COUNT_OF(harmless)] = true;
  listed = true;
  return kind < COUNT_OF(harmless) && harmless[kind];
}

static bool is_harmless_attribute(LLVMAttributeRef attribute) {
  unsigned length;
  if (LLVMIsStringAttribute(attribute))
    return starts_with_any(LLVMGetStringAttributeKind(attribute, &length), harmless_keys);
  return is_harmless_kind(LLVMGetEnumAttributeKind(attribute));
}

static bool is_harmless_convention(unsigned convention) {
  return convention == LLVMCCallConv || convention == LLVMFastCallConv ||
         convention == LLVMARMAAPCSCallConv || convention == LLVMARMAAPCSVFPCallConv;
}

static bool has_harmless_interface(LLVMValueRef function) {
  LLVMAttributeRef attributes[64];
  unsigned count = LLVMGetAttributeCountAtIndex(function, LLVMAttributeFunctionIndex);
  if (count > COUNT_OF(attributes) || !is_harmless_convention(LLVMGetFunctionCallConv(function)))
    return false;
  LLVMGetAttributesAtIndex(function, LLVMAttributeFunctionIndex, attributes);
  for (unsigned i = 0; i < count; i++)
    if (!is_harmless_attribute(attributes[i]))
      return false;
  return !LLVMHasPrefixData(function) && !LLVMHasPrologueData(function) && !LLVMGetGC(function);
}

static unsigned kind_of(const char *attribute) {
  return LLVMGetEnumAttributeKindForName(attribute, strlen(attribute));
}

static bool has_attribute(LLVMValueRef function, const char *name) {
  return LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, kind_of(name)) != NULL;
}

static const char *text_attribute(LLVMValueRef function, const char *key) {
  unsigned length;
  LLVMAttributeRef found =
      LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, key, strlen(key));
  const char *value = found ? LLVMGetStringAttributeValue(found, &length) : NULL;
  return value ? value : "";
}

const char *summary_name(LLVMValueRef value) {
  size_t length;
  const char *name = LLVMGetValueName2(value, &length);
  return length == 0 || strpbrk(name, "\t\n") ? "?" : name;
}

static bool is_call(LLVMValueRef value) {
  return LLVMIsACallInst(value) || LLVMIsAInvokeInst(value) || LLVMIsACallBrInst(value);
}

/* Whether the optimiser may remove the instruction or move it ahead of an earlier call. */
static bool may_vanish(LLVMValueRef instruction) {
  if (is_call(instruction))
    return LLVMIsAIntrinsicInst(instruction) != NULL;
  if (LLVMIsAStoreInst(instruction))
    return LLVMIsAAllocaInst(LLVMGetOperand(instruction, 1)) && !LLVMGetVolatile(instruction);
  return true;
}

/* Whether some path from here returns with nothing done on the way. `effort` bounds the search,
 * and the answer is yes once it is spent. */
static bool may_only_return(LLVMValueRef from, LLVMBasicBlockRef *visited, unsigned *effort) {
  LLVMValueRef last = from;
  for (LLVMValueRef i = from; i; last = i, i = LLVMGetNextInstruction(i))
    if (!may_vanish(i))
      return false;
  if (LLVMIsAReturnInst(last))
    return true;
  for (unsigned n = 0; n < LLVMGetNumSuccessors(last); n++) {
    LLVMBasicBlockRef next = LLVMGetSuccessor(last, n), *seen = visited;
    while (*seen && *seen != next)
      seen++;
    if (*seen)
      continue;
    if (--*effort == 0)
      return true;
    *seen = next;
    if (may_only_return(LLVMGetFirstInstruction(next), visited, effort))
      return true;
  }
  return false;
}

static bool may_be_tail(LLVMValueRef call) {
  LLVMBasicBlockRef visited[64] = {0};
  unsigned effort = COUNT_OF(visited);
  return LLVMIsACallInst(call) && may_only_return(LLVMGetNextInstruction(call), visited, &effort);
}

/* What a function's instructions show. */
typedef struct {
  bool unknown, assembly, indirect_tail, reads_frame, dynamic_stack, volatile_block;
  bool loops, switches;
  lope_buffer calls, tails;
} body;

static void note_call(body *seen, LLVMValueRef call) {
  LLVMValueRef callee = LLVMGetCalledValue(call);
  if (LLVMIsAGlobalAlias(callee))
    callee = LLVMAliasGetAliasee(callee);
  seen->unknown |= !is_harmless_convention(LLVMGetInstructionCallConv(call));
  seen->unknown |= LLVMGetCallSiteEnumAttribute(call, LLVMAttributeFunctionIndex,
                                                kind_of("returns_twice")) != NULL;
  seen->unknown |= LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindMustTail;
  if (LLVMIsAInlineAsm(callee)) {
    seen->assembly = true;
  } else if (!LLVMIsAFunction(callee)) {
    static const char secure[] = "cmse_nonsecure_call";
    seen->unknown |= LLVMGetCallSiteStringAttribute(call, LLVMAttributeFunctionIndex, secure,
                                                    sizeof secure - 1) != NULL;
    seen->indirect_tail |= may_be_tail(call);
  } else if (LLVMIsAIntrinsicInst(call)) {
    const char *name = summary_name(callee) + strlen("llvm.");
    seen->unknown |= !starts_with_any(name, harmless_intrinsics);
    seen->volatile_block |=
        LLVMIsAMemIntrinsic(call) && !LLVMIsNull(LLVMGetOperand(call, IS_VOLATILE_ARGUMENT));
    seen->reads_frame |= starts_with_any(name, "returnaddress frameaddress addressofreturn "
                                               "sponentry eh.dwarf.cfa read_register ");
  } else {
    lope_buffer_printf(&seen->calls, "\t%s", summary_name(callee));
    if (may_be_tail(call))
      lope_buffer_printf(&seen->tails, "\t%s", summary_name(callee));
  }
}

/* Whether anything but a call uses the function, within the function itself if `inside`. */
static bool is_address_used(LLVMValueRef value, LLVMValueRef inside) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (is_call(user) && use == LLVMGetOperandUse(user, (unsigned)LLVMGetNumOperands(user) - 1))
      continue;
    if (!inside)
      return true;
    if (LLVMIsAInstruction(user) &&
        LLVMGetBasicBlockParent(LLVMGetInstructionParent(user)) == inside)
      return true;
    if (LLVMIsAConstant(user) && !LLVMIsAGlobalValue(user) && is_address_used(user, inside))
      return true;
  }
  return false;
}

bool is_anchored(LLVMValueRef global) {
  LLVMValueRef used = LLVMGetNamedGlobal(LLVMGetGlobalParent(global), "llvm.used");
  for (LLVMUseRef use = LLVMGetFirstUse(global); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    if (LLVMIsAGlobalAlias(user) || LLVMIsAGlobalIFunc(user) ||
        (used && user == LLVMGetInitializer(used)))
      return true;
  }
  return false;
}

/* Whether the block branches to itself or to a block with a phi before it, as a loop's last does.
 * It looks only so far back. */
static bool branches_back(LLVMBasicBlockRef block) {
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  for (unsigned n = 0; last && n < LLVMGetNumSuccessors(last); n++) {
    LLVMBasicBlockRef earlier = block, next = LLVMGetSuccessor(last, n);
    if (!LLVMIsAPHINode(LLVMGetFirstInstruction(next)))
      continue;
    for (int steps = 0; earlier && steps < 100; steps++) {
      if (earlier == next)
        return true;
      earlier = LLVMGetPreviousBasicBlock(earlier);
    }
  }
  return false;
}

static void add_trait(lope_buffer *out, const char *trait, bool present) {
  if (present)
    lope_buffer_printf(out, " %s", trait);
}

static void add_linkage_traits(lope_buffer *out, LLVMValueRef function, bool shared_library) {
  LLVMLinkage linkage = LLVMGetLinkage(function);
  bool local = linkage == LLVMInternalLinkage || linkage == LLVMPrivateLinkage;
  bool visible = !local && LLVMGetVisibility(function) == LLVMDefaultVisibility;
  const char *section = LLVMGetSection(function);
  lope_buffer_printf(out, "%s", local ? "internal" : "external");
  add_trait(out, "shared", !local && linkage != LLVMExternalLinkage);
  add_trait(out, "discardable", linkage == LLVMLinkOnceODRLinkage);
  add_trait(out, "replaceable",
            linkage == LLVMWeakAnyLinkage || linkage == LLVMLinkOnceAnyLinkage ||
                (visible && shared_library));
  /* clang itself puts the code that constructs C++'s globals in .text.startup. */
  add_trait(out, "section",
            (section && *section && strcmp(section, ".text.startup") != 0) ||
                *text_attribute(function, "implicit-section-name"));
  add_trait(out, "addressed", is_address_used(function, NULL));
  add_trait(out, "own-address", is_address_used(function, function));
}

int64_t count_instructions(LLVMValueRef function) {
  int64_t count = 0;
  EACH_BLOCK(block, function) { EACH_INSTRUCTION(i, block) count++; }
  return count;
}

static void add_function(lope_buffer *out, LLVMValueRef function, bool shared_library) {
  static const char *const attributes[] = {"optnone", "noinline", "alwaysinline",
                                           "minsize", "optsize",  "naked"};
  body seen = {.unknown = !has_harmless_interface(function)};
  EACH_BLOCK(block, function) {
    seen.loops = seen.loops || branches_back(block);
    EACH_INSTRUCTION(i, block) {
      if (is_call(i))
        note_call(&seen, i);
      seen.switches |= LLVMIsASwitchInst(i) != NULL;
      seen.unknown |= LLVMIsAIndirectBrInst(i) != NULL;
      seen.dynamic_stack |= LLVMIsAAllocaInst(i) && (block != LLVMGetFirstBasicBlock(function) ||
                                                     !LLVMIsAConstant(LLVMGetOperand(i, 0)));
    }
  }
  int protector = has_attribute(function, "ssp") + 2 * has_attribute(function, "sspstrong") +
                  3 * has_attribute(function, "sspreq");
  size_t uses = 0;
  for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use))
    uses++;

  lope_buffer_printf(out, "function\t%" PRId64 "\t%zu\t", count_instructions(function), uses);
  add_linkage_traits(out, function, shared_library);
  for (size_t i = 0; i < COUNT_OF(attributes); i++)
    add_trait(out, attributes[i], has_attribute(function, attributes[i]));
  add_trait(out, "unknown", seen.unknown);
  add_trait(out, "assembly", seen.assembly);
  add_trait(out, "indirect-tail", seen.indirect_tail);
  add_trait(out, "reads-frame", seen.reads_frame);
  add_trait(out, "dynamic-stack", seen.dynamic_stack);
  add_trait(out, "volatile-block", seen.volatile_block);
  add_trait(out, "loops", seen.loops);
  add_trait(out, "switches", seen.switches);
  add_trait(out, "anchored", is_anchored(function));
  add_trait(out, "handler", *text_attribute(function, "interrupt"));
  lope_buffer_printf(out, "\t%s\ntarget\t%s %s %d\n", summary_name(function),
                     text_attribute(function, "target-cpu"),
                     text_attribute(function, "target-features"), protector);
  lope_buffer_printf(out, "calls\t%s\ntails\t%s\n", lope_buffer_bytes(&seen.calls).data,
                     lope_buffer_bytes(&seen.tails).data);
  out->failed |= seen.calls.failed || seen.tails.failed;
  lope_buffer_free(&seen.calls);
  lope_buffer_free(&seen.tails);
}

/* Names a definition that other files can use, and says whether it is one that is hidden. */
static bool add_export(lope_buffer *out, LLVMValueRef global) {
  LLVMLinkage linkage = LLVMGetLinkage(global);
  if (LLVMIsDeclaration(global) || linkage == LLVMInternalLinkage ||
      linkage == LLVMPrivateLinkage || linkage == LLVMAppendingLinkage)
    return false;
  lope_buffer_printf(out, "\t%s", summary_name(global));
  return LLVMGetVisibility(global) == LLVMHiddenVisibility;
}

void summary_add(lope_buffer *out, const unit *loaded) {
  static const char *const guards[] = {"cf-protection-branch", "cf-protection-return",
                                       "function_return_thunk_extern", "branch-target-enforcement",
                                       "sign-return-address"};
  LLVMModuleRef module = loaded->module;
  uint64_t pic = module_flag(module, "PIC Level"), pie = module_flag(module, "PIE Level");
  bool guarded = false;
  for (size_t i = 0; i < COUNT_OF(guards); i++)
    guarded |= module_flag(module, guards[i]) != 0;
  lope_buffer_printf(out, "triple\t%s\nassumed\t%d\nrelocation\t%s\n", LLVMGetTarget(module),
                     loaded->assumed_triple, target_relocation_model(module));
  lope_buffer_printf(out, "pic\t%" PRIu64 "\npie\t%" PRIu64 "\nguarded\t%d\n", pic, pie, guarded);
  size_t assembly;
  LLVMGetModuleInlineAsm(module, &assembly);
  lope_buffer_printf(out, "assembly\t%d\nexports\t", assembly > 0);
  bool hidden = false;
  EACH_FUNCTION(f, module) hidden |= add_export(out, f);
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g))
    hidden |= add_export(out, g);
  for (LLVMValueRef a = LLVMGetFirstGlobalAlias(module); a; a = LLVMGetNextGlobalAlias(a))
    hidden |= add_export(out, a);
  for (LLVMValueRef i = LLVMGetFirstGlobalIFunc(module); i; i = LLVMGetNextGlobalIFunc(i))
    hidden |= add_export(out, i);
  lope_buffer_printf(out, "\nhidden\t%d\n", hidden);
  alias_type *types = NULL;
  EACH_FUNCTION(f, module) {
    if (!LLVMIsDeclaration(f)) {
      add_function(out, f, pic > 0 && pie == 0);
      alias_types_add(out, &types, f);
    }
  }
  alias_types_free(types);
}
