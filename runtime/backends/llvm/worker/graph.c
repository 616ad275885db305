#include "graph.h"

#define ROOT 0

size_t *address_number(address_map *map, const void *key) {
  if (2 * map->count >= map->capacity) {
    address_map larger = {.capacity = map->capacity ? 4 * map->capacity : 1024};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
      abort();
    for (size_t i = 0; i < map->capacity; i++) {
      size_t at = (uintptr_t)map->entries[i].key * 0x9e3779b97f4a7c15U >> 32;
      while (map->entries[i].key && larger.entries[at % larger.capacity].key)
        at++;
      if (map->entries[i].key)
        larger.entries[at % larger.capacity] = map->entries[i];
    }
    free(map->entries);
    larger.count = map->count;
    *map = larger;
  }
  for (size_t at = (uintptr_t)key * 0x9e3779b97f4a7c15U >> 32;; at++) {
    struct address_entry *entry = &map->entries[at % map->capacity];
    map->count += !entry->key;
    if (!entry->key || entry->key == key) {
      entry->key = key;
      return &entry->number;
    }
  }
}

static size_t add_text(program_graph *graph, char *text) {
  lope_buffer_add(&graph->texts, (const void *)&text, sizeof text);
  return graph->texts.size / sizeof text - 1;
}

/* A word is known by the address of its constant. */
static size_t word_text(program_graph *graph, const char *word) {
  size_t *known = address_number(&graph->numbers, word);
  if (!*known)
    *known = add_text(graph, LLVMCreateMessage(word)) + 1;
  return *known - 1;
}

static size_t type_text(program_graph *graph, LLVMValueRef value) {
  size_t *known = address_number(&graph->numbers, LLVMTypeOf(value));
  if (!*known)
    *known = add_text(graph, LLVMPrintTypeToString(LLVMTypeOf(value))) + 1;
  return *known - 1;
}

static size_t add_node(program_graph *graph, graph_node added) {
  lope_buffer_add(&graph->nodes, &added, sizeof added);
  return graph->nodes.size / sizeof added - 1;
}

static void add_edge(program_graph *graph, edge_flow flow, size_t position, size_t source,
                     size_t target) {
  lope_buffer_add(&graph->edges, &(graph_edge){flow, position, source, target}, sizeof(graph_edge));
}

static size_t node_of(program_graph *graph, const void *value) {
  return *address_number(&graph->numbers, value) - 1;
}

/* Each use of an instruction has a variable of its own. An argument or a constant has one node. */
static void add_operand(program_graph *graph, LLVMValueRef operand, size_t position, size_t user) {
  graph_node of_user = ((const graph_node *)graph->nodes.data)[user];
  bool is_constant = LLVMIsConstant(operand) && !LLVMIsAFunction(operand);
  if (!is_constant && !LLVMIsAInstruction(operand) && !LLVMIsAArgument(operand))
    return;
  size_t source = LLVMIsAInstruction(operand) ? SIZE_MAX : node_of(graph, operand);
  if (source == SIZE_MAX) {
    source = add_node(graph, (graph_node){is_constant ? NODE_CONSTANT : NODE_VARIABLE,
                                          is_constant ? 0 : of_user.function, of_user.block,
                                          type_text(graph, operand), operand});
    if (LLVMIsAInstruction(operand))
      add_edge(graph, FLOW_DATA, 0, node_of(graph, operand), source);
    else
      *address_number(&graph->numbers, operand) = source + 1;
  }
  add_edge(graph, FLOW_DATA, position, source, user);
}

static void add_operands(program_graph *graph, LLVMValueRef i) {
  size_t user = node_of(graph, i);
  for (unsigned n = 0, count = (unsigned)LLVMGetNumOperands(i); n < count; n++)
    add_operand(graph, LLVMGetOperand(i, n), n, user);
#if LLVM_VERSION_MAJOR >=                                                                          \
    22 /* These ceased to be operands, and keep the positions that they had. */
  for (unsigned n = 1; LLVMIsASwitchInst(i) && n < LLVMGetNumSuccessors(i); n++)
    add_operand(graph, LLVMGetSwitchCaseValue(i, n), 2 * (size_t)n, user);
#endif
}

