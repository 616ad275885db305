/* What Lope asks of libcurl: one download attempt, and one mail. */
#include <lope/transfer.h>

#include "base/util.h"

#include <curl/curl.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
  const lope_download *download;
  FILE *file;
  uint64_t resumed, size;
  int write_errno;
} receiver;

static size_t receive(char *data, size_t one, size_t size, void *context) {
  receiver *to = context;
  to->size += size;
  if (to->size > to->download->size_limit)
    to->write_errno = EFBIG;
  else if (fwrite(data, one, size, to->file) != size)
    to->write_errno = errno;
  return to->write_errno ? 0 : size;
}

static int report(void *context, curl_off_t total, curl_off_t done, curl_off_t to_send,
                  curl_off_t sent) {
  (void)to_send, (void)sent;
  const receiver *to = context;
  lope_progress progress = to->download->progress;
  return progress.report && !progress.report(progress.context, to->resumed + (uint64_t)done,
                                             total ? to->resumed + (uint64_t)total : 0);
}

static CURL *open_curl(const char *url, const char *protocols, char *why) {
  CURL *curl = curl_easy_init();
  if (!curl)
    return NULL;
  curl_easy_setopt(curl, CURLOPT_URL, url);
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, protocols);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, why);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  return curl;
}

static bool is_transient(CURLcode code, long http) {
  switch (code) {
  case CURLE_HTTP_RETURNED_ERROR:
    return http == 408 || http == 429 || http >= 500;
  case CURLE_COULDNT_CONNECT: /* As a server refuses while it restarts. */
  case CURLE_OPERATION_TIMEDOUT:
  case CURLE_PARTIAL_FILE:
  case CURLE_GOT_NOTHING:
  case CURLE_RECV_ERROR:
  case CURLE_SEND_ERROR:
  case CURLE_HTTP2:
  case CURLE_HTTP2_STREAM:
    return true;
  default:
    return false;
  }
}

static CURLcode fetch(CURL *curl, receiver *to) {
  const lope_download *download = to->download;
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "lope/" LOPE_VERSION);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, download->stall_seconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, download->stall_seconds);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, to);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, to);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)to->resumed);
  CURLcode code = curl_easy_perform(curl);
  bool cannot_resume = code == CURLE_RANGE_ERROR || code == CURLE_BAD_DOWNLOAD_RESUME;
  if (!cannot_resume || ftruncate(fileno(to->file), 0) != 0)
    return code;
  to->resumed = to->size = 0;
  curl_easy_setopt(curl, CURLOPT_RESUME_FROM_LARGE, (curl_off_t)0);
  return curl_easy_perform(curl);
}

lope_status lope_download_run(lope_retry *out, const lope_download *download, lope_error *err) {
  *out = (lope_retry){0};
  receiver to = {.download = download, .file = fopen(download->path, "abe")};
  if (!to.file)
    return lope_fail(err, LOPE_EIO, "cannot write '%s': %m", download->path);
  to.resumed = to.size = (uint64_t)lseek(fileno(to.file), 0, SEEK_END);

  char why[CURL_ERROR_SIZE] = "";
  long http = 0;
  curl_off_t retry_after = 0;
  CURL *curl = open_curl(download->url, "http,https,file", why);
  CURLcode code = curl ? fetch(curl, &to) : CURLE_OUT_OF_MEMORY;
  if (curl) {
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &http);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &retry_after);
    curl_easy_cleanup(curl);
  }
  if (fclose(to.file) != 0 && !to.write_errno)
    to.write_errno = errno;

  if (to.size > download->size_limit)
    return lope_fail(err, LOPE_ERANGE, "it is larger than the limit of %llu bytes",
                     (unsigned long long)download->size_limit);
  errno = to.write_errno;
  if (to.write_errno)
    return lope_fail(err, LOPE_EIO, "cannot write '%s': %m", download->path);
  if (code == CURLE_ABORTED_BY_CALLBACK)
    return lope_fail(err, LOPE_EINTERRUPTED, "interrupted");
  if (code == CURLE_OK)
    return LOPE_OK;
  *out = (lope_retry){is_transient(code, http), (double)retry_after};
  return lope_fail(err, LOPE_EIO, "%s", why[0] ? why : curl_easy_strerror(code));
}

static size_t supply(char *data, size_t one, size_t room, void *context) {
  lope_bytes *rest = context;
  size_t size = rest->size < room * one ? rest->size : room * one;
  memcpy(data, rest->data, size);
  *rest = (lope_bytes){rest->data + size, rest->size - size};
  return size;
}

lope_status lope_mail_send(const lope_mail *mail, lope_error *err) {
  char why[CURL_ERROR_SIZE] = "";
  lope_bytes rest = mail->message;
  CURL *curl = open_curl(mail->url, "smtp,smtps", why);
  struct curl_slist *receivers = curl_slist_append(NULL, mail->to);
  CURLcode code = CURLE_OUT_OF_MEMORY;
  if (curl && receivers) {
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 30L);
    if (mail->user) {
      curl_easy_setopt(curl, CURLOPT_USERNAME, mail->user);
      curl_easy_setopt(curl, CURLOPT_PASSWORD, mail->password);
    }
    if (mail->ca_file)
      curl_easy_setopt(curl, CURLOPT_CAINFO, mail->ca_file);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, mail->from);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, receivers);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, supply);
    curl_easy_setopt(curl, CURLOPT_READDATA, &rest);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    code = curl_easy_perform(curl);
  }
  curl_slist_free_all(receivers);
  curl_easy_cleanup(curl);
  /* The detailed message can name the server, which is not to be logged. */
  return code == CURLE_OK ? LOPE_OK : lope_fail(err, LOPE_EIO, "%s", curl_easy_strerror(code));
}
