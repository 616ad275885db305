/* WebAssembly. A function's address is the offset of its body in the code section. An object names
 * its functions in the "linking" section; a linked module in its "name" section and its exports. */
#include "object/object.h"

enum { CUSTOM = 0, IMPORTS = 2, EXPORTS = 7, CODE = 10, DATA = 11 };
enum { FUNCTION_NAMES = 1, SYMBOL_TABLE = 8 };
enum { SYMBOL_FUNCTION = 0, SYMBOL_DATA = 1, SYMBOL_SECTION = 3 };
enum { WEAK = 0x1, LOCAL = 0x2, HIDDEN = 0x4, UNDEFINED = 0x10, EXPLICIT_NAME = 0x40 };
enum { EXTERN_FUNCTION, EXTERN_TABLE, EXTERN_MEMORY, EXTERN_GLOBAL, EXTERN_TAG };
enum { VISIBILITY_HIDDEN = 2 };

typedef struct {
  lope_bytes rest;
  bool *damaged;
} cursor;

typedef struct {
  layout_draft *draft;
  /* A nameless lope_layout_symbol for each function: the imported ones, and then the others. */
  lope_buffer functions;
  size_t data_section;
  cursor imports, exports, code, linking, names;
} module;

static const lope_layout_symbol BLANK = {.name = {"", 0},
                                         .section = LOPE_NO_INDEX,
                                         .function_index = LOPE_NO_INDEX,
                                         .binding = LOPE_BINDING_GLOBAL};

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

/* How many entries a section has. One that is absent has none. */
static uint64_t count(cursor *c) { return c->rest.size > 0 ? number(c) : 0; }

static void skip_limits(cursor *c) {
  uint64_t has_maximum = number(c) & 1;
  for (uint64_t i = 0; i <= has_maximum; i++)
    number(c);
}

/* The part of a custom section that has this type; empty if there is none. */
static cursor subsection(cursor c, uint64_t wanted) {
  while (c.rest.size > 0 && !*c.damaged) {
    uint64_t type = number(&c);
    cursor part = {sized(&c), c.damaged};
    if (type == wanted)
      return part;
  }
  return (cursor){{"", 0}, c.damaged};
}

static size_t function_count(const module *m) {
  return m->functions.size / sizeof(lope_layout_symbol);
}

static lope_layout_symbol function_at(const module *m, uint64_t index) {
  return index < function_count(m) ? ((const lope_layout_symbol *)m->functions.data)[index] : BLANK;
}

static void add_symbol(module *m, lope_layout_symbol symbol) {
  lope_buffer_add(&m->draft->symbols, &symbol, sizeof symbol);
}

static void read_imports(module *m) {
  cursor c = m->imports;
  for (uint64_t left = count(&c); left > 0 && !*c.damaged; left--) {
    sized(&c); /* The module that it comes from. */
    lope_layout_symbol symbol = BLANK;
    symbol.name = sized(&c);
    symbol.is_undefined = true;
    uint64_t kind = number(&c);
    if (kind != EXTERN_MEMORY)
      number(&c);
    if (kind == EXTERN_TABLE || kind == EXTERN_MEMORY)
      skip_limits(&c);
    if (kind == EXTERN_GLOBAL || kind == EXTERN_TAG)
      number(&c);
    if (kind == EXTERN_FUNCTION) {
      symbol.kind = LOPE_SYMBOL_FUNCTION;
      symbol.function_index = function_count(m);
      lope_buffer_add(&m->functions, &symbol, sizeof symbol);
    }
    add_symbol(m, symbol);
    symbol.is_dynamic = true;
    if (m->draft->header.is_image)
      add_symbol(m, symbol);
  }
}

static void read_bodies(module *m, size_t code_section) {
  cursor c = m->code;
  for (uint64_t left = count(&c); left > 0 && !*c.damaged; left--) {
    lope_layout_symbol function = BLANK;
    function.kind = LOPE_SYMBOL_FUNCTION;
    function.binding = LOPE_BINDING_LOCAL;
    function.section = code_section;
    function.function_index = function_count(m);
    function.address = m->code.rest.size - c.rest.size;
    sized(&c);
    function.size = m->code.rest.size - c.rest.size - function.address;
    lope_buffer_add(&m->functions, &function, sizeof function);
  }
}

