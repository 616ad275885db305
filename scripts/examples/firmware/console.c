/* As much of printf as the programs use, written to the debugger's console. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { HOST_WRITE_CHARACTER = 3 };

void host_call(uint32_t operation, uintptr_t argument);

typedef struct {
  bool is_left;
  char fill;
  int width, precision;
} layout;

static void put(char character) { host_call(HOST_WRITE_CHARACTER, (uintptr_t)&character); }

static void put_text(const char *text, layout how) {
  int length = 0;
  while (length != how.precision && text[length])
    length++;
  for (int i = length; !how.is_left && i < how.width; i++)
    put(how.fill);
  for (int i = 0; i < length; i++)
    put(text[i]);
  for (int i = length; how.is_left && i < how.width; i++)
    put(' ');
}

static void put_number(uint32_t number, char conversion, layout how) {
  char digits[12] = {0}, *at = digits + sizeof digits - 1;
  bool is_negative = conversion == 'd' && (int32_t)number < 0;
  uint32_t base = conversion == 'x' ? 16 : 10, left = is_negative ? -number : number;
  do {
    *--at = "0123456789abcdef"[left % base];
    left /= base;
  } while (left > 0);
  if (is_negative)
    *--at = '-';
  put_text(at, how);
}

static int read_count(const char **format) {
  int count = 0;
  for (; **format >= '0' && **format <= '9'; ++*format)
    count = 10 * count + (**format - '0');
  return count;
}

int printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (; *format; format++) {
    if (*format != '%') {
      put(*format);
      continue;
    }
    format++;
    layout how = {.is_left = *format == '-', .fill = *format == '0' ? '0' : ' ', .precision = -1};
    format += how.is_left;
    how.width = read_count(&format);
    if (*format == '.') {
      format++;
      how.precision = read_count(&format);
    }
    format += *format == 'l';
    if (*format == 's')
      put_text(va_arg(arguments, const char *), how);
    else
      put_number(va_arg(arguments, uint32_t), *format, how);
  }
  va_end(arguments);
  return 0;
}

int puts(const char *text) { return printf("%s\n", text); }

int(putchar)(int character) {
  put((char)character);
  return character;
}
