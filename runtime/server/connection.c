/* The threads of a connection.
 *
 * One thread reads the socket. Handing a call to another thread costs about 0.1 ms, a tenth of a
 * usual step, so it runs the call itself. Meanwhile a second thread, the relief, looks after the
 * socket and the deadlines; it is woken only if something arrives during the call. Calls that come
 * while one is running get a thread each. */
#include "server/connection.h"
#include "process/spawn.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WATCH_MILLISECONDS = 20, LINGER_MILLISECONDS = 200 };
enum { SEND_SECONDS = 30, REFUSED_SECONDS = 5, RELIEF_SECONDS = 1 };

static void flush(connection *self) {
  if (self->is_broken)
    return;
  const uint8_t *data;
  ssize_t size;
  while ((size = nghttp2_session_mem_send(self->http, &data)) > 0)
    lope_buffer_add(&self->output, data, (size_t)size);
  self->is_broken |= size < 0 || self->output.failed;
  for (size_t done = 0; !self->is_broken && done < self->output.size;) {
    size = send(self->socket, self->output.data + done, self->output.size - done, MSG_NOSIGNAL);
    self->is_broken = size < 0 && errno != EINTR;
    done += size > 0 ? (size_t)size : 0;
  }
  lope_buffer_clear(&self->output);
  if (self->output.capacity > LARGEST_MESSAGE)
    lope_buffer_free(&self->output);
  if (self->is_broken)
    shutdown(self->socket, SHUT_RDWR);
}

/* Tells the client to start no more calls here. Those after the last that was seen may be retried.
 */
static void go_away(connection *self, uint32_t code, const char *why) {
  nghttp2_submit_goaway(self->http, NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(self->http), code,
                        (const uint8_t *)why, strlen(why));
}

/* The one function that uses a stream without the lock. */
static void run_call(stream *s) {
  lope_bytes request = {"", 0};
  frame_read(&request, lope_buffer_bytes(&s->body), SIZE_MAX);
  call_run(&s->call, s->path, request);
  s->call.server->calls--;
}

static void end_call(stream *s) {
  stream_answer(s, s->call.status, s->call.status == GRPC_OK ? "" : s->call.err.message);
  flush(s->owner);
  s->is_running = false;
  s->owner->running--;
  stream_release(s);
}

static void *run_apart(void *context) {
  stream *s = context;
  connection *self = s->owner;
  run_call(s);
  pthread_mutex_lock(&self->lock);
  end_call(s);
  pthread_mutex_unlock(&self->lock);
  return NULL;
}

static bool start_thread(void *(*run)(void *), void *context) {
  pthread_t thread;
  bool has_started = pthread_create(&thread, NULL, run, context) == 0;
  if (has_started)
    pthread_detach(thread);
  return has_started;
}

/* Ends the work of the calls that nobody waits for any more. */
static void watch(connection *self) {
  for (stream *s = self->streams; s; s = s->next) {
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a stream is unlinked before it is freed. */
    if (s->is_running && lope_clock() > s->deadline) {
      s->call.is_cancelled = true;
      stream_answer(s, GRPC_DEADLINE_EXCEEDED, "the call has passed its deadline");
    }
    if (self->is_broken)
      s->call.is_cancelled = true;
    lope_session working = s->call.session;
    if (s->is_running && s->call.is_cancelled && working)
      lope_session_cancel(self->server->runtime, working - 1);
  }
}

static void receive(connection *self) {
  uint8_t input[1 << 16];
  /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it does not wait. */
  ssize_t size = recv(self->socket, input, sizeof input, MSG_DONTWAIT);
  if (size <= 0) {
    self->is_broken = size == 0 || (errno != EAGAIN && errno != EINTR);
  } else if (nghttp2_session_mem_recv(self->http, input, (size_t)size) < 0) {
    nghttp2_session_terminate_session(self->http, NGHTTP2_PROTOCOL_ERROR);
    flush(self);
    self->is_broken = true;
  } else if (self->is_refused && nghttp2_session_get_last_proc_stream_id(self->http) > 0) {
    go_away(self, NGHTTP2_NO_ERROR, TOO_MANY_CONNECTIONS);
  }
}

/* Fails the calls in progress, and ends the connection. */
static void dismiss(connection *self, const char *why) {
  for (stream *s = self->streams; s; s = s->next)
    stream_answer(s, GRPC_UNAVAILABLE, why);
  go_away(self, NGHTTP2_NO_ERROR, why);
  flush(self);
  self->is_broken = true;
}

/* Deals with whatever has happened, and waits for nothing. */
static void attend(connection *self) {
  if (*self->server->stopping)
    dismiss(self, STOPPING);
  if (!self->is_broken)
    receive(self);
  watch(self);
  flush(self);
}

/* Says whether the next bytes to arrive are to wake the relief. */
static void alert_relief(connection *self, bool is_wanted) {
  struct epoll_event event = {.events = EPOLLONESHOT | (is_wanted ? EPOLLIN : 0)};
  epoll_ctl(self->relief, EPOLL_CTL_MOD, self->socket, &event);
}

