/* A stack machine with an assembler. It runs programs for primes, a gcd and Collatz's sequence. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PUSH, LOAD, STORE, ADD, SUB, MUL, DIV, MOD, LT, EQ, JUMP, JZ, DUP, DROP, HALT, OPCODES };
enum { CODE_SIZE = 128, STACK_SIZE = 32, LABELS = 26 };

static const char *const mnemonics[OPCODES] = {"push", "load", "store", "add",  "sub",
                                               "mul",  "div",  "mod",   "lt",   "eq",
                                               "jump", "jz",   "dup",   "drop", "halt"};

struct machine {
  struct {
    int opcode;
    long operand;
  } code[CODE_SIZE];
  int length, depth;
  long stack[STACK_SIZE], variables[LABELS], steps;
};

static void fail(const char *why) {
  printf("error: %s\n", why);
  exit(1);
}

static int opcode_of(const char *word, size_t length) {
  for (int i = 0; i < OPCODES; i++)
    if (strlen(mnemonics[i]) == length && memcmp(mnemonics[i], word, length) == 0)
      return i;
  fail("unknown instruction");
  return HALT;
}

/* Words are separated by spaces. "A:" is a label; variables are small letters. */
static void assemble(struct machine *m, const char *text) {
  int labels[LABELS] = {0};
  while (*(text += strspn(text, " "))) {
    size_t length = strcspn(text, " ");
    if (length == 2 && text[1] == ':') {
      labels[text[0] - 'A'] = m->length;
      text += length;
      continue;
    }
    if (m->length == CODE_SIZE)
      fail("the program is too long");
    int opcode = opcode_of(text, length);
    long operand = 0;
    text += length;
    if (opcode == PUSH) {
      char *end;
      operand = strtol(text, &end, 10);
      text = end;
    } else if (opcode == LOAD || opcode == STORE || opcode == JUMP || opcode == JZ) {
      operand = (text[1] | 32) - 'a';
      text += 2;
    }
    m->code[m->length].opcode = opcode;
    m->code[m->length++].operand = operand;
  }
  for (int i = 0; i < m->length; i++)
    if (m->code[i].opcode == JUMP || m->code[i].opcode == JZ)
      m->code[i].operand = labels[m->code[i].operand];
}

static void push(struct machine *m, long value) {
  if (m->depth == STACK_SIZE)
    fail("stack overflow");
  m->stack[m->depth++] = value;
}

static long pop(struct machine *m) {
  if (m->depth == 0)
    fail("stack underflow");
  return m->stack[--m->depth];
}

static long calculate(int opcode, long a, long b) {
  if ((opcode == DIV || opcode == MOD) && b == 0)
    fail("division by zero");
  switch (opcode) {
  case ADD:
    return a + b;
  case SUB:
    return a - b;
  case MUL:
    return a * b;
  case DIV:
    return a / b;
  case MOD:
    return a % b;
  case LT:
    return a < b;
  default:
    return a == b;
  }
}

static long execute(struct machine *m) {
  for (int at = 0; at < m->length; m->steps++) {
    int opcode = m->code[at].opcode;
    long operand = m->code[at++].operand, top;
    switch (opcode) {
    case PUSH:
      push(m, operand);
      break;
    case LOAD:
      push(m, m->variables[operand]);
      break;
    case STORE:
      m->variables[operand] = pop(m);
      break;
    case JUMP:
      at = (int)operand;
      break;
    case JZ:
      at = pop(m) ? at : (int)operand;
      break;
    case DUP:
      top = pop(m);
      push(m, top);
      push(m, top);
      break;
    case DROP:
      pop(m);
      break;
    case HALT:
      return pop(m);
    default:
      top = pop(m);
      push(m, calculate(opcode, pop(m), top));
    }
  }
  fail("the program has no halt");
  return 0;
}

static const struct {
  const char *name, *text;
  long answer;
} programs[] = {
    {"primes",
     "push 2 store n A: push 2 store d B: load n load d dup mul lt jz C "
     "load c push 1 add store c jump D C: load n load d mod jz D load d push 1 add store d jump B "
     "D: load n push 1 add dup store n push 10000 eq jz A load c halt",
     1229},
    {"gcd",
     "push 1071 store a push 462 store b A: load b jz B load a load b mod load b store a "
     "store b jump A B: load a halt",
     21},
    {"collatz",
     "push 27 store n A: load n push 1 eq jz B load s halt B: load s push 1 add store s "
     "load n push 2 mod jz C load n push 3 mul push 1 add store n jump A "
     "C: load n push 2 div store n jump A",
     111},
};

int main(void) {
  for (size_t i = 0; i < sizeof programs / sizeof *programs; i++) {
    struct machine m = {0};
    assemble(&m, programs[i].text);
    long answer = execute(&m);
    printf("%s = %ld in %ld steps\n", programs[i].name, answer, m.steps);
    if (answer != programs[i].answer)
      fail("wrong answer");
  }
  return 0;
}
