/* A connection and its streams. Whoever uses either holds the connection's lock. */
#ifndef LOPE_CONNECTION_H
#define LOPE_CONNECTION_H

#include "server/server.h"

#include <nghttp2/nghttp2.h>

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
  size_t running;   /* The calls in progress, and the relief. */
  stream *own_call; /* The call that the connection's own thread runs. */
  double last_call; /* When that thread last ended one. */
  int relief;       /* The epoll descriptor that the relief waits on; -1 while there is none. */
  lope_buffer output;
  bool is_broken;
  bool is_refused; /* It is past the limit, and stays only to say so. */
} connection;

/* streams.c */
/* NULL without memory. */
nghttp2_session *streams_open(connection *self);
/* Queues the call's reply, or else the failure. Only the first answer counts. */
void stream_answer(stream *s, grpc_status status, const char *message);
void stream_close(stream *s);
/* Frees a stream once neither nghttp2 nor a call needs it. */
void stream_release(stream *s);

/* connection.c: has the call of a whole request run, or else refuses it. */
void connection_start_call(stream *s);

#endif
