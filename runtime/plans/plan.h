/* A plan's steps, as both interpreters read them. */
#ifndef LOPE_PLANS_PLAN_H
#define LOPE_PLANS_PLAN_H

#include <lope/plan.h>

/* The file that stands for a session's own program. */
#define PLAN_PROGRAM "program.bc"

typedef enum {
  STEP_COMPILE,   /* A source, to bitcode or to an object. */
  STEP_COPY,      /* A file of the user's, as it is. */
  STEP_OPTIMISE,  /* Runs passes on the whole module. */
  STEP_REFINE,    /* Runs passes on single functions. */
  STEP_EXTRACT,   /* One side of a split: these functions. */
  STEP_REMAINDER, /* The other side: everything else. */
  STEP_ISOLATE,   /* For measuring only: drops the code of all but these functions. */
  STEP_DISCARD,   /* For measuring only: drops these definitions, and what only they use. */
  STEP_GENERATE,  /* Bitcode to an object. */
  STEP_JOIN,      /* Several modules to one, or several objects to one. */
  STEP_HIDE,      /* Makes local again what a split has made global. */
  STEP_LINK,
} step_kind;

/* A view of some of the settings that the plan was read from. */
typedef struct {
  step_kind kind;
  const char *output;
  const lope_setting *settings;
  size_t count;
} plan_step;

typedef struct {
  plan_step *steps;
  size_t count;
  char (*names)[32]; /* Of the files between steps that name none. */
} plan;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `each`. */
#define EACH_SETTING(each, step, name)                                                             \
  for (const lope_setting *each = step_next(step, NULL, name); each;                               \
       (each) = step_next(step, each, name))
/* NOLINTEND(bugprone-macro-parentheses) */

/* The plan borrows the settings. The caller frees it whatever the status. */
lope_status plan_read(plan *out, const lope_setting *settings, size_t count, lope_error *err);
void plan_free(plan *read);

/* The step's next setting with this key, or its first if `after` is NULL; NULL past the last. */
const lope_setting *step_next(const plan_step *step, const lope_setting *after, const char *key);
/* The first value of this key, or NULL. */
const char *step_value(const plan_step *step, const char *key);

/* Visits the stock commands of one step. */
lope_status step_commands(const plan_step *step, const char *folder,
                          const lope_plan_visitor *visitor, lope_error *err);

#endif
