/* Runtimes, sessions and batches as Lua handles. Each holds its runtime alive as a user value. */
#include "glue.h"

#include <lope/backend.h>

#define RUNTIME "lope.Runtime"
#define SESSION "lope.NativeSession"
#define BATCH "lope.NativeBatch"

typedef struct {
  lope_runtime *const *runtime; /* NULL once closed. */
  lope_session id;
} session;

typedef struct {
  lope_batch *batch;
  lope_observation_details details;
  size_t count;
} batch;

static lope_runtime *check_runtime(lua_State *L) {
  lope_runtime **slot = luaL_checkudata(L, 1, RUNTIME);
  luaL_argcheck(L, *slot != NULL, 1, "the runtime is closed");
  return *slot;
}

static session *check_session(lua_State *L) {
  session *handle = luaL_checkudata(L, 1, SESSION);
  luaL_argcheck(L, handle->runtime && *handle->runtime, 1, "the session is closed");
  return handle;
}

static batch *check_batch(lua_State *L) {
  batch *handle = luaL_checkudata(L, 1, BATCH);
  luaL_argcheck(L, handle->batch != NULL, 1, "the batch is closed");
  return handle;
}

/* Pushes a handle that keeps argument 1's runtime alive. */
static void *push_dependent(lua_State *L, size_t size, const char *type) {
  void *handle = push_handle(L, size, type);
  if (luaL_testudata(L, 1, RUNTIME))
    lua_pushvalue(L, 1);
  else
    lua_getiuservalue(L, 1, 1);
  lua_setiuservalue(L, -2, 1);
  return handle;
}

static void push_number(lua_State *L, lope_kind kind, const char *bytes) {
  if (kind == LOPE_KIND_FLOAT)
    lua_pushnumber(L, *(const double *)bytes);
  else if (kind == LOPE_KIND_BOOLEAN)
    lua_pushboolean(L, *(const int64_t *)bytes != 0);
  else
    lua_pushinteger(L, *(const int64_t *)bytes);
}

