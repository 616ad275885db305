/* A module as ProGraML's graph: instructions, variables and constants, joined by control, data and
 * calls. graph.c makes it, and graph_json.c writes it. */
#ifndef LOPE_GRAPH_H
#define LOPE_GRAPH_H

#include "worker.h"

typedef enum { NODE_INSTRUCTION, NODE_VARIABLE, NODE_CONSTANT } node_type;
typedef enum { FLOW_CONTROL, FLOW_DATA, FLOW_CALL } edge_flow;

typedef struct {
  node_type type;
  size_t function, block;
  size_t text;        /* Its opcode or its type, as an index of `texts`. */
  LLVMValueRef value; /* NULL for the root and for a function without a body. */
} graph_node;

typedef struct {
  edge_flow flow;
  size_t position, source, target;
} graph_edge;

/* Numbers by address. */
typedef struct {
  struct address_entry {
    const void *key;
    size_t number;
  } *entries;
  size_t capacity, count;
} address_map;

/* The number for a key, which is 0 until it is set. The pointer is valid until the next call. */
size_t *address_number(address_map *map, const void *key);

typedef struct {
  lope_buffer nodes, edges; /* Of graph_node and of graph_edge. */
  lope_buffer texts;        /* Of char *, for LLVMDisposeMessage. */
  size_t blocks;
  address_map numbers; /* The node of each value, and the text of each type, plus one. */
} program_graph;

void graph_make(program_graph *out, LLVMModuleRef module);
void graph_free(program_graph *graph);

#endif
