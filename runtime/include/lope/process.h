/* Child processes and scratch folders that do not outlive their owner. */
#ifndef LOPE_PROCESS_H
#define LOPE_PROCESS_H

#include <lope/base.h>

LOPE_BEGIN_C

typedef struct lope_process lope_process;

typedef struct {
  const char *const *argv;        /* Ends with NULL. argv[0] is looked for on PATH. */
  const char *const *environment; /* NAME=VALUE additions, ending with NULL. May be NULL. */
  const char *directory;          /* May be NULL. */
  lope_bytes input;
  bool interactive;    /* Standard input stays open for lope_process_write. */
  double time_limit;   /* Seconds; 0 for none. */
  size_t output_limit; /* Bytes kept of each stream. The rest is read and dropped. */
} lope_command;

typedef struct {
  bool finished, timed_out, truncated;
  int exit_code; /* -1 after a signal. */
  int signal;
  double seconds;
  lope_buffer output, errors;
  uint64_t output_hash; /* Of all standard output, kept or not. */
  double processor_seconds;
  long waits; /* How often it slept, or waited for input, a thread or a child. */
} lope_process_state;

/* The child leads a new process group. The whole group is killed when the leader exits, when its
 * time is up, when it is freed, and when this process dies in any way. */
LOPE_API lope_status lope_process_start(lope_process **out, const lope_command *command,
                                        lope_error *err);

/* Collects output until one of the processes finishes, an interactive one writes, a signal
 * arrives or `seconds` pass. */
LOPE_API void lope_process_poll(lope_process *const *processes, size_t count, double seconds);

/* The process owns the state. The caller may clear `output` to consume it. */
LOPE_API lope_process_state *lope_process_status(lope_process *process);

/* Queues bytes for an interactive process; polling sends them. */
LOPE_API void lope_process_write(lope_process *process, lope_bytes bytes);

LOPE_API int lope_process_id(const lope_process *process);

/* Accepts NULL. */
LOPE_API void lope_process_free(lope_process *process);

typedef struct lope_scratch lope_scratch;

/* A private folder under $TMPDIR, held by a lock that ends with this process. */
LOPE_API lope_status lope_scratch_new(lope_scratch **out, lope_error *err);
LOPE_API const char *lope_scratch_path(const lope_scratch *scratch);
/* Removes the folder and all in it. Accepts NULL. */
LOPE_API void lope_scratch_free(lope_scratch *scratch);
/* Removes the scratch folders of processes that were killed. */
LOPE_API void lope_scratch_sweep(void);

/* Removes a file or a folder and all in it, following no link. An absent path is no error. */
LOPE_API lope_status lope_remove_tree(const char *path, lope_error *err);

LOPE_END_C

#endif
