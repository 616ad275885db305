#include <lope/transfer.h>

#include "base/util.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <unistd.h>

/* Hashes `bytes`, then what `file` holds unless it is negative. */
static bool digest_all(lope_buffer *out, const char *algorithm, lope_bytes bytes, int file) {
  EVP_MD_CTX *context = EVP_MD_CTX_new();
  bool ok = context && EVP_DigestInit(context, EVP_get_digestbyname(algorithm)) &&
            EVP_DigestUpdate(context, bytes.data, bytes.size);
  char chunk[1 << 16];
  for (ssize_t size; ok && file >= 0 && (size = read(file, chunk, sizeof chunk)) != 0;)
    ok = size > 0 && EVP_DigestUpdate(context, chunk, (size_t)size);
  unsigned char digest[EVP_MAX_MD_SIZE];
  unsigned length = 0;
  ok = ok && EVP_DigestFinal(context, digest, &length);
  EVP_MD_CTX_free(context);
  for (unsigned i = 0; i < length; i++)
    lope_buffer_printf(out, "%02x", digest[i]);
  return ok && !out->failed;
}

lope_status lope_digest(lope_buffer *out, const char *algorithm, lope_bytes bytes,
                        lope_error *err) {
  if (!digest_all(out, algorithm, bytes, -1))
    return lope_fail(err, LOPE_EINVAL, "cannot compute a %s digest", algorithm);
  return LOPE_OK;
}

lope_status lope_digest_file(lope_buffer *out, const char *algorithm, const char *path,
                             lope_error *err) {
  lope_status status = LOPE_OK;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0 || !digest_all(out, algorithm, text_bytes(""), file))
    status = lope_fail(err, LOPE_EIO, "cannot read '%s': %m", path);
  if (file >= 0)
    close(file);
  return status;
}
