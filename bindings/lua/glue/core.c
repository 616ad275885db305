/* lope.core: the internal module under the Lua half. lua/lope/meta/core.lua describes it. */
#include "glue.h"

#include <lope/llvm.h>
#include <lope/process.h>

#include <iconv.h>
#include <xxhash.h>

/* pipeline(text) --> the text as opt takes it; or a failure, and the name of an unknown pass */
static int pipeline(lua_State *L) {
  lope_error err;
  const char *text = check_text(L, 1);
  lope_buffer *out = push_buffer(L);
  lope_bytes unknown = {"", 0};
  lope_status status = lope_llvm_pipeline_checked(out, &unknown, text, &err);
  if (unknown.size == 0)
    return return_buffer(L, status, out, &err);
  return_failure(L, status, &err);
  push_bytes(L, unknown);
  return 4;
}

/* from_utf16(bytes) --> UTF-8. The bytes start with a byte order mark. */
static int from_utf16(lua_State *L) {
  lope_bytes bytes = check_bytes(L, 1);
  size_t room = 2 * bytes.size, left = room;
  char *from = (char *)bytes.data, *text = push_array(L, room, 1), *to = text;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if ((intptr_t)converter == -1)
    return luaL_fileresult(L, 0, NULL);
  bool converted = iconv(converter, &from, &bytes.size, &to, &left) != SIZE_MAX;
  iconv_close(converter);
  if (!converted)
    return luaL_fileresult(L, 0, NULL);
  lua_pushlstring(L, text, room - left);
  return 1;
}

static int passes(lua_State *L) {
  lua_newtable(L);
  for (size_t i = 0; lope_llvm_pass(i); i++) {
    lua_pushstring(L, lope_llvm_pass(i));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static void add_hex(lope_buffer *out, XXH128_hash_t hash) {
  lope_buffer_printf(out, "%016llx%016llx", (unsigned long long)hash.high64,
                     (unsigned long long)hash.low64);
}

static int hash(lua_State *L) {
  lope_bytes bytes = check_bytes(L, 1);
  lope_buffer *out = push_buffer(L);
  add_hex(out, XXH3_128bits(bytes.data, bytes.size));
  push_bytes(L, lope_buffer_bytes(out));
  return 1;
}

LOPE_API int luaopen_lope_core(lua_State *L);

int luaopen_lope_core(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"pipeline", pipeline}, {"passes", passes}, {"hash", hash}, {"from_utf16", from_utf16}, {0}};
  lope_error err;
  lope_buffer *prefix = push_buffer(L);
  if (lope_prefix(prefix, &err) != LOPE_OK)
    return luaL_error(L, "%s", err.message);
  lope_scratch_sweep();

  luaL_newlib(L, functions);
  set_text(L, "version", LOPE_VERSION);
  set_text(L, "prefix", prefix->data);
  set_text(L, "llvm_bindir", lope_llvm_bindir());
  set_text(L, "llvm_version", lope_llvm_version());
  set_integer(L, "llvm_major", lope_llvm_major());
  open_sessions(L);
  open_processes(L);
  open_system(L);
  open_signals(L);
  open_json(L);
  open_builds(L);
  open_objects(L);
  return 1;
}