static void push_numbers(lua_State *L, lope_kind kind, const char *bytes, size_t count) {
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    push_number(L, kind, bytes + i * sizeof(int64_t));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_observation(lua_State *L, lope_observation_details about,
                             const lope_buffer *value) {
  size_t count = value->size / sizeof(int64_t), width = (size_t)about.shape[1];
  if (about.kind == LOPE_KIND_RECORD) {
    if (push_decoded(L, lope_buffer_bytes(value)) != 1)
      luaL_error(L, "the backend gave a record that is not JSON");
  } else if (about.kind == LOPE_KIND_TEXT || about.kind == LOPE_KIND_BYTES) {
    push_bytes(L, lope_buffer_bytes(value));
  } else if (about.rank == 0 && count == 1) {
    push_number(L, about.kind, value->data);
  } else if (about.rank == 2 && width > 0) {
    lua_createtable(L, (int)(count / width), 0);
    for (size_t row = 0; row < count / width; row++) {
      push_numbers(L, about.kind, value->data + row * width * sizeof(int64_t), width);
      lua_rawseti(L, -2, (lua_Integer)row + 1);
    }
  } else {
    push_numbers(L, about.kind, value->data, count);
  }
}

/* runtime(jobs, backend, argument) */
static int runtime_new(lua_State *L) {
  lope_options options = {.jobs = (size_t)luaL_checkinteger(L, 1), .interrupt = &interrupt_flag};
  const char *name = check_text(L, 2), *argument = optional_text(L, 3);
  lope_runtime **slot = push_handle(L, sizeof *slot, RUNTIME);
  const lope_module *module;
  lope_error err;
  lope_status status = lope_module_find(&module, name, &err);
  if (status == LOPE_OK)
    status = lope_runtime_open(slot, module, argument, &options, &err);
  return status == LOPE_OK ? 1 : return_failure(L, status, &err);
}

/* Only the collector closes a runtime, after the batches and sessions that hold it. */
static int runtime_close(lua_State *L) {
  lope_runtime **slot = luaL_checkudata(L, 1, RUNTIME);
  lope_runtime_free(*slot);
  *slot = NULL;
  return 0;
}

static int runtime_version(lua_State *L) {
  lua_pushstring(L, lope_runtime_version(check_runtime(L)).compiler);
  return 1;
}

static void push_action_space(lua_State *L, const lope_action_space *space) {
  lua_createtable(L, (int)space->count, 1);
  set_text(L, "name", space->name);
  for (size_t i = 0; i < space->count; i++) {
    lua_createtable(L, 0, 2);
    set_text(L, "name", space->actions[i].name);
    set_text(L, "text", space->actions[i].text);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_observation_space(lua_State *L, const lope_observation_space *space,
                                   lope_observation_details details) {
  static const char *const types[] = {"string", "bytes", "integer", "float", "boolean", "table"};
  static const char *const needs[] = {"code", "link", "run", "files"};
  lua_newtable(L);
  set_text(L, "name", space->name);
  set_text(L, "type", types[details.kind]);
  set_boolean(L, "deterministic", space->deterministic);
  set_boolean(L, "platform_dependent", space->platform_dependent);
  push_numbers(L, LOPE_KIND_INTEGER, (const char *)details.shape, details.rank);
  lua_setfield(L, -2, "shape");
  lua_newtable(L);
  for (unsigned i = 0; i < sizeof needs / sizeof *needs; i++)
    if (details.needs & 1U << i)
      set_boolean(L, needs[i], true);
  lua_setfield(L, -2, "needs");
  if (details.labels && details.rank > 0) {
    lua_newtable(L);
    for (int64_t i = 0; i < details.shape[details.rank - 1]; i++) {
      lua_pushstring(L, details.labels[i]);
      lua_rawseti(L, -2, i + 1);
    }
    lua_setfield(L, -2, "labels");
  }
}

static void push_reward_space(lua_State *L, const lope_reward_space *space,
                              const lope_observation_space *observations) {
  lua_newtable(L);
  set_text(L, "name", space->name);
  set_text(L, "cost", observations[space->cost].name);
  if (space->baseline != LOPE_NONE)
    set_text(L, "baseline", observations[space->baseline].name);
  if (space->normalised)
    set_boolean(L, "normalised", true);
  set_boolean(L, "deterministic", observations[space->cost].deterministic);
  set_boolean(L, "platform_dependent", observations[space->cost].platform_dependent);
}

/* runtime:spaces() --> action spaces, observation spaces, reward spaces */
static int runtime_spaces(lua_State *L) {
  const lope_runtime *runtime = check_runtime(L);
  const lope_spaces *spaces = lope_runtime_spaces(runtime);
  lope_rewards rewards = lope_runtime_rewards(runtime);
  lua_newtable(L);
  for (size_t i = 0; i < spaces->action_count; i++) {
    push_action_space(L, &spaces->actions[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_newtable(L);
  for (size_t i = 0; i < spaces->observation_count; i++) {
    push_observation_space(L, &spaces->observations[i], lope_observation_describe(runtime, i));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_newtable(L);
  for (size_t i = 0; i < rewards.count; i++) {
    push_reward_space(L, &rewards.spaces[i], spaces->observations);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 3;
}

static int runtime_add_benchmark(lua_State *L) {
  lope_error err;
  lope_status status =
      lope_benchmark_add(check_runtime(L), check_text(L, 2), check_bytes(L, 3), &err);
  return return_status(L, status, &err);
}

static int runtime_start(lua_State *L) {
  lope_runtime *runtime = check_runtime(L);
  const char *uri = check_text(L, 2);
  session *started = push_dependent(L, sizeof *started, SESSION);
  lope_error err;
  lope_status status = lope_session_start(&started->id, runtime, uri, 0, &err);
  if (status != LOPE_OK)
    return return_failure(L, status, &err);
  started->runtime = lua_touserdata(L, 1);
  return 1;
}

static int session_close(lua_State *L) {
  session *handle = luaL_checkudata(L, 1, SESSION);
  if (handle->runtime && *handle->runtime)
    lope_session_end(*handle->runtime, handle->id);
  handle->runtime = NULL;
  return 0;
}

static int session_fork(lua_State *L) {
  session *parent = check_session(L), *copy = push_dependent(L, sizeof *copy, SESSION);
  lope_error err;
  lope_status status = lope_session_fork(&copy->id, *parent->runtime, parent->id, &err);
  if (status != LOPE_OK)
    return return_failure(L, status, &err);
  copy->runtime = parent->runtime;
  return 1;
}

static const lope_action *push_actions(lua_State *L, int list, size_t *count) {
  *count = lua_rawlen(L, list);
  lope_action *actions = push_array(L, *count, sizeof *actions);
  for (size_t i = 0; i < *count; i++)
    actions[i].text = text_at(L, list, (lua_Integer)i + 1);
  return actions;
}

/* session:step(texts, observation indices) --> observations, lope.StepInfo */
static int session_step(lua_State *L) {
  session *handle = check_session(L);
  luaL_checktype(L, 2, LUA_TTABLE);
  luaL_checktype(L, 3, LUA_TTABLE);
  lope_step step = {.observation_count = lua_rawlen(L, 3)};
  step.actions = push_actions(L, 2, &step.action_count);
  size_t *observations = push_array(L, step.observation_count, sizeof *observations);
  for (size_t i = 0; i < step.observation_count; i++) {
    lua_rawgeti(L, 3, (lua_Integer)i + 1);
    observations[i] = (size_t)lua_tointeger(L, -1) - 1;
    lua_pop(L, 1);
  }
  step.observations = observations;

  lope_step_result result;
  lope_position before, after;
  lope_error err;
  lope_runtime *runtime = *handle->runtime;
  lope_status status = lope_session_position(&before, runtime, handle->id, &err);
  if (status == LOPE_OK)
    status = lope_session_step(&result, runtime, handle->id, &step, &err);
  if (status == LOPE_OK)
    status = lope_session_position(&after, runtime, handle->id, &err);
  if (status != LOPE_OK)
    return return_failure(L, status, &err);
  lua_createtable(L, (int)step.observation_count, 0);
  for (size_t i = 0; i < step.observation_count; i++) {
    push_observation(L, lope_observation_describe(runtime, observations[i]),
                     &result.observations[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  lua_createtable(L, 0, 4);
  set_boolean(L, "action_had_no_effect", result.action_had_no_effect);
  if (result.end_of_episode) {
    set_boolean(L, "done", true);
    set_integer(L, "taken", (lua_Integer)(after.depth - before.depth));
  }
  if (result.new_action_space) {
    push_action_space(L, result.new_action_space);
    lua_setfield(L, -2, "actions");
  }
  return 2;
}

static int session_undo(lua_State *L) {
  session *handle = check_session(L);
  size_t count = (size_t)luaL_checkinteger(L, 2);
  lope_error err;
  return return_status(L, lope_session_undo(*handle->runtime, handle->id, count, &err), &err);
}

static int session_control(lua_State *L) {
  session *handle = check_session(L);
  lope_setting parameter = {check_text(L, 2), check_text(L, 3)};
  lope_buffer *reply = push_buffer(L);
  lope_error err;
  lope_status status = lope_session_parameter(reply, *handle->runtime, handle->id, parameter, &err);
  return return_buffer(L, status, reply, &err);
}

/* Reads the candidate on top of the stack, and leaves the memory that it needs in its place.
 * It is a list of actions or, with the field `build` set, a flat list of keys and values. */
static void read_candidate(lope_candidate *out, lua_State *L) {
  int list = lua_gettop(L);
  luaL_checktype(L, list, LUA_TTABLE);
  if (lua_getfield(L, list, "build") == LUA_TNIL) {
    out->actions = push_actions(L, list, &out->action_count);
  } else {
    out->settings = push_settings(L, list, &out->setting_count);
  }
  lua_replace(L, list);
  lua_settop(L, list);
}

static int session_submit(lua_State *L) {
  session *handle = check_session(L);
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t count = lua_rawlen(L, 2), observation = (size_t)luaL_checkinteger(L, 3) - 1;
  lope_candidate *candidates = push_array(L, count, sizeof *candidates);
  lua_createtable(L, (int)count, 0);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, 2, (lua_Integer)i + 1);
    read_candidate(&candidates[i], L);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }

  batch *started = push_dependent(L, sizeof *started, BATCH);
  lope_error err;
  lope_status status = lope_batch_start(&started->batch, *handle->runtime, handle->id, candidates,
                                        count, observation, &err);
  if (status != LOPE_OK)
    return return_failure(L, status, &err);
  started->count = count;
  started->details = lope_observation_describe(*handle->runtime, observation);
  return 1;
}

static int batch_close(lua_State *L) {
  batch *handle = luaL_checkudata(L, 1, BATCH);
  lope_batch_free(handle->batch);
  handle->batch = NULL;
  return 0;
}

static int batch_wait(lua_State *L) {
  lua_pushboolean(L, lope_batch_wait(check_batch(L)->batch, luaL_checknumber(L, 2)));
  return 1;
}

/* Cancels what is unfinished. --> values (false for a failure), { [i] = { type, details } } */
static int batch_finish(lua_State *L) {
  batch *handle = check_batch(L);
  lope_batch_cancel(handle->batch);
  const lope_outcome *outcomes = lope_batch_outcomes(handle->batch);
  lua_createtable(L, (int)handle->count, 0);
  lua_newtable(L);
  for (size_t i = 0; i < handle->count; i++) {
    if (outcomes[i].status == LOPE_OK) {
      push_observation(L, handle->details, &outcomes[i].value);
    } else {
      lua_newtable(L);
      set_text(L, "error_type", lope_status_name(outcomes[i].status));
      set_bytes(L, "error_details", lope_buffer_bytes(&outcomes[i].value));
      lua_rawseti(L, -2, (lua_Integer)i + 1);
      lua_pushboolean(L, false);
    }
    lua_rawseti(L, -3, (lua_Integer)i + 1);
  }
  batch_close(L);
  return 2;
}

void open_sessions(lua_State *L) {
  static const luaL_Reg runtime_methods[] = {{"version", runtime_version},
                                             {"spaces", runtime_spaces},
                                             {"add_benchmark", runtime_add_benchmark},
                                             {"start", runtime_start},
                                             {0}};
  static const luaL_Reg session_methods[] = {
      {"step", session_step},       {"fork", session_fork},     {"undo", session_undo},
      {"control", session_control}, {"submit", session_submit}, {0}};
  static const luaL_Reg batch_methods[] = {{"wait", batch_wait}, {"finish", batch_finish}, {0}};
  define_type(L, RUNTIME, runtime_methods, runtime_close);
  define_type(L, SESSION, session_methods, session_close);
  define_type(L, BATCH, batch_methods, batch_close);
  lua_pushcfunction(L, runtime_new);
  lua_setfield(L, -2, "runtime");
}
