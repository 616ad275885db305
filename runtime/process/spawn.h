/* Starting and ending a child's process group. */
#ifndef LOPE_SPAWN_H
#define LOPE_SPAWN_H

#include <lope/process.h>

#include <sys/resource.h>
#include <unistd.h>

typedef struct {
  pid_t pid; /* 0 when there is no child. */
  int lifeline;
} child;

/* `streams` become the child's descriptors 0, 1 and 2. The kernel kills its group as soon as this
 * process dies, whichever thread started it and even if the child is stopped. */
lope_status child_start(child *out, const lope_command *command, const int streams[3],
                        lope_error *err);

/* Kills the group and returns the leader's wait status, which is its own if it had exited. */
int child_end(child *started);

/* The same, and says what the leader and the children that it waited for have used. */
int child_end_measured(child *started, struct rusage *usage);

static inline void close_if_open(int *descriptor) {
  if (*descriptor >= 0)
    close(*descriptor);
  *descriptor = -1;
}

#endif
