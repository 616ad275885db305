/* One reader for each object format. Each trusts no offset or length in its input. */
#ifndef LOPE_OBJECT_FORMATS_H
#define LOPE_OBJECT_FORMATS_H

#include <lope/object.h>

/* Both return false on a damaged file. */
bool elf_read(lope_object_size *out, lope_bytes file, const lope_object_visitor *visitor);
bool wasm_read(lope_object_size *out, lope_bytes file, const lope_object_visitor *visitor);

#endif
