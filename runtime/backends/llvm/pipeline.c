/* Rewrites pipeline text so that any order of passes parses and none ends the process.
 *
 * LLVM takes the level of a whole list from its first pass, aborts on licm without MemorySSA, and
 * aborts when one round of instcombine reaches no fixpoint. */
#include "backends/llvm/backend.h"

#include <lope/llvm.h>

#define DEEPEST_NESTING 32

typedef enum { MODULE, CGSCC, FUNCTION, LOOP, LOOP_MSSA } level;

/* Generated from `opt --print-passes`, sorted by name and then level. */
static const struct pass {
  const char *name;
  level level;
} passes[] = {
#include "pass_table.inc"
};

/* What holds other passes: the level it stands at, and the level inside. Loops always get
 * MemorySSA if a pass inside needs it. */
static const struct {
  const char *name;
  level outside, inside;
} adaptors[] = {{"module", MODULE, MODULE},   {"cgscc", MODULE, CGSCC},
                {"devirt", CGSCC, CGSCC},     {"function", MODULE, FUNCTION},
                {"loop", FUNCTION, LOOP},     {"loop-mssa", FUNCTION, LOOP_MSSA},
                {"coro-cond", MODULE, MODULE}};

const char *lope_llvm_pass(size_t index) {
  return index < COUNT_OF(passes) ? passes[index].name : NULL;
}

static bool is(lope_bytes word, const char *name) {
  return strncmp(word.data, name, word.size) == 0 && name[word.size] == '\0';
}

