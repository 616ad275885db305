/* Commands that run beside the caller, with bounded time and output. */
#include "base/util.h"
#include "process/spawn.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { INPUT, OUTPUT, ERRORS, EXIT, CHANNELS };

struct lope_process {
  child child;
  int channels[CHANNELS];
  bool interactive;
  double started, deadline;
  size_t output_limit;
  XXH64_state_t hash;
  lope_buffer unsent;
  lope_process_state state;
};

static bool open_input(int *theirs, lope_process *process, const lope_command *command) {
  if (command->interactive) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
      return false;
    *theirs = pair[0];
    process->channels[INPUT] = pair[1];
    lope_process_write(process, command->input);
    return true;
  }
  *theirs = memfd_create("input", MFD_CLOEXEC);
  return *theirs >= 0 &&
         (command->input.size == 0 || pwrite(*theirs, command->input.data, command->input.size,
                                             0) == (ssize_t)command->input.size);
}

static bool open_output(int *theirs, int *ours) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return false;
  *ours = ends[0];
  *theirs = ends[1];
  return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

lope_status lope_process_start(lope_process **out, const lope_command *command, lope_error *err) {
  *out = NULL;
  if (!command->argv[0])
    return lope_fail(err, LOPE_EINVAL, "the command is empty");
  lope_process *process = malloc(sizeof *process);
  if (!process)
    return out_of_memory(err);
  *process = (lope_process){.channels = {-1, -1, -1, -1},
                            .interactive = command->interactive,
                            .output_limit = command->output_limit};
  XXH64_reset(&process->hash, 0);

  lope_status status;
  int streams[3] = {-1, -1, -1};
  if (open_input(&streams[INPUT], process, command) &&
      open_output(&streams[OUTPUT], &process->channels[OUTPUT]) &&
      open_output(&streams[ERRORS], &process->channels[ERRORS])) {
    process->started = lope_clock();
    process->deadline = command->time_limit > 0 ? process->started + command->time_limit : INFINITY;
    status = child_start(&process->child, command, streams, err);
  } else {
    status = lope_fail(err, LOPE_EIO, "cannot run '%s': %m", command->argv[0]);
  }
  for (int i = 0; i < 3; i++)
    close_if_open(&streams[i]);
  if (status != LOPE_OK) {
    lope_process_free(process);
    return status;
  }
  /* Without pidfd (before Linux 5.3), polling looks every millisecond instead. */
  process->channels[EXIT] = (int)syscall(SYS_pidfd_open, process->child.pid, 0);
  *out = process;
  return LOPE_OK;
}

/* Reads what is waiting, up to a pipe's greatest capacity, and says whether there was any. */
static bool drain(lope_process *process, int channel) {
  lope_buffer *kept = channel == OUTPUT ? &process->state.output : &process->state.errors;
  char chunk[1 << 16];
  bool any = false;
  for (int round = 0; round < 17 && process->channels[channel] >= 0; round++) {
    ssize_t size = read(process->channels[channel], chunk, sizeof chunk);
    if (size == 0)
      close_if_open(&process->channels[channel]);
    if (size <= 0)
      break;
    any = true;
    if (channel == OUTPUT)
      XXH64_update(&process->hash, chunk, (size_t)size);
    size_t room = process->output_limit - kept->size;
    lope_buffer_add(kept, chunk, (size_t)size < room ? (size_t)size : room);
    if (channel == OUTPUT && (size_t)size > room)
      process->state.truncated = true;
  }
  return any;
}

static void send_unsent(lope_process *process) {
  lope_buffer *unsent = &process->unsent;
  if (unsent->size == 0)
    return;
  ssize_t sent =
      send(process->channels[INPUT], unsent->data, unsent->size, MSG_NOSIGNAL | MSG_DONTWAIT);
  if (sent < 0) {
    if (errno != EAGAIN && errno != EINTR)
      lope_buffer_clear(unsent);
    return;
  }
  unsent->size -= (size_t)sent;
  memmove(unsent->data, unsent->data + sent, unsent->size + 1);
}

static bool has_exited(const lope_process *process) {
  siginfo_t info = {0};
  return waitid(P_PID, (id_t)process->child.pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

/* Does what is due, and says whether the caller should hear of it. */
static bool tend(lope_process *process) {
  lope_process_state *state = &process->state;
  if (state->finished)
    return true;
  bool exited = has_exited(process);
  double now = lope_clock();
  if (!exited && now < process->deadline) {
    send_unsent(process);
    drain(process, ERRORS);
    return drain(process, OUTPUT) && process->interactive;
  }
  struct rusage usage = {0};
  int status = child_end_measured(&process->child, &usage);
  drain(process, OUTPUT);
  drain(process, ERRORS);
  for (int i = 0; i < CHANNELS; i++)
    close_if_open(&process->channels[i]);
  state->finished = true;
  state->timed_out = !exited;
  state->seconds = now - process->started;
  state->processor_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                             (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
  state->waits = usage.ru_nvcsw > 0 ? usage.ru_nvcsw - 1 : 0; /* Its exit counts as one. */
  state->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  state->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  state->output_hash = XXH64_digest(&process->hash);
  return true;
}

void lope_process_poll(lope_process *const *processes, size_t count, double seconds) {
  struct pollfd *watched = calloc(count * CHANNELS + 1, sizeof *watched);
  double deadline = lope_clock() + seconds;
  while (watched) {
    bool news = false;
    double now = lope_clock(), until = fmin(deadline, now + 3600);
    for (size_t i = 0; i < count; i++) {
      lope_process *process = processes[i];
      news |= tend(process);
      until = fmin(until, process->channels[EXIT] >= 0 ? process->deadline : now + 0.001);
      for (int c = 0; c < CHANNELS; c++)
        watched[i * CHANNELS + c] = (struct pollfd){process->channels[c], POLLIN, 0};
      watched[i * CHANNELS + INPUT] =
          (struct pollfd){process->unsent.size ? process->channels[INPUT] : -1, POLLOUT, 0};
    }
    if (news || now >= deadline ||
        poll(watched, count * CHANNELS, (int)ceil(fmax(0, until - now) * 1000)) < 0)
      break;
  }
  free(watched);
}

lope_process_state *lope_process_status(lope_process *process) { return &process->state; }

void lope_process_write(lope_process *process, lope_bytes bytes) {
  lope_buffer_add(&process->unsent, bytes.data, bytes.size);
}

int lope_process_id(const lope_process *process) { return process->child.pid; }

void lope_process_free(lope_process *process) {
  if (!process)
    return;
  child_end(&process->child);
  for (int i = 0; i < CHANNELS; i++)
    close_if_open(&process->channels[i]);
  lope_buffer_free(&process->unsent);
  lope_buffer_free(&process->state.output);
  lope_buffer_free(&process->state.errors);
  free(process);
}
