/* The backend "lua": any environment that lope.make can make, behind the C library's own calls.
 * lope/hosted.lua is its other half, and says what its argument may be.
 *
 * A runtime has up to one Lua interpreter for each job. A session and its forks stay in one. */
#include "glue.h"

#include <lope/backend.h>

#include <dlfcn.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>

#define HOSTED 1 /* Where an interpreter's stack keeps what lope.hosted gave. */
#define HOOK_INSTRUCTIONS 10000

typedef struct {
  pthread_mutex_t turn;
  lua_State *L; /* NULL until it is first needed. */
  atomic_size_t states;
  const lope_flag *cancel;    /* That of the call in progress. */
  const lope_flag *interrupt; /* The runtime's. May be NULL. */
  bool heeds_interrupt;       /* Cleared once Lua is told, so that it can clean up. */
} interpreter;

typedef struct {
  char *argument;
  interpreter *interpreters;
  size_t count;
  /* These point into memory that the first interpreter holds. */
  const char *version;
  lope_spaces spaces;
  lope_observation_details *details;
  lope_rewards rewards;
} host;

typedef struct {
  interpreter *home;
  lua_Integer number;
  const lope_flag *cancel;
} state;

/* A call of one of lope.hosted's functions. Its results are texts, as its arguments are. */
typedef struct {
  const char *name;
  lua_Integer number; /* The state's. */
  lope_bytes arguments[2];
  lope_buffer *reply;
  lua_Integer result;
} call;

static bool is_set(const lope_flag *flag) { return flag && *flag; }

static bool must_stop(lua_State *L) {
  interpreter *self = *(interpreter **)lua_getextraspace(L);
  if (self->heeds_interrupt && is_set(self->interrupt)) {
    self->heeds_interrupt = false;
    return true;
  }
  return is_set(self->cancel);
}

static void check_cancel(lua_State *L, lua_Debug *where) {
  (void)where;
  if (must_stop(L)) {
    lua_pushliteral(L, "interrupted");
    lua_error(L);
  }
}

/* Code that waits runs too few instructions for the hook, and so it asks. */
static int is_cancelled(lua_State *L) {
  lua_pushboolean(L, must_stop(L));
  return 1;
}

static lope_status status_named(const char *name) {
  lope_status status = LOPE_OK;
  while (status < LOPE_ECODEGEN && strcmp(lope_status_name(status), name) != 0)
    status++;
  return status;
}

/* Gives the hosted environment, or else a status's name and a message. */
static int load_hosted(lua_State *L) {
  const char *argument = lua_touserdata(L, 1);
  luaL_openlibs(L);
  prepend_lope_paths(L);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "lope.hosted");
  lua_call(L, 1, 1);
  lua_pushstring(L, argument);
  lua_pushcfunction(L, is_cancelled);
  lua_call(L, 2, 2);
  return 2;
}

static lope_status wake(interpreter *self, const char *argument, lope_error *err) {
  if (self->L)
    return LOPE_OK;
  lua_State *L = luaL_newstate();
  if (!L)
    return lope_fail(err, LOPE_ENOMEM, "out of memory");
  *(interpreter **)lua_getextraspace(L) = self;
  lua_pushcfunction(L, load_hosted);
  lua_pushlightuserdata(L, (void *)argument);
  self->heeds_interrupt = true;
  bool has_raised = lua_pcall(L, 1, 2, 0) != LUA_OK;
  self->heeds_interrupt = false;
  if (has_raised || !lua_istable(L, HOSTED)) {
    lope_status status = has_raised ? LOPE_EINVAL : status_named(lua_tostring(L, -2));
    lope_fail(err, status, "%s", lua_tostring(L, -1));
    lua_close(L);
    return status;
  }
  lua_settop(L, HOSTED);
  lua_sethook(L, check_cancel, LUA_MASKCOUNT, HOOK_INSTRUCTIONS);
  self->L = L;
  return LOPE_OK;
}

