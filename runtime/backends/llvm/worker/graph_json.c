/* Writes the graph in columns, for Programl, or as CompilerGym's nodes and links, for ProgramlJson.
 */
#include "base/json_text.h"
#include "graph.h"

#include <stddef.h>

#define ITEMS(buffer, type) ((const type *)(buffer).data)
#define LENGTH(buffer, type) ((buffer).size / sizeof(type))

static lope_bytes name_of(LLVMValueRef value) {
  lope_bytes name;
  name.data = LLVMGetValueName2(value, &name.size);
  return name;
}

#define ADD_COLUMN(out, name, buffer, type, field)                                                 \
  do {                                                                                             \
    lope_buffer_printf(out, "\"" name "\":[");                                                     \
    for (size_t i = 0; i < LENGTH(buffer, type); i++)                                              \
      json_add_count(out, i > 0 ? "," : "", ITEMS(buffer, type)[i].field);                         \
    lope_buffer_printf(out, "],");                                                                 \
  } while (0)

void graph_add_columns(lope_buffer *out, LLVMModuleRef module) {
  program_graph graph;
  graph_make(&graph, module);
  lope_buffer_printf(out, "{");
  ADD_COLUMN(out, "node_type", graph.nodes, graph_node, type);
  ADD_COLUMN(out, "node_text", graph.nodes, graph_node, text);
  ADD_COLUMN(out, "node_function", graph.nodes, graph_node, function);
  ADD_COLUMN(out, "node_block", graph.nodes, graph_node, block);
  ADD_COLUMN(out, "edge_source", graph.edges, graph_edge, source);
  ADD_COLUMN(out, "edge_target", graph.edges, graph_edge, target);
  ADD_COLUMN(out, "edge_flow", graph.edges, graph_edge, flow);
  ADD_COLUMN(out, "edge_position", graph.edges, graph_edge, position);
  lope_buffer_printf(out, "\"texts\":[");
  for (size_t i = 0; i < LENGTH(graph.texts, char *); i++) {
    lope_buffer_add(out, ",", i > 0);
    json_add_text(out, text_bytes(((char **)graph.texts.data)[i]));
  }
  lope_buffer_printf(out, "],\"functions\":[");
  EACH_FUNCTION(f, module) {
    lope_buffer_add(out, ",", LLVMGetPreviousFunction(f) != NULL);
    json_add_text(out, name_of(f));
  }
  lope_buffer_printf(out, "]}");
  graph_free(&graph);
}

/* Printing one value numbers its whole function, so the module is printed once, and each value is
 * found in that text. */
typedef struct {
  char *printed;
  address_map starts; /* Where each instruction and variable starts in it. */
} listing;

/* The next line that starts with this text, and has no space after that. */
static const char *next_line(const char *at, const char *start) {
  size_t size = strlen(start);
  while ((at = strchr(at, '\n'))) {
    at++;
    if (strncmp(at, start, size) == 0 && at[size] != ' ' && at[size] != ']')
      return at;
  }
  return "";
}

static void listing_make(listing *out, LLVMModuleRef module) {
  *out = (listing){LLVMPrintModuleToString(module), {0}};
  const char *at = out->printed;
  for (LLVMValueRef g = LLVMGetFirstGlobal(module); g && *at; g = LLVMGetNextGlobal(g)) {
    at = next_line(at, "@");
    *address_number(&out->starts, g) = *at ? (size_t)(at - out->printed) : 0;
  }
  EACH_FUNCTION(f, module) {
    EACH_BLOCK(block, f) {
      EACH_INSTRUCTION(i, block) {
        at = next_line(at, "  ");
        *address_number(&out->starts, i) = *at ? (size_t)(at - out->printed) + 2 : 0;
      }
    }
  }
}

/* A line, with those that go on with it. */
static lope_bytes statement_at(const char *start) {
  const char *end = start + strcspn(start, "\n");
  while (strncmp(end, "\n  ]", 4) == 0 || (strncmp(end, "\n    ", 5) == 0 && end[5] != '#'))
    end += 1 + strcspn(end + 1, "\n");
  return (lope_bytes){start, (size_t)(end - start)};
}

static void add_argument_name(lope_buffer *out, LLVMValueRef argument) {
  size_t unnamed = 0;
  for (LLVMValueRef p = LLVMGetPreviousParam(argument); p; p = LLVMGetPreviousParam(p))
    unnamed += name_of(p).size == 0;
  lope_buffer_printf(out, "%%%s", name_of(argument).data);
  if (name_of(argument).size == 0)
    lope_buffer_printf(out, "%zu", unnamed);
}

