/* The least that an episode can cost: parse, run each pass, count instructions, in one process,
 * with no isolation and no checks.
 *
 *   bare-loop MODULE.bc < EPISODES
 *
 * Each line is an action, and an empty line ends an episode. Prints the seconds taken and the sum
 * of the counts. A first run of default<Oz> warms LLVM up, and is not timed. */
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "bare-loop: cannot %s\n", what);
    exit(EXIT_FAILURE);
  }
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static LLVMModuleRef parse(LLVMMemoryBufferRef file) {
  LLVMModuleRef module;
  char *why;
  LLVMMemoryBufferRef view = LLVMCreateMemoryBufferWithMemoryRange(LLVMGetBufferStart(file),
                                                                   LLVMGetBufferSize(file), "-", 0);
  require(!LLVMParseIRInContext(LLVMContextCreate(), view, &module, &why), "parse the module");
  return module;
}

static long count(LLVMModuleRef module) {
  long total = 0;
  for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
    for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
      for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
        total++;
  return total;
}

int main(int argc, char **argv) {
  LLVMMemoryBufferRef file = NULL;
  LLVMTargetRef target;
  char *why, line[4096];
  require(argc == 2 && !LLVMCreateMemoryBufferWithContentsOfFile(argv[1], &file, &why),
          "read the module");
  LLVMInitializeNativeTarget();
  LLVMModuleRef module = parse(file);
  require(!LLVMGetTargetFromTriple(LLVMGetTarget(module), &target, &why), "find its target");
  LLVMTargetMachineRef machine =
      LLVMCreateTargetMachine(target, LLVMGetTarget(module), "", "", LLVMCodeGenLevelNone,
                              LLVMRelocPIC, LLVMCodeModelDefault);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  require(!LLVMRunPasses(module, "default<Oz>", machine, options), "warm up");
  LLVMContextDispose(LLVMGetModuleContext(module));

  long total = 0;
  double started = now();
  for (module = NULL; fgets(line, sizeof line, stdin);) {
    line[strcspn(line, "\n")] = '\0';
    module = module ? module : parse(file);
    if (line[0]) {
      require(!LLVMRunPasses(module, line, machine, options), "run a pass");
      total += count(module);
    } else {
      LLVMContextDispose(LLVMGetModuleContext(module));
      module = NULL;
    }
  }
  printf("%f %ld\n", now() - started, total);
  return EXIT_SUCCESS;
}
