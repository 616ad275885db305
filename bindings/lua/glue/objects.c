/* The sizes and the layout of an object or an image. */
#include "glue.h"

#include <lope/object.h>

/* The visitors only collect: a raise inside them would leak the reader's memory. */
static void keep_symbol(void *lists, const lope_symbol *symbol) {
  lope_buffer_add(((lope_buffer **)lists)[0], symbol, sizeof *symbol);
}

typedef struct {
  lope_bytes name, contents;
  bool code;
} section;

static void keep_section(void *lists, lope_bytes name, lope_bytes contents, bool code) {
  lope_buffer_add(((lope_buffer **)lists)[1], &(section){name, contents, code}, sizeof(section));
}

static int read_object(lua_State *L) {
  lope_bytes object = check_bytes(L, 1);
  lope_buffer *lists[2];
  lists[0] = push_buffer(L);
  lists[1] = push_buffer(L);
  lope_object_size size;
  lope_error err;
  lope_object_visitor visitor = {keep_section, keep_symbol, (void *)lists};
  lope_status status = lope_object_read(&size, object, &visitor, &err);
  if (status != LOPE_OK)
    return return_failure(L, status, &err);

  lua_newtable(L);
  set_integer(L, "text", (lua_Integer)size.text);
  set_integer(L, "data", (lua_Integer)size.data);
  lua_newtable(L);
  for (size_t i = 0; i < lists[0]->size / sizeof(lope_symbol); i++) {
    const lope_symbol *symbol = (const lope_symbol *)lists[0]->data + i;
    lua_createtable(L, 0, 5);
    set_bytes(L, "name", symbol->name);
    set_integer(L, "size", (lua_Integer)symbol->size);
    set_boolean(L, "defined", symbol->defined);
    set_boolean(L, "global", symbol->global);
    set_boolean(L, "is_function", symbol->function);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "symbols");
  lua_newtable(L);
  for (size_t i = 0; i < lists[1]->size / sizeof(section); i++) {
    const section *part = (const section *)lists[1]->data + i;
    lua_createtable(L, 0, 3);
    set_bytes(L, "name", part->name);
    set_bytes(L, "contents", part->contents);
    set_boolean(L, "code", part->code);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "sections");
  return 1;
}

static int free_layout(lua_State *L) {
  lope_layout_free(lua_touserdata(L, 1));
  return 0;
}

/* Lua counts from 1, and has nil for no index. */
static void set_index(lua_State *L, const char *key, size_t index) {
  if (index != LOPE_NO_INDEX)
    set_integer(L, key, (lua_Integer)index + 1);
}

static void push_section(lua_State *L, const lope_layout_section *part) {
  lua_createtable(L, 0, 9);
  set_bytes(L, "name", part->name);
  set_integer(L, "address", (lua_Integer)part->address);
  set_integer(L, "load_address", (lua_Integer)part->load_address);
  set_integer(L, "size", (lua_Integer)part->size);
  if (part->has_contents)
    set_bytes(L, "contents", part->contents);
  set_boolean(L, "is_code", part->is_code);
  set_boolean(L, "is_writable", part->is_writable);
  set_boolean(L, "is_note", part->is_note);
  set_boolean(L, "is_thread_local", part->is_thread_local);
}

static void push_symbol(lua_State *L, const lope_layout_symbol *symbol) {
  static const char *const bindings[] = {"local", "global", "weak"};
  static const char *const kinds[] = {"other", "function", "object", "file", "section", "mapping"};
  static const char *const visibilities[] = {"default", "internal", "hidden", "protected"};
  lua_createtable(L, 0, 11);
  set_bytes(L, "name", symbol->name);
  set_integer(L, "address", (lua_Integer)symbol->address);
  set_integer(L, "size", (lua_Integer)symbol->size);
  set_text(L, "binding", bindings[symbol->binding]);
  set_text(L, "kind", kinds[symbol->kind]);
  set_text(L, "visibility", visibilities[symbol->visibility]);
  set_index(L, "section", symbol->section);
  if (symbol->function_index != LOPE_NO_INDEX)
    set_integer(L, "function_index", (lua_Integer)symbol->function_index);
  set_boolean(L, "is_undefined", symbol->is_undefined);
  set_boolean(L, "is_thumb", symbol->is_thumb);
  set_boolean(L, "is_dynamic", symbol->is_dynamic);
}

static void push_relocation(lua_State *L, const lope_layout_relocation *relocation) {
  lua_createtable(L, 0, 5);
  set_index(L, "section", relocation->section);
  set_index(L, "symbol", relocation->symbol);
  set_integer(L, "address", (lua_Integer)relocation->address);
  set_integer(L, "type", relocation->type);
  if (relocation->has_addend)
    set_integer(L, "addend", relocation->addend);
}

/* read_layout(bytes, with_relocations) --> a lope_layout as tables */
static int read_layout(lua_State *L) {
  lope_bytes object = check_bytes(L, 1);
  bool with_relocations = lua_toboolean(L, 2);
  lope_layout *layout = push_handle(L, sizeof *layout, "lope.Layout");
  lope_error err;
  lope_status status = lope_layout_read(layout, object, &err);
  if (status != LOPE_OK)
    return return_failure(L, status, &err);

  lua_newtable(L);
  set_text(L, "machine", layout->machine);
  set_integer(L, "flags", (lua_Integer)layout->flags);
  set_integer(L, "entry", (lua_Integer)layout->entry);
  set_integer(L, "pointer_size", layout->pointer_size);
  set_boolean(L, "is_image", layout->is_image);
  set_boolean(L, "is_big_endian", layout->is_big_endian);
  set_bytes(L, "attributes", layout->attributes);
  lua_newtable(L);
  for (size_t i = 0; i < layout->section_count; i++) {
    push_section(L, &layout->sections[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "sections");
  lua_newtable(L);
  for (size_t i = 0; i < layout->symbol_count; i++) {
    push_symbol(L, &layout->symbols[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "symbols");
  lua_newtable(L);
  for (size_t i = 0; with_relocations && i < layout->relocation_count; i++) {
    push_relocation(L, &layout->relocations[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_setfield(L, -2, "relocations");
  lope_layout_free(layout); /* The collector does not know how large it is. */
  return 1;
}

void open_objects(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"read_object", read_object}, {"read_layout", read_layout}, {0}};
  define_type(L, "lope.Layout", (luaL_Reg[]){{0}}, free_layout);
  luaL_setfuncs(L, functions, 0);
}
