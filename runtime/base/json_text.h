/* Writes JSON piece by piece, for observations that are too large to build as a tree first. */
#ifndef LOPE_JSON_TEXT_H
#define LOPE_JSON_TEXT_H

#include <lope/base.h>

/* Appends a quoted string. A byte above 127 stands for the character of that number. */
static inline void json_add_text(lope_buffer *out, lope_bytes text) {
  size_t plain = 0;
  lope_buffer_add(out, "\"", 1);
  for (size_t i = 0; i < text.size; i++) {
    unsigned char byte = (unsigned char)text.data[i];
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\') {
      lope_buffer_add(out, text.data + plain, i - plain);
      lope_buffer_printf(out, "\\u%04x", byte);
      plain = i + 1;
    }
  }
  lope_buffer_add(out, text.data + plain, text.size - plain);
  lope_buffer_add(out, "\"", 1);
}

/* Appends some text, and then a number. */
static inline void json_add_count(lope_buffer *out, const char *before, size_t count) {
  char digits[24];
  size_t first = sizeof digits;
  do {
    digits[--first] = (char)('0' + count % 10);
    count /= 10;
  } while (count > 0);
  lope_buffer_add(out, before, __builtin_strlen(before));
  lope_buffer_add(out, digits + first, sizeof digits - first);
}

#endif
