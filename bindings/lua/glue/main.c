/* The lope executable: Lua 5.4 with Lope's modules on its path, running lope.cli. */
#include "glue.h"

#include <lualib.h>
#include <signal.h>

static void prepend_path(lua_State *L, const char *field, const char *prefix, const char *rest) {
  lua_getglobal(L, "package");
  lua_getfield(L, -1, field);
  lua_pushfstring(L, "%s%s;%s", prefix, rest, lua_tostring(L, -1));
  lua_setfield(L, -3, field);
  lua_pop(L, 2);
}

static int run(lua_State *L) {
  char **argv = (char **)lua_touserdata(L, 1);
  lope_error err;
  luaL_openlibs(L);
  lope_buffer *prefix = push_buffer(L);
  if (lope_prefix(prefix, &err) != LOPE_OK)
    return luaL_error(L, "%s", err.message);
  prepend_path(L, "path", prefix->data, "/share/lua/5.4/?.lua");
  prepend_path(L, "path", prefix->data, "/share/lua/5.4/?/init.lua");
  prepend_path(L, "cpath", prefix->data, "/lib/lua/5.4/?.so");

  lua_getglobal(L, "require");
  lua_pushliteral(L, "lope.cli");
  lua_call(L, 1, 1);
  lua_getfield(L, -1, "main");
  lua_newtable(L);
  for (int i = 1; argv[i]; i++) {
    lua_pushstring(L, argv[i]);
    lua_rawseti(L, -2, i);
  }
  lua_call(L, 1, 1);
  return 1;
}

static void ignore(int number) { (void)number; }

int main(int argc, char **argv) {
  (void)argc;
  /* A write past the file size limit then fails as on a full disk. Unlike SIG_IGN, a handler is
   * not passed on to a compiler that replaces this process. */
  signal(SIGXFSZ, ignore);
  lua_State *L = luaL_newstate();
  if (!L)
    return 1;
  lua_pushcfunction(L, run);
  lua_pushlightuserdata(L, (void *)argv);
  int status = 1;
  if (lua_pcall(L, 1, 1, 0) == LUA_OK)
    status = (int)lua_tointeger(L, -1);
  else
    fprintf(stderr, "lope: %s\n", lua_tostring(L, -1));
  lua_close(L);
  return status;
}
