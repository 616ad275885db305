/* Learns what a pass changed, which LLVMRunPasses does not say.
 *
 * Printing the module before and after would cost more than most passes. So each function is hashed
 * instead, at a tenth of the verifier's cost. Types, constants, attributes and most metadata are
 * unique in their context and never change, so their addresses stand for their contents. An
 * instruction can change in place, so its operands and flags are hashed beside its address. Prints
 * therefore compare only within one module. */
#include "worker.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>

static inline uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32);
}

static inline uint64_t mix_address(uint64_t hash, const void *address) {
  return mix(hash, (uintptr_t)address);
}

static uint64_t mix_text(uint64_t hash, const char *text, size_t length) {
  for (size_t i = 0; i < length; i += 8) {
    uint64_t word = 0;
    if (length - i >= 8)
      memcpy(&word, text + i, 8);
    else
      for (size_t j = i; j < length; j++)
        word = word << 8 | (unsigned char)text[j];
    hash = mix(hash, word);
  }
  return hash;
}

static uint64_t mix_name(uint64_t hash, LLVMValueRef value) {
  size_t length;
  const char *name = LLVMGetValueName2(value, &length);
  return mix_text(hash, name, length);
}

static uint64_t mix_metadata(uint64_t hash, LLVMValueMetadataEntry *entries, const size_t *count) {
  for (unsigned i = 0; i < *count; i++)
    hash = mix_address(mix(hash, LLVMValueMetadataEntriesGetKind(entries, i)),
                       LLVMValueMetadataEntriesGetMetadata(entries, i));
  LLVMDisposeValueMetadataEntries(entries);
  return hash;
}

/* The attributes of a function or a call: its own, its result's and each argument's. */
static uint64_t mix_attributes(uint64_t hash, LLVMValueRef value, unsigned arguments, bool call) {
  LLVMAttributeRef few[32];
  for (unsigned index = LLVMAttributeFunctionIndex; index != arguments + 1; index++) {
    unsigned count =
        (call ? LLVMGetCallSiteAttributeCount : LLVMGetAttributeCountAtIndex)(value, index);
    if (count == 0)
      continue;
    LLVMAttributeRef *all = count <= COUNT_OF(few) ? few : calloc(count, sizeof *all);
    if (!all)
      abort();
    (call ? LLVMGetCallSiteAttributes : LLVMGetAttributesAtIndex)(value, index, all);
    hash = mix(hash, index);
    for (unsigned i = 0; i < count; i++)
      hash = mix_address(hash, all[i]);
    if (all != few)
      free((void *)all);
  }
  return hash;
}

/* What an instruction holds beside its operands. */
static uint64_t mix_details(uint64_t hash, LLVMValueRef i, LLVMOpcode opcode) {
  switch (opcode) {
  case LLVMAdd:
  case LLVMSub:
  case LLVMMul:
  case LLVMShl:
  case LLVMTrunc:
    return mix(hash, LLVMGetNSW(i) * 2 + LLVMGetNUW(i));
  case LLVMUDiv:
  case LLVMSDiv:
  case LLVMLShr:
  case LLVMAShr:
    return mix(hash, LLVMGetExact(i));
  case LLVMOr:
    return mix(hash, LLVMGetIsDisjoint(i));
  case LLVMZExt:
  case LLVMUIToFP:
    return mix(hash, LLVMGetNNeg(i));
  case LLVMICmp:
#if LLVM_VERSION_MAJOR >= 21
    hash = mix(hash, LLVMGetICmpSameSign(i));
#endif
    return mix(hash, LLVMGetICmpPredicate(i));
  case LLVMGetElementPtr:
    return mix(mix_address(hash, LLVMGetGEPSourceElementType(i)), LLVMGEPGetNoWrapFlags(i));
  case LLVMAlloca:
    return mix(mix_address(hash, LLVMGetAllocatedType(i)), LLVMGetAlignment(i));
  case LLVMLoad:
  case LLVMStore:
  case LLVMAtomicRMW:
    return mix(hash, (uint64_t)LLVMGetAlignment(i) << 8 | LLVMGetOrdering(i) << 1 |
                         (unsigned)LLVMGetVolatile(i));
  case LLVMAtomicCmpXchg:
    return mix(hash, LLVMGetAlignment(i));
  case LLVMBr:
  case LLVMRet:
    return hash;
#if LLVM_VERSION_MAJOR >= 22
  case LLVMSwitch:
    for (unsigned n = 1, count = LLVMGetNumSuccessors(i); n < count; n++)
      hash = mix_address(hash, LLVMGetSwitchCaseValue(i, n));
    return hash;
#endif
  case LLVMShuffleVector:
    for (unsigned n = 0, count = LLVMGetNumMaskElements(i); n < count; n++)
      hash = mix(hash, (uint64_t)LLVMGetMaskValue(i, n));
    return hash;
  case LLVMLandingPad:
    return mix(hash, LLVMIsCleanup(i));
  case LLVMFCmp:
    hash = mix(hash, LLVMGetFCmpPredicate(i));
    break;
  case LLVMPHI:
    for (unsigned n = 0, count = LLVMCountIncoming(i); n < count; n++)
      hash = mix_address(hash, LLVMGetIncomingBlock(i, n));
    break;
  case LLVMCall:
  case LLVMInvoke:
  case LLVMCallBr:
    hash = mix(hash, opcode == LLVMCall ? LLVMGetTailCallKind(i) : 0);
    hash = mix(mix_address(hash, LLVMGetCalledFunctionType(i)), LLVMGetInstructionCallConv(i));
    hash = mix_attributes(hash, i, LLVMGetNumArgOperands(i), true);
    break;
  default:
    break;
  }
  return LLVMCanValueUseFastMathFlags(i) ? mix(hash, LLVMGetFastMathFlags(i)) : hash;
}

