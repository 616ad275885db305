#include "object/object.h"

#include <string.h>

lope_status lope_object_read(lope_object_size *out, lope_bytes object,
                             const lope_object_visitor *visitor, lope_error *err) {
  static const lope_object_visitor nobody = {0};
  *out = (lope_object_size){0};
  bool elf = object.size >= 6 && memcmp(object.data, "\177ELF", 4) == 0 && object.data[5] == 1;
  bool wasm = object.size >= 8 && memcmp(object.data, "\0asm", 4) == 0;
  if (!elf && !wasm)
    return lope_fail(err, LOPE_EPARSE, "not a little-endian ELF or WebAssembly object");
  if (!(elf ? elf_read : wasm_read)(out, object, visitor ? visitor : &nobody))
    return lope_fail(err, LOPE_EPARSE, "the object is truncated or damaged");
  return LOPE_OK;
}
