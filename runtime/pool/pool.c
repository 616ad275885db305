#include "pool/pool.h"

#include "base/util.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

lope_status pool_init(pool *workers, const char *program, size_t count, lope_error *err) {
  *workers = (pool){.count = count};
  lope_buffer_printf(&workers->program, "%s", program);
  workers->workers = calloc(count, sizeof *workers->workers);
  if (!workers->workers || workers->program.failed) {
    lope_buffer_free(&workers->program);
    free(workers->workers);
    return out_of_memory(err);
  }
  for (size_t i = 0; i < count; i++)
    workers->workers[i] = (worker){.index = i, .socket = -1, .log = -1};
  pthread_mutex_init(&workers->lock, NULL);
  pthread_cond_init(&workers->returned, NULL);
  return LOPE_OK;
}

void pool_destroy(pool *workers) {
  for (size_t i = 0; i < workers->count; i++) {
    worker_stop(&workers->workers[i]);
    lope_buffer_free(&workers->workers[i].request);
    lope_buffer_free(&workers->workers[i].inbox.bytes);
  }
  free(workers->workers);
  lope_buffer_free(&workers->program);
  pthread_cond_destroy(&workers->returned);
  pthread_mutex_destroy(&workers->lock);
}

worker *pool_borrow(pool *workers, size_t preferred, bool insist, patience wait, lope_error *err) {
  pthread_mutex_lock(&workers->lock);
  while (!is_cancelled(wait)) {
    for (size_t i = 0; i < (insist ? 1 : workers->count); i++) {
      worker *found = &workers->workers[(preferred + i) % workers->count];
      if (!found->lent) {
        found->lent = true;
        pthread_mutex_unlock(&workers->lock);
        return found;
      }
    }
    double soon = lope_clock() + 0.02, seconds = floor(soon);
    struct timespec until = {(time_t)seconds, (long)((soon - seconds) * 1e9)};
    pthread_cond_clockwait(&workers->returned, &workers->lock, CLOCK_MONOTONIC, &until);
  }
  pthread_mutex_unlock(&workers->lock);
  lope_fail(err, LOPE_EINTERRUPTED, "interrupted");
  return NULL;
}

void pool_return(pool *workers, worker *lent) {
  pthread_mutex_lock(&workers->lock);
  lent->lent = false;
  pthread_cond_broadcast(&workers->returned);
  pthread_mutex_unlock(&workers->lock);
}

void worker_stop(worker *lent) {
  child_end(&lent->child);
  close_if_open(&lent->socket);
  close_if_open(&lent->log);
  lope_buffer_clear(&lent->inbox.bytes);
  lent->inbox.used = 0;
  lent->generation++;
}

/* A worker talks on descriptor 0. What LLVM prints goes to a file in memory, read on a crash. */
static lope_status worker_start(pool *workers, worker *lent, lope_error *err) {
  int pair[2];
  lent->log = memfd_create("lope-worker", MFD_CLOEXEC);
  if (lent->log < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
    lope_fail(err, LOPE_EIO, "cannot start a worker: %m");
    worker_stop(lent);
    return LOPE_EIO;
  }
  fcntl(lent->log, F_SETFL, O_APPEND);
  lent->socket = pair[0];
  struct timeval slice = {0, 20000}; /* How soon a wait notices a deadline or a cancellation. */
  setsockopt(lent->socket, SOL_SOCKET, SO_RCVTIMEO, &slice, sizeof slice);
  setsockopt(lent->socket, SOL_SOCKET, SO_SNDTIMEO, &slice, sizeof slice);

  const char *argv[] = {workers->program.data, NULL};
  lope_status status =
      child_start(&lent->child, &(lope_command){.argv = argv, .environment = workers->environment},
                  (int[]){pair[1], lent->log, lent->log}, err);
  close(pair[1]);
  if (status != LOPE_OK)
    worker_stop(lent);
  return status;
}

static lope_status explain_death(worker *lent, lope_error *err) {
  int status = child_end(&lent->child);
  char log[600] = "";
  off_t end = lseek(lent->log, 0, SEEK_END), room = sizeof log - 1;
  if (pread(lent->log, log, (size_t)room, end > room ? end - room : 0) < 0)
    log[0] = '\0';
  worker_stop(lent);

  const char *colon = log[0] ? ": " : "";
  lent->vanished = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  if (WIFSIGNALED(status))
    return lope_fail(err, LOPE_ECRASH, "the compiler died of SIG%s%s%s",
                     sigabbrev_np(WTERMSIG(status)), colon, log);
  if (WEXITSTATUS(status) == WIRE_EXIT_MEMORY)
    return lope_fail(err, LOPE_EMEMORY, "the compiler passed its memory limit");
  return lope_fail(err, LOPE_ECRASH, "the compiler exited with status %d%s%s", WEXITSTATUS(status),
                   colon, log);
}

static lope_status keep_waiting(worker *lent, patience wait, double started, lope_error *err) {
  bool cancelled = is_cancelled(wait);
  if (!cancelled && lope_clock() - started < wait.seconds)
    return LOPE_OK;
  worker_stop(lent);
  if (cancelled)
    return lope_fail(err, LOPE_EINTERRUPTED, "interrupted");
  return lope_fail(err, LOPE_ETIMEOUT, "the compiler passed its time limit of %g s", wait.seconds);
}

lope_status worker_send(pool *workers, worker *lent, patience wait, lope_error *err) {
  lent->vanished = false;
  if (!wire_finish(&lent->request)) {
    worker_stop(lent); /* The caller has recorded what this request would have loaded. */
    return lope_fail(err, LOPE_ENOMEM, "the request is too large for a worker");
  }
  lope_status status = lent->child.pid ? LOPE_OK : worker_start(workers, lent, err);
  double started = lope_clock();
  lope_bytes rest = lope_buffer_bytes(&lent->request);
  while (status == LOPE_OK && rest.size > 0) {
    ssize_t sent = send(lent->socket, rest.data, rest.size, MSG_NOSIGNAL);
    if (sent >= 0)
      rest = (lope_bytes){rest.data + sent, rest.size - (size_t)sent};
    else if (errno == EAGAIN || errno == EINTR)
      status = keep_waiting(lent, wait, started, err);
    else
      status = explain_death(lent, err);
  }
  return status;
}

static lope_status worker_receive(wire_reader *out, worker *lent, patience wait, lope_error *err) {
  double started = lope_clock();
  for (;;) {
    wire_progress progress = wire_receive(out, &lent->inbox, lent->socket, 0);
    if (progress == WIRE_READY)
      return LOPE_OK;
    lope_status status =
        progress == WIRE_BROKEN ? explain_death(lent, err) : keep_waiting(lent, wait, started, err);
    if (status != LOPE_OK)
      return status;
  }
}

lope_status worker_reply(wire_reader *out, worker *lent, patience wait, lope_error *err) {
  lope_status status = worker_receive(out, lent, wait, err);
  if (status != LOPE_OK)
    return status;
  uint64_t reported = wire_number(out);
  if (out->failed || reported > LOPE_ECODEGEN) {
    worker_stop(lent);
    return lope_fail(err, LOPE_ECRASH, "the compiler sent a garbled reply");
  }
  if (reported == LOPE_OK)
    return LOPE_OK;
  return lope_fail(err, (lope_status)reported, "%s", wire_bytes(out).data);
}