static void add_full_text(lope_buffer *out, listing *text, const program_graph *graph,
                          const graph_node *node) {
  size_t start = node->value ? *address_number(&text->starts, node->value) : 0;
  lope_bytes statement = start ? statement_at(text->printed + start) : text_bytes("");
  if (node->type == NODE_VARIABLE) {
    lope_buffer_printf(out, "%s ", ((char **)graph->texts.data)[node->text]);
    const char *equals = memmem(statement.data, statement.size, " = ", 3);
    if (equals)
      lope_buffer_add(out, statement.data, (size_t)(equals - statement.data));
    else if (LLVMIsAArgument(node->value))
      add_argument_name(out, node->value);
  } else if (start || !node->value) {
    lope_buffer_add(out, statement.data, statement.size);
  } else {
    char *printed = LLVMPrintValueToString(node->value);
    lope_buffer_printf(out, "%s", printed);
    LLVMDisposeMessage(printed);
  }
}

static void add_nodes(lope_buffer *out, const program_graph *graph, LLVMModuleRef module) {
  listing text;
  lope_buffer full = {0};
  listing_make(&text, module);
  for (size_t i = 0; i < LENGTH(graph->nodes, graph_node); i++) {
    const graph_node *node = &ITEMS(graph->nodes, graph_node)[i];
    json_add_count(out, i > 0 ? "},{\"block\":" : "{\"block\":", node->block);
    if (i > 0) {
      lope_buffer_clear(&full);
      add_full_text(&full, &text, graph, node);
      lope_buffer_printf(out, ",\"features\":{\"full_text\":[");
      json_add_text(out, lope_buffer_bytes(&full));
      lope_buffer_add(out, "]}", 2);
    }
    json_add_count(out, ",\"function\":", node->function);
    json_add_count(out, ",\"id\":", i);
    lope_buffer_add(out, ",\"text\":", strlen(",\"text\":"));
    json_add_text(out, text_bytes(((char **)graph->texts.data)[node->text]));
    json_add_count(out, ",\"type\":", node->type);
  }
  lope_buffer_add(out, "}", 1);
  lope_buffer_free(&full);
  LLVMDisposeMessage(text.printed);
  free(text.starts.entries);
}

/* networkx keeps one of the links between two nodes that have the same key, so each has its own. */
static void add_links(lope_buffer *out, const program_graph *graph) {
  address_map keys = {0};
  size_t nodes = LENGTH(graph->nodes, graph_node);
  for (size_t i = 0; i < LENGTH(graph->edges, graph_edge); i++) {
    const graph_edge *edge = &ITEMS(graph->edges, graph_edge)[i];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the pair is only a key. */
    size_t *key = address_number(&keys, (const void *)(edge->source * nodes + edge->target + 1));
    json_add_count(out, i > 0 ? "},{\"flow\":" : "{\"flow\":", edge->flow);
    json_add_count(out, ",\"key\":", (*key)++);
    json_add_count(out, ",\"position\":", edge->position);
    json_add_count(out, ",\"source\":", edge->source);
    json_add_count(out, ",\"target\":", edge->target);
  }
  lope_buffer_add(out, "}", graph->edges.size > 0);
  free(keys.entries);
}

void graph_add_links(lope_buffer *out, LLVMModuleRef module) {
  program_graph graph;
  graph_make(&graph, module);
  lope_buffer_printf(out, "{\"directed\":true,\"graph\":{\"function\":[");
  EACH_FUNCTION(f, module) {
    lope_buffer_printf(out, "%s{\"module\":0,\"name\":", LLVMGetPreviousFunction(f) ? "," : "");
    json_add_text(out, name_of(f));
    lope_buffer_printf(out, "}");
  }
  lope_buffer_printf(out, "],\"module\":[{\"features\":{\"llvm_data_layout\":[");
  json_add_text(out, text_bytes(LLVMGetDataLayoutStr(module)));
  lope_buffer_printf(out, "],\"llvm_target_triple\":[");
  json_add_text(out, text_bytes(LLVMGetTarget(module)));
  lope_buffer_printf(out, "]},\"name\":\"-\"}]},\"links\":[");
  add_links(out, &graph);
  lope_buffer_printf(out, "],\"multigraph\":true,\"nodes\":[");
  add_nodes(out, &graph, module);
  lope_buffer_printf(out, "]}");
  graph_free(&graph);
}
