/* The action, observation and reward spaces of the LLVM backend. */
#include "backends/llvm/backend.h"

static const lope_named_action default_actions[] = {
#include "backends/llvm/default_actions.inc"
};

static const lope_named_action legacy_actions[] = {
#include "backends/llvm/legacy_actions.inc"
};

static const lope_action_space action_spaces[] = {
    [SPACE_DEFAULT] = {"Passes", default_actions, COUNT_OF(default_actions)},
    [SPACE_LEGACY] = {"PassesAll", legacy_actions, COUNT_OF(legacy_actions)},
};

#define TEXT .details.kind = LOPE_KIND_TEXT
#define BYTES .details.kind = LOPE_KIND_BYTES
#define INTEGER .details.kind = LOPE_KIND_INTEGER
#define FLOAT .details.kind = LOPE_KIND_FLOAT
#define BOOLEAN .details.kind = LOPE_KIND_BOOLEAN
#define RECORD .details.kind = LOPE_KIND_RECORD
#define VECTOR(length, names) .details.rank = 1, .details.shape = {length}, .details.labels = names
#define CODE .details.needs = LOPE_NEEDS_CODE, .platform_dependent = true
#define LINKED .details.needs = LOPE_NEEDS_CODE | LOPE_NEEDS_LINK, .platform_dependent = true
#define RUN                                                                                        \
  .details.needs = LOPE_NEEDS_CODE | LOPE_NEEDS_LINK | LOPE_NEEDS_RUN, .platform_dependent = true
#define TEXT_SIZE(of) INTEGER, CODE, .view = (of), .convert = derive_text_size
#define LINKED_SIZE INTEGER, LINKED, .observe = observe_linked_size

/* Callers use these by index, so new ones go at the end. The last row is not offered. */
const observable observables[] = {
    {"Ir", TEXT, .view = VIEW_IR},
    {"Bitcode", BYTES, .view = VIEW_BITCODE},
    [OBSERVE_COUNT] = {"IrInstructionCount", INTEGER, .view = VIEW_COUNT},
    {"IrInstructionCountO0", INTEGER, .view = VIEW_COUNT, .baseline = ""},
    {"IrInstructionCountO3", INTEGER, .view = VIEW_COUNT, .baseline = "default<O3>"},
    {"IrInstructionCountOz", INTEGER, .view = VIEW_COUNT, .baseline = "default<Oz>"},
    {"ObjectTextSizeBytes", TEXT_SIZE(VIEW_LOWERED_OBJECT)},
    {"ObjectTextSizeO0", TEXT_SIZE(VIEW_LOWERED_OBJECT), .baseline = ""},
    {"ObjectTextSizeO3", TEXT_SIZE(VIEW_OBJECT), .baseline = "default<O3>"},
    {"ObjectTextSizeOz", TEXT_SIZE(VIEW_OBJECT), .baseline = "default<Oz>"},
    {"InstCount", INTEGER, VECTOR(INST_COUNT_LENGTH, inst_count_labels), .view = VIEW_INST_COUNT},
    {"Autophase", INTEGER, VECTOR(AUTOPHASE_LENGTH, autophase_labels), .view = VIEW_AUTOPHASE},
    {"size", INTEGER, CODE, .view = VIEW_OBJECT, .convert = derive_size},
    {"Object", BYTES, CODE, .view = VIEW_OBJECT},
    {"Assembly", TEXT, CODE, .view = VIEW_ASSEMBLY},
    {"ModuleSummary", TEXT, .platform_dependent = true, .view = VIEW_SUMMARY},
    {"InstCountDict", RECORD, .view = VIEW_INST_COUNT, .convert = derive_inst_count_record},
    {"InstCountNorm", FLOAT, VECTOR(INST_COUNT_LENGTH - 1, inst_count_labels + 1),
     .view = VIEW_INST_COUNT, .convert = derive_shares},
    {"InstCountNormDict", RECORD, .view = VIEW_INST_COUNT, .convert = derive_shares_record},
    {"AutophaseDict", RECORD, .view = VIEW_AUTOPHASE, .convert = derive_autophase_record},
    {"IrSha1", TEXT, .view = VIEW_IR, .convert = derive_sha1},
    {"BitcodeFile", TEXT, .details.needs = LOPE_NEEDS_FILES, .varies = true, .view = VIEW_BITCODE,
     .convert = derive_file},
    {"SizeByFunction", RECORD, CODE, .view = VIEW_OBJECT, .convert = derive_function_sizes},
    {"CpuInfo", RECORD, .platform_dependent = true, .observe = observe_cpu},
    {"TextSizeBytes", LINKED_SIZE},
    {"TextSizeO0", LINKED_SIZE, .baseline = ""},
    {"TextSizeO3", LINKED_SIZE, .baseline = "default<O3>"},
    {"TextSizeOz", LINKED_SIZE, .baseline = "default<Oz>"},
    {"IsBuildable", BOOLEAN, LINKED, .observe = observe_buildable},
    {"IsRunnable", BOOLEAN, LINKED, .observe = observe_runnable},
    {"Runtime", FLOAT, VECTOR(-1, NULL), RUN, .varies = true, .observe = observe_run_times},
    {"Buildtime", FLOAT, VECTOR(-1, NULL), LINKED, .varies = true, .observe = observe_build_times},
    {"Programl", RECORD, .view = VIEW_GRAPH_COLUMNS},
    {"ProgramlJson", RECORD, .view = VIEW_GRAPH_LINKS},
    {"LexedIr", RECORD, .view = VIEW_IR, .convert = derive_tokens},
    {"LexedIrTuple", RECORD, .view = VIEW_IR, .convert = derive_token_tuples},
    {"InstCountByFunction", RECORD, .view = VIEW_INST_COUNT_BY_FUNCTION},
    {"AutophaseByFunction", RECORD, .view = VIEW_AUTOPHASE_BY_FUNCTION},
    {"the object for a link", BYTES, CODE, .view = VIEW_LOWERED_OBJECT},
};

