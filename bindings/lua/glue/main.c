/* The lope executable: Lua 5.4 with Lope's modules on its path, running lope.cli. */
#include "glue.h"

#include <lualib.h>
#include <signal.h>

static int run(lua_State *L) {
  char **argv = (char **)lua_touserdata(L, 1);
  luaL_openlibs(L);
  prepend_lope_paths(L);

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
