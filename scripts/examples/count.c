/* Counts a module's instructions before and after a pipeline.
 *
 *   cc count.c -o count $(pkg-config --cflags --libs lope) && ./count module.bc */
#include <lope/lope.h>

#include <stdio.h>
#include <string.h>

static lope_status print_counts(lope_runtime *runtime, lope_bytes program, lope_error *err) {
  const lope_spaces *spaces = lope_runtime_spaces(runtime);
  size_t count = 0;
  while (strcmp(spaces->observations[count].name, "IrInstructionCount") != 0)
    count++;

  lope_session session = 0;
  lope_status status = lope_benchmark_add(runtime, "mine", program, err);
  if (status == LOPE_OK)
    status = lope_session_start(&session, runtime, "mine", 0, err);
  for (size_t actions = 0; status == LOPE_OK && actions <= 1; actions++) {
    lope_step_result result;
    lope_step step = {&(lope_action){.text = "sroa,gvn,simplifycfg"}, actions, &count, 1};
    status = lope_session_step(&result, runtime, session, &step, err);
    if (status == LOPE_OK)
      printf("%lld instructions\n", (long long)*(const int64_t *)result.observations[0].data);
  }
  return status;
}

int main(int argc, char **argv) {
  static char bytes[1 << 24];
  FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
  if (!file) {
    fputs("usage: count MODULE.bc\n", stderr);
    return 2;
  }
  lope_bytes program = {bytes, fread(bytes, 1, sizeof bytes, file)};
  fclose(file);

  lope_runtime *runtime;
  lope_error err;
  lope_status status = lope_runtime_new(&runtime, NULL, &err);
  if (status == LOPE_OK)
    status = print_counts(runtime, program, &err);
  if (status != LOPE_OK)
    fprintf(stderr, "count: %s\n", err.message);
  lope_runtime_free(runtime);
  return status != LOPE_OK;
}
