/* Observations that are made from what a worker has seen. */
#include "backends/llvm/backend.h"

#include <lope/object.h>
#include <lope/transfer.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

static int append(const char *text, size_t size, void *out) {
  lope_buffer_add(out, text, size);
  return 0;
}

lope_status record_add(lope_buffer *out, json_t *record, lope_error *err) {
  int failed = json_dump_callback(record, append, out, JSON_COMPACT | JSON_REAL_PRECISION(17));
  json_decref(record);
  return failed ? out_of_memory(err) : LOPE_OK;
}

static lope_status add_size(lope_buffer *out, lope_bytes object, bool with_data, lope_error *err) {
  lope_object_size size;
  if (lope_object_read(&size, object, NULL, err) != LOPE_OK)
    return LOPE_ECODEGEN;
  int64_t bytes = (int64_t)(size.text + (with_data ? size.data : 0));
  lope_buffer_add(out, &bytes, sizeof bytes);
  return LOPE_OK;
}

lope_status derive_text_size(lope_buffer *out, const state *at, lope_bytes seen, lope_error *err) {
  (void)at;
  return add_size(out, seen, false, err);
}

lope_status derive_size(lope_buffer *out, const state *at, lope_bytes seen, lope_error *err) {
  (void)at;
  return add_size(out, seen, true, err);
}

static void note_function(void *record, const lope_symbol *symbol) {
  if (symbol->defined && symbol->function && symbol->size > 0)
    json_object_setn_new(record, symbol->name.data, symbol->name.size,
                         json_integer((json_int_t)symbol->size));
}

lope_status derive_function_sizes(lope_buffer *out, const state *at, lope_bytes seen,
                                  lope_error *err) {
  (void)at;
  lope_object_size size;
  json_t *record = json_object();
  lope_object_visitor visitor = {.symbol = note_function, .context = record};
  if (lope_object_read(&size, seen, &visitor, err) == LOPE_OK)
    return record_add(out, record, err);
  json_decref(record);
  return LOPE_ECODEGEN;
}

/* liblope-transfer has the digests. It is slow to load, so that waits until one is wanted. */
lope_status derive_sha1(lope_buffer *out, const state *at, lope_bytes seen, lope_error *err) {
  (void)at;
  void *library = dlopen("liblope-transfer.so.0", RTLD_NOW | RTLD_NODELETE);
  if (!library) {
    lope_buffer path = {0};
    lope_prefix(&path, err);
    lope_buffer_printf(&path, "/lib/liblope-transfer.so.0");
    library = dlopen(lope_buffer_bytes(&path).data, RTLD_NOW | RTLD_NODELETE);
    lope_buffer_free(&path);
  }
  __typeof__(lope_digest) *take = library ? dlsym(library, "lope_digest") : NULL;
  if (!take)
    return lope_fail(err, LOPE_EIO, "cannot load liblope-transfer: %s", dlerror());
  dlclose(library);
  return take(out, "sha1", seen, err);
}

lope_status derive_file(lope_buffer *out, const state *at, lope_bytes seen, lope_error *err) {
  compiler *self = at->compiler;
  const char *folder = at->texts[TEXT_FILES];
  pthread_mutex_lock(&self->lock);
  lope_status status = folder || self->scratch ? LOPE_OK : lope_scratch_new(&self->scratch, err);
  pthread_mutex_unlock(&self->lock);
  if (status != LOPE_OK)
    return status;
  if (!folder)
    folder = lope_scratch_path(self->scratch);
  char name[48];
  snprintf(name, sizeof name, "module-%" PRIu64 ".bc", (uint64_t)++self->clock);
  lope_buffer_printf(out, "%s/%s", folder, name);
  return file_write(folder, name, seen, err);
}

static int64_t count_at(lope_bytes seen, size_t index) {
  int64_t count = 0;
  if ((index + 1) * sizeof count <= seen.size)
    memcpy(&count, seen.data + index * sizeof count, sizeof count);
  return count;
}

/* A count as a share of all instructions, rounded to a float as CompilerGym's is. */
static double share_at(lope_bytes seen, size_t index) {
  int64_t all = count_at(seen, 0);
  return (float)((double)count_at(seen, index) / (double)(all > 1 ? all : 1));
}

static void set_labelled(json_t *record, const char *label, const char *suffix, json_t *value) {
  char key[64];
  snprintf(key, sizeof key, "%s%s", label, suffix);
  json_object_set_new(record, key, value);
}

lope_status derive_inst_count_record(lope_buffer *out, const state *at, lope_bytes seen,
                                     lope_error *err) {
  (void)at;
  json_t *record = json_object();
  for (size_t i = 0; i < INST_COUNT_LENGTH; i++)
    set_labelled(record, inst_count_labels[i], "Count", json_integer(count_at(seen, i)));
  return record_add(out, record, err);
}

lope_status derive_autophase_record(lope_buffer *out, const state *at, lope_bytes seen,
                                    lope_error *err) {
  (void)at;
  json_t *record = json_object();
  for (size_t i = 0; i < AUTOPHASE_LENGTH; i++)
    set_labelled(record, autophase_labels[i], "", json_integer(count_at(seen, i)));
  return record_add(out, record, err);
}

lope_status derive_shares(lope_buffer *out, const state *at, lope_bytes seen, lope_error *err) {
  (void)at;
  (void)err;
  for (size_t i = 1; i < INST_COUNT_LENGTH; i++)
    lope_buffer_add(out, &(double){share_at(seen, i)}, sizeof(double));
  return LOPE_OK;
}

lope_status derive_shares_record(lope_buffer *out, const state *at, lope_bytes seen,
                                 lope_error *err) {
  (void)at;
  json_t *record = json_object();
  for (size_t i = 1; i < INST_COUNT_LENGTH; i++)
    set_labelled(record, inst_count_labels[i], "Density", json_real(share_at(seen, i)));
  return record_add(out, record, err);
}
