int other(int value) { int n = 0; while (value) { n += value % 10; value /= 10; } return n; }
