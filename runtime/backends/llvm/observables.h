/* How each observation of the LLVM backend is made. */
#ifndef LOPE_OBSERVABLES_H
#define LOPE_OBSERVABLES_H

#include "backends/llvm/protocol.h"

#include <lope/spaces.h>

struct state;
struct observable;

/* Appends the observation that a worker's view gives. */
typedef lope_status converter(lope_buffer *out, const struct state *at, lope_bytes seen,
                              lope_error *err);
/* Appends an observation that no one view gives. */
typedef lope_status observer(lope_buffer *out, struct state *at, const struct observable *wanted,
                             lope_error *err);

typedef struct observable {
  const char *name;
  lope_observation_details details;
  bool varies, platform_dependent;
  view view;
  converter *convert;   /* NULL where the view is the observation. */
  const char *baseline; /* If set, it observes the program after this pipeline, not the state. */
  observer *observe;    /* If set, in place of the view. */
} observable;

/* spaces.c */
extern const observable observables[];
extern const size_t observable_count;
enum { OBSERVE_COUNT = 2 }; /* IrInstructionCount */

/* labels.c */
extern const char *const inst_count_labels[INST_COUNT_LENGTH];
extern const char *const autophase_labels[AUTOPHASE_LENGTH];

/* derived.c */
converter derive_text_size, derive_size, derive_function_sizes, derive_sha1, derive_file;
converter derive_inst_count_record, derive_autophase_record, derive_shares, derive_shares_record;

/* lexer.c */
converter derive_tokens, derive_token_tuples;

/* machine.c */
observer observe_cpu;

/* programs.c */
observer observe_buildable, observe_runnable, observe_linked_size;
observer observe_build_times, observe_run_times;

#endif
