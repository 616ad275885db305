/* The few system calls that Lua and LuaFileSystem lack. */
#include "glue.h"

#include <lope/process.h>

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static int check_descriptor(lua_State *L) {
  luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef != NULL, 1, "the file is closed");
  return fileno(stream->f);
}

static int clock_seconds(lua_State *L) {
  lua_pushnumber(L, lope_clock());
  return 1;
}

static int cores(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)lope_cores());
  return 1;
}

/* Seconds since 1970, on the clock that files are stamped by. */
static int wall_clock(lua_State *L) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  lua_pushnumber(L, (double)now.tv_sec + (double)now.tv_nsec * 1e-9);
  return 1;
}

/* When a file was last written or replaced. LuaFileSystem gives only whole seconds. */
static int changed_at(lua_State *L) {
  struct stat info;
  if (stat(check_text(L, 1), &info) != 0)
    return luaL_fileresult(L, 0, NULL);
  lua_pushnumber(L, (double)info.st_ctim.tv_sec + (double)info.st_ctim.tv_nsec * 1e-9);
  return 1;
}

static int glob_matches(lua_State *L) {
  lua_pushboolean(L, fnmatch(check_text(L, 1), luaL_checkstring(L, 2), 0) == 0);
  return 1;
}

static int process_id(lua_State *L) {
  lua_pushinteger(L, getpid());
  return 1;
}

static int host_name(lua_State *L) {
  char name[HOST_NAME_MAX + 1] = "";
  gethostname(name, sizeof name - 1);
  lua_pushstring(L, name);
  return 1;
}

static int real_path(lua_State *L) {
  char path[PATH_MAX];
  if (!realpath(check_text(L, 1), path))
    return luaL_fileresult(L, 0, NULL);
  lua_pushstring(L, path);
  return 1;
}

static int remove_tree(lua_State *L) {
  lope_error err;
  return return_status(L, lope_remove_tree(check_text(L, 1), &err), &err);
}

static int make_executable(lua_State *L) {
  const char *path = check_text(L, 1);
  struct stat info;
  bool ok = stat(path, &info) == 0 && chmod(path, info.st_mode | (info.st_mode & 0444) >> 2) == 0;
  return luaL_fileresult(L, ok, path);
}

/* Takes an exclusive lock, held until the file closes, unless somebody has it. */
static int try_lock(lua_State *L) {
  int file = check_descriptor(L);
  fcntl(file, F_SETFD, FD_CLOEXEC);
  bool locked = flock(file, LOCK_EX | LOCK_NB) == 0;
  if (!locked && errno != EWOULDBLOCK)
    return luaL_fileresult(L, 0, NULL);
  lua_pushboolean(L, locked);
  return 1;
}

/* The terminal's width, or nil where the file is no terminal. */
static int terminal_width(lua_State *L) {
  struct winsize size;
  if (ioctl(check_descriptor(L), TIOCGWINSZ, &size) != 0)
    luaL_pushfail(L);
  else
    lua_pushinteger(L, size.ws_col ? size.ws_col : 80);
  return 1;
}

/* Limits this process for good: its heap in bytes, and no file may grow. */
static int confine(lua_State *L) {
  rlim_t memory = (rlim_t)luaL_checkinteger(L, 1);
  bool ok = setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0}) == 0;
#if defined(__SANITIZE_ADDRESS__)
  (void)memory; /* The sanitizer's shadow is past any limit; the sandbox also counts Lua's heap. */
#else
  ok = ok && setrlimit(RLIMIT_DATA, &(struct rlimit){memory, memory}) == 0;
#endif
  return luaL_fileresult(L, ok, NULL);
}

void open_system(lua_State *L) {
  static const luaL_Reg functions[] = {{"clock", clock_seconds},
                                       {"wall_clock", wall_clock},
                                       {"changed_at", changed_at},
                                       {"glob_matches", glob_matches},
                                       {"cores", cores},
                                       {"pid", process_id},
                                       {"host_name", host_name},
                                       {"real_path", real_path},
                                       {"remove_tree", remove_tree},
                                       {"make_executable", make_executable},
                                       {"try_lock", try_lock},
                                       {"terminal_width", terminal_width},
                                       {"confine", confine},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
}
