#include "server/framing.h"

#include <math.h>
#include <string.h>
#include <strings.h>

frame_state frame_read(lope_bytes *message, lope_bytes body, size_t limit) {
  if (body.size < PREFIX_BYTES)
    return FRAME_PARTIAL;
  size_t size = 0;
  for (int i = 1; i < PREFIX_BYTES; i++)
    size = size << 8 | (unsigned char)body.data[i];
  if (body.data[0] != 0)
    return FRAME_COMPRESSED;
  if (size > limit)
    return FRAME_TOO_LARGE;
  if (body.size - PREFIX_BYTES != size)
    return body.size - PREFIX_BYTES < size ? FRAME_PARTIAL : FRAME_EXTRA;
  *message = (lope_bytes){body.data + PREFIX_BYTES, size};
  return FRAME_WHOLE;
}

void frame_begin(lope_buffer *out, size_t size) {
  unsigned char prefix[PREFIX_BYTES] = {0};
  for (int i = PREFIX_BYTES - 1; i > 0; i--, size >>= 8)
    prefix[i] = size & 0xff;
  lope_buffer_add(out, prefix, sizeof prefix);
}

bool frame_is_protobuf(const char *content_type) {
  static const char longest[] = "application/grpc+proto";
  size_t size = strcspn(content_type, "; ");
  return (size == strlen(longest) || size == strlen("application/grpc")) &&
         strncasecmp(content_type, longest, size) == 0;
}

double frame_timeout(lope_bytes header) {
  static const char units[] = {'H', 'M', 'S', 'm', 'u', 'n'};
  static const double seconds[] = {3600, 60, 1, 1e-3, 1e-6, 1e-9};
  if (header.size < 2 || header.size > 9)
    return INFINITY;
  double count = 0;
  for (size_t i = 0; i + 1 < header.size; i++) {
    if (header.data[i] < '0' || header.data[i] > '9')
      return INFINITY;
    count = 10 * count + (header.data[i] - '0');
  }
  const char *unit = memchr(units, header.data[header.size - 1], sizeof units);
  return unit ? count * seconds[unit - units] : INFINITY;
}

void frame_escape(lope_buffer *out, const char *message) {
  for (const char *at = message; *at; at++) {
    unsigned char byte = (unsigned char)*at;
    bool is_edge = at == message || !at[1]; /* A header may not start or end with a space. */
    if (byte < ' ' || byte > '~' || byte == '%' || (byte == ' ' && is_edge))
      lope_buffer_printf(out, "%%%02X", byte);
    else
      lope_buffer_add(out, at, 1);
  }
}
