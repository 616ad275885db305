static volatile int port[4];

static int scale(int value, int by) {
  int sum = 0;
  for (int i = 0; i < by; i++)
    sum += value ^ port[i & 3];
  return sum;
}

int other(int value);

void start(void) {
  for (int i = 0; i < 40; i++)
    switch (port[0]) {
    case 1: port[1] = scale(i, 3); break;
    case 2: port[2] = scale(port[3], i); break;
    case 3: port[3] = other(i); break;
    case 4: port[1] = other(port[2]) / 7; break;
    default: port[0] = i;
    }
}
