/* The core's spaces and observations as CompilerGym's messages. */
#include "server/server.h"

#include <jansson.h>
#include <math.h>

#define TYPES "type.googleapis.com/compiler_gym."
#define JSON_FORMAT "json://"
#define EMPTY_GRAPH "{\"directed\":true,\"graph\":{},\"links\":[],\"multigraph\":true,\"nodes\":[]}"

/* CompilerGym's observations in its order, and then Lope's own. Its client derives the rest. */
static const char *const llvm_offers[] = {"Ir",
                                          "IrSha1",
                                          "Bitcode",
                                          "BitcodeFile",
                                          "InstCount",
                                          "Autophase",
                                          "Programl",
                                          "ProgramlJson",
                                          "CpuInfo",
                                          "IrInstructionCount",
                                          "IrInstructionCountO0",
                                          "IrInstructionCountO3",
                                          "IrInstructionCountOz",
                                          "ObjectTextSizeBytes",
                                          "ObjectTextSizeO0",
                                          "ObjectTextSizeO3",
                                          "ObjectTextSizeOz",
                                          "TextSizeBytes",
                                          "TextSizeO0",
                                          "TextSizeO3",
                                          "TextSizeOz",
                                          "IsBuildable",
                                          "IsRunnable",
                                          "Runtime",
                                          "Buildtime",
                                          "LexedIr",
                                          "InstCountByFunction",
                                          "AutophaseByFunction",
                                          "size",
                                          "SizeByFunction",
                                          "Object",
                                          "Assembly"};

void offers_init(server *self) {
  const lope_spaces *spaces = lope_runtime_spaces(self->runtime);
  size_t count = self->is_llvm ? COUNT_OF(llvm_offers) : spaces->observation_count;
  for (size_t i = 0; i < count; i++) {
    const char *name = self->is_llvm ? llvm_offers[i] : spaces->observations[i].name;
    offer added = {name, lope_observation_find(self->runtime, name), JSON_FORMAT};
    if (self->is_llvm && strcmp(name, "Programl") == 0)
      added = (offer){name, lope_observation_find(self->runtime, "ProgramlJson"),
                      JSON_FORMAT "networkx/MultiDiGraph"};
    else if (self->is_llvm && strcmp(name, "LexedIr") == 0)
      added.format = NULL;
    lope_buffer_add(&self->offers, &added, sizeof added);
  }
}

const offer *offer_at(call *self, int32_t index) {
  size_t count = self->server->offers.size / sizeof(offer);
  if (index >= 0 && (size_t)index < count)
    return (const offer *)self->server->offers.data + index;
  call_refuse(self, GRPC_INVALID_ARGUMENT, "observation space %d is out of range: there are %zu",
              index, count);
  return NULL;
}

size_t action_space_at(const server *self, size_t index) {
  return self->is_llvm && index < 2 ? 1 - index : index; /* CompilerGym's own comes first. */
}

static Gym__Packed *packed(call *self, const char *type, const void *message) {
  Gym__Packed *out = NEW(self, Gym__Packed, GYM__PACKED__INIT);
  out->type = (char *)type;
  out->message.data = call_allocate(self, protobuf_c_message_get_packed_size(message), 1);
  out->message.len = protobuf_c_message_pack(message, out->message.data);
  return out;
}

Gym__ActionSpace *action_space_message(call *self, const lope_action_space *space) {
  Gym__Names *names = NEW(self, Gym__Names, GYM__NAMES__INIT);
  names->names = (char **)call_allocate(self, space->count, sizeof(char *));
  for (; names->n_names < space->count; names->n_names++)
    names->names[names->n_names] = (char *)space->actions[names->n_names].name;
  Gym__ActionSpace *out = NEW(self, Gym__ActionSpace, GYM__ACTION_SPACE__INIT);
  out->name = (char *)space->name;
  out->space = NEW(self, Gym__Space, GYM__SPACE__INIT);
  if (self->server->is_llvm) {
    out->space->kind_case = GYM__SPACE__KIND_PACKED;
    out->space->packed = packed(self, TYPES "CommandlineSpace", names);
  } else {
    out->space->kind_case = GYM__SPACE__KIND_NAMES;
    out->space->names = names;
  }
  return out;
}

