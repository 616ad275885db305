/* The sizes, sections and symbols of ELF and WebAssembly files. */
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

/* A section that takes memory when the program runs. WebAssembly has two, "code" and "data". */
typedef struct {
  lope_bytes name;
  lope_bytes contents; /* Empty where `has_contents` is false, as for .bss. */
  uint64_t address, size;
  uint64_t load_address; /* Where it is stored, if start-up code copies it to `address`. */
  bool has_contents, is_code, is_writable, is_note, is_thread_local;
} lope_layout_section;

typedef enum { LOPE_BINDING_LOCAL, LOPE_BINDING_GLOBAL, LOPE_BINDING_WEAK } lope_symbol_binding;

typedef enum {
  LOPE_SYMBOL_OTHER,
  LOPE_SYMBOL_FUNCTION,
  LOPE_SYMBOL_OBJECT,
  LOPE_SYMBOL_FILE,
  LOPE_SYMBOL_SECTION,
  LOPE_SYMBOL_MAPPING, /* Such as $t or $d: it says what the bytes from here on are. */
} lope_symbol_kind;

#define LOPE_NO_INDEX SIZE_MAX

typedef struct {
  lope_bytes name;
  uint64_t address, size; /* The address has no Thumb bit. In an object it is an offset. */
  size_t section;         /* LOPE_NO_INDEX unless it is in one of the layout's sections. */
  size_t function_index;  /* What a WebAssembly call names it by; otherwise LOPE_NO_INDEX. */
  lope_symbol_binding binding;
  lope_symbol_kind kind;
  unsigned visibility; /* As ELF numbers them: default, internal, hidden, protected. */
  bool is_undefined, is_thumb;
  bool is_dynamic; /* It is for the dynamic linker, or for a WebAssembly module's host. */
} lope_layout_symbol;

/* A place that the linker or the loader has still to fill in. ELF only. */
typedef struct {
  size_t section; /* LOPE_NO_INDEX for the loader's, whose address says where it is. */
  size_t symbol;  /* An index into the layout's symbols, or LOPE_NO_INDEX. */
  uint64_t address;
  int64_t addend;
  uint32_t type;
  bool has_addend; /* Otherwise the bytes at the place hold it. */
} lope_layout_relocation;

/* What a file holds, and where. Its names and contents lie inside the file's bytes. */
typedef struct {
  const char *machine; /* "x86_64", "arm", "riscv", "wasm" and so on, or "unknown". */
  uint64_t flags, entry;
  unsigned pointer_size;
  bool is_image, is_big_endian;
  lope_bytes attributes; /* The section in which Arm and RISC-V name their instruction set. */
  lope_layout_section *sections;
  lope_layout_symbol *symbols;
  lope_layout_relocation *relocations;
  size_t section_count, symbol_count, relocation_count;
} lope_layout;

/* The caller frees *out with lope_layout_free, and keeps `object` for as long as it uses it.
 * On failure *out is empty. */
LOPE_API lope_status lope_layout_read(lope_layout *out, lope_bytes object, lope_error *err);
LOPE_API void lope_layout_free(lope_layout *layout);

LOPE_END_C

#endif
