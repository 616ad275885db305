/* gRPC on the streams of HTTP/2: gathers each request, checks it, and words the answer. */
#include "server/connection.h"

#include <math.h>
#include <stdio.h>

enum { WINDOW_BYTES = 8 << 20 };

static nghttp2_nv header(const char *name, const char *value) {
  return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static void drop_body(stream *s) {
  s->owner->server->buffered -= s->body.size;
  lope_buffer_free(&s->body);
}

void stream_release(stream *s) {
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

void stream_answer(stream *s, grpc_status status, const char *message) {
  bool was_stopped = status == GRPC_DEADLINE_EXCEEDED && *s->owner->server->stopping;
  answer_with(s, "200", was_stopped ? GRPC_UNAVAILABLE : status, was_stopped ? STOPPING : message);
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
    stream_answer(s, GRPC_RESOURCE_EXHAUSTED, TOO_MANY_CONNECTIONS);
  else if (limit == 0)
    stream_answer(s, GRPC_UNIMPLEMENTED, "there is no such method");
  else if (state == FRAME_TOO_LARGE)
    stream_answer(s, GRPC_RESOURCE_EXHAUSTED, why);
  else if (s->body.failed ||
           (s->owner->server->buffered > MOST_BUFFERED && s->body.size > LARGEST_MESSAGE))
    stream_answer(s, GRPC_RESOURCE_EXHAUSTED, "the server holds too many bytes of requests");
  else if (state == FRAME_COMPRESSED && s->names_compression)
    stream_answer(s, GRPC_UNIMPLEMENTED, "messages may not be compressed");
  else if (state == FRAME_COMPRESSED)
    stream_answer(s, GRPC_INTERNAL,
                  "the message is marked as compressed, but has no grpc-encoding");
  else if (state == FRAME_EXTRA || (has_ended && s->body.size == 0))
    stream_answer(s, GRPC_UNIMPLEMENTED, "a request is exactly one message");
  else if (has_ended && state == FRAME_PARTIAL)
    stream_answer(s, GRPC_INTERNAL, "the request ends inside its message");
  else if (has_ended)
    connection_start_call(s);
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

void stream_close(stream *s) {
  s->is_closed = true;
  s->call.is_cancelled = true;
  stream_release(s);
}

static int on_close(nghttp2_session *http, int32_t id, uint32_t code, void *context) {
  (void)code, (void)context;
  stream *s = nghttp2_session_get_stream_user_data(http, id);
  if (s)
    stream_close(s);
  return 0;
}

nghttp2_session *streams_open(connection *self) {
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
