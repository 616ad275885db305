/* Helpers for the C modules. A Lua call may not return, so whatever needs freeing belongs to a
 * userdata before any such call. */
#ifndef LOPE_GLUE_H
#define LOPE_GLUE_H

#include <lope/lope.h>

#include <lauxlib.h>
#include <lua.h>
#include <string.h>

static inline const char *check_text(lua_State *L, int arg) {
  size_t length;
  const char *text = luaL_checklstring(L, arg, &length);
  luaL_argcheck(L, strlen(text) == length, arg, "contains a zero byte");
  return text;
}

static inline const char *optional_text(lua_State *L, int arg) {
  return lua_isnoneornil(L, arg) ? NULL : check_text(L, arg);
}

static inline lope_bytes check_bytes(lua_State *L, int arg) {
  lope_bytes bytes;
  bytes.data = luaL_checklstring(L, arg, &bytes.size);
  return bytes;
}

static inline void push_bytes(lua_State *L, lope_bytes bytes) {
  lua_pushlstring(L, bytes.data, bytes.size);
}

/* The string at `index` of a list. It lives as long as the list holds it. */
static inline const char *text_at(lua_State *L, int list, lua_Integer index) {
  size_t length = 0;
  bool is_string = lua_rawgeti(L, list, index) == LUA_TSTRING;
  const char *text = is_string ? lua_tolstring(L, -1, &length) : "";
  if (!is_string || strlen(text) != length)
    luaL_error(L, "item %d is not a string without zero bytes", (int)index);
  lua_pop(L, 1);
  return text;
}

/* Pushes zeroed memory that the collector frees. */
static inline void *push_array(lua_State *L, size_t count, size_t size) {
  return memset(lua_newuserdatauv(L, count * size, 0), 0, count * size);
}

/* Pushes a list's strings as an array that ends with NULL. */
static inline const char **push_texts(lua_State *L, int list) {
  luaL_checktype(L, list, LUA_TTABLE);
  size_t count = lua_rawlen(L, list);
  const char **texts = (const char **)push_array(L, count + 1, sizeof *texts);
  for (size_t i = 0; i < count; i++)
    texts[i] = text_at(L, list, (lua_Integer)i + 1);
  return texts;
}

/* Pushes an empty handle of this type, with one user value. */
static inline void *push_handle(lua_State *L, size_t size, const char *type) {
  void *handle = memset(lua_newuserdatauv(L, size, 1), 0, size);
  luaL_setmetatable(L, type);
  return handle;
}

/* Registers a handle type. `close` is also its __gc and __close, so it may run more than once. */
static inline void define_type(lua_State *L, const char *type, const luaL_Reg *methods,
                               lua_CFunction close) {
  static const char *const closers[] = {"close", "__gc", "__close"};
  luaL_newmetatable(L, type);
  luaL_setfuncs(L, methods, 0);
  for (int i = 0; i < 3; i++) {
    lua_pushcfunction(L, close);
    lua_setfield(L, -2, closers[i]);
  }
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

static inline int free_buffer(lua_State *L) {
  lope_buffer_free(lua_touserdata(L, 1));
  return 0;
}

static inline lope_buffer *push_buffer(lua_State *L) {
  if (luaL_newmetatable(L, "lope.Buffer")) {
    lua_pushcfunction(L, free_buffer);
    lua_setfield(L, -2, "__gc");
  }
  lua_pop(L, 1);
  return push_handle(L, sizeof(lope_buffer), "lope.Buffer");
}

/* An expected failure: nil, the message and the status's name. */
static inline int return_failure(lua_State *L, lope_status status, const lope_error *err) {
  luaL_pushfail(L);
  lua_pushstring(L, err->message);
  lua_pushstring(L, lope_status_name(status));
  return 3;
}

static inline int return_status(lua_State *L, lope_status status, const lope_error *err) {
  if (status != LOPE_OK)
    return return_failure(L, status, err);
  lua_pushboolean(L, true);
  return 1;
}

static inline int return_buffer(lua_State *L, lope_status status, const lope_buffer *buffer,
                                const lope_error *err) {
  if (status != LOPE_OK)
    return return_failure(L, status, err);
  push_bytes(L, lope_buffer_bytes(buffer));
  return 1;
}

/* Each sets a field of the table on top of the stack. */
static inline void set_text(lua_State *L, const char *key, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, key);
}

static inline void set_bytes(lua_State *L, const char *key, lope_bytes value) {
  push_bytes(L, value);
  lua_setfield(L, -2, key);
}

static inline void set_integer(lua_State *L, const char *key, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, key);
}

static inline void set_boolean(lua_State *L, const char *key, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, key);
}

static inline void prepend_path(lua_State *L, const char *field, const char *prefix,
                                const char *rest) {
  lua_getglobal(L, "package");
  lua_getfield(L, -1, field);
  lua_pushfstring(L, "%s%s;%s", prefix, rest, lua_tostring(L, -1));
  lua_setfield(L, -3, field);
  lua_pop(L, 2);
}

/* Lets `require` find the modules of this installation. */
static inline void prepend_lope_paths(lua_State *L) {
  lope_error err;
  lope_buffer *prefix = push_buffer(L);
  if (lope_prefix(prefix, &err) != LOPE_OK)
    luaL_error(L, "%s", err.message);
  prepend_path(L, "path", prefix->data, "/share/lua/5.4/?.lua");
  prepend_path(L, "path", prefix->data, "/share/lua/5.4/?/init.lua");
  prepend_path(L, "cpath", prefix->data, "/lib/lua/5.4/?.so");
  lua_pop(L, 1);
}

/* builds.c: pushes a flat list of keys and values as an array. */
const lope_setting *push_settings(lua_State *L, int list, size_t *count);
/* json.c: pushes the value, or else returns as a failure does. */
int push_decoded(lua_State *L, lope_bytes text);

/* The parts of lope.core. Each adds its functions to the table on top of the stack. */
void open_sessions(lua_State *L);
void open_processes(lua_State *L);
void open_system(lua_State *L);
void open_signals(lua_State *L);
void open_json(lua_State *L);
void open_builds(lua_State *L);
void open_objects(lua_State *L);

/* Set while a signal should end whatever call is waiting. */
extern lope_flag interrupt_flag;

#endif
