/* The eight calls. Each takes its request, and gives its reply or else NULL with the status set. */
#include "server/server.h"

#include <stdarg.h>
#include <stdio.h>

#define SERVICE "/compiler_gym.CompilerGymService/"

/* What parsing a request may allocate beyond twice its size. */
#define PARSING_ROOM ((size_t)16 << 20)

static void *allocate(void *context, size_t size) {
  call *self = context;
  self->allocated += size + 32;
  void *block = self->allocated <= self->most_allocated ? calloc(1, size + 1) : NULL;
  if (block)
    lope_buffer_add(&self->blocks, (const void *)(void *[]){block}, sizeof block);
  return block;
}

static void keep_until_the_end(void *context, void *block) { (void)context, (void)block; }

void *call_allocate(call *self, size_t count, size_t size) {
  void *block = allocate(self, count * size);
  if (!block)
    abort();
  return block;
}

bool call_refuse(call *self, grpc_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(self->err.message, sizeof self->err.message, format, arguments);
  va_end(arguments);
  self->status = status;
  return false;
}

bool call_check(call *self, lope_status status) {
  static const grpc_status statuses[] = {
      [LOPE_OK] = GRPC_OK,
      [LOPE_EINVAL] = GRPC_INVALID_ARGUMENT,
      [LOPE_EEMPTY_URI] = GRPC_INVALID_ARGUMENT,
      [LOPE_ENO_BENCHMARK] = GRPC_NOT_FOUND,
      [LOPE_ENO_SESSION] = GRPC_NOT_FOUND,
      [LOPE_ENO_PARAMETER] = GRPC_INVALID_ARGUMENT,
      [LOPE_ERANGE] = GRPC_INVALID_ARGUMENT,
      [LOPE_ENOMEM] = GRPC_RESOURCE_EXHAUSTED,
      [LOPE_EIO] = GRPC_INTERNAL,
      [LOPE_EPARSE] = GRPC_INVALID_ARGUMENT,
      [LOPE_EINTERRUPTED] = GRPC_DEADLINE_EXCEEDED,
      [LOPE_ECRASH] = GRPC_INTERNAL,
      [LOPE_ETIMEOUT] = GRPC_DEADLINE_EXCEEDED,
      [LOPE_EMEMORY] = GRPC_RESOURCE_EXHAUSTED,
      [LOPE_EINVALID_IR] = GRPC_DATA_LOSS,
      [LOPE_ECODEGEN] = GRPC_INTERNAL,
  };
  self->status = statuses[status];
  return status == LOPE_OK;
}

static void *get_version(call *self, void *request) {
  (void)request;
  lope_version version = lope_runtime_version(self->server->runtime);
  Gym__Versions *reply = NEW(self, Gym__Versions, GYM__VERSIONS__INIT);
  reply->service = (char *)version.service;
  reply->compiler = (char *)version.compiler;
  return reply;
}

static void *get_spaces(call *self, void *request) {
  (void)request;
  return spaces_message(self);
}

static void *add_benchmarks(call *self, void *given) {
  const Gym__AddRequest *request = given;
  for (size_t i = 0; i < request->n_benchmarks; i++)
    if (!benchmark_add(self, request->benchmarks[i]))
      return NULL;
  return NEW(self, Gym__Empty, GYM__EMPTY__INIT);
}

/* The observations that a request asks for. */
typedef struct {
  const int32_t *indices;
  size_t count;
  Gym__Value **values;
} looking;

