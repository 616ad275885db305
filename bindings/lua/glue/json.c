/* JSON through jansson, which keeps integers whole and floats exact. */
#include "glue.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

#define TREE "lope.JsonTree"
#define ARRAY "lope.JsonArray"
#define DEEPEST 64

static int tree_close(lua_State *L) {
  json_t **slot = (json_t **)luaL_checkudata(L, 1, TREE);
  json_decref(*slot);
  *slot = NULL;
  return 0;
}

typedef struct {
  lua_State *L;
  int precision; /* The fewest digits from 15 that every float so far survives. */
  const char *fault;
} encoder;

static json_t *from_float(encoder *e, double value) {
  if (!isfinite(value))
    return json_null();
  for (char text[40]; e->precision < 17; e->precision++) {
    snprintf(text, sizeof text, "%.*g", e->precision, value);
    if (strtod(text, NULL) == value)
      break;
  }
  return json_real(value);
}

/* A compiler's message or a file's name need not be UTF-8. */
static json_t *from_string(const char *text, size_t length) {
  json_t *value = json_stringn(text, length);
  char *ascii = value ? NULL : malloc(length);
  if (ascii) {
    for (size_t i = 0; i < length; i++)
      ascii[i] = (char)(text[i] & 0x80 ? '?' : text[i]);
    value = json_stringn(ascii, length);
    free(ascii);
  }
  return value;
}

static json_t *from_lua(encoder *e, int depth);

static json_t *from_table(encoder *e, int depth) {
  lua_State *L = e->L;
  size_t length = lua_rawlen(L, -1);
  bool marked = false;
  if (lua_getmetatable(L, -1)) {
    luaL_getmetatable(L, ARRAY);
    marked = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
  }
  if (length > 0 || marked) {
    json_t *array = json_array();
    for (size_t i = 1; i <= length; i++, lua_pop(L, 1)) {
      lua_rawgeti(L, -1, (lua_Integer)i);
      if (json_array_append_new(array, from_lua(e, depth + 1)) != 0 && !e->fault)
        e->fault = "out of memory";
    }
    return array;
  }
  json_t *object = json_object();
  for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_type(L, -2) != LUA_TSTRING ||
        json_object_set_new(object, lua_tostring(L, -2), from_lua(e, depth + 1)) != 0)
      e->fault = e->fault ? e->fault : "a key is not UTF-8 text";
  }
  return object;
}

/* Converts the value on top of the stack. It never raises, so nothing can leak. */
static json_t *from_lua(encoder *e, int depth) {
  lua_State *L = e->L;
  size_t length;
  if (depth > DEEPEST || !lua_checkstack(L, 4))
    e->fault = "it is nested too deeply";
  if (e->fault)
    return NULL;
  switch (lua_type(L, -1)) {
  case LUA_TNIL:
    return json_null();
  case LUA_TBOOLEAN:
    return json_boolean(lua_toboolean(L, -1));
  case LUA_TNUMBER:
    return lua_isinteger(L, -1) ? json_integer(lua_tointeger(L, -1))
                                : from_float(e, lua_tonumber(L, -1));
  case LUA_TSTRING: {
    const char *text = lua_tolstring(L, -1, &length);
    return from_string(text, length);
  }
  case LUA_TTABLE:
    return from_table(e, depth);
  default:
    e->fault = "it holds a function or a handle";
    return NULL;
  }
}

static int append(const char *data, size_t size, void *buffer) {
  lope_buffer_add(buffer, data, size);
  return ((lope_buffer *)buffer)->failed ? -1 : 0;
}

static int encode(lua_State *L) {
  size_t layout = lua_toboolean(L, 2) ? JSON_INDENT(2) : JSON_COMPACT;
  luaL_checkany(L, 1);
  lope_buffer *out = push_buffer(L);
  json_t **tree = (json_t **)push_handle(L, sizeof *tree, TREE);
  encoder e = {L, 15, NULL};
  lua_pushvalue(L, 1);
  *tree = from_lua(&e, 0);
  size_t flags = layout | JSON_SORT_KEYS | JSON_ENCODE_ANY | JSON_REAL_PRECISION(e.precision);
  if (e.fault || json_dump_callback(*tree, append, out, flags) != 0)
    return luaL_error(L, "cannot write this as JSON: %s", e.fault ? e.fault : "out of memory");
  json_decref(*tree);
  *tree = NULL;
  push_bytes(L, lope_buffer_bytes(out));
  lope_buffer_free(out);
  return 1;
}

/* null is left out of an object, and is false in an array. */
static bool push_json(lua_State *L, json_t *value, int depth) {
  const char *key;
  size_t index;
  json_t *item;
  if (depth > DEEPEST || !lua_checkstack(L, 3))
    return false;
  if (json_is_object(value)) {
    lua_newtable(L);
    json_object_foreach(value, key, item) {
      if (json_is_null(item))
        continue;
      if (!push_json(L, item, depth + 1))
        return false;
      lua_setfield(L, -2, key);
    }
  } else if (json_is_array(value)) {
    lua_newtable(L);
    luaL_setmetatable(L, ARRAY);
    json_array_foreach(value, index, item) {
      if (!push_json(L, item, depth + 1))
        return false;
      lua_rawseti(L, -2, (lua_Integer)index + 1);
    }
  } else if (json_is_string(value)) {
    lua_pushlstring(L, json_string_value(value), json_string_length(value));
  } else if (json_is_integer(value)) {
    lua_pushinteger(L, json_integer_value(value));
  } else if (json_is_real(value)) {
    lua_pushnumber(L, json_real_value(value));
  } else {
    lua_pushboolean(L, json_is_true(value));
  }
  return true;
}

int push_decoded(lua_State *L, lope_bytes text) {
  json_t **tree = (json_t **)push_handle(L, sizeof *tree, TREE);
  json_error_t why;
  *tree = json_loadb(text.data, text.size,
                     JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &why);
  if (*tree && push_json(L, *tree, 0)) {
    json_decref(*tree);
    *tree = NULL;
    lua_remove(L, -2);
    return 1;
  }
  lope_error err;
  if (*tree)
    lope_fail(&err, LOPE_EPARSE, "it nests deeper than %d", DEEPEST);
  else
    lope_fail(&err, LOPE_EPARSE, "line %d: %s", why.line, why.text);
  lua_settop(L, 0);
  return return_failure(L, LOPE_EPARSE, &err);
}

static int decode(lua_State *L) { return push_decoded(L, check_bytes(L, 1)); }

void open_json(lua_State *L) {
  static const luaL_Reg functions[] = {{"json_encode", encode}, {"json_decode", decode}, {0}};
  define_type(L, TREE, (luaL_Reg[]){{0}}, tree_close);
  luaL_newmetatable(L, ARRAY);
  lua_setfield(L, -2, "json_array");
  luaL_setfuncs(L, functions, 0);
}
