/* Downloads, archives, digests and mail. These are in liblope-transfer, because loading libcurl
 * and libarchive takes longer than all the rest of Lope's start. */
#ifndef LOPE_TRANSFER_H
#define LOPE_TRANSFER_H

#include <lope/base.h>

LOPE_BEGIN_C

/* Called often with the bytes done and expected (0 if unknown). Returning false stops the work
 * with LOPE_EINTERRUPTED. `report` may be NULL. */
typedef struct {
  bool (*report)(void *context, uint64_t done, uint64_t total);
  void *context;
} lope_progress;

typedef struct {
  const char *url;    /* http, https or file. Proxies come from the environment. */
  const char *path;   /* What this file already holds is taken as the start of the download. */
  long stall_seconds; /* Give up after this long without a byte. */
  uint64_t size_limit;
  lope_progress progress;
} lope_download;

typedef struct {
  bool worth_retrying;
  double retry_after; /* Seconds that the server asked for; 0 if it did not. */
} lope_retry;

/* One attempt. Retries and mirrors are the caller's policy. */
LOPE_API lope_status lope_download_run(lope_retry *out, const lope_download *download,
                                       lope_error *err);

typedef struct {
  uint64_t bytes, files;
} lope_unpack_limits;

/* Unpacks tar or zip, under any of gzip, bzip2, xz and zstd, into an existing folder. Refuses
 * whatever would reach outside it, and leaves what it had written by then. */
LOPE_API lope_status lope_unpack(const char *archive, const char *folder, lope_unpack_limits limits,
                                 lope_progress progress, lope_error *err);

/* Copies one file, decompressing it if it is compressed. */
LOPE_API lope_status lope_decompress(const char *from, const char *to, uint64_t size_limit,
                                     lope_error *err);

/* Writes a .tar.gz of these files of `folder`. Equal names and contents give equal bytes. */
LOPE_API lope_status lope_pack(const char *archive, const char *folder, const char *const *names,
                               size_t count, lope_error *err);

/* Both append lower-case hexadecimal. `algorithm` is "sha1" or "sha256". */
LOPE_API lope_status lope_digest(lope_buffer *out, const char *algorithm, lope_bytes bytes,
                                 lope_error *err);
LOPE_API lope_status lope_digest_file(lope_buffer *out, const char *algorithm, const char *path,
                                      lope_error *err);

typedef struct {
  const char *url; /* smtps://, or smtp:// with STARTTLS. Never sent in the clear. */
  const char *from, *to;
  const char *user, *password, *ca_file; /* Each may be NULL. */
  lope_bytes message;                    /* Headers and body, with CRLF. */
} lope_mail;

LOPE_API lope_status lope_mail_send(const lope_mail *mail, lope_error *err);

LOPE_END_C

#endif
