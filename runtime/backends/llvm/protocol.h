/* What the runtime asks of lope-worker. A worker keeps modules in numbered slots and decides
 * nothing: the runtime remembers what each slot holds.
 *
 * A request is: operation, memory limit, CPU, features, ABI, the driver's options, and then
 *
 *   OP_STEP   position, verify, actions, views one reply: effect, instructions, each view
 *   OP_PROBE  position, view, lists of actions one empty reply, then one for each list: a value
 *   OP_BUILD  program, options, attributes, pipeline, script, view  one reply: a value
 *
 * A position is: slot, whether to load, the program if so, and actions to replay. After each of
 * those comes its number in the episode if it is to be verified, and else 0. Lists start with their
 * length, and options are joined by newlines. Every reply starts with a lope_status, and after a
 * failure holds only a message. */
#ifndef LOPE_PROTOCOL_H
#define LOPE_PROTOCOL_H

#include <stdbool.h>

enum { OP_STEP, OP_PROBE, OP_BUILD };

enum { SLOT_COUNT = 32, INST_COUNT_LENGTH = 70, AUTOPHASE_LENGTH = 56 };

/* What actions did to a module. The order of use lists is no part of the program, but it steers
 * later passes. */
typedef enum { EFFECT_NONE, EFFECT_USE_ORDER, EFFECT_CHANGE } effect;

/* What a worker can tell of a module. */
typedef enum {
  VIEW_IR,
  VIEW_BITCODE,
  VIEW_COUNT,
  VIEW_INST_COUNT,
  VIEW_AUTOPHASE,
  VIEW_SUMMARY,
  VIEW_OBJECT,
  VIEW_LOWERED_OBJECT, /* After the fewest passes that let code generation succeed. */
  VIEW_ASSEMBLY,
  VIEW_GRAPH_COLUMNS,
  VIEW_GRAPH_LINKS,
  VIEW_INST_COUNT_BY_FUNCTION,
  VIEW_AUTOPHASE_BY_FUNCTION,
} view;

/* Generating code changes the module and latches options, so only a forked child of a worker does
 * it, and OP_STEP cannot. */
static inline bool view_generates_code(view wanted) {
  return wanted == VIEW_OBJECT || wanted == VIEW_LOWERED_OBJECT || wanted == VIEW_ASSEMBLY;
}

#endif