/* The shape of so many numbers. */
static uint64_t *shape_of(call *self, lope_observation_details details, size_t count) {
  uint64_t *shape = call_allocate(self, 2, sizeof *shape);
  shape[1] = details.rank == 2 ? (uint64_t)details.shape[1] : 1;
  shape[0] = shape[1] ? count / shape[1] : 0;
  return shape;
}

static Gym__Integers *integers(call *self, lope_observation_details details, const void *values,
                               size_t count) {
  Gym__Integers *out = NEW(self, Gym__Integers, GYM__INTEGERS__INIT);
  *out = (Gym__Integers){out->base, details.rank, shape_of(self, details, count), count,
                         (int64_t *)values};
  return out;
}

static Gym__Doubles *doubles(call *self, lope_observation_details details, const void *values,
                             size_t count) {
  Gym__Doubles *out = NEW(self, Gym__Doubles, GYM__DOUBLES__INIT);
  *out = (Gym__Doubles){out->base, details.rank, shape_of(self, details, count), count,
                        (double *)values};
  return out;
}

/* A list of numbers or of strings. */
static Gym__Value *column_message(call *self, json_t *list) {
  size_t count = json_array_size(list);
  lope_observation_details vector = {.rank = 1};
  Gym__Value *out = NEW(self, Gym__Value, GYM__VALUE__INIT);
  if (json_is_integer(json_array_get(list, 0))) {
    int64_t *values = call_allocate(self, count, sizeof *values);
    for (size_t i = 0; i < count; i++)
      values[i] = json_integer_value(json_array_get(list, i));
    out->kind_case = GYM__VALUE__KIND_INTEGERS;
    out->integers = integers(self, vector, values, count);
    return out;
  }
  char **values = (char **)call_allocate(self, count, sizeof(char *));
  for (size_t i = 0; i < count; i++) {
    json_t *text = json_array_get(list, i);
    values[i] = memcpy(call_allocate(self, json_string_length(text), 1), json_string_value(text),
                       json_string_length(text));
  }
  out->kind_case = GYM__VALUE__KIND_TEXTS;
  out->texts = NEW(self, Gym__Texts, GYM__TEXTS__INIT);
  *out->texts = (Gym__Texts){out->texts->base, 1, shape_of(self, vector, count), count, values};
  return out;
}

static Gym__Fields *columns_message(call *self, lope_bytes record) {
  json_t *columns = json_loadb(record.data, record.size, 0, NULL), *list;
  const char *key;
  Gym__Fields *out = NEW(self, Gym__Fields, GYM__FIELDS__INIT);
  out->fields = (Gym__Field **)call_allocate(self, json_object_size(columns), sizeof(Gym__Field *));
  json_object_foreach(columns, key, list) {
    Gym__Field *field = out->fields[out->n_fields++] = NEW(self, Gym__Field, GYM__FIELD__INIT);
    field->key = memcpy(call_allocate(self, strlen(key), 1), key, strlen(key));
    field->value = column_message(self, list);
  }
  json_decref(columns);
  return out;
}

static void set_numbers(Gym__Value *out, call *self, lope_observation_details details,
                        lope_bytes value) {
  size_t count = value.size / sizeof(int64_t);
  if (details.kind == LOPE_KIND_FLOAT && details.rank > 0) {
    out->kind_case = GYM__VALUE__KIND_DOUBLES;
    out->doubles = doubles(self, details, value.data, count);
  } else if (details.rank > 0) {
    out->kind_case = GYM__VALUE__KIND_INTEGERS;
    out->integers = integers(self, details, value.data, count);
  } else if (count > 0 && details.kind == LOPE_KIND_FLOAT) {
    out->kind_case = GYM__VALUE__KIND_REAL;
    out->real = *(const double *)value.data;
  } else if (count > 0 && details.kind == LOPE_KIND_BOOLEAN) {
    out->kind_case = GYM__VALUE__KIND_TRUTH;
    out->truth = *(const int64_t *)value.data != 0;
  } else if (count > 0) {
    out->kind_case = GYM__VALUE__KIND_INTEGER;
    out->integer = *(const int64_t *)value.data;
  }
}

