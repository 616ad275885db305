/* What observations mean, and rewards. */
#ifndef LOPE_SPACES_H
#define LOPE_SPACES_H

#include <lope/lope.h>

LOPE_BEGIN_C

/* An index that names no space. */
#define LOPE_NONE SIZE_MAX

/* How to read an observation's bytes. Its lope_type is LOPE_BYTES for floats and for integers of
 * varying length, and LOPE_TEXT for a record. */
typedef enum {
  LOPE_KIND_TEXT,
  LOPE_KIND_BYTES,
  LOPE_KIND_INTEGER, /* int64_t */
  LOPE_KIND_FLOAT,   /* double */
  LOPE_KIND_BOOLEAN, /* An int64_t that is 0 or 1. */
  LOPE_KIND_RECORD,  /* JSON. */
} lope_kind;

/* What the compiler must do, beyond reading the state, to make an observation. */
enum {
  LOPE_NEEDS_CODE = 1,  /* Generate code. */
  LOPE_NEEDS_LINK = 2,  /* Link a program. */
  LOPE_NEEDS_RUN = 4,   /* Run that program. */
  LOPE_NEEDS_FILES = 8, /* Leave a file on the disk. */
};

typedef struct {
  lope_kind kind;
  size_t rank;               /* 0 for one value, 1 for a vector, 2 for rows of a matrix. */
  int64_t shape[2];          /* The first may be -1, for a length that varies. */
  const char *const *labels; /* A name for each entry along the last axis. May be NULL. */
  unsigned needs;
} lope_observation_details;

/* A reward is the fall in a cost, which is an observation of one number, or the median of several.
 * It is divided by what the baseline gains on the first state or, if normalised, by the first cost;
 * but never by less than 1. */
typedef struct {
  const char *name;
  size_t cost, baseline; /* Observations. The baseline may be LOPE_NONE. */
  bool normalised;
} lope_reward_space;

typedef struct {
  const lope_reward_space *spaces;
  size_t count;
} lope_rewards;

/* `observation` must be in range. What both results point to lives as long as the runtime. */
LOPE_API lope_observation_details lope_observation_describe(const lope_runtime *runtime,
                                                            size_t observation);
LOPE_API lope_rewards lope_runtime_rewards(const lope_runtime *runtime);

/* The index of the space with this name, or LOPE_NONE. */
LOPE_API size_t lope_observation_find(const lope_runtime *runtime, const char *name);
LOPE_API size_t lope_reward_find(const lope_runtime *runtime, const char *name);

/* The reward since this space was last read in the session, or since the session's start. Undoing
 * past that point moves it back. */
LOPE_API lope_status lope_session_reward(double *out, lope_runtime *runtime, lope_session session,
                                         size_t reward, lope_error *err);

LOPE_END_C

#endif
