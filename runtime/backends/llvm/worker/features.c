/* The InstCount and Autophase vectors, as CompilerGym defined them. */
#include "worker.h"

/* InstCount's entries from 3 on. Two slots belong to opcodes that never occur. */
static const LLVMOpcode inst_count_order[INST_COUNT_LENGTH - 3] = {LLVMRet,
                                                                   LLVMBr,
                                                                   LLVMSwitch,
                                                                   LLVMIndirectBr,
                                                                   LLVMInvoke,
                                                                   LLVMResume,
                                                                   LLVMUnreachable,
                                                                   LLVMCleanupRet,
                                                                   LLVMCatchRet,
                                                                   LLVMCatchSwitch,
                                                                   LLVMCallBr,
                                                                   LLVMFNeg,
                                                                   LLVMAdd,
                                                                   LLVMFAdd,
                                                                   LLVMSub,
                                                                   LLVMFSub,
                                                                   LLVMMul,
                                                                   LLVMFMul,
                                                                   LLVMUDiv,
                                                                   LLVMSDiv,
                                                                   LLVMFDiv,
                                                                   LLVMURem,
                                                                   LLVMSRem,
                                                                   LLVMFRem,
                                                                   LLVMShl,
                                                                   LLVMLShr,
                                                                   LLVMAShr,
                                                                   LLVMAnd,
                                                                   LLVMOr,
                                                                   LLVMXor,
                                                                   LLVMAlloca,
                                                                   LLVMLoad,
                                                                   LLVMStore,
                                                                   LLVMGetElementPtr,
                                                                   LLVMFence,
                                                                   LLVMAtomicCmpXchg,
                                                                   LLVMAtomicRMW,
                                                                   LLVMTrunc,
                                                                   LLVMZExt,
                                                                   LLVMSExt,
                                                                   LLVMFPToUI,
                                                                   LLVMFPToSI,
                                                                   LLVMUIToFP,
                                                                   LLVMSIToFP,
                                                                   LLVMFPTrunc,
                                                                   LLVMFPExt,
                                                                   LLVMPtrToInt,
                                                                   LLVMIntToPtr,
                                                                   LLVMBitCast,
                                                                   LLVMAddrSpaceCast,
                                                                   LLVMCleanupPad,
                                                                   LLVMCatchPad,
                                                                   LLVMICmp,
                                                                   LLVMFCmp,
                                                                   LLVMPHI,
                                                                   LLVMCall,
                                                                   LLVMSelect,
                                                                   LLVMUserOp1,
                                                                   LLVMUserOp2,
                                                                   LLVMVAArg,
                                                                   LLVMExtractElement,
                                                                   LLVMInsertElement,
                                                                   LLVMShuffleVector,
                                                                   LLVMExtractValue,
                                                                   LLVMInsertValue,
                                                                   LLVMLandingPad,
                                                                   LLVMFreeze};

typedef struct {
  int64_t opcodes[128];
  int64_t instructions, blocks, functions;
} census;

static census take_census(LLVMValueRef function) {
  census counted = {.functions = 1};
  EACH_BLOCK(block, function) {
    counted.blocks++;
    EACH_INSTRUCTION(i, block) {
      counted.instructions++;
      counted.opcodes[LLVMGetInstructionOpcode(i) % COUNT_OF(counted.opcodes)]++;
    }
  }
#if LLVM_VERSION_MAJOR >= 22
  counted.opcodes[LLVMPtrToInt] += counted.opcodes[LLVMPtrToAddr]; /* It has no slot. */
#endif
  return counted;
}

void features_inst_count(int64_t *out, LLVMValueRef function) {
  census counted = take_census(function);
  out[0] = counted.instructions;
  out[1] = counted.blocks;
  out[2] = counted.functions;
  for (size_t i = 0; i < COUNT_OF(inst_count_order); i++)
    out[i + 3] = counted.opcodes[inst_count_order[i]];
}

/* Autophase's entries that are not a plain count of one opcode. */
enum {
  MANY_PHI_ARGUMENTS,
  FEW_PHI_ARGUMENTS,
  ONE_PRED,
  ONE_PRED_ONE_SUCC,
  ONE_PRED_TWO_SUCC,
  ONE_SUCC,
  TWO_PRED,
  TWO_PRED_ONE_SUCC,
  TWO_EACH,
  TWO_SUCC,
  MORE_PREDS,
  FEW_PHIS,
  MANY_PHIS,
  NO_PHI,
  BEGINS_WITH_PHI,
  BRANCHES,
  INTEGER_CALLS,
  CRITICAL_EDGES,
  EDGES,
  CONSTANTS_32,
  CONSTANTS_64,
  ZEROES,
  ONES,
  UNCONDITIONAL_BRANCHES,
  BINARY_WITH_CONSTANT,
  MIDDLING_BLOCKS = 29,
  SMALL_BLOCKS,
  BLOCKS = 50,
  INSTRUCTIONS,
  MEMORY_INSTRUCTIONS,
  FUNCTIONS,
  PHI_ARGUMENTS,
  UNARY
};

