/* lope-disassembler: decodes machine code with LLVM, in a process of its own so that a fault in
 * LLVM cannot take the caller down.
 *
 *   lope-disassembler STEP TRIPLE CPU FEATURES [TRIPLE CPU FEATURES]...
 *
 * Standard input is runs of code, each a uint32_t size and then its bytes. Standard output has a
 * line "SIZE TEXT" for each instruction, from the first of the decoders that knows it. Where none
 * does, the text is "?" and STEP bytes are skipped. An empty run is answered at once with an empty
 * line, so that one process can serve many files. */
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DECODERS = 4, EXIT_USAGE = 2, EXIT_NO_DECODER = 3 };

typedef struct {
  LLVMDisasmContextRef contexts[MOST_DECODERS];
  size_t count, step;
} decoders;

/* Prints the text on one line, with single spaces between its words. */
static void print_instruction(size_t size, const char *text) {
  printf("%zu", size);
  bool needs_space = true;
  for (; *text; text++) {
    bool is_space = isspace((unsigned char)*text);
    if (!is_space && needs_space)
      putchar_unlocked(' ');
    if (!is_space)
      putchar_unlocked(*text);
    needs_space = is_space;
  }
  putchar_unlocked('\n');
}

static void print_run(const decoders *known, uint8_t *code, size_t size) {
  for (size_t at = 0; at < size;) {
    char text[256];
    size_t left = size - at, length = 0;
    for (size_t i = 0; i < known->count && length == 0; i++)
      length = LLVMDisasmInstruction(known->contexts[i], code + at, left, 0, text, sizeof text);
    bool is_decoded = length > 0 && length <= left;
    if (!is_decoded)
      length = known->step < left ? known->step : left;
    print_instruction(length, is_decoded ? text : "?");
    at += length;
  }
}

static bool print_runs(const decoders *known) {
  uint32_t size;
  while (fread(&size, sizeof size, 1, stdin) == 1) {
    uint8_t *code = malloc((size_t)size + 1);
    bool is_read = code && fread(code, 1, size, stdin) == size;
    if (is_read)
      print_run(known, code, size);
    free(code);
    if (size == 0 && (putchar('\n') == EOF || fflush(stdout) != 0))
      return false;
    if (!is_read) {
      fputs("cannot read a run of code\n", stderr);
      return false;
    }
  }
  return fflush(stdout) == 0;
}

int main(int argc, char **argv) {
  decoders known = {.step = argc > 1 ? strtoul(argv[1], NULL, 10) : 0};
  if (known.step == 0 || argc < 5 || argc > 2 + 3 * MOST_DECODERS || argc % 3 != 2) {
    fputs("usage: lope-disassembler STEP TRIPLE CPU FEATURES [TRIPLE CPU FEATURES]...\n", stderr);
    return EXIT_USAGE;
  }
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllDisassemblers();

  int status = EXIT_SUCCESS;
  for (int i = 2; i < argc && status == EXIT_SUCCESS; i += 3) {
    LLVMDisasmContextRef context =
        LLVMCreateDisasmCPUFeatures(argv[i], argv[i + 1], argv[i + 2], NULL, 0, NULL, NULL);
    if (context) {
      known.contexts[known.count++] = context;
    } else {
      fprintf(stderr, "this LLVM has no disassembler for %s\n", argv[i]);
      status = EXIT_NO_DECODER;
    }
  }
  if (status == EXIT_SUCCESS && !print_runs(&known))
    status = EXIT_FAILURE;
  for (size_t i = 0; i < known.count; i++)
    LLVMDisasmDispose(known.contexts[i]);
  return status;
}
