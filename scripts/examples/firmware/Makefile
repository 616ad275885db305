# A Cortex-M4 firmware that runs the programs of starter-v0 while a timer interrupts them.
# make [TOOLCHAIN=gcc] [LTO=] [FLASH=BYTES] [LAUNCHER='lope cc'] builds firmware.elf; make test boots it in QEMU.
TOOLCHAIN = clang
CLANG = clang-22
LTO = -flto
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
PROGRAMS = checksum codec graph interpreter protocol sort
STARTER = $(HERE)../../../datasets/starter-v0
COMMA = ,
CPU = -mthumb -mcpu=cortex-m4 -mfloat-abi=soft

ifeq ($(TOOLCHAIN),gcc)
CC = $(LAUNCHER) arm-none-eabi-gcc $(CPU) -Os
else
CC = $(LAUNCHER) $(CLANG) --target=thumbv7em-none-eabi $(CPU) -Oz
CFLAGS = -isystem /usr/include/newlib -fshort-enums
LDFLAGS = -fuse-ld=lld -Wl,--icf=all,-O2
endif
CFLAGS += -g -ffunction-sections -fdata-sections -fno-builtin-printf
LDFLAGS += $(FLASH:%=-Wl$(COMMA)--defsym=flash_bytes=%) -nostdlib -T $(HERE)link.ld -Wl,--gc-sections
LIBRARIES := $(foreach name,libc_nano.a libgcc.a,$(shell arm-none-eabi-gcc $(CPU) -print-file-name=$(name)))

firmware.elf: board.o console.o $(PROGRAMS:=.o)
	$(CC) $(LTO) $(LDFLAGS) $^ $(LIBRARIES) -o $@

board.o console.o: %.o: $(HERE)%.c
	$(CC) $(LTO) $(CFLAGS) -c $< -o $@

$(PROGRAMS:=.o): %.o: $(STARTER)/%.c
	$(CC) $(LTO) $(CFLAGS) -Dmain=run_$* -c $< -o $@

run: firmware.elf
	@timeout 20 qemu-system-arm -M mps2-an386 -display none -serial none -monitor none -nic none \
	  -semihosting -icount shift=0 -kernel $< 2>&1

test: firmware.elf
	@$(MAKE) -s -f $(HERE)Makefile run >printed.txt
	@grep -v -e '^ticks ' -e '^qemu' printed.txt >results.txt
	@cat $(PROGRAMS:%=$(STARTER)/%.out) | cmp - results.txt

clean:
	rm -f *.o firmware.elf

.PHONY: run test clean