/* What each opcode adds to. */
static const struct {
  int feature;
  LLVMOpcode opcode;
} opcode_features[] = {{BRANCHES, LLVMBr},
                       {25, LLVMAShr},
                       {26, LLVMAdd},
                       {27, LLVMAlloca},
                       {28, LLVMAnd},
                       {31, LLVMBitCast},
                       {32, LLVMBr},
                       {33, LLVMCall},
                       {34, LLVMGetElementPtr},
                       {35, LLVMICmp},
                       {36, LLVMLShr},
                       {37, LLVMLoad},
                       {38, LLVMMul},
                       {39, LLVMOr},
                       {40, LLVMPHI},
                       {41, LLVMRet},
                       {42, LLVMSExt},
                       {43, LLVMSelect},
                       {44, LLVMShl},
                       {45, LLVMStore},
                       {46, LLVMSub},
                       {47, LLVMTrunc},
                       {48, LLVMXor},
                       {49, LLVMZExt},
                       {MEMORY_INSTRUCTIONS, LLVMGetElementPtr},
                       {MEMORY_INSTRUCTIONS, LLVMLoad},
                       {MEMORY_INSTRUCTIONS, LLVMStore},
                       {MEMORY_INSTRUCTIONS, LLVMAlloca},
                       {MEMORY_INSTRUCTIONS, LLVMCall},
                       {MEMORY_INSTRUCTIONS, LLVMInvoke},
                       {UNARY, LLVMAlloca},
                       {UNARY, LLVMLoad},
                       {UNARY, LLVMVAArg},
                       {UNARY, LLVMExtractValue},
                       {UNARY, LLVMFNeg}};

static int64_t predecessors(LLVMBasicBlockRef block) {
  int64_t count = 0;
  for (LLVMUseRef use = LLVMGetFirstUse(LLVMBasicBlockAsValue(block)); use;
       use = LLVMGetNextUse(use))
    count += LLVMIsATerminatorInst(LLVMGetUser(use)) != NULL;
  return count;
}

static bool is_integer(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMIntegerTypeKind; }

static void count_operand(int64_t *out, LLVMValueRef operand) {
  if (!LLVMIsAConstantInt(operand) || !is_integer(LLVMTypeOf(operand)))
    return;
  LLVMTypeRef type = LLVMTypeOf(operand);
  unsigned width = LLVMGetIntTypeWidth(type);
  out[CONSTANTS_32] += width == 32;
  out[CONSTANTS_64] += width == 64;
  out[ZEROES] += LLVMIsNull(operand) != 0;
  out[ONES] +=
      width <= 64 ? LLVMConstIntGetZExtValue(operand) == 1 : operand == LLVMConstInt(type, 1, 0);
}

static void count_instruction(int64_t *out, LLVMValueRef i, LLVMOpcode opcode) {
  for (int n = 0, count = LLVMGetNumOperands(i); n < count; n++)
    count_operand(out, LLVMGetOperand(i, (unsigned)n));
#if LLVM_VERSION_MAJOR >= 22
  for (unsigned n = 1; opcode == LLVMSwitch && n < LLVMGetNumSuccessors(i); n++)
    count_operand(out, LLVMGetSwitchCaseValue(i, n)); /* These ceased to be operands in 22. */
#endif
  if (opcode == LLVMBr) {
    out[UNCONDITIONAL_BRANCHES] += !LLVMIsConditional(i);
  } else if (opcode == LLVMCall) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(i));
    out[INTEGER_CALLS] += callee && is_integer(LLVMTypeOf(i)) &&
                          LLVMGlobalGetValueType(callee) == LLVMGetCalledFunctionType(i);
  } else if (LLVMIsABinaryOperator(i)) {
    out[BINARY_WITH_CONSTANT] +=
        LLVMIsConstant(LLVMGetOperand(i, 0)) || LLVMIsConstant(LLVMGetOperand(i, 1));
  } else if (LLVMIsACastInst(i)) {
    out[UNARY]++;
  }
}

static void count_block(int64_t *out, LLVMBasicBlockRef block) {
  int64_t size = 0, phis = 0, arguments = 0;
  EACH_INSTRUCTION(i, block) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(i);
    size++;
    if (opcode == LLVMPHI) {
      phis++;
      arguments += LLVMCountIncoming(i);
    }
    count_instruction(out, i, opcode);
  }
  LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
  unsigned after = LLVMGetNumSuccessors(terminator);
  int64_t before = predecessors(block);
  for (unsigned n = 0; after > 1 && n < after; n++)
    out[CRITICAL_EDGES] += predecessors(LLVMGetSuccessor(terminator, n)) > 1;

  out[MANY_PHI_ARGUMENTS] += arguments > 5;
  out[FEW_PHI_ARGUMENTS] += arguments >= 1 && arguments <= 5;
  out[ONE_PRED] += before == 1;
  out[ONE_PRED_ONE_SUCC] += before == 1 && after == 1;
  out[ONE_PRED_TWO_SUCC] += before == 1 && after == 2;
  out[ONE_SUCC] += after == 1;
  out[TWO_PRED] += before == 2;
  out[TWO_PRED_ONE_SUCC] += before == 2 && after == 1;
  out[TWO_EACH] += before == 2 && after == 2;
  out[TWO_SUCC] += after == 2;
  out[MORE_PREDS] += before > 2;
  out[FEW_PHIS] += phis >= 1 && phis <= 3;
  out[MANY_PHIS] += phis > 3;
  out[NO_PHI] += phis == 0;
  out[BEGINS_WITH_PHI] += phis > 0;
  out[EDGES] += after;
  out[MIDDLING_BLOCKS] += size >= 15 && size <= 500;
  out[SMALL_BLOCKS] += size < 15;
  out[PHI_ARGUMENTS] += arguments;
}

void features_autophase(int64_t *out, LLVMValueRef function) {
  memset(out, 0, AUTOPHASE_LENGTH * sizeof *out);
  census counted = take_census(function);
  out[BLOCKS] = counted.blocks;
  out[INSTRUCTIONS] = counted.instructions;
  out[FUNCTIONS] = counted.functions;
  for (size_t i = 0; i < COUNT_OF(opcode_features); i++)
    out[opcode_features[i].feature] += counted.opcodes[opcode_features[i].opcode];
  EACH_BLOCK(block, function) count_block(out, block);
}
