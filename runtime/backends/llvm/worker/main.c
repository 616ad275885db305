/* Serves requests on descriptor 0 until it closes. This process never generates code or sets an
 * option, as both leave marks in LLVM's globals: forked children do. */
#include "pool/wire.h"
#include "worker.h"

#include <inttypes.h>
#include <llvm-c/Support.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

/* A script that does little between steps sends its next within this time. */
#define NEXT_REQUEST_SECONDS 1e-4

/* Forking costs more than building a module of fewer bytes than this. */
#define SMALL_MODULE (64 << 10)

static unit slots[SLOT_COUNT];
static lope_buffer reply;

static void reply_begin(void) {
  wire_begin(&reply);
  wire_add_number(&reply, LOPE_OK);
}

static void reply_send(lope_status status, const lope_error *err) {
  if (status != LOPE_OK) {
    wire_begin(&reply);
    wire_add_number(&reply, status);
    wire_add_bytes(&reply, text_bytes(err->message));
  }
  if (!wire_finish(&reply))
    _exit(WIRE_EXIT_MEMORY);
  if (!wire_send(&reply, STDIN_FILENO))
    _exit(EXIT_FAILURE);
}

static lope_status reply_add_view(unit *loaded, uint64_t wanted, target machine, lope_error *err) {
  static lope_buffer value;
  lope_buffer_clear(&value);
  lope_status status = view_add(&value, loaded, (view)wanted, machine, err);
  wire_add_bytes(&reply, lope_buffer_bytes(&value));
  reply.failed |= value.failed;
  return status;
}

/* A worker sees the same few programs again and again, and verifies each once. */
static lope_status load_verified(unit *slot, lope_bytes program, lope_error *err) {
  static uint64_t verified[256];
  uint64_t hash = XXH3_64bits(program.data, program.size);
  lope_status status = unit_load(slot, program, false, err);
  if (status == LOPE_OK && verified[hash % COUNT_OF(verified)] != hash)
    status = unit_verify(slot, err);
  if (status == LOPE_OK)
    verified[hash % COUNT_OF(verified)] = hash;
  return status;
}

static lope_status replay_action(unit *slot, wire_reader *request, lope_error *err) {
  const char *action = wire_bytes(request).data;
  uint64_t number = wire_number(request);
  if (number == 0)
    return unit_run(slot, action, err);
  effect ignored;
  lope_error cause;
  lope_status status = unit_apply(&ignored, slot, action, true, &cause);
  if (status != LOPE_OK)
    lope_fail(err, status, "after action %" PRIu64 ", %s: %s", number, action, cause.message);
  return status;
}

static lope_status reach_position(unit **out, wire_reader *request, lope_error *err) {
  unit *slot = *out = &slots[wire_number(request) % SLOT_COUNT];
  lope_status status = LOPE_OK;
  if (wire_number(request))
    status = load_verified(slot, wire_bytes(request), err);
  else if (!slot->module)
    status = lope_fail(err, LOPE_EINVAL, "the slot is empty");
  for (size_t left = wire_count(request); status == LOPE_OK && left > 0; left--)
    status = replay_action(slot, request, err);
  return status;
}

/* Reads the whole list, whatever happens. */
static lope_status apply_actions(effect *out, unit *slot, wire_reader *request, bool verifies,
                                 lope_error *err) {
  lope_status status = LOPE_OK;
  bool unverified = false;
  for (size_t left = wire_count(request); left > 0; left--) {
    const char *action = wire_bytes(request).data;
    /* Once something has changed, one check at the end is cheaper than one for each action. */
    unverified = *out == EFFECT_CHANGE;
    effect had = EFFECT_NONE;
    if (status == LOPE_OK)
      status =
          unverified ? unit_run(slot, action, err) : unit_apply(&had, slot, action, verifies, err);
    *out = had > *out ? had : *out;
  }
  return status == LOPE_OK && unverified ? unit_verify(slot, err) : status;
}

