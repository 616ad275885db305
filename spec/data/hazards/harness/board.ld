/* QEMU loads the whole image in place, so nothing is copied at reset. The "flash" is RAM, so that it
 * can be wiped. The link defines boot_address and ram_address. */
ENTRY(reset)
SECTIONS {
  .boot boot_address : { KEEP(*(.boot)) }
  .flash ram_address + 0x1000 : {
    flash_start = .;
    *candidate.o(.text .text.*)
    library_start = .;
    *libc.o(.text .text.*)
    *libgcc.a:*(.text .text.*)
    *candidate.o(.rodata .rodata.* .srodata .srodata.*)
    . = ALIGN(4);
    flash_end = .;
  }
  .text : ALIGN(4096) { *(.text .text.* .ramcode) }
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
  .init_array : {
    constructors_start = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    constructors_end = .;
  }
  .data : ALIGN(4096) { *(.data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.* COMMON) }
  stack_top = ram_address + 0x20000;
  /DISCARD/ : { *(.ARM.exidx*) *(.eh_frame) }
}
