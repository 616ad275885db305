#include <lope/base.h>

#include <dlfcn.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const char *lope_status_name(lope_status status) {
  static const char *const names[] = {
      [LOPE_OK] = "ok",
      [LOPE_EINVAL] = "invalid_argument",
      [LOPE_EEMPTY_URI] = "empty_uri",
      [LOPE_ENO_BENCHMARK] = "unknown_benchmark",
      [LOPE_ENO_SESSION] = "unknown_session",
      [LOPE_ENO_PARAMETER] = "unknown_parameter",
      [LOPE_ERANGE] = "out_of_range",
      [LOPE_ENOMEM] = "out_of_memory",
      [LOPE_EIO] = "io",
      [LOPE_EPARSE] = "parse",
      [LOPE_EINTERRUPTED] = "interrupted",
      [LOPE_ECRASH] = "crash",
      [LOPE_ETIMEOUT] = "timeout",
      [LOPE_EMEMORY] = "memory",
      [LOPE_EINVALID_IR] = "invalid_ir",
      [LOPE_ECODEGEN] = "codegen",
  };
  return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}

lope_status lope_fail(lope_error *err, lope_status status, const char *format, ...) {
  char text[sizeof err->message]; /* An argument may be the old message. */
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  size_t length = strlen(text);
  while (length > 0 && text[length - 1] == '\n')
    text[--length] = '\0';
  memcpy(err->message, text, length + 1);
  return status;
}

double lope_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

size_t lope_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

lope_status lope_prefix(lope_buffer *out, lope_error *err) {
  static const char anchor = 0;
  Dl_info library;
  char *path = dladdr(&anchor, &library) ? realpath(library.dli_fname, NULL) : NULL;
  if (!path)
    return lope_fail(err, LOPE_EIO, "cannot tell where liblope is installed");
  for (int level = 0; level < 2; level++) { /* The library is PREFIX/lib/liblope.so. */
    char *slash = strrchr(path, '/');
    if (slash)
      *slash = '\0';
  }
  lope_buffer_printf(out, "%s", path);
  free(path);
  return out->failed ? lope_fail(err, LOPE_ENOMEM, "out of memory") : LOPE_OK;
}
