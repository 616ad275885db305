/* lope-server: the core's calls over gRPC, as CompilerGym's client makes them.
 *
 *   main.c        options, the listening socket, and signals
 *   connection.c  the threads that read a connection and run its calls
 *   streams.c     requests and answers as HTTP/2, by nghttp2
 *   framing.c     gRPC's prefix, deadlines and status messages
 *   calls.c       the eight calls
 *   benchmarks.c  the programs that clients send, and what they may do with them
 *   sessions.c    the limits and the expiry of sessions
 *   spaces.c      spaces and observations as messages */
#ifndef LOPE_SERVER_H
#define LOPE_SERVER_H

#include "base/util.h"
#include "server/framing.h"
#include "service.pb-c.h"

#include <lope/backend.h>

#include <pthread.h>

/* docs/server.md states these. */
#define LARGEST_PROGRAM_MESSAGE ((size_t)64 << 20)
#define LARGEST_MESSAGE ((size_t)1 << 20)
#define MOST_BUFFERED ((size_t)512 << 20)
#define LARGEST_REPLY ((size_t)512 << 20)
enum { MOST_CONNECTIONS = 512, MOST_CALLS = 512, MOST_STREAMS = 128 };
/* So many connections past the limit are kept for long enough to refuse a call on each. */
enum { MOST_REFUSED = 64 };
enum { MOST_OBSERVATIONS = 64, LONGEST_EPISODE = 100000, LONGEST_URI = 4096 };

typedef enum {
  GRPC_OK = 0,
  GRPC_INVALID_ARGUMENT = 3,
  GRPC_DEADLINE_EXCEEDED = 4,
  GRPC_NOT_FOUND = 5,
  GRPC_RESOURCE_EXHAUSTED = 8,
  GRPC_UNIMPLEMENTED = 12,
  GRPC_INTERNAL = 13,
  GRPC_UNAVAILABLE = 14,
  GRPC_DATA_LOSS = 15,
} grpc_status;

/* How an observation of the core is sent. */
typedef struct {
  const char *name;
  size_t index;
  const char *format; /* Of a record; NULL to send it as columns. */
} offer;

typedef struct {
  lope_session id;
  double used;
  size_t action_space; /* As the core numbers them. */
  bool is_screened;    /* Its program is known to hold no assembly. */
  bool is_busy;
} session_entry;

typedef struct {
  lope_runtime *runtime;
  bool is_llvm, is_lua;
  bool trusts;         /* Clients may name files and commands. */
  bool takes_programs; /* Without trust: loading a client's program reads and runs nothing. */
  const char *memory_limit;
  size_t most_sessions;
  double idle_seconds;
  lope_buffer offers; /* Of offer. */
  pthread_cond_t released;
  pthread_mutex_t lock; /* Guards the next two. */
  lope_buffer sessions; /* Of session_entry. */
  size_t promised;      /* Places that are kept for the sessions being made. */
  const lope_flag *stopping;
  int stopped; /* A descriptor that becomes readable when the connections are to close. */
  atomic_size_t connections, refused, calls, buffered;
  atomic_size_t clients; /* The connections that there have ever been. */
} server;

/* One call. What it allocates goes when it ends. */
typedef struct {
  server *server;
  size_t client;      /* Its connection's number. */
  lope_buffer blocks; /* Of void *. */
  size_t allocated, most_allocated;
  lope_buffer reply; /* With gRPC's prefix. */
  grpc_status status;
  lope_error err;
  bool is_screened;
  lope_session held; /* The session whose turn it has, plus one. */
  atomic_bool is_cancelled;
  _Atomic lope_session session; /* The one that it is working on, plus one. */
} call;

/* calls.c */
/* The largest request of a method; 0 if there is no such method. */
size_t call_limit(const char *path);
void call_run(call *self, const char *path, lope_bytes request);
/* Zeroed memory for the call's life. It aborts rather than fail. */
void *call_allocate(call *self, size_t count, size_t size);
/* Sets the status and the message, and returns false. */
bool call_refuse(call *self, grpc_status status, const char *format, ...) LOPE_PRINTF(3, 4);
/* Returns true for LOPE_OK. The message is already in `err`. */
bool call_check(call *self, lope_status status);

/* A message of a type, with its defaults. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `initial` is a list in braces. */
#define NEW(self, type, initial)                                                                   \
  ((type *)memcpy(call_allocate(self, 1, sizeof(type)), &(type)initial, sizeof(type)))
/* NOLINTEND(bugprone-macro-parentheses) */

/* benchmarks.c */
/* A URI as the cache knows it. Each connection has its own, since a client sends a program only
 * when the server lacks its URI, and two clients may give one name to different programs. */
const char *benchmark_key(call *self, const char *uri);
bool benchmark_add(call *self, const Gym__Benchmark *benchmark);
/* Whether the session may generate code. */
bool benchmark_screen(call *self, lope_session id);

/* sessions.c */
bool session_promise(call *self);
/* Ends a promise. `entry` is used only where `is_made`. */
void session_keep(server *self, bool is_made, session_entry entry);
/* Waits for the session's turn, which the call keeps until session_release. */
bool session_touch(session_entry *out, call *self, int64_t id);
void session_release(call *self);
size_t session_forget(server *self, lope_session id);
void sessions_expire(server *self);

/* spaces.c */
void offers_init(server *self);
const offer *offer_at(call *self, int32_t index);
/* The core's number for an action space of the client's. */
size_t action_space_at(const server *self, size_t index);
Gym__ActionSpace *action_space_message(call *self, const lope_action_space *space);
Gym__Spaces *spaces_message(call *self);
/* The message may borrow `value`. */
Gym__Value *value_message(call *self, const offer *wanted, lope_bytes value);

/* connection.c: takes over the socket. */
void connection_start(server *self, int socket);

#endif