/* The relief leaves once the connection is quiet, so an idle client costs no wake-ups. */
static void *relieve(void *context) {
  connection *self = context;
  pthread_mutex_lock(&self->lock);
  while (self->own_call || (!self->is_broken && lope_clock() - self->last_call < RELIEF_SECONDS)) {
    pthread_mutex_unlock(&self->lock);
    epoll_wait(self->relief, &(struct epoll_event){0}, 1, WATCH_MILLISECONDS);
    pthread_mutex_lock(&self->lock);
    if (self->own_call)
      attend(self);
    if (self->own_call && !self->is_broken)
      alert_relief(self, true);
  }
  close_if_open(&self->relief);
  self->running--;
  pthread_mutex_unlock(&self->lock);
  return NULL;
}

static bool start_relief(connection *self) {
  struct epoll_event event = {.events = EPOLLONESHOT};
  self->relief = epoll_create1(EPOLL_CLOEXEC);
  if (self->relief >= 0 && epoll_ctl(self->relief, EPOLL_CTL_ADD, self->socket, &event) == 0 &&
      start_thread(relieve, self)) {
    self->running++;
    return true;
  }
  close_if_open(&self->relief);
  return false;
}

void connection_start_call(stream *s) {
  connection *self = s->owner;
  bool has_room = ++self->server->calls <= MOST_CALLS;
  if (has_room && !self->own_call && (self->relief >= 0 || start_relief(self))) {
    self->own_call = s;
  } else if (!has_room || !start_thread(run_apart, s)) {
    self->server->calls--;
    stream_answer(s, GRPC_RESOURCE_EXHAUSTED, "the server has too many calls in progress");
    return;
  }
  s->is_running = true;
  self->running++;
}

static void run_own_call(connection *self) {
  stream *s = self->own_call;
  alert_relief(self, true);
  pthread_mutex_unlock(&self->lock);
  run_call(s);
  pthread_mutex_lock(&self->lock);
  alert_relief(self, false);
  self->own_call = NULL;
  self->last_call = lope_clock();
  end_call(s);
}

static void read_all(connection *self) {
  double started = lope_clock();
  pthread_mutex_lock(&self->lock);
  flush(self);
  while (!self->is_broken &&
         (nghttp2_session_want_read(self->http) || nghttp2_session_want_write(self->http))) {
    int wait = self->running > 0 || self->is_refused ? WATCH_MILLISECONDS : -1;
    pthread_mutex_unlock(&self->lock);
    struct pollfd watched[] = {{self->socket, POLLIN, 0}, {self->server->stopped, POLLIN, 0}};
    poll(watched, COUNT_OF(watched), wait);
    pthread_mutex_lock(&self->lock);
    if (self->is_refused && lope_clock() - started > REFUSED_SECONDS)
      dismiss(self, TOO_MANY_CONNECTIONS);
    attend(self);
    if (self->own_call)
      run_own_call(self);
  }
  pthread_mutex_unlock(&self->lock);
}

/* Closing a socket with unread bytes resets it, and the client may then lose the last frames. */
static void close_gently(int socket) {
  char unread[4096];
  double deadline = lope_clock() + LINGER_MILLISECONDS / 1000.0;
  shutdown(socket, SHUT_WR);
  while (lope_clock() < deadline &&
         poll(&(struct pollfd){socket, POLLIN, 0}, 1, LINGER_MILLISECONDS) > 0 &&
         recv(socket, unread, sizeof unread, 0) > 0)
    continue;
  close(socket);
}

static void *serve(void *context) {
  connection *self = context;
  read_all(self);
  pthread_mutex_lock(&self->lock);
  self->is_broken = true;
  for (stream *s = self->streams, *next; s; s = next) {
    next = s->next;
    nghttp2_session_set_stream_user_data(self->http, s->id, NULL);
    stream_close(s);
  }
  while (self->running > 0) {
    watch(self);
    pthread_mutex_unlock(&self->lock);
    poll(NULL, 0, WATCH_MILLISECONDS);
    pthread_mutex_lock(&self->lock);
  }
  pthread_mutex_unlock(&self->lock);
  pthread_mutex_destroy(&self->lock);
  nghttp2_session_del(self->http);
  lope_buffer_free(&self->output);
  close_gently(self->socket);
  if (self->is_refused)
    self->server->refused--;
  else
    self->server->connections--;
  free(self);
  return NULL;
}

/* For a connection that cannot have a thread: empty SETTINGS, then GOAWAY with ENHANCE_YOUR_CALM.
 */
static void turn_away(int socket) {
  static const char frames[] = "\0\0\0\4\0\0\0\0\0"
                               "\0\0\10\7\0\0\0\0\0"
                               "\0\0\0\0\0\0\0\13";
  char unread[4096];
  send(socket, frames, sizeof frames - 1, MSG_NOSIGNAL | MSG_DONTWAIT);
  recv(socket, unread, sizeof unread, MSG_DONTWAIT);
  close(socket);
}

void connection_start(server *self, int socket) {
  /* Only this thread raises the counts. */
  bool is_refused = self->connections >= MOST_CONNECTIONS;
  atomic_size_t *count = is_refused ? &self->refused : &self->connections;
  connection *added = is_refused && *count >= MOST_REFUSED ? NULL : calloc(1, sizeof *added);
  ++*count;
  if (added) {
    *added = (connection){.server = self, .socket = socket, .lock = PTHREAD_MUTEX_INITIALIZER};
    added->number = ++self->clients;
    added->is_refused = is_refused;
    added->relief = -1;
    added->http = streams_open(added);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){SEND_SECONDS, 0},
               sizeof(struct timeval));
    if (added->http && start_thread(serve, added))
      return;
    nghttp2_session_del(added->http);
    free(added);
  }
  --*count;
  turn_away(socket);
}
