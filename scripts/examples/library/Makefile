# A static library, which this build does not link into anything that ships. make test links a test of it.
CC = gcc
CFLAGS = -Os

libcodes.a: crc.o hex.o
	$(AR) rcs $@ $^

test: libcodes.a
	$(CC) -o check check.c libcodes.a
	./check

clean:
	rm -f *.o libcodes.a check

.PHONY: test clean
