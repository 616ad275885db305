/* A program that is quick to build and that a search makes smaller. Prints "7 1463 eeef8a70". */
int printf(const char *, ...);

static int total;

void emit(int kind, int value) { total += kind * value; }

static int is_digit(int c) { return c >= '0' && c <= '9'; }
static int is_letter(int c) { return (c | 32) >= 'a' && (c | 32) <= 'z'; }

int scan(const char *s, int n)
{
    int tokens = 0;
    for (int i = 0; i < n;) {
        int v = 0;
        if (is_digit(s[i])) { while (i < n && is_digit(s[i])) v = v * 10 + s[i++] - '0'; emit(1, v); }
        else if (is_letter(s[i])) { while (i < n && is_letter(s[i])) v = v * 31 + s[i++]; emit(2, v); }
        else switch (s[i++]) {
            case ' ': continue;
            case '+': emit(3, 1); break;
            case '-': emit(3, -1); break;
            case '*': emit(4, 2); break;
            case '(': emit(5, tokens); break;
            case ')': emit(6, tokens); break;
            default: return -1;
        }
        tokens++;
    }
    return tokens;
}

unsigned checksum(const char *p, int n)
{
    unsigned c = ~0u;
    for (int i = 0; i < n; i++) { c ^= p[i]; for (int k = 0; k < 8; k++) c = c & 1 ? c >> 1 ^ 0xedb88320u : c >> 1; }
    return ~c;
}

char line[] = "(x + 12) * 1176";

int main(void)
{
    int tokens = scan(line, sizeof line - 1);
    printf("%d %d %x\n", tokens, total, checksum(line, sizeof line - 1));
    return 0;
}
