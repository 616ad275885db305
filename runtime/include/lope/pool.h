/* Warm worker processes for a backend, so that its compiler cannot take the caller down. A worker
 * that crashes or overruns is killed, and another starts with the next request. */
#ifndef LOPE_POOL_API_H
#define LOPE_POOL_API_H

#include <lope/base.h>

LOPE_BEGIN_C

typedef struct lope_pool lope_pool;

/* `program` is the path of an executable that calls lope_pool_serve. */
LOPE_API lope_status lope_pool_new(lope_pool **out, const char *program, size_t workers,
                                   lope_error *err);
/* Accepts NULL. */
LOPE_API void lope_pool_free(lope_pool *pool);

/* Has a free worker answer the request, and appends its reply. Any thread may call this. It fails
 * with the worker's own status, or with LOPE_ECRASH, LOPE_ETIMEOUT or, once `cancel` is set,
 * LOPE_EINTERRUPTED. `cancel` may be NULL. */
LOPE_API lope_status lope_pool_call(lope_buffer *reply, lope_pool *pool, lope_bytes request,
                                    double seconds, const lope_flag *cancel, lope_error *err);

/* A worker's whole life: answers requests until the pool closes. */
LOPE_API void lope_pool_serve(lope_status (*answer)(lope_buffer *reply, lope_bytes request,
                                                    lope_error *err));

LOPE_END_C

#endif