/* Steps and observes. The session's buffers last only until its next call, so they are copied. */
static bool step_session(lope_step_result *out, call *self, lope_session id, lope_step step,
                         looking *asked) {
  lope_runtime *runtime = self->server->runtime;
  size_t observations[MOST_OBSERVATIONS], total = 0;
  if (asked->count > MOST_OBSERVATIONS)
    return call_refuse(self, GRPC_RESOURCE_EXHAUSTED, "a call may ask for %d observations",
                       MOST_OBSERVATIONS);
  for (size_t i = 0; i < asked->count; i++) {
    const offer *wanted = offer_at(self, asked->indices[i]);
    if (!wanted)
      return false;
    observations[i] = wanted->index;
    bool needs_code = lope_observation_describe(runtime, wanted->index).needs & LOPE_NEEDS_CODE;
    if (needs_code && !benchmark_screen(self, id))
      return false;
  }
  step.observations = observations;
  step.observation_count = asked->count;
  if (!call_check(self, lope_session_step(out, runtime, id, &step, &self->err)))
    return false;
  for (size_t i = 0; i < asked->count; i++)
    total += out->observations[i].size;
  if (total > LARGEST_REPLY)
    return call_refuse(self, GRPC_RESOURCE_EXHAUSTED, "the observations are larger than %zu MiB",
                       LARGEST_REPLY >> 20);
  asked->values = (Gym__Value **)call_allocate(self, asked->count, sizeof(Gym__Value *));
  for (size_t i = 0; i < asked->count; i++) {
    lope_bytes value = lope_buffer_bytes(&out->observations[i]);
    value.data = memcpy(call_allocate(self, value.size, 1), value.data, value.size);
    asked->values[i] = value_message(self, offer_at(self, asked->indices[i]), value);
  }
  return true;
}

static void *start_session(call *self, void *given) {
  const Gym__StartRequest *request = given;
  server *owner = self->server;
  const Gym__Benchmark *benchmark = request->benchmark;
  if ((benchmark && benchmark->program && !benchmark_add(self, benchmark)) ||
      !session_promise(self))
    return NULL;
  session_entry entry = {.action_space = action_space_at(owner, (size_t)request->action_space)};
  const char *key = benchmark_key(self, benchmark ? benchmark->uri : "");
  lope_status status =
      lope_session_start(&entry.id, owner->runtime, key, entry.action_space, &self->err);
  session_keep(owner, status == LOPE_OK, entry);
  if (owner->is_llvm && (status == LOPE_EPARSE || status == LOPE_EINVALID_IR)) {
    lope_error cause = self->err; /* The client knows a bad program by these words. */
    call_refuse(self, GRPC_INVALID_ARGUMENT, "Failed to parse LLVM bitcode: %s", cause.message);
    return NULL;
  }
  if (!call_check(self, status))
    return NULL;
  lope_step_result result;
  looking asked = {request->observations, request->n_observations, NULL};
  if (!session_touch(&entry, self, (int64_t)entry.id))
    return NULL;
  self->session = entry.id + 1;
  if (!step_session(&result, self, entry.id, (lope_step){0}, &asked) || self->is_cancelled) {
    session_release(self);
    session_forget(owner, entry.id);
    return NULL;
  }
  Gym__StartReply *reply = NEW(self, Gym__StartReply, GYM__START_REPLY__INIT);
  reply->session = (int64_t)entry.id;
  reply->observations = asked.values;
  reply->n_observations = asked.count;
  return reply;
}

static bool read_action(lope_action *out, call *self, const Gym__Action *given,
                        const lope_action_space *space) {
  if (given->value_case == GYM__ACTION__VALUE_TEXT && self->server->trusts) {
    out->text = given->text;
    return true;
  }
  if (given->value_case != GYM__ACTION__VALUE_INDEX)
    return call_refuse(self, GRPC_INVALID_ARGUMENT,
                       "an action is an int64_value, or with --trust a string_value");
  if (given->index < 0)
    return call_refuse(self, GRPC_INVALID_ARGUMENT, "action %lld is out of range",
                       (long long)given->index);
  out->index = (size_t)given->index;
  /* This pass writes a file that the program names. */
  if (!self->server->trusts && out->index < space->count &&
      strstr(space->actions[out->index].text, "insert-gcov-profiling"))
    out->text = "no-op-module";
  return true;
}

