/* The pool as other backends use it: one request, one reply. */
#include "base/util.h"
#include "pool/pool.h"

#include <lope/pool.h>

struct lope_pool {
  pool workers;
};

lope_status lope_pool_new(lope_pool **out, const char *program, size_t workers, lope_error *err) {
  *out = malloc(sizeof **out);
  if (!*out)
    return out_of_memory(err);
  lope_status status = pool_init(&(*out)->workers, program, workers ? workers : 1, err);
  if (status != LOPE_OK) {
    free(*out);
    *out = NULL;
  }
  return status;
}

void lope_pool_free(lope_pool *self) {
  if (self)
    pool_destroy(&self->workers);
  free(self);
}

lope_status lope_pool_call(lope_buffer *reply, lope_pool *self, lope_bytes request, double seconds,
                           const lope_flag *cancel, lope_error *err) {
  patience wait = {.seconds = seconds, .cancel = cancel};
  worker *lent = pool_borrow(&self->workers, 0, false, wait, err);
  if (!lent)
    return LOPE_EINTERRUPTED;
  wire_begin(&lent->request);
  wire_add_bytes(&lent->request, request);
  wire_reader answer;
  lope_status status = worker_send(&self->workers, lent, wait, err);
  if (status == LOPE_OK)
    status = worker_reply(&answer, lent, wait, err);
  if (status == LOPE_OK) {
    lope_bytes value = wire_bytes(&answer);
    lope_buffer_add(reply, value.data, value.size);
  }
  pool_return(&self->workers, lent);
  return status == LOPE_OK && reply->failed ? out_of_memory(err) : status;
}

void lope_pool_serve(lope_status (*answer)(lope_buffer *, lope_bytes, lope_error *)) {
  wire_inbox inbox = {0};
  lope_buffer value = {0}, message = {0};
  wire_reader request;
  wire_progress progress;
  while ((progress = wire_receive(&request, &inbox, STDIN_FILENO, 0)) != WIRE_BROKEN) {
    if (progress == WIRE_WAITING)
      continue;
    lope_error err = {""};
    lope_buffer_clear(&value);
    lope_status status = answer(&value, wire_bytes(&request), &err);
    wire_begin(&message);
    wire_add_number(&message, status);
    wire_add_bytes(&message,
                   status == LOPE_OK ? lope_buffer_bytes(&value) : text_bytes(err.message));
    if (value.failed || !wire_finish(&message) || !wire_send(&message, STDIN_FILENO))
      break;
  }
  lope_buffer_free(&inbox.bytes);
  lope_buffer_free(&value);
  lope_buffer_free(&message);
}
