#include "process/spawn.h"

#include "base/util.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

static bool overrides(const char *const *additions, const char *entry) {
  size_t length = strcspn(entry, "=") + 1;
  for (; *additions; additions++)
    if (strncmp(*additions, entry, length) == 0)
      return true;
  return false;
}

static void merge_environment(lope_buffer *out, const char *const *additions) {
  static const char *const none[] = {NULL};
  if (!additions)
    additions = none;
  for (char **entry = environ; *entry; entry++)
    if (!overrides(additions, *entry))
      lope_buffer_add(out, (const void *)entry, sizeof *entry);
  do
    lope_buffer_add(out, (const void *)additions, sizeof *additions);
  while (*additions++);
}

static int spawn(pid_t *pid, const lope_command *command, const int streams[3], int lifeline) {
  lope_buffer environment = {0};
  merge_environment(&environment, command->environment);
  if (environment.failed) {
    lope_buffer_free(&environment);
    return ENOMEM;
  }

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (int i = 0; i < 3; i++)
    posix_spawn_file_actions_adddup2(&files, streams[i], i);
  posix_spawn_file_actions_adddup2(&files, lifeline, lifeline); /* Keeps it across exec. */
  if (command->directory)
    posix_spawn_file_actions_addchdir_np(&files, command->directory);

  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  int failure = posix_spawnp(pid, command->argv[0], &files, &attributes,
                             (char *const *)command->argv, (char *const *)environment.data);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  lope_buffer_free(&environment);
  return failure;
}

/* The lifeline is a pipe that nobody writes to. The child holds the reading end, set to raise
 * SIGKILL in its group on any event; the only event is our end closing. PR_SET_PDEATHSIG would
 * not do: it fires when the starting thread ends, and it misses grandchildren. */
lope_status child_start(child *out, const lope_command *command, const int streams[3],
                        lope_error *err) {
  int lifeline[2];
  *out = (child){0, -1};
  if (pipe2(lifeline, O_CLOEXEC) != 0)
    return lope_fail(err, LOPE_EIO, "cannot run '%s': %m", command->argv[0]);
  pid_t pid;
  int failure = spawn(&pid, command, streams, lifeline[0]);
  if (!failure) {
    fcntl(lifeline[0], F_SETOWN, -pid);
    fcntl(lifeline[0], F_SETSIG, SIGKILL);
    fcntl(lifeline[0], F_SETFL, O_ASYNC);
    *out = (child){pid, lifeline[1]};
  } else {
    close(lifeline[1]);
  }
  close(lifeline[0]);
  errno = failure;
  return failure ? lope_fail(err, LOPE_EIO, "cannot run '%s': %m", command->argv[0]) : LOPE_OK;
}

int child_end(child *started) { return child_end_measured(started, NULL); }

int child_end_measured(child *started, struct rusage *usage) {
  int status = 0;
  if (started->pid == 0)
    return status;
  kill(-started->pid, SIGKILL); /* Not yet reaped, so the id is still this group's. */
  kill(started->pid, SIGKILL);  /* It may have left the group. */
  while (wait4(started->pid, &status, 0, usage) < 0 && errno == EINTR)
    continue;
  close_if_open(&started->lifeline);
  started->pid = 0;
  return status;
}
