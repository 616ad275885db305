/* LexedIr and LexedIrTuple: the tokens of a module's text, with CompilerGym's numbers and names.
 * Only names and strings have a value there, and so only they have one here. */
#include "backends/llvm/backend.h"
#include "base/json_text.h"

#include "backends/llvm/keywords.inc"

#include <ctype.h>

static const char PUNCTUATION[] = ".=,*[]{}<>()!|:";
static const char *const punctuation_names[] = {"dotdotdot", "equal",  "comma",   "star", "lsquare",
                                                "rsquare",   "lbrace", "rbrace",  "less", "greater",
                                                "lparen",    "rparen", "exclaim", "bar",  "colon"};

enum { ERROR_TOKEN = 1, FIRST_PUNCTUATION = 2, FIRST_KEYWORD = 17 };

/* The tokens that follow LLVM 10's keywords. */
typedef enum {
  LABEL_ID = 390,
  GLOBAL_ID,
  LOCAL_ID,
  ATTRIBUTE_GROUP,
  SUMMARY_ID,
  LABEL,
  GLOBAL,
  COMDAT,
  LOCAL,
  METADATA,
  STRING,
  DWARF_TAG,
  DWARF_ENCODING,
  DWARF_VIRTUALITY,
  DWARF_LANGUAGE,
  DWARF_CONVENTION,
  EMISSION_KIND,
  NAME_TABLE_KIND,
  DWARF_OPERATION,
  DEBUG_FLAG,
  SUBPROGRAM_FLAG,
  DWARF_MACRO,
  CHECKSUM_KIND,
  TYPE,
  FLOAT_NUMBER,
  INTEGER_NUMBER,
  OTHER_WORD,
  FIRST_LATER_KEYWORD
} valued_token;

static const char *const valued_names[] = {
    "LabelID",          "GlobalID",        "LocalVarID",     "AttrGrpID",
    "SummaryID",        "LabelStr",        "GlobalVar",      "ComdatVar",
    "LocalVar",         "MetadataVar",     "StringConstant", "DwarfTag",
    "DwarfAttEncoding", "DwarfVirtuality", "DwarfLang",      "DwarfCC",
    "EmissionKind",     "NameTableKind",   "DwarfOp",        "DIFlag",
    "DISPFlag",         "DwarfMacinfo",    "ChecksumKind",   "Type",
    "APFloat",          "APSInt",          "OtherWord"};

static const struct {
  const char *start;
  valued_token id;
} prefixes[] = {{"DW_TAG_", DWARF_TAG},
                {"DW_ATE_", DWARF_ENCODING},
                {"DW_VIRTUALITY_", DWARF_VIRTUALITY},
                {"DW_LANG_", DWARF_LANGUAGE},
                {"DW_CC_", DWARF_CONVENTION},
                {"DW_OP_", DWARF_OPERATION},
                {"DW_MACINFO_", DWARF_MACRO},
                {"DIFlag", DEBUG_FLAG},
                {"DISPFlag", SUBPROGRAM_FLAG},
                {"CSK_", CHECKSUM_KIND}};

typedef struct {
  int id;
  lope_bytes text; /* A keyword's spelling, or else the value. */
} token;

static pthread_once_t indexed = PTHREAD_ONCE_INIT;
static json_t *numbers; /* Of every word that is known. Only read, once it is made. */

static void index_words(const char *words, int id, int step) {
  for (size_t size; (size = strcspn(words, " ")) > 0; words += size + 1, id += step)
    json_object_setn_new(numbers, words, size, json_integer(id));
}

static void index_all(void) {
  numbers = json_object();
  index_words(later_keywords, FIRST_LATER_KEYWORD, 1);
  index_words(first_keywords, FIRST_KEYWORD, 1);
  index_words("void half bfloat float double x86_fp80 fp128 ppc_fp128 label metadata x86_mmx "
              "x86_amx token ptr ",
              TYPE, 0);
  index_words("NoDebug FullDebug LineTablesOnly DebugDirectivesOnly ", EMISSION_KIND, 0);
  index_words("GNU None Default Apple ", NAME_TABLE_KIND, 0);
}

static size_t name_length(const char *at) {
  size_t size = 0;
  while (isalnum((unsigned char)at[size]) || (at[size] && strchr("-$._\\", at[size])))
    size++;
  return size;
}

static bool is_number(lope_bytes word) {
  return word.size > 0 && strspn(word.data, "0123456789") >= word.size;
}

/* A bare or a quoted name. */
static lope_bytes read_name(const char **at) {
  bool is_quoted = **at == '"';
  lope_bytes name = {*at + is_quoted, is_quoted ? strcspn(*at + 1, "\"") : name_length(*at)};
  *at = name.data + name.size + (is_quoted && name.data[name.size]);
  return name;
}

