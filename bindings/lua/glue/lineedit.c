/* lope.lineedit: one line from the terminal, with history and completion, through libedit. */
#include "glue.h"

#include <histedit.h>
#include <locale.h>

#define EDITOR "lope.Editor"

typedef struct {
  EditLine *line;
  History *history;
  lua_State *L; /* While reading: argument 2 is the prompt and 3 the completer. */
} editor;

static editor *editor_of(EditLine *line) {
  editor *self;
  el_get(line, EL_CLIENTDATA, &self);
  return self;
}

static const char *prompt(EditLine *line) { return lua_tostring(editor_of(line)->L, 2); }

/* The completer takes the text before the cursor, and gives text to insert and a list to show. */
static unsigned char complete(EditLine *line, int key) {
  (void)key;
  lua_State *L = editor_of(line)->L;
  const LineInfo *info = el_line(line);
  int top = lua_gettop(L);
  unsigned char action = CC_REFRESH_BEEP;
  lua_pushvalue(L, 3);
  lua_pushlstring(L, info->buffer, (size_t)(info->cursor - info->buffer));
  if (lua_pcall(L, 1, 2, 0) == LUA_OK) {
    if (lua_isstring(L, -2) && el_insertstr(line, lua_tostring(L, -2)) == 0)
      action = CC_REFRESH;
    if (lua_isstring(L, -1)) {
      printf("\n%s\n", lua_tostring(L, -1));
      action = CC_REDISPLAY;
    }
  }
  lua_settop(L, top);
  return action;
}

static int editor_close(lua_State *L) {
  editor *self = luaL_checkudata(L, 1, EDITOR);
  if (self->line)
    el_end(self->line);
  if (self->history)
    history_end(self->history);
  *self = (editor){0};
  return 0;
}

/* open(history file) */
static int editor_open(lua_State *L) {
  const char *path = check_text(L, 1);
  editor *self = push_handle(L, sizeof *self, EDITOR);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  setlocale(LC_CTYPE, "");
  self->line = el_init("lope", stdin, stdout, stderr);
  self->history = history_init();
  if (!self->line || !self->history)
    return luaL_error(L, "cannot start the line editor");
  HistEvent event;
  history(self->history, &event, H_SETSIZE, 1000);
  history(self->history, &event, H_SETUNIQUE, 1);
  history(self->history, &event, H_LOAD, path);
  el_set(self->line, EL_CLIENTDATA, self);
  el_set(self->line, EL_EDITOR, "emacs");
  el_set(self->line, EL_PROMPT, prompt);
  el_set(self->line, EL_HIST, history, self->history);
  el_set(self->line, EL_ADDFN, "complete", "Complete a name", complete);
  el_set(self->line, EL_BIND, "^I", "complete", NULL);
  el_set(self->line, EL_BIND, "^R", "em-inc-search-prev", NULL);
  return 1;
}

/* editor:read(prompt, completer) --> the line, or nil at the end of input or on a signal */
static int editor_read(lua_State *L) {
  editor *self = luaL_checkudata(L, 1, EDITOR);
  luaL_argcheck(L, self->line != NULL, 1, "the editor is closed");
  check_text(L, 2);
  luaL_checktype(L, 3, LUA_TFUNCTION);
  self->L = L;
  el_resize(self->line);
  int count;
  const char *text = el_gets(self->line, &count);
  if (!text)
    return 0;
  lua_pushlstring(L, text, strcspn(text, "\n"));
  if (lua_rawlen(L, -1) > 0) {
    HistEvent event;
    history(self->history, &event, H_ENTER, lua_tostring(L, -1));
    lua_getiuservalue(L, 1, 1);
    history(self->history, &event, H_SAVE, lua_tostring(L, -1));
    lua_pop(L, 1);
  }
  return 1;
}

LOPE_API int luaopen_lope_lineedit(lua_State *L);

int luaopen_lope_lineedit(lua_State *L) {
  static const luaL_Reg methods[] = {{"read", editor_read}, {0}};
  static const luaL_Reg functions[] = {{"open", editor_open}, {0}};
  define_type(L, EDITOR, methods, editor_close);
  luaL_newlib(L, functions);
  return 1;
}
