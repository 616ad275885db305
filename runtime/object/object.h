/* One reader for each object format. Each trusts no offset or length in its input. */
#ifndef LOPE_OBJECT_FORMATS_H
#define LOPE_OBJECT_FORMATS_H

#include <lope/object.h>

#include <string.h>

/* A layout while it is being read. Each buffer is an array of the layout's type for it. */
typedef struct {
  lope_layout header;
  lope_buffer sections, symbols, relocations;
  bool sections_only; /* The caller wants no symbols and no relocations. */
  bool damaged, out_of_memory;
} layout_draft;

void elf_read(layout_draft *draft, lope_bytes file);
void wasm_read(layout_draft *draft, lope_bytes file);

static inline bool is_named(lope_bytes name, const char *text) {
  return name.size == strlen(text) && memcmp(name.data, text, name.size) == 0;
}

#endif
