/* Child processes and the scratch folder. */
#include "glue.h"

#include <lope/process.h>

#include <unistd.h>

#define PROCESS "lope.Process"

static lope_scratch *scratch;

/* Runs when the module is unloaded, and on os.exit, which skips finalizers. */
__attribute__((destructor)) static void remove_scratch(void) {
  lope_scratch_free(scratch);
  scratch = NULL;
}

/* Gives the process's folder, and a number that none of its Lua states has had before. */
static int scratch_path(lua_State *L) {
  static atomic_int serial;
  lope_error err;
  if (!scratch && lope_scratch_new(&scratch, &err) != LOPE_OK) {
    lua_pushstring(L, err.message);
    return lua_error(L);
  }
  lua_pushstring(L, lope_scratch_path(scratch));
  lua_pushinteger(L, ++serial);
  return 2;
}

static lope_process *check_process(lua_State *L, int arg) {
  lope_process **slot = (lope_process **)luaL_checkudata(L, arg, PROCESS);
  luaL_argcheck(L, *slot != NULL, arg, "the process is closed");
  return *slot;
}

/* spawn(argv, environment, directory, input, interactive, time limit, output limit) */
static int spawn(lua_State *L) {
  lope_command command = {.directory = optional_text(L, 3),
                          .input = check_bytes(L, 4),
                          .interactive = lua_toboolean(L, 5),
                          .time_limit = luaL_checknumber(L, 6),
                          .output_limit = (size_t)luaL_checkinteger(L, 7)};
  command.argv = push_texts(L, 1);
  command.environment = push_texts(L, 2);
  lope_process **slot = (lope_process **)push_handle(L, sizeof *slot, PROCESS);
  lope_error err;
  lope_status status = lope_process_start(slot, &command, &err);
  return status == LOPE_OK ? 1 : return_failure(L, status, &err);
}

static int poll_processes(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  double seconds = luaL_checknumber(L, 2);
  size_t count = lua_rawlen(L, 1);
  lope_process **processes = (lope_process **)push_array(L, count, sizeof *processes);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    processes[i] = check_process(L, -1);
    lua_pop(L, 1);
  }
  lope_process_poll(processes, count, seconds);
  return 0;
}

static int process_result(lua_State *L) {
  const lope_process_state *state = lope_process_status(check_process(L, 1));
  if (!state->finished)
    return 0;
  lua_newtable(L);
  set_boolean(L, "ok", state->exit_code == 0 && !state->timed_out);
  set_boolean(L, "timed_out", state->timed_out);
  set_boolean(L, "truncated", state->truncated);
  if (state->signal)
    set_text(L, "signal", sigabbrev_np(state->signal) ? sigabbrev_np(state->signal) : "RT");
  else
    set_integer(L, "status", state->exit_code);
  lua_pushnumber(L, state->seconds);
  lua_setfield(L, -2, "seconds");
  lua_pushnumber(L, state->processor_seconds);
  lua_setfield(L, -2, "processor_seconds");
  set_integer(L, "waits", state->waits);
  set_bytes(L, "stdout", lope_buffer_bytes(&state->output));
  set_bytes(L, "stderr", lope_buffer_bytes(&state->errors));
  set_integer(L, "stdout_hash", (lua_Integer)state->output_hash);
  return 1;
}

static int process_read(lua_State *L) {
  lope_process_state *state = lope_process_status(check_process(L, 1));
  push_bytes(L, lope_buffer_bytes(&state->output));
  lope_buffer_clear(&state->output);
  return 1;
}

static int process_write(lua_State *L) {
  lope_process_write(check_process(L, 1), check_bytes(L, 2));
  return 0;
}

static int process_id(lua_State *L) {
  lua_pushinteger(L, lope_process_id(check_process(L, 1)));
  return 1;
}

static int process_close(lua_State *L) {
  lope_process **slot = (lope_process **)luaL_checkudata(L, 1, PROCESS);
  lope_process_free(*slot);
  *slot = NULL;
  return 0;
}

static int exec(lua_State *L) {
  const char **argv = push_texts(L, 1);
  luaL_argcheck(L, argv[0] != NULL, 1, "the command is empty");
  remove_scratch();
  fflush(NULL);
  execvp(argv[0], (char *const *)argv); // NOLINT(clang-analyzer-core.NonNullParamChecker)
  return luaL_fileresult(L, 0, argv[0]);
}

void open_processes(lua_State *L) {
  static const luaL_Reg methods[] = {{"result", process_result},
                                     {"read", process_read},
                                     {"write", process_write},
                                     {"id", process_id},
                                     {0}};
  static const luaL_Reg functions[] = {
      {"spawn", spawn}, {"poll", poll_processes}, {"exec", exec}, {"scratch", scratch_path}, {0}};
  define_type(L, PROCESS, methods, process_close);
  luaL_setfuncs(L, functions, 0);
}
