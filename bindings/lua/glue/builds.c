/* Plans as commands, and what clang says of its target. */
#include "glue.h"

#include <lope/plan.h>
#include <lope/source.h>

const lope_setting *push_settings(lua_State *L, int list, size_t *count) {
  *count = lua_rawlen(L, list) / 2;
  lope_setting *settings = push_array(L, *count, sizeof *settings);
  for (lua_Integer i = 0; i < (lua_Integer)*count; i++)
    settings[i] = (lope_setting){text_at(L, list, 2 * i + 1), text_at(L, list, 2 * i + 2)};
  return settings;
}

/* The visitors only collect, since a raise inside them would leak. A record is texts that each end
 * with a zero byte, and then a lone "\1". */
static void add_text(lope_buffer *out, const char *text) {
  lope_buffer_add(out, text, strlen(text) + 1);
}

static void keep_file(void *out, const char *name, lope_bytes contents) {
  add_text(out, "file");
  add_text(out, name);
  add_text(out, contents.data);
  add_text(out, "\1");
}

static void keep_command(void *out, const lope_plan_command *command) {
  add_text(out, command->chatty ? "chatty" : "command");
  add_text(out, command->output);
  add_text(out, command->input ? command->input : "");
  for (const char *const *word = command->argv; *word; word++)
    add_text(out, *word);
  add_text(out, "\1");
}

/* plan_commands(settings, folder) --> records: { "file", name, contents }, or
 * { "command" or "chatty", output, input, words... } */
static int plan_commands(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  const char *folder = check_text(L, 2);
  size_t count;
  const lope_setting *settings = push_settings(L, 1, &count);
  lope_buffer *out = push_buffer(L);
  lope_error err;
  lope_plan_visitor visitor = {keep_file, keep_command, out};
  lope_status status = lope_plan_commands(settings, count, folder, &visitor, &err);
  if (status != LOPE_OK)
    return return_failure(L, status, &err);
  lua_newtable(L);
  lua_newtable(L);
  for (const char *text = out->data; text < out->data + out->size; text += strlen(text) + 1) {
    bool ends = strcmp(text, "\1") == 0;
    if (!ends)
      lua_pushstring(L, text);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    if (ends)
      lua_newtable(L);
  }
  lua_pop(L, 1);
  return 1;
}

static int free_target(lua_State *L) {
  lope_target_free(lua_touserdata(L, 1));
  return 0;
}

static int ask_target(lua_State *L) {
  const char *directory = check_text(L, 2);
  const char **clang = push_texts(L, 1);
  lope_target *target = push_handle(L, sizeof *target, "lope.Target");
  lope_error err;
  lope_status status = lope_target_ask(target, clang, directory, &err);
  if (status != LOPE_OK)
    return return_failure(L, status, &err);
  lua_newtable(L);
  set_bytes(L, "triple", lope_buffer_bytes(&target->triple));
  set_bytes(L, "cpu", lope_buffer_bytes(&target->cpu));
  set_bytes(L, "abi", lope_buffer_bytes(&target->abi));
  set_bytes(L, "features", lope_buffer_bytes(&target->features));
  set_bytes(L, "options", lope_buffer_bytes(&target->options));
  set_bytes(L, "pipeline", lope_buffer_bytes(&target->pipeline));
  return 1;
}

void open_builds(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"plan_commands", plan_commands}, {"ask_target", ask_target}, {0}};
  define_type(L, "lope.Target", (luaL_Reg[]){{0}}, free_target);
  luaL_setfuncs(L, functions, 0);
}