/* An undefined function has no name in the symbol table, so its import stands for it. */
static void read_symbol_table(module *m) {
  cursor linking = m->linking;
  number(&linking); /* The version. */
  cursor c = subsection(linking, SYMBOL_TABLE);
  for (uint64_t left = count(&c); left > 0 && !*c.damaged; left--) {
    uint64_t kind = number(&c), flags = number(&c);
    uint64_t index = kind == SYMBOL_DATA ? 0 : number(&c);
    lope_layout_symbol symbol = kind == SYMBOL_FUNCTION ? function_at(m, index) : BLANK;
    symbol.is_undefined = flags & UNDEFINED;
    symbol.visibility = flags & HIDDEN ? VISIBILITY_HIDDEN : 0;
    symbol.binding = flags & WEAK ? LOPE_BINDING_WEAK : LOPE_BINDING_GLOBAL;
    if (flags & LOCAL)
      symbol.binding = LOPE_BINDING_LOCAL;
    if (kind == SYMBOL_DATA ||
        (kind != SYMBOL_SECTION && (!symbol.is_undefined || flags & EXPLICIT_NAME)))
      symbol.name = sized(&c);
    if (kind == SYMBOL_DATA)
      symbol.kind = LOPE_SYMBOL_OBJECT;
    if (kind == SYMBOL_DATA && !symbol.is_undefined) {
      number(&c); /* The segment. */
      symbol.section = m->data_section;
      symbol.address = number(&c);
      symbol.size = number(&c);
    }
    if (symbol.name.size > 0 && (!symbol.is_undefined || kind == SYMBOL_DATA))
      add_symbol(m, symbol);
  }
}

static void name_function(module *m, uint64_t index, lope_bytes name, lope_symbol_binding binding) {
  lope_layout_symbol *functions = (lope_layout_symbol *)m->functions.data;
  if (index < function_count(m) && !functions[index].is_undefined) {
    functions[index].name = name;
    if (binding == LOPE_BINDING_GLOBAL)
      functions[index].binding = binding;
  }
}

static void read_linked_names(module *m) {
  cursor c = m->exports;
  for (uint64_t left = count(&c); left > 0 && !*c.damaged; left--) {
    lope_bytes name = sized(&c);
    uint64_t kind = number(&c), index = number(&c);
    lope_layout_symbol symbol = kind == EXTERN_FUNCTION ? function_at(m, index) : BLANK;
    symbol.name = name;
    symbol.binding = LOPE_BINDING_GLOBAL;
    symbol.is_dynamic = true;
    add_symbol(m, symbol);
    if (kind == EXTERN_FUNCTION)
      name_function(m, index, name, LOPE_BINDING_GLOBAL);
  }
  c = subsection(m->names, FUNCTION_NAMES);
  for (uint64_t left = count(&c); left > 0 && !*c.damaged; left--) {
    uint64_t index = number(&c);
    name_function(m, index, sized(&c), LOPE_BINDING_LOCAL);
  }
  for (size_t i = 0; i < function_count(m); i++)
    if (!function_at(m, i).is_undefined)
      add_symbol(m, function_at(m, i));
}

static size_t add_section(layout_draft *draft, const char *name, lope_bytes contents, bool code) {
  lope_layout_section section = {.name = {name, strlen(name)},
                                 .contents = contents,
                                 .size = contents.size,
                                 .has_contents = true,
                                 .is_code = code,
                                 .is_writable = !code};
  size_t index = draft->sections.size / sizeof section;
  lope_buffer_add(&draft->sections, &section, sizeof section);
  return index;
}

void wasm_read(layout_draft *draft, lope_bytes file) {
  cursor c = {file, &draft->damaged}, absent = {{"", 0}, &draft->damaged};
  module m = {draft, {0}, LOPE_NO_INDEX, absent, absent, absent, absent, absent};
  size_t code_section = LOPE_NO_INDEX;
  take(&c, 8);
  while (c.rest.size > 0 && !draft->damaged) {
    uint64_t id = number(&c);
    cursor section = {sized(&c), &draft->damaged};
    lope_bytes custom_name = id == CUSTOM ? sized(&section) : absent.rest;
    if (id == CODE) {
      m.code = section;
      code_section = add_section(draft, "code", section.rest, true);
    } else if (id == DATA) {
      m.data_section = add_section(draft, "data", section.rest, false);
    } else if (id == IMPORTS) {
      m.imports = section;
    } else if (id == EXPORTS) {
      m.exports = section;
    } else if (is_named(custom_name, "linking")) {
      m.linking = section;
    } else if (is_named(custom_name, "name")) {
      m.names = section;
    }
  }
  draft->header.machine = "wasm";
  draft->header.pointer_size = 4;
  draft->header.is_image = m.linking.rest.size == 0;
  if (draft->sections_only)
    return;

  read_imports(&m);
  read_bodies(&m, code_section);
  if (draft->header.is_image)
    read_linked_names(&m);
  else
    read_symbol_table(&m);
  draft->out_of_memory = m.functions.failed;
  lope_buffer_free(&m.functions);
}