static token read_word(const char **at) {
  bool is_quoted = **at == '"';
  lope_bytes word = read_name(at);
  if (**at == ':') {
    ++*at;
    return (token){!is_quoted && is_number(word) ? LABEL_ID : LABEL, word};
  }
  if (is_quoted)
    return (token){STRING, word};
  if (isdigit((unsigned char)word.data[0]) || word.data[0] == '-') {
    if (**at == '+') /* In an exponent. */
      *at += 1 + strspn(*at + 1, "0123456789");
    bool is_whole = is_number((lope_bytes){word.data + 1, word.size - 1}) || word.size == 1;
    return (token){is_whole ? INTEGER_NUMBER : FLOAT_NUMBER, word};
  }
  if (word.data[0] == 'i' && is_number((lope_bytes){word.data + 1, word.size - 1}))
    return (token){TYPE, word};
  json_t *known = json_object_getn(numbers, word.data, word.size);
  for (size_t i = 0; !known && i < COUNT_OF(prefixes); i++)
    if (strncmp(word.data, prefixes[i].start, strlen(prefixes[i].start)) == 0)
      return (token){(int)prefixes[i].id, word};
  return (token){known ? (int)json_integer_value(known) : OTHER_WORD, word};
}

/* Reads the token that starts here. The text ends with a zero byte. */
static token read_token(const char **at) {
  char first = **at;
  const char *rest = *at + 1;
  if (strchr("@%$#^", first) ||
      (first == '!' && name_length(rest) > 0 && !isdigit((unsigned char)*rest))) {
    *at = rest;
    lope_bytes name = read_name(at);
    bool is_id = *rest != '"' && is_number(name);
    switch (first) {
    case '@':
      return (token){is_id ? GLOBAL_ID : GLOBAL, name};
    case '%':
      return (token){is_id ? LOCAL_ID : LOCAL, name};
    case '#':
      return (token){is_id ? ATTRIBUTE_GROUP : OTHER_WORD, name};
    default:
      return (token){first == '$' ? COMDAT : first == '^' ? SUMMARY_ID : METADATA, name};
    }
  }
  bool is_ellipsis = strncmp(*at, "...", 3) == 0;
  if (!is_ellipsis && (first == '"' || name_length(*at) > 0))
    return read_word(at);
  const char *mark = strchr(PUNCTUATION, first);
  *at += is_ellipsis ? 3 : 1;
  return (token){mark ? FIRST_PUNCTUATION + (int)(mark - PUNCTUATION) : ERROR_TOKEN, {"", 0}};
}

static const char *category_of(int id) {
  if (id == ERROR_TOKEN)
    return "marker";
  if (id < LABEL_ID || id >= FIRST_LATER_KEYWORD)
    return "keyword";
  if (id == TYPE)
    return "type";
  if (id == FLOAT_NUMBER || id == INTEGER_NUMBER)
    return id == FLOAT_NUMBER ? "apfloat" : "apsint";
  return id < LABEL ? "uintval" : "strval";
}

static void add_kind(lope_buffer *out, token read) {
  if (read.id == ERROR_TOKEN)
    lope_buffer_printf(out, "\"Error\"");
  else if (read.id < FIRST_KEYWORD)
    lope_buffer_printf(out, "\"%s\"", punctuation_names[read.id - FIRST_PUNCTUATION]);
  else if (read.id < LABEL_ID || read.id >= FIRST_LATER_KEYWORD)
    lope_buffer_printf(out, "\"kw_%.*s\"", (int)read.text.size, read.text.data);
  else
    lope_buffer_printf(out, "\"%s\"", valued_names[read.id - LABEL_ID]);
}

enum { ID, KIND, CATEGORY, VALUE, COLUMNS };

/* Appends each token's fields as JSON to the four columns or, for tuples, all to the first. */
static void lex(lope_buffer *columns, const char *text, bool as_tuples) {
  pthread_once(&indexed, index_all);
  for (size_t count = 0; *(text += strspn(text, " \t\r\n"));) {
    if (*text == ';') {
      text += strcspn(text, "\n");
      continue;
    }
    token read = read_token(&text);
    for (int field = ID; field < COLUMNS; field++) {
      lope_buffer *out = &columns[as_tuples ? 0 : field];
      bool opens = as_tuples && field == ID;
      lope_buffer_printf(out, "%s%s", count > 0 || (as_tuples && !opens) ? "," : "",
                         opens ? "[" : "");
      if (field == ID)
        lope_buffer_printf(out, "%d", read.id);
      else if (field == KIND)
        add_kind(out, read);
      else if (field == CATEGORY)
        lope_buffer_printf(out, "\"%s\"", category_of(read.id));
      else
        json_add_text(out,
                      strcmp(category_of(read.id), "strval") == 0 ? read.text : text_bytes(""));
    }
    lope_buffer_add(columns, "]", as_tuples);
    count++;
  }
}

lope_status derive_tokens(lope_buffer *out, const state *at, lope_bytes seen, lope_error *err) {
  (void)at;
  static const char *const names[] = {"token_id", "token_kind", "token_category", "token_value"};
  lope_buffer columns[COLUMNS] = {0};
  lex(columns, seen.data, false);
  for (int i = ID; i < COLUMNS; i++) {
    lope_buffer_printf(out, "%s\"%s\":[", i == ID ? "{" : "],", names[i]);
    lope_buffer_add(out, columns[i].data, columns[i].size);
    out->failed |= columns[i].failed;
    lope_buffer_free(&columns[i]);
  }
  lope_buffer_printf(out, "]}");
  return out->failed ? out_of_memory(err) : LOPE_OK;
}

lope_status derive_token_tuples(lope_buffer *out, const state *at, lope_bytes seen,
                                lope_error *err) {
  (void)at;
  lope_buffer_printf(out, "[");
  lex(out, seen.data, true);
  lope_buffer_printf(out, "]");
  return out->failed ? out_of_memory(err) : LOPE_OK;
}