static void serve_step(wire_reader *request, target machine) {
  lope_error err;
  unit *slot;
  effect had = EFFECT_NONE;
  lope_status status = reach_position(&slot, request, &err);
  bool verifies = wire_number(request);
  if (status == LOPE_OK)
    status = apply_actions(&had, slot, request, verifies, &err);
  reply_begin();
  wire_add_number(&reply, had);
  if (status == LOPE_OK)
    status = reply_add_view(slot, VIEW_COUNT, machine, &err);
  for (size_t left = wire_count(request); status == LOPE_OK && left > 0; left--)
    status = reply_add_view(slot, wire_number(request), machine, &err);
  if (status != LOPE_OK)
    unit_close(slot);
  reply_send(status, &err);
}

/* The forceattrs pass reads attributes from a file, here one in memory. */
static lope_status set_options(lope_bytes options, lope_bytes attributes, lope_error *err) {
  lope_buffer lines = {0}, argv = {0};
  lope_buffer_printf(&lines, "lope-worker\n%s", options.data);
  if (attributes.size > 0) {
    int file = memfd_create("attributes", 0);
    if (file < 0 || write(file, attributes.data, attributes.size) != (ssize_t)attributes.size)
      lines.failed = true;
    lope_buffer_printf(&lines, "-forceattrs-csv-path=/proc/self/fd/%d\n", file);
  }
  char *rest = lines.data;
  for (char *word; !lines.failed && (word = strtok_r(rest, "\n", &rest));)
    lope_buffer_add(&argv, (const void *)&word, sizeof word);
  bool failed = lines.failed || argv.failed;
  if (!failed && argv.size > sizeof(char *))
    LLVMParseCommandLineOptions((int)(argv.size / sizeof(char *)), (const char **)argv.data, NULL);
  lope_buffer_free(&argv);
  lope_buffer_free(&lines);
  return failed ? out_of_memory(err) : LOPE_OK;
}

/* How far the children have come through a probe's candidates. Shared with them. */
static struct {
  wire_reader request;
  size_t left;
} *probed;

/* Most single passes change nothing, so a child goes on to the next candidate for as long as its
 * module is untouched, down to the order of its use lists. */
static void probe_until_changed(unit *slot, uint64_t wanted, target machine) {
  for (bool untouched = true; untouched && probed->left > 0; probed->left--) {
    lope_error err;
    effect had = EFFECT_NONE;
    lope_status status = apply_actions(&had, slot, &probed->request, true, &err);
    if (status == LOPE_OK && view_generates_code((view)wanted))
      status = set_options(machine.options, text_bytes(""), &err);
    reply_begin();
    if (status == LOPE_OK)
      status = reply_add_view(slot, wanted, machine, &err);
    reply_send(status, &err);
    untouched = status == LOPE_OK && had == EFFECT_NONE && !view_generates_code((view)wanted);
  }
}

static void serve_probe(wire_reader *request, target machine) {
  lope_error err;
  unit *slot;
  lope_status status = reach_position(&slot, request, &err);
  reply_begin();
  reply_send(status, &err);
  if (status != LOPE_OK) {
    unit_close(slot);
    return;
  }
  uint64_t wanted = wire_number(request);
  if (!slot->printed)
    fingerprint_take(&slot->print, slot->module);
  slot->printed = true;
  probed->left = wire_count(request);
  probed->request = *request;
  while (probed->left > 0) {
    if (in_child()) {
      probe_until_changed(slot, wanted, machine);
      _exit(EXIT_SUCCESS);
    }
  }
}

/* Much of a short build goes on what LLVM sets up at first use, such as a function's subtarget.
 * Done once here, it is inherited by every child. The first build goes without: it may be the last.
 */
static void warm_up(lope_bytes program) {
  static int builds;
  lope_error err;
  unit loaded = {0};
  builds += builds < 3;
  if (builds == 2 && unit_load(&loaded, program, true, &err) == LOPE_OK)
    unit_run(&loaded, "inferattrs,function(early-cse,simplifycfg)", &err);
  unit_close(&loaded);
}

