/* lope-worker: the program that compiles with LLVM. ../protocol.h is its contract. */
#ifndef LOPE_WORKER_H
#define LOPE_WORKER_H

#include "backends/llvm/protocol.h"
#include "base/util.h"
#include "pool/wire.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>

#define EACH_FUNCTION(f, module)                                                                   \
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; (f) = LLVMGetNextFunction(f))
#define EACH_BLOCK(b, function)                                                                    \
  for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(function); b; (b) = LLVMGetNextBasicBlock(b))
#define EACH_INSTRUCTION(i, block)                                                                 \
  for (LLVMValueRef i = LLVMGetFirstInstruction(block); i; (i) = LLVMGetNextInstruction(i))

typedef struct {
  LLVMValueRef function;
  uint64_t hash;
} function_print;

/* Hashes of everything in a module that a pass can change. They are made of addresses, so they
 * compare only with earlier prints of the same module. */
typedef struct {
  uint64_t globals;      /* All but the bodies and attributes of functions. */
  lope_buffer functions; /* A function_print for each, in order. */
  uint64_t uses;         /* The order of use lists. */
  int64_t instructions;
} fingerprint;

/* A module in a context of its own: memory that passes leave in a context goes with it. */
typedef struct {
  LLVMContextRef context;
  LLVMModuleRef module;
  LLVMTargetMachineRef machine; /* For passes. Borrowed from target.c. */
  bool assumed_triple;
  bool printed; /* Whether `print` is current. */
  fingerprint print;
  lope_buffer counted[2];  /* For InstCount and Autophase: each function's last counts. */
  lope_buffer diagnostics; /* Errors that LLVM reported through the context. */
} unit;

typedef struct {
  const char *cpu, *features, *abi;
  lope_bytes options; /* For the code generator, each on a line. */
} target;

/* unit.c */
/* Dropping the names of values saves time, and lets equal code have equal bitcode. */
lope_status unit_load(unit *out, lope_bytes program, bool nameless, lope_error *err);
void unit_close(unit *loaded);
lope_status unit_verify(unit *loaded, lope_error *err);
/* Runs a pipeline and checks nothing. */
lope_status unit_run(unit *loaded, const char *pipeline, lope_error *err);
/* Runs function passes on one definition. */
lope_status unit_run_on(unit *loaded, LLVMValueRef function, const char *passes, lope_error *err);
/* Runs a pipeline and learns its effect. If `verifies`, it verifies what has changed. */
lope_status unit_apply(effect *out, unit *loaded, const char *pipeline, bool verifies,
                       lope_error *err);

/* fingerprint.c */
void fingerprint_take(fingerprint *out, LLVMModuleRef module);

/* target.c */
void target_init(void);
lope_status target_for_passes(LLVMTargetMachineRef *out, LLVMModuleRef module, lope_error *err);
const char *target_relocation_model(LLVMModuleRef module);
/* Changes the module. */
lope_status target_emit(lope_buffer *out, unit *loaded, target wanted, LLVMCodeGenFileType type,
                        lope_error *err);
/* The value of an integer module flag; 0 when absent. */
uint64_t module_flag(LLVMModuleRef module, const char *name);

/* features.c: each sets the counts of one function. A module's are the sums of those. */
typedef void counter(int64_t *out, LLVMValueRef function);
counter features_inst_count, features_autophase;

/* graph_json.c */
void graph_add_columns(lope_buffer *out, LLVMModuleRef module);
void graph_add_links(lope_buffer *out, LLVMModuleRef module);

/* script.c: changes `script`. */
lope_status script_run(unit *loaded, char *script, lope_error *err);

/* alias_types.c */
typedef struct alias_type alias_type;
/* `known` starts as NULL and lasts for one module. The caller frees it with alias_types_free. */
void alias_types_add(lope_buffer *out, alias_type **known, LLVMValueRef function);
void alias_types_free(alias_type *known);

/* summary.c */
/* A name that fits on a line, or else "?", which no function has. */
const char *summary_name(LLVMValueRef value);
int64_t count_instructions(LLVMValueRef function);
/* Whether an alias, an ifunc or the list llvm.used needs this definition to be in its module. */
bool is_anchored(LLVMValueRef global);
void summary_add(lope_buffer *out, const unit *loaded);

/* constructors.c: gives an ELF module the .init_array and .fini_array that clang would. */
void constructors_lower(LLVMModuleRef module);

/* view.c */
lope_status view_add(lope_buffer *out, unit *loaded, view wanted, target machine, lope_error *err);

/* children.c */
typedef void request_server(wire_reader *request);
/* Returns true in a new child. The parent returns once that child has done its work and exited. */
bool in_child(void);
/* Has a request served by a child that stays for more with the same key. A key gets such a child
 * once it comes twice in a row; until then this returns false, and has done nothing. */
bool in_standing_child(uint64_t key, lope_bytes request, request_server *serve);

/* watchdog.c: exits with WIRE_EXIT_MEMORY once this process passes the limit. */
void watchdog_start(void);
void watchdog_set_limit(uint64_t bytes);

#endif
