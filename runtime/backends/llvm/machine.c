/* The observation CpuInfo, from what Linux says of the machine. */
#include "backends/llvm/backend.h"

#include <glob.h>
#include <stdio.h>

/* The first line of a file, or nothing if it cannot be read. */
static const char *first_line(lope_buffer *text, const char *folder, const char *name) {
  lope_error ignored;
  lope_buffer_clear(text);
  if (file_read(text, folder, name, &ignored) != LOPE_OK || text->size == 0)
    return "";
  text->data[strcspn(text->data, "\n")] = '\0';
  return text->data;
}

/* Counts a cache at the first of the cores that share it. */
static void add_cache(json_t *record, const char *folder) {
  lope_buffer text = {0};
  long core = strtol(strstr(folder, "/cpu/cpu") + strlen("/cpu/cpu"), NULL, 10);
  bool is_first = strtol(first_line(&text, folder, "shared_cpu_list"), NULL, 10) == core;
  long level = strtol(first_line(&text, folder, "level"), NULL, 10);
  long kilobytes = strtol(first_line(&text, folder, "size"), NULL, 10);
  const char *type = first_line(&text, folder, "type");
  const char *side = strcmp(type, "Data") == 0 ? "d" : strcmp(type, "Instruction") == 0 ? "i" : "";
  char size_key[48], count_key[48];
  snprintf(size_key, sizeof size_key, "l%ld%s_cache_size", level, side);
  snprintf(count_key, sizeof count_key, "l%ld%s_cache_count", level, side);
  json_t *count = json_object_get(record, count_key);
  if (count && is_first) {
    json_integer_set(count, json_integer_value(count) + 1);
    json_object_set_new(record, size_key, json_integer(kilobytes * 1024));
  }
  lope_buffer_free(&text);
}

lope_status observe_cpu(lope_buffer *out, state *at, const observable *wanted, lope_error *err) {
  (void)at;
  (void)wanted;
  lope_buffer about = {0};
  file_read(&about, NULL, "/proc/cpuinfo", err);
  const char *line = strstr(lope_buffer_bytes(&about).data, "model name");
  const char *name = line && strstr(line, ": ") ? strstr(line, ": ") + 2 : "";
  json_t *record = json_pack("{s:s%,s:I}", "name", name, strcspn(name, "\n"), "cores_count",
                             (json_int_t)lope_cores());
  lope_buffer_free(&about);

  static const char *const levels[] = {"l1i", "l1d", "l2", "l3", "l4"};
  for (size_t i = 0; i < COUNT_OF(levels); i++) {
    char key[32];
    snprintf(key, sizeof key, "%s_cache_size", levels[i]);
    json_object_set_new(record, key, json_integer(-1));
    snprintf(key, sizeof key, "%s_cache_count", levels[i]);
    json_object_set_new(record, key, json_integer(0));
  }
  glob_t caches = {0};
  glob("/sys/devices/system/cpu/cpu[0-9]*/cache/index*", 0, NULL, &caches);
  for (size_t i = 0; i < caches.gl_pathc; i++)
    add_cache(record, caches.gl_pathv[i]);
  globfree(&caches);
  return record_add(out, record, err);
}