static uint64_t hash_instruction(LLVMValueRef i, bool debug) {
  LLVMOpcode opcode = LLVMGetInstructionOpcode(i);
  uint64_t hash = mix_address(mix_address(opcode, i), LLVMTypeOf(i));
  for (int n = 0, count = LLVMGetNumOperands(i); n < count; n++)
    hash = mix_address(hash, LLVMGetOperand(i, (unsigned)n));
  hash = mix_name(mix_details(hash, i, opcode), i);
  if (LLVMHasMetadata(i)) {
    size_t count;
    hash = mix_metadata(hash, LLVMInstructionGetAllMetadataOtherThanDebugLoc(i, &count), &count);
  }
  return debug ? mix_address(hash, LLVMInstructionGetDebugLoc(i)) : hash;
}

static void note_uses(fingerprint *out, LLVMValueRef value) {
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
    out->uses = mix_address(out->uses, use);
}

/* Also adds the function's instructions and uses to `out`. */
static uint64_t hash_function(fingerprint *out, LLVMValueRef function, bool debug) {
  note_uses(out, function);
  for (LLVMValueRef p = LLVMGetFirstParam(function); p; p = LLVMGetNextParam(p))
    note_uses(out, p);
  uint64_t hash = mix_attributes(0, function, LLVMCountParams(function), false);
  if (LLVMHasPersonalityFn(function))
    hash = mix_address(hash, LLVMGetPersonalityFn(function));
  EACH_BLOCK(block, function) {
    hash = mix_name(mix_address(hash, block), LLVMBasicBlockAsValue(block));
    note_uses(out, LLVMBasicBlockAsValue(block));
    EACH_INSTRUCTION(i, block) {
      hash = mix(hash, hash_instruction(i, debug));
      note_uses(out, i);
      out->instructions++;
    }
  }
  return hash;
}

static uint64_t mix_global(uint64_t hash, LLVMValueRef global) {
  hash = mix_name(mix_address(mix_address(hash, global), LLVMGlobalGetValueType(global)), global);
  return mix(hash, LLVMGetLinkage(global) << 8 | LLVMGetVisibility(global) << 4 |
                       LLVMGetUnnamedAddress(global));
}

static uint64_t mix_global_object(uint64_t hash, LLVMValueRef global) {
  size_t count;
  hash = mix_metadata(mix_global(hash, global), LLVMGlobalCopyAllMetadata(global, &count), &count);
  hash = mix_address(mix_address(hash, LLVMGetSection(global)), LLVMGetComdat(global));
  return mix(hash, LLVMGetAlignment(global));
}

void fingerprint_take(fingerprint *out, LLVMModuleRef module) {
  bool debug = LLVMGetModuleDebugMetadataVersion(module) != 0;
  uint64_t hash = 0;
  out->instructions = 0;
  out->uses = 0;
  lope_buffer_clear(&out->functions);
  EACH_FUNCTION(f, module) {
    function_print print = {f, hash_function(out, f, debug)};
    lope_buffer_add(&out->functions, &print, sizeof print);
    hash = mix(mix_global_object(hash, f), LLVMGetFunctionCallConv(f));
  }
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g; g = LLVMGetNextGlobal(g)) {
    note_uses(out, g);
    hash = mix(mix_address(mix_global_object(hash, g), LLVMGetInitializer(g)),
               LLVMIsGlobalConstant(g));
  }
  for (LLVMValueRef a = LLVMGetFirstGlobalAlias(module); a; a = LLVMGetNextGlobalAlias(a))
    hash = mix_address(mix_global(hash, a), LLVMAliasGetAliasee(a));
  for (LLVMNamedMDNodeRef n = LLVMGetFirstNamedMetadata(module); n;
       n = LLVMGetNextNamedMetadata(n)) {
    size_t length;
    hash = mix(mix_address(hash, n),
               LLVMGetNamedMetadataNumOperands(module, LLVMGetNamedMetadataName(n, &length)));
  }
  out->globals = hash;
}
