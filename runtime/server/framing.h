/* The little of gRPC that lies between HTTP/2 and protobuf. */
#ifndef LOPE_FRAMING_H
#define LOPE_FRAMING_H

#include <lope/base.h>

enum { PREFIX_BYTES = 5 };

typedef enum {
  FRAME_PARTIAL,
  FRAME_WHOLE,
  FRAME_TOO_LARGE,
  FRAME_COMPRESSED,
  FRAME_EXTRA
} frame_state;

/* How much of its one message a request's body holds. `message` is set if it is whole. */
frame_state frame_read(lope_bytes *message, lope_bytes body, size_t limit);
/* Appends the prefix for a message of this size. */
void frame_begin(lope_buffer *out, size_t size);
/* Whether a content-type header says gRPC with protobuf messages. */
bool frame_is_protobuf(const char *content_type);
/* The seconds that a grpc-timeout header allows; infinity if it is not one. */
double frame_timeout(lope_bytes header);
/* Appends text as a grpc-message header holds it. */
void frame_escape(lope_buffer *out, const char *message);

#endif
