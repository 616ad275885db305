/* A recursive-descent parser of JSON, which sums up what it reads. */
#include <stdio.h>
#include <string.h>

enum { DEEPEST = 16 };

struct summary {
  int objects, arrays, strings, numbers, literals, depth;
  long characters;
  double total;
};

struct parser {
  const char *at;
  struct summary seen;
};

static int is_digit(char c) { return c >= '0' && c <= '9'; }

static int accept(struct parser *p, char wanted) {
  while (*p->at == ' ' || *p->at == '\n' || *p->at == '\t')
    p->at++;
  if (*p->at != wanted)
    return 0;
  p->at += wanted != '\0';
  return 1;
}

static int parse_escape(struct parser *p) {
  char kind = *p->at++;
  if (kind != 'u')
    return kind != '\0' && strchr("\"\\/bfnrt", kind) != NULL;
  for (int i = 0; i < 4; i++, p->at++)
    if (!is_digit(*p->at) && ((*p->at | 32) < 'a' || (*p->at | 32) > 'f'))
      return 0;
  return 1;
}

/* The opening quote has been read. */
static int parse_string(struct parser *p) {
  for (char c; (c = *p->at++) != '"'; p->seen.characters++)
    if ((unsigned char)c < ' ' || (c == '\\' && !parse_escape(p)))
      return 0;
  p->seen.strings++;
  return 1;
}

static int parse_digits(struct parser *p, double *value) {
  int count = 0;
  for (; is_digit(*p->at); count++)
    *value = *value * 10 + (*p->at++ - '0');
  return count;
}

static int parse_number(struct parser *p) {
  double value = 0, exponent = 0;
  int negative = accept(p, '-'), leading_zero = *p->at == '0', places = 0;
  int digits = parse_digits(p, &value);
  if (digits == 0 || (leading_zero && digits > 1))
    return 0;
  if (*p->at == '.') {
    p->at++;
    places = parse_digits(p, &value);
    if (places == 0)
      return 0;
  }
  if ((*p->at | 32) == 'e') {
    int down = *++p->at == '-';
    p->at += down || *p->at == '+';
    if (parse_digits(p, &exponent) == 0 || exponent > 300)
      return 0;
    places += (int)(down ? exponent : -exponent);
  }
  for (; places > 0; places--)
    value /= 10;
  for (; places < 0; places++)
    value *= 10;
  p->seen.total += negative ? -value : value;
  p->seen.numbers++;
  return 1;
}

static int parse_literal(struct parser *p, const char *word) {
  if (strncmp(p->at, word, strlen(word)) != 0)
    return 0;
  p->at += strlen(word);
  p->seen.literals++;
  return 1;
}

static int parse_value(struct parser *p, int depth);

static int parse_members(struct parser *p, char close, int depth) {
  if (depth > p->seen.depth)
    p->seen.depth = depth;
  if (accept(p, close))
    return 1;
  do {
    if (close == '}' && !(accept(p, '"') && parse_string(p) && accept(p, ':')))
      return 0;
    if (depth == DEEPEST || !parse_value(p, depth))
      return 0;
  } while (accept(p, ','));
  return accept(p, close);
}

static int parse_value(struct parser *p, int depth) {
  if (accept(p, '{'))
    return p->seen.objects++, parse_members(p, '}', depth + 1);
  if (accept(p, '['))
    return p->seen.arrays++, parse_members(p, ']', depth + 1);
  if (accept(p, '"'))
    return parse_string(p);
  return parse_literal(p, "true") || parse_literal(p, "false") || parse_literal(p, "null") ||
         parse_number(p);
}

static const struct {
  const char *text;
  int valid;
} cases[] = {
    {"{\"name\": \"lope\", \"sizes\": [252, 236, -1.5e2], \"done\": true}", 1},
    {" [[], {}, [[null, false]], \"tab\\tand \\u00e9\", 0.25E+1] ", 1},
    {"-0", 1},
    {"[1, 2,]", 0},
    {"{\"a\" 1}", 0},
    {"012", 0},
    {"\"open", 0},
    {"\"\\x\"", 0},
    {"1.", 0},
    {"[[[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]]", 0},
    {"true false", 0},
};

int main(void) {
  int wrong = 0;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    struct parser p = {cases[i].text, {0}};
    int valid = parse_value(&p, 0) && accept(&p, '\0');
    struct summary s = p.seen;
    if (valid)
      printf(
          "%d objects, %d arrays, %d strings of %ld, %d literals, %d numbers of %.2f, depth %d\n",
          s.objects, s.arrays, s.strings, s.characters, s.literals, s.numbers, s.total, s.depth);
    else
      printf("invalid at %d\n", (int)(p.at - cases[i].text));
    wrong += valid != cases[i].valid;
  }
  return wrong;
}