/* The function gives a status's name, a text and a number. */
static int make_call(lua_State *L) {
  call *asked = lua_touserdata(L, 2);
  lua_getfield(L, 1, "call");
  lua_pushstring(L, asked->name);
  lua_pushinteger(L, asked->number);
  for (int i = 0; i < 2; i++)
    push_bytes(L, asked->arguments[i].data ? asked->arguments[i] : (lope_bytes){"", 0});
  lua_call(L, 4, 3);
  return 3;
}

static lope_status ask(interpreter *self, const lope_flag *cancel, call *asked, lope_error *err) {
  if (cancel && is_set(self->interrupt))
    return lope_fail(err, LOPE_EINTERRUPTED, "interrupted");
  pthread_mutex_lock(&self->turn);
  lua_State *L = self->L;
  self->cancel = cancel;
  self->heeds_interrupt = cancel != NULL;
  lua_pushcfunction(L, make_call);
  lua_pushvalue(L, HOSTED);
  lua_pushlightuserdata(L, asked);
  lope_status status = LOPE_OK;
  if (lua_pcall(L, 2, 3, 0) != LUA_OK) {
    status = LOPE_ECRASH;
    lope_fail(err, status, "%s", lua_isstring(L, -1) ? lua_tostring(L, -1) : "it raised an error");
  } else {
    status = status_named(lua_tostring(L, -3));
    size_t size;
    const char *text = lua_tolstring(L, -2, &size);
    if (status != LOPE_OK)
      lope_fail(err, status, "%s", text);
    else if (asked->reply)
      lope_buffer_add(asked->reply, text, size);
    asked->result = lua_tointeger(L, -1);
  }
  if (status != LOPE_OK && cancel && (*cancel || !self->heeds_interrupt))
    status = LOPE_EINTERRUPTED;
  self->cancel = NULL;
  self->heeds_interrupt = false;
  lua_settop(L, HOSTED);
  pthread_mutex_unlock(&self->turn);
  return status;
}