static void *step(call *self, void *given) {
  const Gym__StepRequest *request = given;
  lope_runtime *runtime = self->server->runtime;
  session_entry entry;
  lope_position before, after;
  if (!session_touch(&entry, self, request->session) ||
      !call_check(self, lope_session_position(&before, runtime, entry.id, &self->err)))
    return NULL;
  if (before.depth + request->n_actions > LONGEST_EPISODE) {
    call_refuse(self, GRPC_RESOURCE_EXHAUSTED, "an episode may have %d actions", LONGEST_EPISODE);
    return NULL;
  }
  lope_action *actions = call_allocate(self, request->n_actions, sizeof *actions);
  for (size_t i = 0; i < request->n_actions; i++)
    if (!read_action(&actions[i], self, request->actions[i], before.actions))
      return NULL;
  lope_step_result result = {0};
  looking asked = {request->observations, request->n_observations, NULL};
  self->session = entry.id + 1;
  bool is_taken = step_session(&result, self, entry.id,
                               (lope_step){actions, request->n_actions, NULL, 0}, &asked);
  self->session = 0;
  if (!is_taken || self->is_cancelled) {
    /* The client does not know of the step, so it is taken back. */
    lope_error ignored;
    if (lope_session_position(&after, runtime, entry.id, &ignored) == LOPE_OK &&
        after.depth > before.depth)
      lope_session_undo(runtime, entry.id, after.depth - before.depth, &ignored);
    return NULL;
  }
  Gym__StepReply *reply = NEW(self, Gym__StepReply, GYM__STEP_REPLY__INIT);
  reply->has_ended = result.end_of_episode;
  reply->had_no_effect = result.action_had_no_effect;
  reply->actions =
      result.new_action_space ? action_space_message(self, result.new_action_space) : NULL;
  reply->observations = asked.values;
  reply->n_observations = asked.count;
  return reply;
}

static void *fork_session(call *self, void *given) {
  session_entry entry;
  if (!session_touch(&entry, self, ((Gym__Session *)given)->session) || !session_promise(self))
    return NULL;
  lope_status status = lope_session_fork(&entry.id, self->server->runtime, entry.id, &self->err);
  session_keep(self->server, status == LOPE_OK, entry);
  Gym__Session *reply = NEW(self, Gym__Session, GYM__SESSION__INIT);
  reply->session = (int64_t)entry.id;
  return call_check(self, status) ? reply : NULL;
}

static void *end_session(call *self, void *given) {
  Gym__EndReply *reply = NEW(self, Gym__EndReply, GYM__END_REPLY__INIT);
  reply->left =
      (int32_t)session_forget(self->server, (lope_session)((Gym__Session *)given)->session);
  return reply;
}

static bool is_harmless(const char *key) {
  static const char *const endings[] = {"_per_observation_count", "_per_runtime_observation"};
  for (size_t i = 0; i < COUNT_OF(endings); i++)
    if (strncmp(key, "llvm.", strlen("llvm.")) == 0 && strstr(key, endings[i]))
      return true;
  return strncmp(key, "service.benchmark_cache.get_", strlen("service.benchmark_cache.get_")) == 0;
}

static bool send_setting(lope_buffer *reply, call *self, lope_session id, lope_setting setting) {
  server *owner = self->server;
  if (owner->is_llvm && strcmp(setting.key, "llvm.apply_baseline_optimizations") == 0) {
    bool is_for_size = strcmp(setting.value, "-Oz") == 0;
    if (!is_for_size && strcmp(setting.value, "-O3") != 0)
      return call_refuse(self, GRPC_INVALID_ARGUMENT, "%s takes -Oz or -O3", setting.key);
    lope_step_result result;
    lope_step one = {&(lope_action){is_for_size ? "default<Oz>" : "default<O3>", 0}, 1, NULL, 0};
    lope_status status = lope_session_step(&result, owner->runtime, id, &one, &self->err);
    lope_buffer_printf(reply, "%d", !result.action_had_no_effect);
    return call_check(self, status);
  }
  if (!owner->trusts && !is_harmless(setting.key))
    return call_refuse(self, GRPC_INVALID_ARGUMENT,
                       "the parameter '%s' is unknown, or needs --trust", setting.key);
  return call_check(self, lope_session_parameter(reply, owner->runtime, id, setting, &self->err));
}

