/* The programs that clients send. Without trust, none of them can make the server read a file, run
 * a command or fetch a URL. */
#include "server/server.h"

#include <lope/llvm.h>
#include <lope/source.h>

#include <jansson.h>
#include <stdio.h>

#define STARTER "benchmark://starter-v0/"
#define FILE_SCHEME "file://"

static bool read_file(lope_buffer *out, call *self, const char *uri) {
  if (strncmp(uri, FILE_SCHEME "/", strlen(FILE_SCHEME "/")) != 0)
    return call_refuse(self, GRPC_INVALID_ARGUMENT, "a program's URI must start with file:///");
  const char *path = uri + strlen(FILE_SCHEME);
  FILE *file = fopen(path, "rbe");
  if (!file)
    return call_refuse(self, GRPC_INVALID_ARGUMENT, "File not found: %s", path);
  char block[1 << 16];
  while (!feof(file) && !ferror(file) && out->size <= MOST_BUFFERED)
    lope_buffer_add(out, block, fread(block, 1, sizeof block, file));
  bool is_whole = feof(file);
  fclose(file);
  return is_whole || call_refuse(self, GRPC_INVALID_ARGUMENT, "Error reading file: %s", path);
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* An environment in Lua finds a benchmark that has no program by its URI. */
static bool name_benchmark(lope_buffer *out, call *self, const char *uri) {
  bool is_starter = starts_with(uri, STARTER) && !strpbrk(uri + strlen(STARTER), "?#%./");
  bool is_own = starts_with(uri, "environment://");
  if (!self->server->is_lua)
    return call_refuse(self, GRPC_INVALID_ARGUMENT, "the benchmark '%s' has no program", uri);
  if (!self->server->trusts && !is_starter && !is_own)
    return call_refuse(
        self, GRPC_INVALID_ARGUMENT,
        "without --trust, a benchmark with no program is of starter-v0, or environment://default");
  lope_buffer_printf(out, "uri %s", is_own ? "" : uri);
  return true;
}

static bool read_program(lope_buffer *out, call *self, const Gym__Benchmark *benchmark) {
  const Gym__Program *program = benchmark->program;
  const server *owner = self->server;
  if (program && program->source_case == GYM__PROGRAM__SOURCE_URI && owner->trusts)
    return read_file(out, self, program->uri);
  if (program && program->source_case == GYM__PROGRAM__SOURCE_URI)
    return call_refuse(self, GRPC_INVALID_ARGUMENT,
                       "this server reads no file for a client; send the program, as "
                       "Benchmark.from_file_contents does, or start it with --trust");
  if (!program || (program->contents.len == 0 && owner->is_lua))
    return name_benchmark(out, self, benchmark->uri);
  if (!owner->trusts && !owner->takes_programs)
    return call_refuse(self, GRPC_INVALID_ARGUMENT,
                       "a source can include any file, so sending one needs --trust");
  if (owner->is_lua) /* So that it cannot start as a URI does. */
    lope_buffer_add(out, "\n",
                    program->contents.len >= 4 && memcmp(program->contents.data, "uri ", 4) == 0);
  lope_buffer_add(out, program->contents.data, program->contents.len);
  return true;
}

static void add_words(lope_buffer *line, const Gym__Command *command) {
  for (size_t i = 0; i < command->n_words; i++)
    lope_buffer_printf(line, " %s", command->words[i]);
}

/* CompilerGym's build is "$CC $IN" and some flags. The result is JSON, for free(). */
static char *link_command(const Gym__Command *build) {
  json_t *words = json_pack("[o,s]", json_sprintf("%s/clang", lope_llvm_bindir()), "-no-pie");
  for (size_t i = 0; i < build->n_words; i++)
    if (build->words[i][0] == '-' && strcmp(build->words[i], "-o") != 0)
      json_array_append_new(words, json_string(build->words[i]));
  char *text = json_dumps(words, 0);
  json_decref(words);
  return text;
}

/* Its runs go through a shell, in a folder where the program is a.out. */
static char *run_command(const Gym__Commands *commands) {
  lope_buffer line = {0};
  lope_buffer_printf(&line, "cd \"${0%%/*}\" && ln -sf \"$0\" a.out &&");
  for (size_t i = 0; i < commands->n_before_run; i++) {
    add_words(&line, commands->before_run[i]);
    lope_buffer_printf(&line, " &&");
  }
  add_words(&line, commands->run);
  json_t *words = json_pack("[s,s,s,s]", "sh", "-c", lope_buffer_bytes(&line).data, "{}");
  char *text = json_dumps(words, 0);
  json_decref(words);
  lope_buffer_free(&line);
  return text;
}

const char *benchmark_key(call *self, const char *uri) {
  size_t size = strlen(uri) + sizeof " of client 18446744073709551615";
  char *key = call_allocate(self, size, 1);
  if (*uri) /* The core refuses an empty one. */
    snprintf(key, size, "%s of client %zu", uri, self->client);
  return key;
}

bool benchmark_add(call *self, const Gym__Benchmark *benchmark) {
  server *owner = self->server;
  if (strlen(benchmark->uri) > LONGEST_URI)
    return call_refuse(self, GRPC_RESOURCE_EXHAUSTED, "a URI may have %d bytes", LONGEST_URI);
  const Gym__Commands *commands = owner->trusts ? benchmark->commands : NULL;
  char *link = commands && commands->build ? link_command(commands->build) : NULL;
  char *run = link && commands->run ? run_command(commands) : NULL;
  /* As in CompilerGym, a program without a build command cannot be built. */
  lope_setting settings[] = {{"llvm.set_link_command", link ? link : "[\"false\"]"},
                             {"llvm.set_run_command", run ? run : ""},
                             {"llvm.set_memory_limit_in_bytes", owner->memory_limit},
                             {"llvm.set_time_limit_in_ms", "300000"}};
  const char *key = benchmark_key(self, benchmark->uri);
  lope_buffer program = {0};
  bool is_added =
      read_program(&program, self, benchmark) &&
      call_check(self,
                 lope_benchmark_add_with(owner->runtime, key, lope_buffer_bytes(&program), settings,
                                         owner->is_llvm ? COUNT_OF(settings) : 0, &self->err));
  lope_buffer_free(&program);
  free(link);
  free(run);
  return is_added;
}

/* Whether a ModuleSummary tells of assembly, in the module or among a function's traits. */
static bool tells_of_assembly(const char *summary) {
  for (const char *line = summary; (line = strstr(line, "\nfunction\t")); line++) {
    char traits[512] = "";
    if (sscanf(line, " function %*s %*[0-9]%*c%511[^\t]", traits) == 1 &&
        strstr(traits, "assembly"))
      return true;
  }
  return strstr(summary, "\nassembly\t1") != NULL;
}

bool benchmark_screen(call *self, lope_session id) {
  lope_runtime *runtime = self->server->runtime;
  if (self->server->trusts || !self->server->is_llvm || self->is_screened)
    return true;
  lope_session start;
  lope_position position;
  lope_step_result result;
  lope_step look = {NULL, 0, &(size_t){lope_observation_find(runtime, "ModuleSummary")}, 1};
  if (!call_check(self, lope_session_fork(&start, runtime, id, &self->err)))
    return false;
  bool is_read = call_check(self, lope_session_position(&position, runtime, start, &self->err)) &&
                 call_check(self, lope_session_undo(runtime, start, position.depth, &self->err)) &&
                 call_check(self, lope_session_step(&result, runtime, start, &look, &self->err));
  self->is_screened = is_read && !tells_of_assembly(lope_buffer_bytes(result.observations).data);
  lope_session_end(runtime, start);
  if (is_read && !self->is_screened)
    call_refuse(self, GRPC_INVALID_ARGUMENT,
                "the program has assembly, which can include any file, so generating its code "
                "needs --trust");
  return self->is_screened;
}
