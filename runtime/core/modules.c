/* Finds backends, and checks their tables before the runtime trusts them. */
#include "core/core.h"

#include <dlfcn.h>
#include <unistd.h>

lope_status module_check(const lope_module *module, const char *origin, lope_error *err) {
  if (module->version == 0 || module->version > LOPE_MODULE_VERSION)
    return lope_fail(err, LOPE_EINVAL, "%s has a table of version %u, and this Lope reads 1 to %d",
                     origin, (unsigned)module->version, LOPE_MODULE_VERSION);
  const lope_backend *backend = module->backend;
  if (!module->name || !backend)
    return lope_fail(err, LOPE_EINVAL, "%s has no name or no backend", origin);
  const struct {
    const char *name;
    bool present;
  } required[] = {{"open", backend->open || module->open_with},
                  {"close", backend->close},
                  {"version", backend->version},
                  {"spaces", backend->spaces},
                  {"start", backend->start},
                  {"fork", backend->fork},
                  {"end", backend->end},
                  {"step", backend->step}};
  for (size_t i = 0; i < COUNT_OF(required); i++)
    if (!required[i].present)
      return lope_fail(err, LOPE_EINVAL, "%s lacks the function '%s'", origin, required[i].name);
  return LOPE_OK;
}

static lope_status load(const lope_module **out, const char *path, lope_error *err) {
  /* Never closed: sessions and spaces point into it. */
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!library)
    return lope_fail(err, LOPE_EIO, "cannot load a backend: %s", dlerror());
  const lope_module *module = dlsym(library, "lope_backend_module");
  dlclose(library);
  if (!module)
    return lope_fail(err, LOPE_EINVAL, "'%s' is not a backend: it has no lope_backend_module",
                     path);
  lope_status status = module_check(module, path, err);
  *out = status == LOPE_OK ? module : NULL;
  return status;
}

lope_status lope_module_find(const lope_module **out, const char *name, lope_error *err) {
  *out = NULL;
  if (strchr(name, '/'))
    return load(out, name, err);
  if (strcmp(name, lope_default_module->name) == 0) {
    *out = lope_default_module;
    return LOPE_OK;
  }
  lope_buffer path = {0};
  lope_status status = lope_prefix(&path, err);
  lope_buffer_printf(&path, "/lib/lope/backends/%s.so", name);
  if (status == LOPE_OK && access(lope_buffer_bytes(&path).data, F_OK) != 0)
    status = lope_fail(err, LOPE_EINVAL, "there is no backend '%s'", name);
  if (status == LOPE_OK)
    status = load(out, path.data, err);
  lope_buffer_free(&path);
  return status;
}
