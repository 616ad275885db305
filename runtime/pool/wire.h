/* Messages between the runtime and a worker: a 64-bit length, then numbers and byte strings. */
#ifndef LOPE_WIRE_H
#define LOPE_WIRE_H

#include <lope/base.h>

#define WIRE_LIMIT ((uint64_t)1 << 31)

/* A worker exits with this status when it passes its memory limit. */
#define WIRE_EXIT_MEMORY 86

/* Starts a message, leaving room for its length. */
void wire_begin(lope_buffer *message);
void wire_add_number(lope_buffer *message, uint64_t number);
void wire_add_bytes(lope_buffer *message, lope_bytes bytes);
/* Fills in the length. False if the message is incomplete or too long. */
bool wire_finish(lope_buffer *message);
/* Sends a finished message, however long that takes. False if the other side has gone. */
bool wire_send(const lope_buffer *message, int socket);

/* Reading past the end sets `failed` and gives zeros and empty strings, so check once. */
typedef struct {
  lope_bytes rest;
  bool failed;
} wire_reader;

uint64_t wire_number(wire_reader *reader);
/* A zero byte follows the bytes, so they may be used as text. */
lope_bytes wire_bytes(wire_reader *reader);
/* A number of items still to come, which cannot be more than would fit. */
size_t wire_count(wire_reader *reader);

/* Bytes received and not yet handed on. */
typedef struct {
  lope_buffer bytes;
  size_t used;
} wire_inbox;

typedef enum { WIRE_READY, WIRE_WAITING, WIRE_BROKEN } wire_progress;

/* Gives the next message if it is all there, receiving at most once. The message is valid until
 * the next call. */
wire_progress wire_receive(wire_reader *out, wire_inbox *inbox, int socket, int flags);

/* Stays awake for a message that is due within `seconds`. Waking a sleeping core costs as much as
 * a short pass. Any other process that wants the core gets it. */
void wire_expect(const wire_inbox *inbox, int socket, double seconds);

#endif
