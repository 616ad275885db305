/* lope.sqlite: a database in WAL mode, whose statements are prepared once and take parameters. */
#include "glue.h"

#include <sqlite3.h>

#define DATABASE "lope.Database"

static int fail(lua_State *L, sqlite3 *database) {
  luaL_pushfail(L);
  lua_pushstring(L, sqlite3_errmsg(database));
  return 2;
}

static int database_close(lua_State *L) {
  sqlite3 **slot = (sqlite3 **)luaL_checkudata(L, 1, DATABASE);
  for (sqlite3_stmt *statement; *slot && (statement = sqlite3_next_stmt(*slot, NULL));)
    sqlite3_finalize(statement);
  sqlite3_close(*slot);
  *slot = NULL;
  return 0;
}

static int database_open(lua_State *L) {
  const char *path = check_text(L, 1);
  bool writing = lua_toboolean(L, 2);
  sqlite3 **slot = (sqlite3 **)push_handle(L, sizeof *slot, DATABASE);
  lua_newtable(L); /* Prepared statements, by their text. */
  lua_setiuservalue(L, -2, 1);
  int flags = writing ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  if (sqlite3_open_v2(path, slot, flags, NULL) != SQLITE_OK ||
      sqlite3_busy_timeout(*slot, 10000) != SQLITE_OK ||
      (writing && sqlite3_exec(*slot, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
                               NULL, NULL, NULL) != SQLITE_OK))
    return fail(L, *slot);
  return 1;
}

static void bind_parameter(lua_State *L, int arg, sqlite3_stmt *statement, int position) {
  if (lua_isnil(L, arg)) {
    sqlite3_bind_null(statement, position);
  } else if (lua_isboolean(L, arg)) {
    sqlite3_bind_int(statement, position, lua_toboolean(L, arg));
  } else if (lua_isinteger(L, arg)) {
    sqlite3_bind_int64(statement, position, lua_tointeger(L, arg));
  } else if (lua_type(L, arg) == LUA_TNUMBER) {
    sqlite3_bind_double(statement, position, lua_tonumber(L, arg));
  } else {
    lope_bytes text = check_bytes(L, arg);
    sqlite3_bind_text64(statement, position, text.data, text.size, SQLITE_STATIC, SQLITE_UTF8);
  }
}

static void push_row(lua_State *L, sqlite3_stmt *statement) {
  lua_newtable(L);
  for (int i = 0; i < sqlite3_column_count(statement); i++) {
    int type = sqlite3_column_type(statement, i);
    if (type == SQLITE_NULL)
      continue;
    if (type == SQLITE_INTEGER) {
      lua_pushinteger(L, sqlite3_column_int64(statement, i));
    } else if (type == SQLITE_FLOAT) {
      lua_pushnumber(L, sqlite3_column_double(statement, i));
    } else {
      const char *text = sqlite3_column_blob(statement, i);
      lua_pushlstring(L, text, (size_t)sqlite3_column_bytes(statement, i));
    }
    lua_setfield(L, -2, sqlite3_column_name(statement, i));
  }
}

/* database:run(sql, parameters...) --> rows | nil, message */
static int database_run(lua_State *L) {
  sqlite3 *database = *(sqlite3 **)luaL_checkudata(L, 1, DATABASE);
  luaL_argcheck(L, database != NULL, 1, "the database is closed");
  const char *sql = check_text(L, 2);
  int last = lua_gettop(L);
  lua_getiuservalue(L, 1, 1);
  lua_getfield(L, -1, sql);
  sqlite3_stmt *statement = lua_touserdata(L, -1);
  if (!statement) {
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
      return fail(L, database);
    lua_pushlightuserdata(L, statement);
    lua_setfield(L, last + 1, sql);
  }
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
  for (int arg = 3; arg <= last; arg++)
    bind_parameter(L, arg, statement, arg - 2);

  lua_newtable(L);
  int result;
  for (lua_Integer row = 1; (result = sqlite3_step(statement)) == SQLITE_ROW; row++) {
    push_row(L, statement);
    lua_rawseti(L, -2, row);
  }
  return result == SQLITE_DONE ? 1 : fail(L, database);
}

LOPE_API int luaopen_lope_sqlite(lua_State *L);

int luaopen_lope_sqlite(lua_State *L) {
  static const luaL_Reg methods[] = {{"run", database_run}, {0}};
  static const luaL_Reg functions[] = {{"open", database_open}, {0}};
  define_type(L, DATABASE, methods, database_close);
  luaL_newlib(L, functions);
  return 1;
}
