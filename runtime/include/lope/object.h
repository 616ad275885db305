/* Sizes and symbols of little-endian ELF files and WebAssembly objects. */
#ifndef LOPE_OBJECT_H
#define LOPE_OBJECT_H

#include <lope/base.h>

LOPE_BEGIN_C

/* As `size` prints them: text takes in read-only data and unwind tables. For WebAssembly they
 * are the code section and the data section. */
typedef struct {
  uint64_t text, data;
} lope_object_size;

typedef struct {
  lope_bytes name;
  uint64_t size; /* Of an ELF function, with its entry in .eh_frame. */
  bool defined, global, function;
} lope_symbol;

/* Either visitor may be NULL. What they are given lies inside the object's bytes. */
typedef struct {
  void (*section)(void *context, lope_bytes name, lope_bytes contents, bool code); /* ELF only. */
  void (*symbol)(void *context, const lope_symbol *symbol);
  void *context;
} lope_object_visitor;

/* `visitor` may be NULL. It sees the sections that count towards the size, and named symbols. */
LOPE_API lope_status lope_object_read(lope_object_size *out, lope_bytes object,
                                      const lope_object_visitor *visitor, lope_error *err);

LOPE_END_C

#endif