const size_t observable_count = COUNT_OF(observables) - 1;

static const struct {
  const char *name, *cost, *baseline;
  bool normalised;
} rewards[REWARD_COUNT] = {
    {"IrInstructionCount", "IrInstructionCount", NULL, false},
    {"IrInstructionCountNorm", "IrInstructionCount", NULL, true},
    {"IrInstructionCountO3", "IrInstructionCount", "IrInstructionCountO3", false},
    {"IrInstructionCountOz", "IrInstructionCount", "IrInstructionCountOz", false},
    {"ObjectTextSizeBytes", "ObjectTextSizeBytes", NULL, false},
    {"ObjectTextSizeNorm", "ObjectTextSizeBytes", NULL, true},
    {"ObjectTextSizeO3", "ObjectTextSizeBytes", "ObjectTextSizeO3", false},
    {"ObjectTextSizeOz", "ObjectTextSizeBytes", "ObjectTextSizeOz", false},
    {"TextSizeBytes", "TextSizeBytes", NULL, false},
    {"TextSizeNorm", "TextSizeBytes", NULL, true},
    {"TextSizeO3", "TextSizeBytes", "TextSizeO3", false},
    {"TextSizeOz", "TextSizeBytes", "TextSizeOz", false},
    {"size", "size", NULL, false},
    {"runtime", "Runtime", NULL, false},
};

static size_t index_of(const char *name) {
  for (size_t i = 0; name && i < observable_count; i++)
    if (strcmp(observables[i].name, name) == 0)
      return i;
  return LOPE_NONE;
}

lope_status spaces_init(compiler *self, lope_error *err) {
  lope_observation_space *observations = calloc(observable_count, sizeof *observations);
  if (!observations)
    return out_of_memory(err);
  for (size_t i = 0; i < observable_count; i++) {
    const observable *each = &observables[i];
    observations[i] = lope_observation_declare(each->name, each->details);
    observations[i].deterministic = !each->varies;
    observations[i].platform_dependent = each->platform_dependent;
  }
  for (size_t i = 0; i < REWARD_COUNT; i++)
    self->rewards[i] = (lope_reward_space){rewards[i].name, index_of(rewards[i].cost),
                                           index_of(rewards[i].baseline), rewards[i].normalised};
  self->spaces =
      (lope_spaces){action_spaces, COUNT_OF(action_spaces), observations, observable_count};
  return LOPE_OK;
}

void spaces_destroy(compiler *self) { free((void *)self->spaces.observations); }