static lua_Integer integer_field(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  lua_Integer value = lua_isboolean(L, -1) ? lua_toboolean(L, -1) : lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

/* The table on top of the stack keeps the text alive. */
static const char *text_field(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  const char *value = lua_tostring(L, -1);
  lua_pop(L, 1);
  return value;
}

/* An array with an item for each of the list's on top of the stack. The registry holds it. */
static void *array_for_list(lua_State *L, size_t *count, size_t size) {
  *count = lua_rawlen(L, -1);
  void *array = push_array(L, *count + 1, size);
  luaL_ref(L, LUA_REGISTRYINDEX);
  return array;
}

static void read_action_spaces(host *self, lua_State *L) {
  lope_action_space *spaces = array_for_list(L, &self->spaces.action_count, sizeof *spaces);
  self->spaces.actions = spaces;
  for (size_t i = 0; i < self->spaces.action_count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    lope_named_action *actions = array_for_list(L, &spaces[i].count, sizeof *actions);
    spaces[i].name = text_field(L, "name");
    spaces[i].actions = actions;
    for (size_t j = 0; j < spaces[i].count; j++, lua_pop(L, 1)) {
      lua_rawgeti(L, -1, (lua_Integer)j + 1);
      actions[j] = (lope_named_action){text_field(L, "name"), text_field(L, "name")};
    }
  }
}

/* The labels of the space on top of the stack, which keeps them alive. NULL if it has none. */
static const char *const *read_labels(lua_State *L) {
  const char **labels = NULL;
  if (lua_getfield(L, -1, "labels") == LUA_TTABLE) {
    size_t count;
    labels = (const char **)array_for_list(L, &count, sizeof *labels);
    for (size_t i = 0; i < count; i++, lua_pop(L, 1)) {
      lua_rawgeti(L, -1, (lua_Integer)i + 1);
      labels[i] = lua_tostring(L, -1);
    }
  }
  lua_pop(L, 1);
  return labels;
}

static void read_observations(host *self, lua_State *L) {
  size_t *count = &self->spaces.observation_count;
  lope_observation_space *spaces = array_for_list(L, count, sizeof *spaces);
  self->details = array_for_list(L, count, sizeof *self->details);
  self->spaces.observations = spaces;
  for (size_t i = 0; i < *count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    self->details[i] =
        (lope_observation_details){.kind = (lope_kind)integer_field(L, "kind"),
                                   .rank = (size_t)integer_field(L, "rank"),
                                   .shape = {integer_field(L, "length"), integer_field(L, "width")},
                                   .labels = read_labels(L),
                                   .needs = (unsigned)integer_field(L, "needs")};
    spaces[i] = lope_observation_declare(text_field(L, "name"), self->details[i]);
    spaces[i].deterministic = integer_field(L, "deterministic");
    spaces[i].platform_dependent = integer_field(L, "platform_dependent");
  }
}

static void read_rewards(host *self, lua_State *L) {
  lope_reward_space *spaces = array_for_list(L, &self->rewards.count, sizeof *spaces);
  self->rewards.spaces = spaces;
  for (size_t i = 0; i < self->rewards.count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    /* Lua counts from 1, so its 0 for no baseline becomes LOPE_NONE. */
    spaces[i] = (lope_reward_space){text_field(L, "name"), (size_t)integer_field(L, "cost") - 1,
                                    (size_t)integer_field(L, "baseline") - 1,
                                    integer_field(L, "normalised")};
  }
}

static int read_spaces(lua_State *L) {
  host *self = lua_touserdata(L, 1);
  self->version = text_field(L, "version");
  lua_getfield(L, 2, "action_spaces");
  read_action_spaces(self, L);
  lua_getfield(L, 2, "observations");
  read_observations(self, L);
  lua_getfield(L, 2, "rewards");
  read_rewards(self, L);
  return 0;
}

static void close_host(void *opened) {
  host *self = opened;
  for (size_t i = 0; i < self->count; i++) {
    if (self->interpreters[i].L)
      lua_close(self->interpreters[i].L);
    pthread_mutex_destroy(&self->interpreters[i].turn);
  }
  free(self->interpreters);
  free(self->argument);
  free(self);
}

/* Lope's C modules take Lua's symbols from the program, which may not be one that links Lua. */
static void share_lua(void) {
  Dl_info library;
  if (dladdr((void *)lua_gettop, &library))
    dlopen(library.dli_fname, RTLD_NOW | RTLD_GLOBAL | RTLD_NOLOAD);
}

static lope_status open_host(void **out, const char *argument, const lope_options *options,
                             lope_error *err) {
  host *self = calloc(1, sizeof *self);
  if (!self)
    return lope_fail(err, LOPE_ENOMEM, "out of memory");
  share_lua();
  self->argument = strdup(argument ? argument : "");
  self->interpreters = calloc(options->jobs, sizeof *self->interpreters);
  for (; self->interpreters && self->count < options->jobs; self->count++) {
    pthread_mutex_init(&self->interpreters[self->count].turn, NULL);
    self->interpreters[self->count].interrupt = options->interrupt;
  }
  lope_status status = LOPE_ENOMEM;
  if (self->argument && self->interpreters)
    status = wake(self->interpreters, self->argument, err);
  else
    lope_fail(err, status, "out of memory");
  if (status == LOPE_OK) {
    lua_State *L = self->interpreters->L;
    lua_pushcfunction(L, read_spaces);
    lua_pushlightuserdata(L, self);
    lua_pushvalue(L, HOSTED);
    if (lua_pcall(L, 2, 0, 0) != LUA_OK)
      status = lope_fail(err, LOPE_ENOMEM, "%s", lua_tostring(L, -1));
  }
  if (status == LOPE_OK)
    *out = self;
  else
    close_host(self);
  return status;
}

static const char *version(void *self) { return ((host *)self)->version; }
static const lope_spaces *spaces(void *self) { return &((host *)self)->spaces; }
static lope_rewards rewards(void *self) { return ((host *)self)->rewards; }
static lope_observation_details describe(void *self, size_t observation) {
  return ((host *)self)->details[observation];
}

/* A state for the session that a call makes. */
static lope_status add_state(void **out, interpreter *home, call *asked, lope_error *err) {
  state *added = malloc(sizeof *added);
  if (!added)
    return lope_fail(err, LOPE_ENOMEM, "out of memory");
  lope_status status = ask(home, NULL, asked, err);
  if (status != LOPE_OK) {
    free(added);
    return status;
  }
  *added = (state){.home = home, .number = asked->result};
  home->states++;
  *out = added;
  return LOPE_OK;
}

static lope_status start(void **out, void *opened, lope_bytes program, lope_error *err) {
  host *self = opened;
  interpreter *home = self->interpreters;
  for (interpreter *each = home; each < self->interpreters + self->count; each++)
    home = each->states < home->states ? each : home;
  pthread_mutex_lock(&home->turn);
  lope_status status = wake(home, self->argument, err);
  pthread_mutex_unlock(&home->turn);
  if (status != LOPE_OK)
    return status;
  return add_state(out, home, &(call){.name = "start", .arguments = {program}}, err);
}

static lope_status fork_state(void **out, const void *original, lope_error *err) {
  const state *parent = original;
  return add_state(out, parent->home, &(call){.name = "fork", .number = parent->number}, err);
}

static void end(void *ended) {
  state *at = ended;
  ask(at->home, NULL, &(call){.name = "close", .number = at->number}, &(lope_error){""});
  at->home->states--;
  free(at);
}

static lope_bytes text_of(const char *text) { return (lope_bytes){text, strlen(text)}; }

static lope_status step(lope_step_result *out, lope_buffer *values, void *stepped,
                        const lope_step *given, lope_error *err) {
  enum { NO_EFFECT = 1, ENDED = 2 };
  state *at = stepped;
  lope_status status = LOPE_OK;
  out->action_had_no_effect = true;
  if (given->action_count > 0) { /* The module is stepwise, so there is one, and no observation. */
    call asked = {"step", at->number, {text_of(given->actions->text)}, NULL, 0};
    status = ask(at->home, at->cancel, &asked, err);
    out->action_had_no_effect = asked.result & NO_EFFECT;
    out->end_of_episode = asked.result & ENDED;
  }
  for (size_t i = 0; status == LOPE_OK && i < given->observation_count; i++) {
    uint64_t index = given->observations[i];
    call asked = {"observe", at->number, {{(const char *)&index, sizeof index}}, &values[i], 0};
    status = ask(at->home, at->cancel, &asked, err);
  }
  return status;
}

static lope_status undo(void *undone, size_t count, lope_error *err) {
  state *at = undone;
  lope_status status = LOPE_OK;
  for (; status == LOPE_OK && count > 0; count--)
    status = ask(at->home, NULL, &(call){.name = "undo", .number = at->number}, err);
  return status;
}

static lope_status parameter(lope_buffer *reply, void *asked, lope_setting setting,
                             lope_error *err) {
  state *at = asked;
  call sent = {"control", at->number, {text_of(setting.key), text_of(setting.value)}, reply, 0};
  return ask(at->home, at->cancel, &sent, err);
}

static void watch(void *watched, const lope_flag *cancel) { ((state *)watched)->cancel = cancel; }

static const lope_backend backend = {.close = close_host,
                                     .version = version,
                                     .spaces = spaces,
                                     .start = start,
                                     .fork = fork_state,
                                     .end = end,
                                     .step = step,
                                     .undo = undo,
                                     .parameter = parameter};

const lope_module lope_backend_module = {.version = LOPE_MODULE_VERSION,
                                         .name = "lua",
                                         .backend = &backend,
                                         .open_with = open_host,
                                         .describe = describe,
                                         .rewards = rewards,
                                         .watch = watch,
                                         .stepwise = true};
