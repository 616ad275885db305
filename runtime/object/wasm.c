/* WebAssembly objects: two section sizes, and the symbol table of the "linking" section. */
#include "object/object.h"

#include <string.h>

enum { CUSTOM = 0, IMPORTS = 2, CODE = 10, DATA = 11, SYMBOL_TABLE = 8 };
enum { SYMBOL_FUNCTION = 0, SYMBOL_DATA = 1, SYMBOL_SECTION = 3 };
enum { LOCAL = 0x2, UNDEFINED = 0x10, EXPLICIT_NAME = 0x40 };
enum { IMPORT_FUNCTION, IMPORT_TABLE, IMPORT_MEMORY, IMPORT_GLOBAL, IMPORT_TAG };

typedef struct {
  lope_bytes rest;
  bool *damaged;
} cursor;

static lope_bytes take(cursor *c, uint64_t size) {
  if (size > c->rest.size) {
    *c->damaged = true;
    size = c->rest.size;
  }
  lope_bytes taken = {c->rest.data, size};
  c->rest = (lope_bytes){c->rest.data + size, c->rest.size - size};
  return taken;
}

static uint64_t number(cursor *c) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && c->rest.size > 0; shift += 7) {
    unsigned char byte = (unsigned char)*take(c, 1).data;
    value |= (uint64_t)(byte & 0x7f) << shift;
    if (!(byte & 0x80))
      return value;
  }
  *c->damaged = true;
  return 0;
}

static lope_bytes sized(cursor *c) { return take(c, number(c)); }

static void skip_limits(cursor *c) {
  uint64_t has_maximum = number(c) & 1;
  for (uint64_t i = 0; i <= has_maximum; i++)
    number(c);
}

/* Imported functions are numbered first, and then those of the code section. */
typedef struct {
  lope_buffer sizes; /* A uint64_t for each. */
} functions;

static void measure_bodies(cursor c, functions *known) {
  for (uint64_t left = number(&c); left > 0 && !*c.damaged; left--) {
    size_t before = c.rest.size;
    sized(&c);
    lope_buffer_add(&known->sizes, &(uint64_t){before - c.rest.size}, sizeof(uint64_t));
  }
}

static uint64_t size_of(const functions *known, uint64_t index) {
  bool is_known = index < known->sizes.size / sizeof(uint64_t);
  return is_known ? ((const uint64_t *)known->sizes.data)[index] : 0;
}

/* An undefined function has no name in the symbol table, so imports are reported instead. */
static void visit_imports(cursor c, functions *known, const lope_object_visitor *visitor) {
  for (uint64_t left = number(&c); left > 0 && !*c.damaged; left--) {
    sized(&c);
    lope_symbol symbol = {.name = sized(&c), .global = true, .function = true};
    uint64_t kind = number(&c);
    if (kind != IMPORT_MEMORY)
      number(&c);
    if (kind == IMPORT_TABLE || kind == IMPORT_MEMORY)
      skip_limits(&c);
    if (kind == IMPORT_GLOBAL || kind == IMPORT_TAG)
      number(&c);
    if (kind == IMPORT_FUNCTION) {
      lope_buffer_add(&known->sizes, &(uint64_t){0}, sizeof(uint64_t));
      visitor->symbol(visitor->context, &symbol);
    }
  }
}

static void visit_symbols(cursor c, const functions *known, const lope_object_visitor *visitor) {
  for (uint64_t left = number(&c); left > 0 && !*c.damaged; left--) {
    uint64_t kind = number(&c), flags = number(&c);
    lope_symbol symbol = {.defined = !(flags & UNDEFINED),
                          .global = !(flags & LOCAL),
                          .function = kind == SYMBOL_FUNCTION};
    uint64_t index = kind == SYMBOL_DATA ? 0 : number(&c);
    if (kind == SYMBOL_FUNCTION)
      symbol.size = size_of(known, index);
    if (kind == SYMBOL_DATA ||
        (kind != SYMBOL_SECTION && (symbol.defined || flags & EXPLICIT_NAME)))
      symbol.name = sized(&c);
    for (int i = 0; kind == SYMBOL_DATA && symbol.defined && i < 3; i++)
      symbol.size = number(&c); /* Segment, offset, size. */
    if (symbol.name.size > 0 && (symbol.defined || kind == SYMBOL_DATA))
      visitor->symbol(visitor->context, &symbol);
  }
}

static void visit_custom(cursor c, const functions *known, const lope_object_visitor *visitor) {
  lope_bytes name = sized(&c);
  if (name.size != 7 || memcmp(name.data, "linking", 7) != 0)
    return;
  number(&c); /* The version. */
  while (c.rest.size > 0 && !*c.damaged) {
    uint64_t type = number(&c);
    cursor part = {sized(&c), c.damaged};
    if (type == SYMBOL_TABLE)
      visit_symbols(part, known, visitor);
  }
}

bool wasm_read(lope_object_size *out, lope_bytes file, const lope_object_visitor *visitor) {
  bool damaged = false;
  cursor c = {file, &damaged};
  functions known = {0};
  take(&c, 8);
  while (c.rest.size > 0 && !damaged) {
    uint64_t id = number(&c);
    cursor section = {sized(&c), &damaged};
    if (id == CODE && visitor->symbol)
      measure_bodies(section, &known);
    if (id == CODE)
      out->text += section.rest.size;
    else if (id == DATA)
      out->data += section.rest.size;
    else if (id == IMPORTS && visitor->symbol)
      visit_imports(section, &known, visitor);
    else if (id == CUSTOM && visitor->symbol)
      visit_custom(section, &known, visitor);
  }
  lope_buffer_free(&known.sizes);
  return !damaged;
}
