/* Gives the candidate's code and constants pages of their own, so that mprotect can hide them. */
SECTIONS {
  .flash : ALIGN(4096) {
    flash_start = .;
    *candidate.o(.text .text.*)
    *candidate.o(.rodata .rodata.*)
    . = ALIGN(4096);
    flash_end = .;
  }
} INSERT AFTER .text;
