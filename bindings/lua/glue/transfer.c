/* lope.transfer: liblope-transfer for Lua, loaded on first use. */
#include "glue.h"

#include <lope/transfer.h>

typedef struct {
  lua_State *L;
  int function;
  double last;
  bool raised; /* The error is then on top of the stack. */
} listener;

/* Calls Lua ten times a second. An error there, such as an interrupt, stops the work first and is
 * raised again once the library has cleaned up. */
static bool report(void *context, uint64_t done, uint64_t total) {
  listener *to = context;
  double now = lope_clock();
  if (to->raised || now - to->last < 0.1)
    return !to->raised;
  to->last = now;
  lua_pushvalue(to->L, to->function);
  lua_pushinteger(to->L, (lua_Integer)done);
  lua_pushinteger(to->L, (lua_Integer)total);
  to->raised = lua_pcall(to->L, 2, 0, 0) != LUA_OK;
  return !to->raised;
}

/* download(url, path, stall seconds, size limit, progress) --> true | nil, message, kind, retry */
static int download(lua_State *L) {
  luaL_checktype(L, 5, LUA_TFUNCTION);
  listener to = {.L = L, .function = 5};
  lope_download request = {.url = check_text(L, 1),
                           .path = check_text(L, 2),
                           .stall_seconds = (long)luaL_checkinteger(L, 3),
                           .size_limit = (uint64_t)luaL_checkinteger(L, 4),
                           .progress = {report, &to}};
  lope_retry retry;
  lope_error err;
  lope_status status = lope_download_run(&retry, &request, &err);
  if (to.raised)
    return lua_error(L);
  int results = return_status(L, status, &err);
  if (retry.worth_retrying)
    lua_pushnumber(L, retry.retry_after);
  return results + retry.worth_retrying;
}

static int unpack(lua_State *L) {
  luaL_checktype(L, 5, LUA_TFUNCTION);
  listener to = {.L = L, .function = 5};
  lope_unpack_limits limits = {(uint64_t)luaL_checkinteger(L, 3),
                               (uint64_t)luaL_checkinteger(L, 4)};
  lope_error err;
  lope_status status =
      lope_unpack(check_text(L, 1), check_text(L, 2), limits, (lope_progress){report, &to}, &err);
  return to.raised ? lua_error(L) : return_status(L, status, &err);
}

static int decompress(lua_State *L) {
  lope_error err;
  uint64_t limit = (uint64_t)luaL_checkinteger(L, 3);
  return return_status(L, lope_decompress(check_text(L, 1), check_text(L, 2), limit, &err), &err);
}

static int pack(lua_State *L) {
  const char *archive = check_text(L, 1), *folder = check_text(L, 2);
  const char **names = push_texts(L, 3);
  lope_error err;
  return return_status(L, lope_pack(archive, folder, names, lua_rawlen(L, 3), &err), &err);
}

static int sha256_file(lua_State *L) {
  const char *path = check_text(L, 1);
  lope_buffer *out = push_buffer(L);
  lope_error err;
  return return_buffer(L, lope_digest_file(out, "sha256", path, &err), out, &err);
}

static int send_mail(lua_State *L) {
  lope_mail mail = {.url = check_text(L, 1),
                    .from = check_text(L, 2),
                    .to = check_text(L, 3),
                    .message = check_bytes(L, 4),
                    .user = optional_text(L, 5),
                    .password = optional_text(L, 6),
                    .ca_file = optional_text(L, 7)};
  lope_error err;
  return return_status(L, lope_mail_send(&mail, &err), &err);
}

LOPE_API int luaopen_lope_transfer(lua_State *L);

int luaopen_lope_transfer(lua_State *L) {
  static const luaL_Reg functions[] = {{"download", download},
                                       {"unpack", unpack},
                                       {"decompress", decompress},
                                       {"pack", pack},
                                       {"sha256_file", sha256_file},
                                       {"send_mail", send_mail},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
