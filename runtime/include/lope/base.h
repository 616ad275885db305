/* What every part of liblope shares: statuses, errors and byte buffers. */
#ifndef LOPE_BASE_H
#define LOPE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Setting a lope_flag, from any thread or a signal handler, ends the waits that watch it. */
#ifdef __cplusplus
#include <atomic>
typedef std::atomic<int> lope_flag;
#define LOPE_BEGIN_C extern "C" {
#define LOPE_END_C }
#else
#include <stdatomic.h>
typedef atomic_int lope_flag;
#define LOPE_BEGIN_C
#define LOPE_END_C
#endif

LOPE_BEGIN_C

#define LOPE_API __attribute__((visibility("default")))
#define LOPE_PRINTF(text, first) __attribute__((format(printf, text, first)))

typedef enum {
  LOPE_OK,
  /* The caller's mistakes. */
  LOPE_EINVAL,
  LOPE_EEMPTY_URI,
  LOPE_ENO_BENCHMARK,
  LOPE_ENO_SESSION,
  LOPE_ENO_PARAMETER,
  LOPE_ERANGE,
  /* The machine's or the input's faults. */
  LOPE_ENOMEM,
  LOPE_EIO,
  LOPE_EPARSE,
  LOPE_EINTERRUPTED,
  /* The compiler's faults. Each fails one call and leaves the session as it was. */
  LOPE_ECRASH,
  LOPE_ETIMEOUT,
  LOPE_EMEMORY,
  LOPE_EINVALID_IR,
  LOPE_ECODEGEN,
} lope_status;

/* Filled in by a call that fails. It owns nothing. */
typedef struct {
  char message[1024];
} lope_error;

/* Borrowed bytes. */
typedef struct {
  const char *data;
  size_t size;
} lope_bytes;

/* Growing bytes; start from {0}. A zero byte always follows the last one. After a failed
 * allocation `failed` stays set and appends do nothing, so a writer checks once, at the end. */
typedef struct {
  char *data;
  size_t size, capacity;
  bool failed;
} lope_buffer;

/* A stable lower-case name: "ok", "timeout", "invalid_ir". */
LOPE_API const char *lope_status_name(lope_status status);

/* Writes the message and returns `status`. */
LOPE_API lope_status lope_fail(lope_error *err, lope_status status, const char *format, ...)
    LOPE_PRINTF(3, 4);

LOPE_API bool lope_buffer_reserve(lope_buffer *buffer, size_t extra);
LOPE_API void lope_buffer_add(lope_buffer *buffer, const void *data, size_t size);
LOPE_API void lope_buffer_printf(lope_buffer *buffer, const char *format, ...) LOPE_PRINTF(2, 3);
/* Empties the buffer and keeps its memory. */
LOPE_API void lope_buffer_clear(lope_buffer *buffer);
LOPE_API void lope_buffer_free(lope_buffer *buffer);
/* Valid until the buffer next changes. Never a null pointer. */
LOPE_API lope_bytes lope_buffer_bytes(const lope_buffer *buffer);

/* Seconds on a clock that never goes back. */
LOPE_API double lope_clock(void);

/* The cores that this process may use. */
LOPE_API size_t lope_cores(void);

/* Appends the folder under which this copy of Lope is installed. */
LOPE_API lope_status lope_prefix(lope_buffer *out, lope_error *err);

LOPE_END_C

#endif
