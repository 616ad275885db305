/* The server's own list of sessions: how many there may be, when each was last used, and which a
 * call is working on. Calls on one session take turns, from the step to the copy of its
 * observations. */
#include "server/server.h"

static size_t count_of(const server *self) { return self->sessions.size / sizeof(session_entry); }

static session_entry *find(const server *self, lope_session id) {
  session_entry *entries = (session_entry *)self->sessions.data;
  for (size_t i = 0; i < count_of(self); i++)
    if (entries[i].id == id)
      return &entries[i];
  return NULL;
}

bool session_promise(call *self) {
  server *owner = self->server;
  pthread_mutex_lock(&owner->lock);
  bool has_room = count_of(owner) + owner->promised < owner->most_sessions;
  owner->promised += has_room;
  pthread_mutex_unlock(&owner->lock);
  return has_room ||
         call_refuse(self, GRPC_RESOURCE_EXHAUSTED,
                     "the server has its limit of %zu sessions; end some, or raise --max-sessions",
                     owner->most_sessions);
}

void session_keep(server *self, bool is_made, session_entry entry) {
  entry.used = lope_clock();
  entry.is_busy = false;
  pthread_mutex_lock(&self->lock);
  self->promised--;
  if (is_made)
    lope_buffer_add(&self->sessions, &entry, sizeof entry);
  pthread_mutex_unlock(&self->lock);
}

bool session_touch(session_entry *out, call *self, int64_t id) {
  server *owner = self->server;
  session_entry *entry;
  pthread_mutex_lock(&owner->lock);
  while ((entry = find(owner, (lope_session)id)) && entry->is_busy)
    pthread_cond_wait(&owner->released, &owner->lock);
  if (entry) {
    entry->is_busy = true;
    *out = *entry;
    self->held = entry->id + 1;
    self->is_screened = entry->is_screened;
  }
  pthread_mutex_unlock(&owner->lock);
  return entry || call_refuse(self, GRPC_NOT_FOUND,
                              "Session not found: %lld; it has ended or expired", (long long)id);
}

void session_release(call *self) {
  server *owner = self->server;
  self->session = 0;
  pthread_mutex_lock(&owner->lock);
  session_entry *entry = self->held ? find(owner, self->held - 1) : NULL;
  if (entry) {
    entry->is_busy = false;
    entry->is_screened |= self->is_screened;
    entry->used = lope_clock();
    pthread_cond_broadcast(&owner->released);
  }
  self->held = 0;
  pthread_mutex_unlock(&owner->lock);
}

size_t session_forget(server *self, lope_session id) {
  session_entry *entry;
  pthread_mutex_lock(&self->lock);
  while ((entry = find(self, id)) && entry->is_busy) {
    lope_session_cancel(self->runtime, id);
    pthread_cond_wait(&self->released, &self->lock);
  }
  if (entry) {
    *entry = ((session_entry *)self->sessions.data)[count_of(self) - 1];
    self->sessions.size -= sizeof *entry;
  }
  size_t left = count_of(self);
  pthread_mutex_unlock(&self->lock);
  if (entry)
    lope_session_end(self->runtime, id);
  return left;
}

void sessions_expire(server *self) {
  lope_buffer idle = {0};
  pthread_mutex_lock(&self->lock);
  for (size_t i = 0; i < count_of(self); i++) {
    const session_entry *entry = (session_entry *)self->sessions.data + i;
    if (!entry->is_busy && lope_clock() - entry->used > self->idle_seconds)
      lope_buffer_add(&idle, &entry->id, sizeof entry->id);
  }
  pthread_mutex_unlock(&self->lock);
  for (size_t i = 0; i < idle.size / sizeof(lope_session); i++)
    session_forget(self, ((lope_session *)idle.data)[i]);
  lope_buffer_free(&idle);
}
