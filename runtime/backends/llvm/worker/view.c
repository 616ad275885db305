/* What the runtime can ask to see of a module. */
#include "base/json_text.h"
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

typedef struct {
  function_print print;
  int64_t counts[INST_COUNT_LENGTH];
} counted_function;

/* Counts again only the functions whose print has changed since `kept` was made. */
static void add_sums(lope_buffer *out, const unit *loaded, lope_buffer *kept, counter *count,
                     size_t length) {
  int64_t sums[INST_COUNT_LENGTH] = {0};
  const function_print *prints = (const void *)loaded->print.functions.data;
  size_t index = 0;
  EACH_FUNCTION(f, loaded->module) {
    if (kept->size == index * sizeof(counted_function))
      lope_buffer_add(kept, &(counted_function){0}, sizeof(counted_function));
    if (kept->failed)
      abort();
    counted_function *known = (counted_function *)kept->data + index;
    function_print now = loaded->printed ? prints[index] : (function_print){0};
    if (!now.function || now.function != known->print.function || now.hash != known->print.hash)
      count(known->counts, f);
    known->print = now;
    for (size_t i = 0; i < length; i++)
      sums[i] += known->counts[i];
    index++;
  }
  lope_buffer_add(out, sums, length * sizeof *sums);
}

/* A record with the counts of each function that has a body. */
static void add_by_function(lope_buffer *out, LLVMModuleRef module, counter *count, size_t length) {
  size_t added = 0;
  lope_buffer_add(out, "{", 1);
  EACH_FUNCTION(f, module) {
    if (LLVMIsDeclaration(f))
      continue;
    int64_t counts[INST_COUNT_LENGTH];
    lope_bytes name;
    name.data = LLVMGetValueName2(f, &name.size);
    count(counts, f);
    lope_buffer_add(out, ",", added++ > 0);
    json_add_text(out, name);
    for (size_t i = 0; i < length; i++)
      json_add_count(out, i > 0 ? "," : ":[", (size_t)counts[i]);
    lope_buffer_add(out, "]", 1);
  }
  lope_buffer_add(out, "}", 1);
}

lope_status view_add(lope_buffer *out, unit *loaded, view wanted, target machine, lope_error *err) {
  int64_t numbers[1] = {0};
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
    add_sums(out, loaded, &loaded->counted[0], features_inst_count, INST_COUNT_LENGTH);
    return LOPE_OK;
  case VIEW_AUTOPHASE:
    add_sums(out, loaded, &loaded->counted[1], features_autophase, AUTOPHASE_LENGTH);
    return LOPE_OK;
  case VIEW_INST_COUNT_BY_FUNCTION:
    add_by_function(out, loaded->module, features_inst_count, INST_COUNT_LENGTH);
    return LOPE_OK;
  case VIEW_AUTOPHASE_BY_FUNCTION:
    add_by_function(out, loaded->module, features_autophase, AUTOPHASE_LENGTH);
    return LOPE_OK;
  case VIEW_GRAPH_COLUMNS:
    graph_add_columns(out, loaded->module);
    return LOPE_OK;
  case VIEW_GRAPH_LINKS:
    graph_add_links(out, loaded->module);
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
