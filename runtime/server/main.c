/* `lope serve` checks the user's options, and then becomes this program with these arguments. */
#include "server/server.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKEND = 1, ARGUMENT, HOST, PORT, ACCESS, JOBS, SESSIONS, IDLE_SECONDS, MEMORY, ARGUMENTS };

static lope_flag stopping;

static void stop(int number) { stopping = number; }

static bool is_loopback(const struct sockaddr *address) {
  if (address->sa_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
  return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static int listen_on(const struct sockaddr *address, socklen_t size) {
  int listener = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (listener < 0)
    return -1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  mode_t before = umask(0177); /* Only this user may open a Unix socket. */
  bool is_open = bind(listener, address, size) == 0 && listen(listener, SOMAXCONN) == 0;
  int cause = errno;
  umask(before);
  if (!is_open)
    close(listener);
  errno = cause;
  return is_open ? listener : -1;
}

/* A socket that a killed server has left is replaced. Any other file stays. */
static int open_unix(const char *path, lope_error *err) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  struct stat about;
  if (snprintf(address.sun_path, sizeof address.sun_path, "%s", path) >=
      (int)sizeof address.sun_path) {
    lope_fail(err, LOPE_EINVAL, "the socket's path is too long");
    return -1;
  }
  int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe >= 0 && lstat(path, &about) == 0 && S_ISSOCK(about.st_mode) &&
      connect(probe, (struct sockaddr *)&address, sizeof address) != 0 && errno == ECONNREFUSED)
    unlink(path);
  if (probe >= 0)
    close(probe);
  int listener = listen_on((struct sockaddr *)&address, sizeof address);
  if (listener < 0)
    lope_fail(err, LOPE_EIO, "cannot listen on unix:%s: %m", path);
  else
    printf("listening on unix:%s\n", path);
  return listener;
}

static int open_tcp(const char *host, const char *port, lope_error *err) {
  struct addrinfo *found;
  int failure = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
  if (failure) {
    lope_fail(err, LOPE_EIO, "cannot listen on %s: %s", host, gai_strerror(failure));
    return -1;
  }
  int listener = listen_on(found->ai_addr, found->ai_addrlen);
  char name[NI_MAXHOST], number[NI_MAXSERV];
  if (listener < 0 || getsockname(listener, found->ai_addr, &found->ai_addrlen) != 0 ||
      getnameinfo(found->ai_addr, found->ai_addrlen, name, sizeof name, number, sizeof number,
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    lope_fail(err, LOPE_EIO, "cannot listen on %s:%s: %m", host, port);
    listener = -1;
  } else {
    if (!is_loopback(found->ai_addr))
      fprintf(stderr,
              "lope: warning: the protocol has no authentication, and anybody who can reach %s can "
              "use this "
              "server; an SSH tunnel to loopback is safer\n",
              name);
    printf(found->ai_family == AF_INET6 ? "listening on [%s]:%s\n" : "listening on %s:%s\n", name,
           number);
  }
  freeaddrinfo(found);
  return listener;
}

static void accept_all(server *self, int listener) {
  while (!stopping) {
    poll(&(struct pollfd){listener, POLLIN, 0}, 1, 200);
    int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (client >= 0) {
      setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
      setsockopt(client, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
      connection_start(self, client);
    } else if (errno == EMFILE || errno == ENFILE) {
      poll(NULL, 0, 50);
    }
    sessions_expire(self);
  }
}

/* Gives the connections a moment to tell their clients that the server is going away. */
static void close_all(server *self) {
  eventfd_write(self->stopped, 1);
  double deadline = lope_clock() + 1;
  while (self->connections + self->refused > 0 && lope_clock() < deadline)
    poll(NULL, 0, 5);
}

int main(int argc, char **argv) {
  if (argc != ARGUMENTS) {
    fprintf(stderr, "this program is started by lope serve\n");
    return 2;
  }
  static server self = {.lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER};
  self.is_llvm = strcmp(argv[BACKEND], "llvm") == 0;
  self.is_lua = strcmp(argv[BACKEND], "lua") == 0;
  self.trusts = strcmp(argv[ACCESS], "trust") == 0;
  self.takes_programs = strcmp(argv[ACCESS], "programs") == 0;
  self.most_sessions = strtoul(argv[SESSIONS], NULL, 10);
  self.idle_seconds = strtod(argv[IDLE_SECONDS], NULL);
  self.memory_limit = argv[MEMORY];
  self.stopping = &stopping;
  self.stopped = eventfd(0, EFD_CLOEXEC);

  lope_error err;
  const lope_module *module;
  lope_options options = {.jobs = strtoul(argv[JOBS], NULL, 10), .interrupt = &stopping};
  bool is_unix = strcmp(argv[HOST], "unix") == 0;
  int listener = -1;
  if (lope_module_find(&module, argv[BACKEND], &err) == LOPE_OK &&
      lope_runtime_open(&self.runtime, module, self.is_lua ? argv[ARGUMENT] : NULL, &options,
                        &err) == LOPE_OK) {
    offers_init(&self);
    for (const int *number = (const int[]){SIGINT, SIGTERM, 0}; *number; number++)
      sigaction(*number, &(struct sigaction){.sa_handler = stop}, NULL);
    listener = is_unix ? open_unix(argv[PORT], &err) : open_tcp(argv[HOST], argv[PORT], &err);
  }
  if (listener < 0) {
    fprintf(stderr, "lope: %s\n", err.message);
    return 1;
  }
  fflush(stdout);
  accept_all(&self, listener);
  close(listener);
  if (is_unix)
    unlink(argv[PORT]);
  close_all(&self);
  /* Calls may be in progress. Workers and scratch files end with this process. */
  _exit(128 + stopping);
}