/* The client derives Inst2vec from Ir, and raises on a structure's member of type ptr. So those are
 * spelt i8*, which LLVM reads as the same type. */
static void spell_old_pointers(ProtobufCBinaryData ir) {
  bool in_type = false, in_name = false;
  for (size_t i = 1; i + 4 < ir.len; i++) {
    uint8_t *at = ir.data + i;
    if (at[-1] == '\n')
      in_type = *at == '%';
    if (!in_type)
      continue;
    if (*at == '"')
      in_name = !in_name;
    bool is_pointer = !in_name && at[-1] == ' ' && memcmp(at, "ptr", 3) == 0;
    if (is_pointer &&
        (at[3] == ',' || at[3] == ']' || at[3] == '>' || memcmp(at + 3, " }", 2) == 0)) {
      at[0] = 'i';
      at[1] = '8';
      at[2] = '*';
    }
  }
}

Gym__Value *value_message(call *self, const offer *wanted, lope_bytes value) {
  lope_observation_details details =
      lope_observation_describe(self->server->runtime, wanted->index);
  ProtobufCBinaryData bytes = {value.size, (uint8_t *)value.data};
  Gym__Value *out = NEW(self, Gym__Value, GYM__VALUE__INIT);
  if (details.kind == LOPE_KIND_TEXT) {
    out->kind_case = GYM__VALUE__KIND_TEXT;
    out->text = bytes;
    if (self->server->is_llvm && strcmp(wanted->name, "Ir") == 0)
      spell_old_pointers(bytes);
  } else if (details.kind == LOPE_KIND_BYTES) {
    out->kind_case = GYM__VALUE__KIND_BYTES;
    out->bytes = NEW(self, Gym__Bytes, GYM__BYTES__INIT);
    *out->bytes = (Gym__Bytes){out->bytes->base, 1, shape_of(self, details, value.size), bytes};
  } else if (details.kind == LOPE_KIND_RECORD && wanted->format) {
    Gym__Opaque opaque = GYM__OPAQUE__INIT;
    opaque.format = (char *)wanted->format;
    opaque.data = bytes;
    out->kind_case = GYM__VALUE__KIND_PACKED;
    out->packed = packed(self, TYPES "Opaque", &opaque);
  } else if (details.kind == LOPE_KIND_RECORD) {
    out->kind_case = GYM__VALUE__KIND_FIELDS;
    out->fields = columns_message(self, value);
  } else {
    set_numbers(out, self, details, value);
  }
  return out;
}

static size_t length_of(lope_observation_details details) {
  if (details.rank == 0 || details.shape[0] < 0)
    return details.rank == 0;
  return (size_t)details.shape[0] * (details.rank == 2 ? (size_t)details.shape[1] : 1);
}

static void set_box(Gym__Space *out, call *self, lope_observation_details details) {
  size_t count = length_of(details);
  if (details.kind == LOPE_KIND_FLOAT) {
    double *bounds = call_allocate(self, 2 * count, sizeof *bounds);
    for (size_t i = 0; i < 2 * count; i++)
      bounds[i] = i < count ? -INFINITY : INFINITY;
    out->kind_case = GYM__SPACE__KIND_DOUBLE_BOX;
    out->double_box = NEW(self, Gym__DoubleBox, GYM__DOUBLE_BOX__INIT);
    out->double_box->low = doubles(self, details, bounds, count);
    out->double_box->high = doubles(self, details, bounds + count, count);
    return;
  }
  int64_t *bounds = call_allocate(self, 2 * count, sizeof *bounds);
  for (size_t i = 0; i < 2 * count; i++)
    bounds[i] = i >= count ? INT64_MAX : self->server->is_llvm ? 0 : INT64_MIN;
  out->kind_case = GYM__SPACE__KIND_INTEGER_BOX;
  out->integer_box = NEW(self, Gym__IntegerBox, GYM__INTEGER_BOX__INIT);
  out->integer_box->low = integers(self, details, bounds, count);
  out->integer_box->high = integers(self, details, bounds + count, count);
}

