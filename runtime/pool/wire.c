#include "pool/wire.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>

void wire_begin(lope_buffer *message) {
  lope_buffer_clear(message);
  wire_add_number(message, 0);
}

void wire_add_number(lope_buffer *message, uint64_t number) {
  lope_buffer_add(message, &number, sizeof number);
}

void wire_add_bytes(lope_buffer *message, lope_bytes bytes) {
  wire_add_number(message, bytes.size);
  lope_buffer_add(message, bytes.data, bytes.size);
  lope_buffer_add(message, "", 1);
}

bool wire_finish(lope_buffer *message) {
  uint64_t length = message->size - sizeof length;
  if (message->failed || length > WIRE_LIMIT)
    return false;
  memcpy(message->data, &length, sizeof length);
  return true;
}

static const char *take(wire_reader *reader, uint64_t size) {
  if (reader->failed || size > reader->rest.size) {
    reader->failed = true;
    return NULL;
  }
  reader->rest.data += size;
  reader->rest.size -= size;
  return reader->rest.data - size;
}

uint64_t wire_number(wire_reader *reader) {
  uint64_t number = 0;
  const char *data = take(reader, sizeof number);
  if (data)
    memcpy(&number, data, sizeof number);
  return number;
}

lope_bytes wire_bytes(wire_reader *reader) {
  uint64_t size = wire_number(reader);
  const char *data = take(reader, size), *end = take(reader, 1);
  if (data && end && *end == '\0')
    return (lope_bytes){data, size};
  reader->failed = true;
  return (lope_bytes){"", 0};
}

size_t wire_count(wire_reader *reader) {
  uint64_t count = wire_number(reader);
  if (count <= reader->rest.size / sizeof count)
    return count;
  reader->failed = true;
  return 0;
}

/* Sets `missing` to the bytes that the next message still lacks. */
static wire_progress next_message(wire_reader *out, wire_inbox *inbox, size_t *missing) {
  lope_bytes all = lope_buffer_bytes(&inbox->bytes);
  wire_reader reader = {{all.data + inbox->used, all.size - inbox->used}, false};
  uint64_t length = wire_number(&reader);
  if (length > WIRE_LIMIT)
    return WIRE_BROKEN;
  *missing = length > reader.rest.size ? length - reader.rest.size : 0;
  if (reader.failed || *missing > 0)
    return WIRE_WAITING;
  *out = (wire_reader){{reader.rest.data, length}, false};
  inbox->used += sizeof length + length;
  return WIRE_READY;
}

wire_progress wire_receive(wire_reader *out, wire_inbox *inbox, int socket, int flags) {
  lope_buffer *bytes = &inbox->bytes;
  size_t missing;
  wire_progress progress = next_message(out, inbox, &missing);
  if (progress != WIRE_WAITING)
    return progress;
  if (inbox->used > 0) {
    bytes->size -= inbox->used;
    memmove(bytes->data, bytes->data + inbox->used, bytes->size);
    inbox->used = 0;
  }
  if (!lope_buffer_reserve(bytes, missing + 4096))
    return WIRE_BROKEN;
  ssize_t size = recv(socket, bytes->data + bytes->size, bytes->capacity - bytes->size - 1, flags);
  if (size <= 0)
    return size < 0 && (errno == EAGAIN || errno == EINTR) ? WIRE_WAITING : WIRE_BROKEN;
  bytes->size += (size_t)size;
  return next_message(out, inbox, &missing);
}

void wire_expect(const wire_inbox *inbox, int socket, double seconds) {
  struct pollfd readable = {socket, POLLIN, 0};
  double deadline = lope_clock() + seconds;
  while (inbox->used == inbox->bytes.size && poll(&readable, 1, 0) == 0 && lope_clock() < deadline)
    sched_yield();
}

bool wire_send(const lope_buffer *message, int socket) {
  for (size_t sent = 0; sent < message->size;) {
    ssize_t size = send(socket, message->data + sent, message->size - sent, MSG_NOSIGNAL);
    if (size < 0 && errno != EINTR)
      return false;
    sent += size > 0 ? (size_t)size : 0;
  }
  return true;
}