static void *send_settings(call *self, void *given) {
  const Gym__SettingsRequest *request = given;
  session_entry entry;
  if (!session_touch(&entry, self, request->session))
    return NULL;
  Gym__SettingsReply *reply = NEW(self, Gym__SettingsReply, GYM__SETTINGS_REPLY__INIT);
  reply->replies = (char **)call_allocate(self, request->n_settings, sizeof(char *));
  self->session = entry.id + 1;
  for (size_t i = 0; self->status == GRPC_OK && !self->is_cancelled && i < request->n_settings;
       i++) {
    lope_buffer text = {0};
    send_setting(&text, self, entry.id,
                 (lope_setting){request->settings[i]->key, request->settings[i]->value});
    reply->replies[reply->n_replies++] =
        memcpy(call_allocate(self, text.size, 1), lope_buffer_bytes(&text).data, text.size);
    lope_buffer_free(&text);
  }
  return self->status == GRPC_OK ? reply : NULL;
}

static const struct method {
  const char *path;
  const ProtobufCMessageDescriptor *request;
  void *(*run)(call *self, void *request);
  size_t limit;
} methods[] = {
    {SERVICE "Step", &gym__step_request__descriptor, step, LARGEST_MESSAGE},
    {SERVICE "GetVersion", &gym__empty__descriptor, get_version, LARGEST_MESSAGE},
    {SERVICE "GetSpaces", &gym__empty__descriptor, get_spaces, LARGEST_MESSAGE},
    {SERVICE "AddBenchmark", &gym__add_request__descriptor, add_benchmarks,
     LARGEST_PROGRAM_MESSAGE},
    {SERVICE "StartSession", &gym__start_request__descriptor, start_session,
     LARGEST_PROGRAM_MESSAGE},
    {SERVICE "ForkSession", &gym__session__descriptor, fork_session, LARGEST_MESSAGE},
    {SERVICE "EndSession", &gym__session__descriptor, end_session, LARGEST_MESSAGE},
    {SERVICE "SendSessionParameter", &gym__settings_request__descriptor, send_settings,
     LARGEST_MESSAGE},
};

static const struct method *method_at(const char *path) {
  for (size_t i = 0; i < COUNT_OF(methods); i++)
    if (strcmp(methods[i].path, path) == 0)
      return &methods[i];
  return NULL;
}

size_t call_limit(const char *path) { return method_at(path) ? method_at(path)->limit : 0; }

static void pack_reply(call *self, const ProtobufCMessage *reply) {
  size_t size = protobuf_c_message_get_packed_size(reply);
  frame_begin(&self->reply, size);
  if (lope_buffer_reserve(&self->reply, size))
    self->reply.size +=
        protobuf_c_message_pack(reply, (uint8_t *)self->reply.data + self->reply.size);
  else
    call_refuse(self, GRPC_RESOURCE_EXHAUSTED, "there is no memory for the reply");
}

void call_run(call *self, const char *path, lope_bytes request) {
  const struct method *method = method_at(path);
  ProtobufCAllocator allocator = {allocate, keep_until_the_end, self};
  self->most_allocated = 2 * request.size + PARSING_ROOM;
  void *parsed = protobuf_c_message_unpack(method->request, &allocator, request.size,
                                           (const uint8_t *)request.data);
  bool is_too_large = self->allocated > self->most_allocated;
  self->most_allocated = SIZE_MAX;
  const ProtobufCMessage *reply = parsed ? method->run(self, parsed) : NULL;
  if (reply)
    pack_reply(self, reply);
  else if (is_too_large)
    call_refuse(self, GRPC_RESOURCE_EXHAUSTED, "the request has too many parts");
  else if (!parsed)
    call_refuse(self, GRPC_INTERNAL, "the request is not a message of this method's");
  else if (self->status == GRPC_OK)
    call_refuse(self, GRPC_DEADLINE_EXCEEDED, "the call was cancelled");
  for (size_t i = 0; i < self->blocks.size / sizeof(void *); i++)
    free(((void **)self->blocks.data)[i]);
  lope_buffer_free(&self->blocks);
  session_release(self);
}