/* What every request starts with. */
static uint64_t read_head(target *machine, wire_reader *request) {
  uint64_t operation = wire_number(request);
  watchdog_set_limit(wire_number(request));
  machine->cpu = wire_bytes(request).data;
  machine->features = wire_bytes(request).data;
  machine->abi = wire_bytes(request).data;
  machine->options = wire_bytes(request);
  return operation;
}

/* The fields of OP_BUILD. */
typedef struct {
  target machine;
  lope_bytes program, options, attributes, pipeline, script;
  view wanted;
} order;

static order read_order(wire_reader request) {
  order what;
  read_head(&what.machine, &request);
  what.program = wire_bytes(&request);
  what.options = wire_bytes(&request);
  what.attributes = wire_bytes(&request);
  what.pipeline = wire_bytes(&request);
  what.script = wire_bytes(&request);
  what.wanted = (view)wire_number(&request);
  return what;
}

/* Leaves the module in `loaded`, for a process that goes on to close. */
static void build(unit *loaded, const order *what) {
  static bool has_options;
  lope_error err;
  lope_status status = LOPE_OK;
  if (!has_options && (what->options.size > 0 || what->attributes.size > 0)) {
    status = set_options(what->options, what->attributes, &err);
    has_options = status == LOPE_OK;
  }
  if (status == LOPE_OK)
    status = unit_load(loaded, what->program, true, &err);
  if (status == LOPE_OK && what->pipeline.size > 0)
    status = unit_run(loaded, what->pipeline.data, &err);
  if (status == LOPE_OK) /* The request's bytes are not read again. */
    status = script_run(loaded, (char *)what->script.data, &err);
  if (status == LOPE_OK && (what->pipeline.size > 0 || what->script.size > 0))
    status = unit_verify(loaded, &err);
  reply_begin();
  if (status == LOPE_OK)
    status = reply_add_view(loaded, what->wanted, what->machine, &err);
  reply_send(status, &err);
}

static void build_and_close(wire_reader *request) {
  order what = read_order(*request);
  unit loaded = {0};
  build(&loaded, &what);
  unit_close(&loaded);
}

/* A small build that sets no option needs no child, and those that generate code with the same
 * options share one. Any other has a child to itself. */
static void serve_build(wire_reader *request) {
  order what = read_order(*request);
  bool is_small = what.program.size < SMALL_MODULE && what.attributes.size == 0;
  if (!view_generates_code(what.wanted)) {
    if (is_small && what.options.size == 0) {
      build_and_close(request);
      return;
    }
    warm_up(what.program);
  } else if (is_small) {
    uint64_t key = XXH3_64bits(what.options.data, what.options.size);
    if (in_standing_child(key, request->rest, build_and_close))
      return;
  }
  if (in_child()) {
    unit loaded = {0};
    build(&loaded, &what);
    _exit(EXIT_SUCCESS);
  }
}

static void serve(wire_reader *request) {
  wire_reader whole = *request;
  target machine;
  uint64_t operation = read_head(&machine, request);
  if (operation == OP_STEP)
    serve_step(request, machine);
  else if (operation == OP_PROBE)
    serve_probe(request, machine);
  else
    serve_build(&whole);
  /* The log need only explain a crash in the next request. */
  if (lseek(STDERR_FILENO, 0, SEEK_END) > 0 && ftruncate(STDERR_FILENO, 0) != 0)
    _exit(EXIT_FAILURE);
}

int main(void) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  probed = mmap(NULL, sizeof *probed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (probed == MAP_FAILED)
    return EXIT_FAILURE;
  target_init();
  watchdog_start();

  wire_inbox inbox = {0};
  for (;;) {
    wire_reader request;
    wire_progress progress = wire_receive(&request, &inbox, STDIN_FILENO, 0);
    if (progress == WIRE_BROKEN)
      _exit(EXIT_SUCCESS);
    if (progress == WIRE_READY) {
      serve(&request);
      wire_expect(&inbox, STDIN_FILENO, NEXT_REQUEST_SECONDS);
    }
  }
}
