/* The action and observation spaces of the LLVM backend. */
#include "backends/llvm/backend.h"

static const lope_named_action default_actions[] = {
#include "backends/llvm/default_actions.inc"
};

static const lope_named_action legacy_actions[] = {
#include "backends/llvm/legacy_actions.inc"
};

static const lope_action_space action_spaces[] = {
    {"Passes", default_actions, COUNT_OF(default_actions)},
    {"PassesAll", legacy_actions, COUNT_OF(legacy_actions)},
};

#define PORTABLE(name, type, length) {name, type, length, true, false}
#define PER_TARGET(name, type, length) {name, type, length, true, true}

/* Callers use these by index, so new ones go at the end. */
const observable observables[] = {
    {PORTABLE("Ir", LOPE_TEXT, 0), VIEW_IR, AS_IS, NULL},
    {PORTABLE("Bitcode", LOPE_BYTES, 0), VIEW_BITCODE, AS_IS, NULL},
    [OBSERVE_COUNT] = {PORTABLE("IrInstructionCount", LOPE_INT64, 1), VIEW_COUNT, AS_IS, NULL},
    {PORTABLE("IrInstructionCountO0", LOPE_INT64, 1), VIEW_COUNT, AS_IS, ""},
    {PORTABLE("IrInstructionCountO3", LOPE_INT64, 1), VIEW_COUNT, AS_IS, "default<O3>"},
    {PORTABLE("IrInstructionCountOz", LOPE_INT64, 1), VIEW_COUNT, AS_IS, "default<Oz>"},
    {PER_TARGET("ObjectTextSizeBytes", LOPE_INT64, 1), VIEW_LOWERED_OBJECT, AS_TEXT_SIZE, NULL},
    {PER_TARGET("ObjectTextSizeO0", LOPE_INT64, 1), VIEW_LOWERED_OBJECT, AS_TEXT_SIZE, ""},
    {PER_TARGET("ObjectTextSizeO3", LOPE_INT64, 1), VIEW_OBJECT, AS_TEXT_SIZE, "default<O3>"},
    {PER_TARGET("ObjectTextSizeOz", LOPE_INT64, 1), VIEW_OBJECT, AS_TEXT_SIZE, "default<Oz>"},
    {PORTABLE("InstCount", LOPE_INT64, INST_COUNT_LENGTH), VIEW_INST_COUNT, AS_IS, NULL},
    {PORTABLE("Autophase", LOPE_INT64, AUTOPHASE_LENGTH), VIEW_AUTOPHASE, AS_IS, NULL},
    {PER_TARGET("size", LOPE_INT64, 1), VIEW_OBJECT, AS_SIZE, NULL},
    {PER_TARGET("Object", LOPE_BYTES, 0), VIEW_OBJECT, AS_IS, NULL},
    {PER_TARGET("Assembly", LOPE_TEXT, 0), VIEW_ASSEMBLY, AS_IS, NULL},
    {PER_TARGET("ModuleSummary", LOPE_TEXT, 0), VIEW_SUMMARY, AS_IS, NULL},
};

lope_status spaces_init(compiler *self, lope_error *err) {
  lope_observation_space *observations = calloc(COUNT_OF(observables), sizeof *observations);
  if (!observations)
    return out_of_memory(err);
  for (size_t i = 0; i < COUNT_OF(observables); i++)
    observations[i] = observables[i].space;
  self->spaces =
      (lope_spaces){action_spaces, COUNT_OF(action_spaces), observations, COUNT_OF(observables)};
  return LOPE_OK;
}

void spaces_destroy(compiler *self) { free((void *)self->spaces.observations); }
