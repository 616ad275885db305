/* A connection's thread reads its socket. Each whole request gets a thread of its own, which writes
 * the reply when it has one. Both hold the connection's lock while they use nghttp2. */
#include "server/server.h"

#include <math.h>
#include <nghttp2/nghttp2.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WATCH_MILLISECONDS = 20, WINDOW_BYTES = 8 << 20, SEND_SECONDS = 30 };
enum { REFUSED_SECONDS = 5, LINGER_MILLISECONDS = 200 };

#define STOPPING "the server is stopping"
#define TOO_MANY_CONNECTIONS "the server has too many connections"

typedef struct stream {
  struct stream *next;
  struct connection *owner;
  int32_t id;
  char path[96];
  bool is_post, is_protobuf, names_compression; /* What its headers say. */
  double deadline;
  lope_buffer body;
  size_t sent;
  bool is_running, is_answered, is_closed;
  call call;
} stream;

typedef struct connection {
  server *server;
  size_t number;
  int socket;
  pthread_mutex_t lock;
  nghttp2_session *http;
  stream *streams;
  size_t running;
  lope_buffer output;
  bool is_broken;
  bool is_refused; /* It is past the limit, and stays only to say so. */
} connection;

static nghttp2_nv header(const char *name, const char *value) {
  return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static void drop_body(stream *s) {
  s->owner->server->buffered -= s->body.size;
  lope_buffer_free(&s->body);
}

/* Frees a stream once neither nghttp2 nor a call needs it. */
static void release(stream *s) {
  if (s->is_running || !s->is_closed)
    return;
  stream **link = &s->owner->streams;
  while (*link != s)
    link = &(*link)->next;
  *link = s->next;
  drop_body(s);
  lope_buffer_free(&s->call.reply);
  free(s);
}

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

/* NOLINTNEXTLINE(readability-non-const-parameter): nghttp2 fixes the type. */
static ssize_t supply(nghttp2_session *http, int32_t id, uint8_t *out, size_t room, uint32_t *flags,
                      nghttp2_data_source *source, void *context) {
  (void)context;
  stream *s = source->ptr;
  size_t size = s->call.reply.size - s->sent < room ? s->call.reply.size - s->sent : room;
  memcpy(out, s->call.reply.data + s->sent, size);
  s->sent += size;
  if (s->sent == s->call.reply.size) {
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    nghttp2_nv trailer = header("grpc-status", "0");
    nghttp2_submit_trailer(http, id, &trailer, 1);
  }
  return (ssize_t)size;
}

static void answer_with(stream *s, const char *http_status, grpc_status status,
                        const char *message) {
  if (s->is_answered || s->is_closed)
    return;
  char code[16];
  lope_buffer escaped = {0};
  snprintf(code, sizeof code, "%d", (int)status);
  frame_escape(&escaped, message);
  nghttp2_nv headers[] = {header(":status", http_status),
                          header("content-type", "application/grpc"),
                          header("grpc-accept-encoding", "identity"), header("grpc-status", code),
                          header("grpc-message", lope_buffer_bytes(&escaped).data)};
  nghttp2_data_provider body = {{.ptr = s}, supply};
  bool is_ok = status == GRPC_OK;
  nghttp2_submit_response(s->owner->http, s->id, headers, is_ok ? 3 : 5, is_ok ? &body : NULL);
  lope_buffer_free(&escaped);
  s->is_answered = true;
}

static void answer(stream *s, grpc_status status, const char *message) {
  bool was_stopped = status == GRPC_DEADLINE_EXCEEDED && *s->owner->server->stopping;
  answer_with(s, "200", was_stopped ? GRPC_UNAVAILABLE : status, was_stopped ? STOPPING : message);
}

/* Tells the client to start no more calls here. Those after the last that was seen may be retried.
 */
static void go_away(connection *self, uint32_t code, const char *why) {
  nghttp2_submit_goaway(self->http, NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(self->http), code,
                        (const uint8_t *)why, strlen(why));
}

static void *run_call(void *context) {
  stream *s = context;
  connection *self = s->owner;
  lope_bytes request = {"", 0};
  frame_read(&request, lope_buffer_bytes(&s->body), SIZE_MAX);
  call_run(&s->call, s->path, request);
  self->server->calls--;
  pthread_mutex_lock(&self->lock);
  answer(s, s->call.status, s->call.status == GRPC_OK ? "" : s->call.err.message);
  flush(self);
  s->is_running = false;
  self->running--;
  release(s);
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

static void start_call(stream *s) {
  server *owner = s->owner->server;
  s->is_running = ++owner->calls <= MOST_CALLS && start_thread(run_call, s);
  s->owner->running += s->is_running;
  if (!s->is_running) {
    owner->calls--;
    answer(s, GRPC_RESOURCE_EXHAUSTED, "the server has too many calls in progress");
  }
}

/* Refuses a request as soon as it is known to be bad, and starts it once it has ended. */
static void examine(stream *s, bool has_ended) {
  char why[128];
  lope_bytes message;
  size_t limit = call_limit(s->path);
  frame_state state = frame_read(&message, lope_buffer_bytes(&s->body), limit);
  snprintf(why, sizeof why, "the request is larger than the limit of %zu MiB", limit >> 20);
  if (!s->is_post)
    answer_with(s, "405", GRPC_INTERNAL, "a call's method is POST");
  else if (!s->is_protobuf)
    answer_with(s, "415", GRPC_INTERNAL, "a call's content type is application/grpc");
  else if (s->owner->is_refused)
    answer(s, GRPC_RESOURCE_EXHAUSTED, TOO_MANY_CONNECTIONS);
  else if (limit == 0)
    answer(s, GRPC_UNIMPLEMENTED, "there is no such method");
  else if (state == FRAME_TOO_LARGE)
    answer(s, GRPC_RESOURCE_EXHAUSTED, why);
  else if (s->body.failed ||
           (s->owner->server->buffered > MOST_BUFFERED && s->body.size > LARGEST_MESSAGE))
    answer(s, GRPC_RESOURCE_EXHAUSTED, "the server holds too many bytes of requests");
  else if (state == FRAME_COMPRESSED && s->names_compression)
    answer(s, GRPC_UNIMPLEMENTED, "messages may not be compressed");
  else if (state == FRAME_COMPRESSED)
    answer(s, GRPC_INTERNAL, "the message is marked as compressed, but has no grpc-encoding");
  else if (state == FRAME_EXTRA || (has_ended && s->body.size == 0))
    answer(s, GRPC_UNIMPLEMENTED, "a request is exactly one message");
  else if (has_ended && state == FRAME_PARTIAL)
    answer(s, GRPC_INTERNAL, "the request ends inside its message");
  else if (has_ended)
    start_call(s);
  if (s->is_answered)
    drop_body(s);
}

/* The stream, while its request is still arriving. */
static stream *arriving(nghttp2_session *http, int32_t id) {
  stream *s = nghttp2_session_get_stream_user_data(http, id);
  return s && !s->is_answered && !s->is_running ? s : NULL;
}

static int on_begin(nghttp2_session *http, const nghttp2_frame *frame, void *context) {
  connection *self = context;
  if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
    return 0;
  stream *s = calloc(1, sizeof *s);
  if (!s)
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  s->next = self->streams;
  s->owner = self;
  s->id = frame->hd.stream_id;
  s->deadline = INFINITY;
  s->call.server = self->server;
  s->call.client = self->number;
  self->streams = s;
  return nghttp2_session_set_stream_user_data(http, s->id, s);
}

static int on_header(nghttp2_session *http, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_size, const uint8_t *value, size_t size, uint8_t flags,
                     void *context) {
  (void)name_size, (void)flags, (void)context;
  stream *s = arriving(http, frame->hd.stream_id);
  const char *key = (const char *)name, *text = (const char *)value;
  if (!s)
    return 0;
  if (strcmp(key, ":path") == 0)
    snprintf(s->path, sizeof s->path, "%s", text);
  else if (strcmp(key, ":method") == 0)
    s->is_post = strcmp(text, "POST") == 0;
  else if (strcmp(key, "content-type") == 0)
    s->is_protobuf = frame_is_protobuf(text);
  else if (strcmp(key, "grpc-encoding") == 0)
    s->names_compression = strcmp(text, "identity") != 0;
  else if (strcmp(key, "grpc-timeout") == 0)
    s->deadline = lope_clock() + frame_timeout((lope_bytes){text, size});
  return 0;
}

static int on_data(nghttp2_session *http, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context) {
  (void)flags;
  stream *s = arriving(http, id);
  if (s) {
    size_t before = s->body.size;
    lope_buffer_add(&s->body, data, size);
    ((connection *)context)->server->buffered += s->body.size - before;
    examine(s, false);
  }
  return 0;
}

static int on_frame(nghttp2_session *http, const nghttp2_frame *frame, void *context) {
  (void)context;
  bool is_request = frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS;
  stream *s = is_request ? arriving(http, frame->hd.stream_id) : NULL;
  if (s)
    examine(s, frame->hd.flags & NGHTTP2_FLAG_END_STREAM);
  return 0;
}

static void close_stream(stream *s) {
  s->is_closed = true;
  s->call.is_cancelled = true;
  release(s);
}

static int on_close(nghttp2_session *http, int32_t id, uint32_t code, void *context) {
  (void)code, (void)context;
  stream *s = nghttp2_session_get_stream_user_data(http, id);
  if (s)
    close_stream(s);
  return 0;
}

/* Ends the work of the calls that nobody waits for any more. */
static void watch(connection *self) {
  for (stream *s = self->streams; s; s = s->next) {
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): `release` unlinks a stream before it frees it. */
    if (s->is_running && lope_clock() > s->deadline) {
      s->call.is_cancelled = true;
      answer(s, GRPC_DEADLINE_EXCEEDED, "the call has passed its deadline");
    }
    lope_session working = s->call.session;
    if (s->is_running && s->call.is_cancelled && working)
      lope_session_cancel(self->server->runtime, working - 1);
  }
}

static void receive(connection *self, const uint8_t *input, ssize_t size) {
  if (size <= 0) {
    self->is_broken = true;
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
    answer(s, GRPC_UNAVAILABLE, why);
  go_away(self, NGHTTP2_NO_ERROR, why);
  flush(self);
  self->is_broken = true;
}

static void read_all(connection *self) {
  uint8_t input[1 << 16];
  double started = lope_clock();
  pthread_mutex_lock(&self->lock);
  flush(self);
  while (!self->is_broken &&
         (nghttp2_session_want_read(self->http) || nghttp2_session_want_write(self->http))) {
    int wait = self->running > 0 || self->is_refused ? WATCH_MILLISECONDS : -1;
    pthread_mutex_unlock(&self->lock);
    struct pollfd watched[] = {{self->socket, POLLIN, 0}, {self->server->stopped, POLLIN, 0}};
    poll(watched, COUNT_OF(watched), wait);
    ssize_t size = watched[0].revents ? recv(self->socket, input, sizeof input, 0) : 0;
    pthread_mutex_lock(&self->lock);
    if (watched[1].revents)
      dismiss(self, STOPPING);
    else if (self->is_refused && lope_clock() - started > REFUSED_SECONDS)
      dismiss(self, TOO_MANY_CONNECTIONS);
    else if (watched[0].revents)
      receive(self, input, size);
    watch(self);
    flush(self);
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
    close_stream(s);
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

static nghttp2_session *open_http(connection *self) {
  static const nghttp2_settings_entry settings[] = {
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES}};
  nghttp2_session *http = NULL;
  nghttp2_session_callbacks *callbacks;
  if (nghttp2_session_callbacks_new(&callbacks) != 0)
    return NULL;
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
  if (nghttp2_session_server_new(&http, callbacks, self) == 0) {
    nghttp2_submit_settings(http, NGHTTP2_FLAG_NONE, settings, COUNT_OF(settings));
    nghttp2_session_set_local_window_size(http, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES);
  }
  nghttp2_session_callbacks_del(callbacks);
  return http;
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
    added->http = open_http(added);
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
