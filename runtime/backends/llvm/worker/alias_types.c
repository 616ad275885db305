/* The `types` line of a ModuleSummary: which alias types a function's loads and stores have.
 *
 * LLVM's mergefunc takes two functions for the same although their accesses have different alias
 * types. The line holds a digest of those types in their order, or 0 if there are none, and then
 * the functions whose code may be inlined among them. llvm/alias_types.lua makes classes of it. */
#include "worker.h"

#include <inttypes.h>
#include <xxhash.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* A node of metadata is unique in its context. Its number stands for it the same way in each run.
 */
struct alias_type {
  uintptr_t address;
  unsigned number;
  UT_hash_handle hh;
};

/* Gives 0 if memory runs out. */
static unsigned number_of(alias_type **known, LLVMValueRef node) {
  uintptr_t address = (uintptr_t)node;
  alias_type *type;
  HASH_FIND(hh, *known, &address, sizeof address, type);
  if (type)
    return type->number;
  type = calloc(1, sizeof *type);
  if (!type)
    return 0;
  type->address = address;
  type->number = HASH_COUNT(*known) + 1;
  HASH_ADD(hh, *known, address, sizeof address, type);
  if (type->hh.tbl)
    return type->number;
  free(type);
  return 0;
}

void alias_types_free(alias_type *known) {
  alias_type *type = known;
  HASH_CLEAR(hh, known);
  while (type) {
    alias_type *next = type->hh.next;
    free(type);
    type = next;
  }
}

/* Whether it is a local variable that no pointer can reach, so that its type decides nothing. */
static bool is_plain_local(LLVMValueRef address) {
  if (!LLVMIsAAllocaInst(address))
    return false;
  for (LLVMUseRef use = LLVMGetFirstUse(address); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    bool is_stored_to = LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) != address;
    bool is_marker = LLVMIsAIntrinsicInst(user) && !LLVMIsAMemIntrinsic(user);
    if (!LLVMIsALoadInst(user) && !is_stored_to && !is_marker)
      return false;
  }
  return true;
}

static bool uses_plain_local(LLVMValueRef instruction) {
  if (LLVMIsALoadInst(instruction))
    return is_plain_local(LLVMGetOperand(instruction, 0));
  return LLVMIsAStoreInst(instruction) && is_plain_local(LLVMGetOperand(instruction, 1));
}

/* A `restrict` parameter becomes an alias scope wherever its function is inlined. */
static void add_restricted(lope_buffer *accesses, LLVMValueRef function) {
  unsigned noalias = LLVMGetEnumAttributeKindForName("noalias", strlen("noalias"));
  for (unsigned n = 1; n <= LLVMCountParams(function); n++)
    if (LLVMGetEnumAttributeAtIndex(function, n, noalias))
      lope_buffer_printf(accesses, "restrict %u;", n);
}

void alias_types_add(lope_buffer *out, alias_type **known, LLVMValueRef function) {
  static const char *const names[] = {"tbaa", "tbaa.struct", "alias.scope", "noalias"};
  LLVMContextRef context = LLVMGetModuleContext(LLVMGetGlobalParent(function));
  unsigned kinds[COUNT_OF(names)];
  for (size_t k = 0; k < COUNT_OF(names); k++)
    kinds[k] = LLVMGetMDKindIDInContext(context, names[k], strlen(names[k]));

  lope_buffer accesses = {0}, named = {0};
  size_t named_count = 0;
  add_restricted(&accesses, function);
  EACH_BLOCK(block, function) {
    EACH_INSTRUCTION(i, block) {
      for (size_t k = 0; k < COUNT_OF(kinds); k++) {
        LLVMValueRef node = LLVMGetMetadata(i, kinds[k]);
        if (!node || uses_plain_local(i))
          continue;
        unsigned number = number_of(known, node);
        out->failed |= number == 0;
        lope_buffer_printf(&accesses, "%d %zu %u %zu;", LLVMGetInstructionOpcode(i), k, number,
                           named_count);
      }
      for (int n = 0; n < LLVMGetNumOperands(i); n++) {
        LLVMValueRef operand = LLVMGetOperand(i, (unsigned)n);
        if (LLVMIsAGlobalAlias(operand))
          operand = LLVMAliasGetAliasee(operand);
        if (LLVMIsAFunction(operand) && !LLVMIsDeclaration(operand)) {
          lope_buffer_printf(&named, "\t%s", summary_name(operand));
          named_count++;
        }
      }
    }
  }
  lope_bytes listed = lope_buffer_bytes(&accesses);
  uint64_t digest = listed.size ? XXH3_64bits(listed.data, listed.size) : 0;
  lope_buffer_printf(out, "types\t%u\t%" PRIx64 "\t%s\n", LLVMCountParams(function), digest,
                     lope_buffer_bytes(&named).data);
  out->failed |= accesses.failed || named.failed;
  lope_buffer_free(&accesses);
  lope_buffer_free(&named);
}