static Gym__Space *space_message(call *self, lope_observation_details details) {
  Gym__Space *out = NEW(self, Gym__Space, GYM__SPACE__INIT);
  Gym__IntegerRange *from_zero = NEW(self, Gym__IntegerRange, GYM__INTEGER_RANGE__INIT);
  bool is_float = details.kind == LOPE_KIND_FLOAT;
  bool is_number =
      is_float || details.kind == LOPE_KIND_INTEGER || details.kind == LOPE_KIND_BOOLEAN;
  from_zero->low_case = GYM__INTEGER_RANGE__LOW_LEAST;
  if (is_number && details.rank > 0 && details.shape[0] >= 0) {
    set_box(out, self, details);
  } else if (is_number && details.rank == 0 && details.kind == LOPE_KIND_INTEGER) {
    out->kind_case = GYM__SPACE__KIND_INTEGER;
    out->integer =
        self->server->is_llvm ? from_zero : NEW(self, Gym__IntegerRange, GYM__INTEGER_RANGE__INIT);
  } else if (is_number && details.rank == 0) {
    out->kind_case = is_float ? GYM__SPACE__KIND_REAL : GYM__SPACE__KIND_TRUTH;
    out->truth = NEW(self, Gym__Empty, GYM__EMPTY__INIT);
  } else { /* The four kinds of sequence share their place in the message. */
    out->kind_case =
        details.kind == LOPE_KIND_BYTES ? GYM__SPACE__KIND_BYTES : GYM__SPACE__KIND_TEXT;
    if (is_number)
      out->kind_case = is_float ? GYM__SPACE__KIND_DOUBLES : GYM__SPACE__KIND_INTEGERS;
    out->text = NEW(self, Gym__Sequence, GYM__SEQUENCE__INIT);
    out->text->length = from_zero;
  }
  return out;
}

static Gym__ObservationSpace *observation_space_message(call *self, const offer *wanted) {
  lope_runtime *runtime = self->server->runtime;
  lope_observation_details details = lope_observation_describe(runtime, wanted->index);
  const lope_observation_space *space = &lope_runtime_spaces(runtime)->observations[wanted->index];
  size_t size = details.kind == LOPE_KIND_TEXT || details.kind == LOPE_KIND_BYTES
                    ? 0
                    : length_of(details) * sizeof(int64_t);
  lope_bytes fallback = {call_allocate(self, size, 1), size};
  if (details.kind == LOPE_KIND_RECORD)
    fallback =
        text_bytes(strncmp(wanted->name, "Programl", strlen("Programl")) == 0 ? EMPTY_GRAPH : "{}");
  Gym__ObservationSpace *out = NEW(self, Gym__ObservationSpace, GYM__OBSERVATION_SPACE__INIT);
  *out = (Gym__ObservationSpace){out->base,
                                 (char *)wanted->name,
                                 space_message(self, details),
                                 space->deterministic,
                                 space->platform_dependent,
                                 value_message(self, wanted, fallback)};
  return out;
}

Gym__Spaces *spaces_message(call *self) {
  const lope_spaces *spaces = lope_runtime_spaces(self->server->runtime);
  Gym__Spaces *out = NEW(self, Gym__Spaces, GYM__SPACES__INIT);
  out->n_actions = spaces->action_count;
  out->actions = (Gym__ActionSpace **)call_allocate(self, out->n_actions, sizeof(void *));
  for (size_t i = 0; i < out->n_actions; i++)
    out->actions[i] =
        action_space_message(self, &spaces->actions[action_space_at(self->server, i)]);
  out->n_observations = self->server->offers.size / sizeof(offer);
  out->observations =
      (Gym__ObservationSpace **)call_allocate(self, out->n_observations, sizeof(void *));
  for (size_t i = 0; i < out->n_observations; i++)
    out->observations[i] = observation_space_message(self, offer_at(self, (int32_t)i));
  return out;
}