static size_t entry_of(program_graph *graph, LLVMValueRef function) {
  if (LLVMIsDeclaration(function))
    return node_of(graph, function);
  return node_of(graph, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
}

/* A call goes to the entry, and comes back from every block without a successor. */
static void add_call(program_graph *graph, size_t caller, LLVMValueRef callee) {
  add_edge(graph, FLOW_CALL, 0, caller, entry_of(graph, callee));
  if (LLVMIsDeclaration(callee))
    add_edge(graph, FLOW_CALL, 0, entry_of(graph, callee), caller);
  EACH_BLOCK(block, callee) {
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    if (LLVMGetNumSuccessors(last) == 0)
      add_edge(graph, FLOW_CALL, 0, node_of(graph, last), caller);
  }
}

static void add_flows(program_graph *graph, LLVMValueRef i) {
  size_t from = node_of(graph, i);
  LLVMValueRef next = LLVMGetNextInstruction(i);
  if (next)
    add_edge(graph, FLOW_CONTROL, 0, from, node_of(graph, next));
  for (unsigned n = 0; !next && n < LLVMGetNumSuccessors(i); n++)
    add_edge(graph, FLOW_CONTROL, 0, from,
             node_of(graph, LLVMGetFirstInstruction(LLVMGetSuccessor(i, n))));
  add_operands(graph, i);
  if (LLVMIsACallInst(i) && LLVMIsAFunction(LLVMGetCalledValue(i)))
    add_call(graph, from, LLVMGetCalledValue(i));
}

static const char *opcode_name(LLVMOpcode opcode) {
  static const char *const names[] = {"",
                                      "ret",
                                      "br",
                                      "switch",
                                      "indirectbr",
                                      "invoke",
                                      "",
                                      "unreachable",
                                      "add",
                                      "fadd",
                                      "sub",
                                      "fsub",
                                      "mul",
                                      "fmul",
                                      "udiv",
                                      "sdiv",
                                      "fdiv",
                                      "urem",
                                      "srem",
                                      "frem",
                                      "shl",
                                      "lshr",
                                      "ashr",
                                      "and",
                                      "or",
                                      "xor",
                                      "alloca",
                                      "load",
                                      "store",
                                      "getelementptr",
                                      "trunc",
                                      "zext",
                                      "sext",
                                      "fptoui",
                                      "fptosi",
                                      "uitofp",
                                      "sitofp",
                                      "fptrunc",
                                      "fpext",
                                      "ptrtoint",
                                      "inttoptr",
                                      "bitcast",
                                      "icmp",
                                      "fcmp",
                                      "phi",
                                      "call",
                                      "select",
                                      "",
                                      "",
                                      "va_arg",
                                      "extractelement",
                                      "insertelement",
                                      "shufflevector",
                                      "extractvalue",
                                      "insertvalue",
                                      "fence",
                                      "cmpxchg",
                                      "atomicrmw",
                                      "resume",
                                      "landingpad",
                                      "addrspacecast",
                                      "cleanupret",
                                      "catchret",
                                      "catchpad",
                                      "cleanuppad",
                                      "catchswitch",
                                      "fneg",
                                      "callbr",
                                      "freeze",
                                      "ptrtoaddr"};
  return names[(size_t)opcode < COUNT_OF(names) ? opcode : 0];
}

void graph_make(program_graph *out, LLVMModuleRef module) {
  *out = (program_graph){0};
  add_node(out, (graph_node){.text = word_text(out, "[external]")});
  size_t function = 0;
  EACH_FUNCTION(f, module) {
    if (LLVMIsDeclaration(f)) {
      graph_node stub = {NODE_INSTRUCTION, function, out->blocks,
                         word_text(out, "; undefined function"), NULL};
      *address_number(&out->numbers, f) = add_node(out, stub) + 1;
    }
    EACH_BLOCK(block, f) {
      EACH_INSTRUCTION(i, block) {
        size_t text = word_text(out, opcode_name(LLVMGetInstructionOpcode(i)));
        size_t added =
            add_node(out, (graph_node){NODE_INSTRUCTION, function, out->blocks, text, i});
        *address_number(&out->numbers, i) = added + 1;
      }
      out->blocks++;
    }
    function++;
  }
  if (out->nodes.failed)
    abort();
  EACH_FUNCTION(f, module) {
    add_call(out, ROOT, f);
    EACH_BLOCK(block, f) { EACH_INSTRUCTION(i, block) add_flows(out, i); }
  }
  if (out->nodes.failed || out->edges.failed || out->texts.failed)
    abort();
}

void graph_free(program_graph *graph) {
  for (size_t i = 0; i < graph->texts.size / sizeof(char *); i++)
    LLVMDisposeMessage(((char **)graph->texts.data)[i]);
  lope_buffer_free(&graph->texts);
  lope_buffer_free(&graph->nodes);
  lope_buffer_free(&graph->edges);
  free(graph->numbers.entries);
}
