/* libFuzzer's entry for every parser of ours. LOPE_FUZZ names the target: one of the C
 * parsers here, or a function of targets.lua. */
#include "pool/wire.h"
#include "server/framing.h"

#include <lope/llvm.h>
#include <lope/object.h>

#include <lauxlib.h>
#include <lualib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void fuzz_wire(lope_bytes input) {
  int pair[2];
  wire_inbox inbox = {0};
  wire_reader message;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0 || write(pair[1], input.data, input.size) < 0)
    abort();
  close(pair[1]);
  for (wire_progress got; (got = wire_receive(&message, &inbox, pair[0], 0)) != WIRE_BROKEN;) {
    for (size_t left = got == WIRE_READY ? wire_count(&message) : 0; left > 0; left--) {
      lope_bytes field = wire_bytes(&message);
      if (strlen(field.data) > field.size)
        abort();
    }
  }
  close(pair[0]);
  lope_buffer_free(&inbox.bytes);
}

static void touch_symbol(void *copy, const lope_symbol *symbol) {
  lope_buffer_add(copy, symbol->name.data, symbol->name.size);
}

static void fuzz_object(lope_bytes input) {
  lope_object_size size;
  lope_error err;
  lope_buffer names = {0};
  lope_object_read(&size, input, &(lope_object_visitor){NULL, touch_symbol, &names}, &err);
  lope_buffer_free(&names);
}

/* What is already spelt out must come through unchanged. */
static void fuzz_pipeline(lope_bytes input) {
  lope_buffer text = {0}, once = {0}, twice = {0};
  lope_error err;
  lope_buffer_add(&text, input.data, input.size);
  if (lope_llvm_pipeline(&once, text.data, &err) == LOPE_OK &&
      lope_llvm_pipeline(&twice, once.data, &err) == LOPE_OK && strcmp(once.data, twice.data) != 0)
    abort();
  lope_buffer_free(&text);
  lope_buffer_free(&once);
  lope_buffer_free(&twice);
}

static void fuzz_framing(lope_bytes input) {
  lope_bytes message;
  lope_buffer text = {0}, written = {0};
  if (frame_read(&message, input, 1024) == FRAME_WHOLE) {
    frame_begin(&written, message.size);
    lope_buffer_add(&written, message.data, message.size);
    if (written.size != input.size || memcmp(written.data, input.data, input.size) != 0)
      abort();
    lope_buffer_free(&written);
  }
  if (!(frame_timeout(input) >= 0))
    abort();
  lope_buffer_add(&text, input.data, input.size);
  frame_escape(&written, text.data);
  for (size_t i = 0; i < written.size; i++)
    if (written.data[i] < ' ' || written.data[i] > '~')
      abort();
  lope_buffer_free(&text);
  lope_buffer_free(&written);
}

/* Lines of Lua count as coverage too. */
__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t lines_run[1 << 14];

static void count_line(lua_State *L, lua_Debug *where) {
  lua_getinfo(L, "S", where);
  lines_run[(where->srclen * 1021 + (size_t)where->currentline) % sizeof lines_run]++;
}

static void fuzz_lua(const char *target, lope_bytes input) {
  static lua_State *L;
  if (!L) {
    L = luaL_newstate();
    luaL_openlibs(L);
    if (luaL_dofile(L, "spec/fuzz/targets.lua") != LUA_OK) {
      fprintf(stderr, "%s\n", lua_tostring(L, -1));
      abort();
    }
    lua_sethook(L, count_line, LUA_MASKLINE, 0);
  }
  lua_getfield(L, 1, target);
  lua_pushlstring(L, input.data, input.size);
  if (lua_pcall(L, 1, 0, 0) != LUA_OK) {
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    abort();
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *target = getenv("LOPE_FUZZ");
  lope_bytes input = {(const char *)data, size};
  if (!target)
    abort();
  if (strcmp(target, "wire") == 0)
    fuzz_wire(input);
  else if (strcmp(target, "framing") == 0)
    fuzz_framing(input);
  else if (strcmp(target, "object") == 0)
    fuzz_object(input);
  else if (strcmp(target, "pipeline") == 0)
    fuzz_pipeline(input);
  else
    fuzz_lua(target, input);
  return 0;
}
