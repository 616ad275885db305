/* What callers need of the LLVM backend beyond sessions. */
#ifndef LOPE_LLVM_H
#define LOPE_LLVM_H

#include <lope/base.h>

LOPE_BEGIN_C

/* Appends `text` as a pipeline that stock opt accepts and survives: each pass inside the adaptors
 * of its level, licm with MemorySSA, and instcombine without its fixpoint check. On an unknown
 * pass the status is LOPE_EINVAL. */
LOPE_API lope_status lope_llvm_pipeline(lope_buffer *out, const char *text, lope_error *err);

/* The same. If a pass is unknown, `unknown` is set to its name within `text`. */
LOPE_API lope_status lope_llvm_pipeline_checked(lope_buffer *out, lope_bytes *unknown,
                                                const char *text, lope_error *err);

/* The name of each pass that this LLVM has, from 0; NULL past the last. */
LOPE_API const char *lope_llvm_pass(size_t index);

/* LLVM's version, its major part, and the folder that held its tools when Lope was built. */
LOPE_API const char *lope_llvm_version(void);
LOPE_API int lope_llvm_major(void);
LOPE_API const char *lope_llvm_bindir(void);

LOPE_END_C

#endif
