/* A state machine that receives framed messages from a noisy line, one byte at a time.
 *
 * A frame is START, type, length, payload, sum. Inside it, START and ESCAPE are escaped. */
#include <stdint.h>
#include <stdio.h>

enum { START = 0x7e, ESCAPE = 0x7d, FLIP = 0x20, LONGEST = 24, REGISTERS = 8 };
enum state { IDLE, TYPE, LENGTH, PAYLOAD, SUM };
enum type { WRITE = 1, ADD, CLEAR };

struct receiver {
  enum state state;
  int escaped;
  uint8_t type, length, filled, sum, payload[LONGEST];
  uint32_t registers[REGISTERS];
  unsigned accepted, bad_sums, bad_headers, cut_short;
};

static void apply(uint32_t *registers, uint8_t type, const uint8_t *payload, int length) {
  for (int i = 0; i < length; i++) {
    uint32_t *target = &registers[i % REGISTERS];
    switch (type) {
    case WRITE:
      *target = *target << 8 | payload[i];
      break;
    case ADD:
      *target += payload[i];
      break;
    default:
      *target &= ~(uint32_t)payload[i];
    }
  }
}

static enum state advance(struct receiver *r, uint8_t byte) {
  switch (r->state) {
  case TYPE:
    r->type = byte;
    if (byte >= WRITE && byte <= CLEAR)
      return LENGTH;
    break;
  case LENGTH:
    r->length = byte;
    r->filled = 0;
    if (byte <= LONGEST)
      return byte ? PAYLOAD : SUM;
    break;
  case PAYLOAD:
    r->payload[r->filled++] = byte;
    return r->filled < r->length ? PAYLOAD : SUM;
  case SUM:
    if (r->sum == 0)
      apply(r->registers, r->type, r->payload, r->length);
    ++*(r->sum == 0 ? &r->accepted : &r->bad_sums);
    return IDLE;
  case IDLE:
    return IDLE;
  }
  r->bad_headers++;
  return IDLE;
}

static void receive(struct receiver *r, uint8_t byte) {
  if (byte == START) {
    r->cut_short += r->state != IDLE;
    r->state = TYPE;
    r->escaped = r->sum = 0;
  } else if (byte == ESCAPE) {
    r->escaped = 1;
  } else {
    byte ^= r->escaped ? FLIP : 0;
    r->escaped = 0;
    r->sum += byte;
    r->state = advance(r, byte);
  }
}

static uint32_t seed = 1;

static uint8_t noise(void) {
  seed = seed * 134775813u + 1;
  return (uint8_t)(seed >> 23);
}

static uint8_t send(struct receiver *r, uint8_t byte) {
  int special = byte == START || byte == ESCAPE;
  if (special)
    receive(r, ESCAPE);
  receive(r, special ? byte ^ FLIP : byte);
  return byte;
}

enum fault { WRONG_SUM, WRONG_TYPE, NO_END, NO_FAULT };

static void send_frame(struct receiver *r, uint32_t *mirror, enum fault fault) {
  uint8_t payload[LONGEST], type = 1 + noise() % 3, length = noise() % (LONGEST + 1);
  receive(r, START);
  uint8_t sum = send(r, fault == WRONG_TYPE ? 9 : type);
  sum += send(r, length);
  for (int i = 0; i < length; i++)
    sum += send(r, payload[i] = noise());
  if (fault != NO_END)
    send(r, (uint8_t)((fault == WRONG_SUM) - sum));
  if (fault == NO_FAULT)
    apply(mirror, type, payload, length);
}

int main(void) {
  static struct receiver r;
  uint32_t mirror[REGISTERS] = {0};
  unsigned sent[4] = {0};
  for (int frame = 0; frame < 20000; frame++) {
    enum fault fault = noise() % 8 == 0 ? (enum fault)(noise() % 3) : NO_FAULT;
    sent[fault]++;
    send_frame(&r, mirror, fault);
  }
  receive(&r, START);
  int wrong = r.accepted != sent[NO_FAULT] || r.bad_sums != sent[WRONG_SUM] ||
              r.bad_headers != sent[WRONG_TYPE] || r.cut_short != sent[NO_END];
  printf("%u accepted, %u bad sums, %u bad headers, %u cut short\n", r.accepted, r.bad_sums,
         r.bad_headers, r.cut_short);
  for (int i = 0; i < REGISTERS; i++) {
    printf("r%d = %08lx\n", i, (unsigned long)r.registers[i]);
    wrong += r.registers[i] != mirror[i];
  }
  return wrong;
}
