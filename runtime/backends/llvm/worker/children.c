/* The processes that do what would leave marks in a worker's globals. If one fails, the worker dies
 * in the same way, so the runtime has one kind of failure to handle. */
#include "pool/wire.h"
#include "worker.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A standing child is replaced after so many requests, which bounds what LLVM leaks in it. */
#define MOST_REQUESTS 500

static struct {
  pid_t pid; /* 0 while there is none. */
  int socket, served;
  uint64_t key;
} standing;

static void die(const char *call) {
  perror(call);
  _exit(EXIT_FAILURE);
}

static pid_t start(void) {
  pid_t pid = fork();
  if (pid < 0)
    die("fork");
  if (pid == 0) {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* It ends too soon to repay clearing huge pages. */
    watchdog_start();
  }
  return pid;
}

static void await(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
    continue;
  if (WIFSIGNALED(status)) {
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  if (status != 0)
    _exit(WEXITSTATUS(status));
}

bool in_child(void) {
  pid_t pid = start();
  if (pid > 0)
    await(pid);
  return pid == 0;
}

/* The child's side: it answers the runtime itself, and then sends its parent one byte. */
static void stand(int socket, request_server *serve) {
  wire_inbox inbox = {0};
  wire_reader request;
  wire_progress progress;
  while ((progress = wire_receive(&request, &inbox, socket, 0)) != WIRE_BROKEN) {
    if (progress == WIRE_WAITING)
      continue;
    serve(&request);
    if (send(socket, "", 1, MSG_NOSIGNAL) != 1)
      break;
  }
  _exit(EXIT_SUCCESS);
}

static void dismiss_standing(void) {
  if (standing.pid == 0)
    return;
  close(standing.socket);
  await(standing.pid);
  standing.pid = 0;
}

static void start_standing(uint64_t key, request_server *serve) {
  int ends[2];
  dismiss_standing();
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
    die("socketpair");
  standing.pid = start();
  close(ends[standing.pid == 0 ? 0 : 1]);
  if (standing.pid == 0)
    stand(ends[1], serve);
  standing.socket = ends[0];
  standing.key = key;
  standing.served = 0;
}

static bool relay(lope_bytes request) {
  static lope_buffer message;
  wire_begin(&message);
  lope_buffer_add(&message, request.data, request.size);
  if (!wire_finish(&message) || !wire_send(&message, standing.socket))
    return false;
  char done;
  ssize_t size;
  while ((size = recv(standing.socket, &done, 1, 0)) < 0 && errno == EINTR)
    continue;
  return size == 1;
}

bool in_standing_child(uint64_t key, lope_bytes request, request_server *serve) {
  static uint64_t last_key;
  bool is_repeated = key == last_key;
  last_key = key;
  if (standing.pid == 0 || standing.key != key) {
    if (!is_repeated)
      return false;
    start_standing(key, serve);
  }
  if (!relay(request)) {
    dismiss_standing();
    _exit(EXIT_FAILURE);
  }
  if (++standing.served == MOST_REQUESTS)
    dismiss_standing();
  return true;
}
