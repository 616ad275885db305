/* A build as data. docs/c-api.md lists the settings that a plan is written in.
 *
 * A plan has two interpreters. As a candidate of lope_batch_start it runs in the workers, which is
 * quick. lope_plan_commands gives the commands of the stock tools, which anybody can run. */
#ifndef LOPE_PLAN_H
#define LOPE_PLAN_H

#include <lope/lope.h>

LOPE_BEGIN_C

typedef struct {
  const char *const *argv; /* Ends with NULL. */
  const char *input;       /* The file for its standard input, or NULL. */
  const char *output;      /* The file that it makes. */
  bool chatty;             /* It prints remarks that matter only if it fails. */
} lope_plan_command;

/* What the visitors are given is valid only during the call. Files are named without the folder. */
typedef struct {
  void (*file)(void *context, const char *name, lope_bytes contents); /* To be written first. */
  void (*command)(void *context, const lope_plan_command *command);
  void *context;
} lope_plan_visitor;

/* Visits the stock commands in order. They keep their files in `folder`. */
LOPE_API lope_status lope_plan_commands(const lope_setting *settings, size_t count,
                                        const char *folder, const lope_plan_visitor *visitor,
                                        lope_error *err);

LOPE_END_C

#endif
