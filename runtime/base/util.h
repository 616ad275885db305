/* Small helpers for liblope's own files. */
#ifndef LOPE_UTIL_H
#define LOPE_UTIL_H

#include <lope/lope.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline lope_bytes text_bytes(const char *text) { return (lope_bytes){text, strlen(text)}; }

static inline lope_status out_of_memory(lope_error *err) {
  lope_fail(err, LOPE_ENOMEM, "out of memory");
  return LOPE_ENOMEM;
}

static inline lope_status parse_count(uint64_t *out, lope_setting parameter, lope_error *err) {
  char *end;
  errno = 0;
  *out = strtoull(parameter.value, &end, 10);
  if (parameter.value[0] < '0' || parameter.value[0] > '9' || *end || errno)
    return lope_fail(err, LOPE_EINVAL, "%s needs a whole number below 2^64, not '%s'",
                     parameter.key, parameter.value);
  return LOPE_OK;
}

#endif
