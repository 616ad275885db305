/* Warm worker processes, lent to one thread at a time. A worker that fails is killed, and its
 * replacement starts with the next request. */
#ifndef LOPE_POOL_H
#define LOPE_POOL_H

#include "pool/wire.h"
#include "process/run.h"
#include "process/spawn.h"

#include <pthread.h>

typedef struct {
  size_t index;
  bool lent;
  child child;
  int socket, log;
  uint64_t generation; /* Changes whenever the process, and so all it held, is lost. */
  bool vanished;       /* Its last failure was a SIGKILL from elsewhere. */
  lope_buffer request;
  wire_inbox inbox;
} worker;

typedef struct {
  lope_buffer program;
  const char *const *environment; /* Additions for each worker, as in lope_command. */
  worker *workers;
  size_t count;
  pthread_mutex_t lock;
  pthread_cond_t returned;
} pool;

lope_status pool_init(pool *workers, const char *program, size_t count, lope_error *err);
void pool_destroy(pool *workers);

/* Lends the preferred worker if it is free, and otherwise any other unless `insist` is set. Gives
 * NULL if the wait is cancelled. */
worker *pool_borrow(pool *workers, size_t preferred, bool insist, patience wait, lope_error *err);
void pool_return(pool *workers, worker *lent);

/* Sends `lent->request`. The time limit is for each message. */
lope_status worker_send(pool *workers, worker *lent, patience wait, lope_error *err);
/* Receives a message that starts with a status. A failure of the worker's own is the call's. */
lope_status worker_reply(wire_reader *out, worker *lent, patience wait, lope_error *err);
void worker_stop(worker *lent);

#endif
