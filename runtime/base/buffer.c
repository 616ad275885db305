#include <lope/base.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool lope_buffer_reserve(lope_buffer *buffer, size_t extra) {
  if (buffer->failed || extra > SIZE_MAX / 4 - buffer->size) {
    buffer->failed = true;
    return false;
  }
  size_t needed = buffer->size + extra + 1;
  if (buffer->data && needed <= buffer->capacity)
    return true;
  size_t capacity = needed > buffer->capacity * 2 ? needed : buffer->capacity * 2;
  char *data = realloc(buffer->data, capacity);
  if (!data) {
    buffer->failed = true;
    return false;
  }
  buffer->data = data;
  buffer->capacity = capacity;
  return true;
}

void lope_buffer_add(lope_buffer *buffer, const void *data, size_t size) {
  if (!lope_buffer_reserve(buffer, size))
    return;
  if (size > 0)
    memcpy(buffer->data + buffer->size, data, size);
  buffer->size += size;
  buffer->data[buffer->size] = '\0';
}

void lope_buffer_printf(lope_buffer *buffer, const char *format, ...) {
  va_list args;
  va_start(args, format);
  char *text;
  int length = vasprintf(&text, format, args);
  va_end(args);
  if (length < 0) {
    buffer->failed = true;
    return;
  }
  lope_buffer_add(buffer, text, (size_t)length);
  free(text);
}

void lope_buffer_clear(lope_buffer *buffer) {
  buffer->size = 0;
  buffer->failed = false;
  if (buffer->data)
    buffer->data[0] = '\0';
}

void lope_buffer_free(lope_buffer *buffer) {
  free(buffer->data);
  *buffer = (lope_buffer){0};
}

lope_bytes lope_buffer_bytes(const lope_buffer *buffer) {
  return (lope_bytes){buffer->size ? buffer->data : "", buffer->size};
}
