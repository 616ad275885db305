/* SIGINT, SIGTERM and SIGHUP, in one of three modes:
 *
 *   off    whatever the host program had
 *   raise  waits end, and the running Lua code gets the error "interrupted"
 *   defer  the first is only noted, for code that finishes its work; the second raises
 *
 * When several go unanswered, the next one ends the process. */
#include "glue.h"

#include <signal.h>

enum { OFF, RAISE, DEFER };
enum { MOST_UNANSWERED = 4 };

/* A wrapper such as timeout(1) passes on a signal that its whole group has just had. */
#define ECHO_SECONDS 0.02

static const char *const modes[] = {"off", "raise", "defer", NULL};
static const int caught[] = {SIGINT, SIGTERM, SIGHUP};

lope_flag interrupt_flag;
static atomic_int mode, last_signal, unanswered;
static lua_State *main_thread;
static struct sigaction before[3];

static void stop(lua_State *L, lua_Debug *where) {
  (void)where;
  lua_sethook(L, NULL, 0, 0);
  interrupt_flag = 0;
  lua_pushliteral(L, "interrupted");
  lua_error(L);
}

static void handle(int number) {
  static double last_time;
  double now = lope_clock();
  if (number == last_signal && now - last_time < ECHO_SECONDS)
    return;
  last_time = now;
  last_signal = number;
  if (++unanswered > MOST_UNANSWERED) {
    signal(number, SIG_DFL);
    raise(number);
  } else if (mode == RAISE || unanswered > 1) {
    interrupt_flag = 1;
    lua_sethook(main_thread, stop, LUA_MASKCOUNT, 1); /* Lua allows this call in a handler. */
  }
}

/* on_signal(mode) --> the mode before */
static int on_signal(lua_State *L) {
  int wanted = luaL_checkoption(L, 1, NULL, modes), current = mode;
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  main_thread = lua_tothread(L, -1);
  mode = wanted;
  for (int i = 0; i < 3; i++) {
    if (current == OFF)
      sigaction(caught[i], NULL, &before[i]);
    if (wanted == OFF)
      sigaction(caught[i], &before[i], NULL);
    else if (caught[i] != SIGHUP || before[i].sa_handler != SIG_IGN) /* Honours nohup. */
      sigaction(caught[i], &(struct sigaction){.sa_handler = handle}, NULL);
  }
  lua_pushstring(L, modes[current]);
  return 1;
}

/* signal(clear) --> the number of the last signal since it was cleared, or nil */
static int pending_signal(lua_State *L) {
  int number = last_signal;
  if (lua_toboolean(L, 1))
    last_signal = unanswered = interrupt_flag = 0;
  if (number)
    lua_pushinteger(L, number);
  else
    luaL_pushfail(L);
  return 1;
}

static int is_aborting(lua_State *L) {
  lua_pushboolean(L, interrupt_flag);
  return 1;
}

void open_signals(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"on_signal", on_signal}, {"signal", pending_signal}, {"is_aborting", is_aborting}, {0}};
  luaL_setfuncs(L, functions, 0);
}