static bool has(lope_bytes text, const char *part) {
  return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* The pass of this name at the outermost level that can stand inside `within`. */
static const struct pass *find_pass(lope_bytes name, level within) {
  size_t low = 0, high = COUNT_OF(passes);
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (strncmp(passes[middle].name, name.data, name.size) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  const struct pass *found = NULL;
  for (; low < COUNT_OF(passes) && is(name, passes[low].name); low++)
    if (!found || (found->level < within && passes[low].level <= LOOP))
      found = &passes[low];
  return found;
}

typedef struct {
  const char *next;
  lope_buffer *out;
  lope_bytes *unknown;
  lope_error *err;
} parser;

static void put(parser *p, const char *text) { lope_buffer_add(p->out, text, strlen(text)); }

/* Opens the adaptors that lead from `within` down to `wanted`, and returns how many. */
static int descend(parser *p, level within, level wanted) {
  int opened = 0;
  if (within == MODULE && wanted == CGSCC)
    put(p, "cgscc("), opened++;
  if (within < FUNCTION && wanted >= FUNCTION)
    put(p, "function("), opened++;
  if (within < LOOP && wanted >= LOOP)
    put(p, wanted == LOOP_MSSA ? "loop-mssa(" : "loop("), opened++;
  return opened;
}

/* The text up to the parenthesis that closes the one at `open`. */
static lope_bytes enclosed(const char *open) {
  const char *end = open;
  for (int depth = 0; *end && (depth += (*end == '(') - (*end == ')')) > 0;)
    end++;
  return (lope_bytes){open, (size_t)(end - open)};
}

static bool needs_memory_ssa(lope_bytes text) {
  for (size_t i = 0; i + 4 <= text.size; i++) {
    bool starts = i == 0 || strchr("(, ", text.data[i - 1]);
    lope_bytes rest = {text.data + i, text.size - i};
    if (starts && (strncmp(rest.data, "licm", 4) == 0 || strncmp(rest.data, "lnicm", 5) == 0))
      return true;
  }
  return false;
}

static lope_status parse_list(parser *p, level within, int depth);

static lope_status parse_adaptor(parser *p, lope_bytes name, lope_bytes options, level within,
                                 int depth) {
  level outside = within, inside = within;
  bool known = is(name, "repeat");
  for (size_t i = 0; i < COUNT_OF(adaptors); i++) {
    if (is(name, adaptors[i].name)) {
      known = true;
      outside = adaptors[i].outside;
      inside = adaptors[i].inside;
    }
  }
  if (!known)
    return lope_fail(p->err, LOPE_EINVAL, "'%.*s' cannot hold other passes", (int)name.size,
                     name.data);
  if (inside == LOOP && within < LOOP && needs_memory_ssa(enclosed(p->next))) {
    inside = LOOP_MSSA;
    name = text_bytes("loop-mssa");
  }
  int opened = descend(p, within, outside) + 1;
  lope_buffer_add(p->out, name.data, name.size);
  lope_buffer_add(p->out, options.data, options.size);
  put(p, "(");
  p->next++;
  lope_status status = parse_list(p, inside, depth + 1);
  if (status != LOPE_OK)
    return status;
  if (*p->next != ')')
    return lope_fail(p->err, LOPE_EINVAL, "'%.*s(' is never closed", (int)name.size, name.data);
  p->next++;
  while (opened-- > 0)
    put(p, ")");
  return LOPE_OK;
}

static lope_status parse_pass(parser *p, lope_bytes name, lope_bytes options, level within) {
  /* These take the name of an analysis or a level, which LLVM checks. */
  static const char *const open_ended[] = {"default", "invalidate",   "require",          "lto",
                                           "thinlto", "lto-pre-link", "thinlto-pre-link", "print"};
  const struct pass *pass = find_pass(name, within);
  level wanted = pass ? pass->level : within;
  bool known = pass != NULL;
  for (size_t i = 0; i < COUNT_OF(open_ended); i++)
    known |= options.size > 0 && is(name, open_ended[i]);
  if (!known) {
    *p->unknown = name;
    return lope_fail(p->err, LOPE_EINVAL, "unknown pass '%.*s'", (int)name.size, name.data);
  }
  if (needs_memory_ssa(name))
    wanted = LOOP_MSSA;

  int opened = descend(p, within, wanted);
  lope_buffer_add(p->out, name.data, name.size);
  if (is(name, "instcombine") && !has(options, "verify-fixpoint")) {
    put(p, options.size > 2 ? "<no-verify-fixpoint;" : "<no-verify-fixpoint");
    options = options.size > 2 ? (lope_bytes){options.data + 1, options.size - 1} : text_bytes(">");
  }
  lope_buffer_add(p->out, options.data, options.size);
  while (opened-- > 0)
    put(p, ")");
  return LOPE_OK;
}

static void skip_space(parser *p) { p->next += strspn(p->next, " \t\r\n"); }

static lope_status parse_list(parser *p, level within, int depth) {
  if (depth > DEEPEST_NESTING)
    return lope_fail(p->err, LOPE_EINVAL, "the pipeline nests deeper than %d", DEEPEST_NESTING);
  for (;;) {
    skip_space(p);
    lope_bytes name = {p->next, strcspn(p->next, "<>(), \t\r\n")};
    lope_bytes options = {name.data + name.size, 0};
    if (name.size == 0)
      return lope_fail(p->err, LOPE_EINVAL, "a pass is missing before '%.40s'", p->next);
    if (*options.data == '<') {
      options.size = strcspn(options.data, "(),");
      while (options.size > 0 && options.data[options.size - 1] != '>')
        options.size--;
      if (options.size == 0)
        return lope_fail(p->err, LOPE_EINVAL, "'%.*s<' is never closed", (int)name.size, name.data);
    }
    p->next = options.data + options.size;
    skip_space(p);
    lope_status status = *p->next == '(' ? parse_adaptor(p, name, options, within, depth)
                                         : parse_pass(p, name, options, within);
    skip_space(p);
    if (status != LOPE_OK || *p->next != ',')
      return status;
    p->next++;
    put(p, ",");
  }
}

lope_status lope_llvm_pipeline(lope_buffer *out, const char *text, lope_error *err) {
  return lope_llvm_pipeline_checked(out, &(lope_bytes){0}, text, err);
}

lope_status lope_llvm_pipeline_checked(lope_buffer *out, lope_bytes *unknown, const char *text,
                                       lope_error *err) {
  parser p = {text, out, unknown, err};
  lope_status status = parse_list(&p, MODULE, 0);
  if (status == LOPE_OK && *p.next)
    return lope_fail(err, LOPE_EINVAL, "unexpected '%.40s' in the pipeline", p.next);
  return status == LOPE_OK && out->failed ? out_of_memory(err) : status;
}
