/* ELF of either width, read through its 64-bit structures. */
#include "object/object.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  lope_bytes file;
  bool wide, damaged;
  uint64_t table, count;
} elf;

static lope_bytes slice(elf *e, lope_bytes whole, uint64_t offset, uint64_t size) {
  if (offset <= whole.size && size <= whole.size - offset)
    return (lope_bytes){whole.data + offset, size};
  e->damaged = true;
  return (lope_bytes){"", 0};
}

static void fetch(void *out, size_t size, elf *e, lope_bytes whole, uint64_t offset) {
  lope_bytes part = slice(e, whole, offset, size);
  memset(out, 0, size);
  memcpy(out, part.data, part.size);
}

static Elf64_Shdr section_at(elf *e, uint64_t index) {
  Elf64_Shdr wide;
  Elf32_Shdr s;
  if (e->wide) {
    fetch(&wide, sizeof wide, e, e->file, e->table + index * sizeof wide);
    return wide;
  }
  fetch(&s, sizeof s, e, e->file, e->table + index * sizeof s);
  return (Elf64_Shdr){s.sh_name, s.sh_type, s.sh_flags, s.sh_addr,      s.sh_offset,
                      s.sh_size, s.sh_link, s.sh_info,  s.sh_addralign, s.sh_entsize};
}

static lope_bytes contents(elf *e, Elf64_Shdr section) {
  return slice(e, e->file, section.sh_offset, section.sh_size);
}

static Elf64_Sym symbol_at(elf *e, lope_bytes table, uint64_t index) {
  Elf64_Sym wide;
  Elf32_Sym s;
  if (e->wide) {
    fetch(&wide, sizeof wide, e, table, index * sizeof wide);
    return wide;
  }
  fetch(&s, sizeof s, e, table, index * sizeof s);
  return (Elf64_Sym){s.st_name, s.st_info, s.st_other, s.st_shndx, s.st_value, s.st_size};
}

static lope_bytes string_at(elf *e, lope_bytes strings, uint64_t offset) {
  lope_bytes rest = slice(e, strings, offset, strings.size - offset);
  return (lope_bytes){rest.data, strnlen(rest.data, rest.size)};
}

/* An entry of .eh_frame, and the place in the code that it describes. */
typedef struct {
  uint64_t section, offset, size;
} frame;

static int by_place(const void *left, const void *right) {
  const frame *a = left, *b = right;
  if (a->section != b->section)
    return a->section < b->section ? -1 : 1;
  return (a->offset > b->offset) - (a->offset < b->offset);
}

/* An entry's first relocation, 8 bytes in, points at its function. */
static void find_frames(lope_buffer *out, elf *e, Elf64_Shdr relocations, lope_bytes symbols) {
  lope_bytes list = contents(e, relocations);
  lope_bytes entries = contents(e, section_at(e, relocations.sh_info));
  uint64_t start = 0;
  for (uint64_t at = 0; !e->damaged && at + sizeof(Elf64_Rela) <= list.size;
       at += sizeof(Elf64_Rela)) {
    Elf64_Rela relocation;
    fetch(&relocation, sizeof relocation, e, list, at);
    uint32_t length = 0;
    while (!e->damaged && start + 4 <= entries.size) {
      fetch(&length, sizeof length, e, entries, start);
      if (start + 4 + length > relocation.r_offset)
        break;
      start += 4 + (uint64_t)length;
    }
    if (relocation.r_offset == start + 8) {
      Elf64_Sym target = symbol_at(e, symbols, ELF64_R_SYM(relocation.r_info));
      frame found = {target.st_shndx, target.st_value + (uint64_t)relocation.r_addend,
                     4 + (uint64_t)length};
      lope_buffer_add(out, &found, sizeof found);
    }
  }
}

static void visit_symbols(elf *e, Elf64_Shdr table, Elf64_Shdr frame_relocations,
                          const lope_object_visitor *visitor) {
  lope_bytes symbols = contents(e, table), strings = contents(e, section_at(e, table.sh_link));
  lope_buffer frames = {0};
  if (e->wide && frame_relocations.sh_type == SHT_RELA)
    find_frames(&frames, e, frame_relocations, symbols);
  size_t frame_count = frames.size / sizeof(frame);
  if (frame_count > 0)
    qsort(frames.data, frame_count, sizeof(frame), by_place);

  size_t count = symbols.size / (e->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
  for (size_t i = 1; i < count && !e->damaged; i++) {
    Elf64_Sym s = symbol_at(e, symbols, i);
    lope_symbol symbol = {string_at(e, strings, s.st_name), s.st_size, s.st_shndx != SHN_UNDEF,
                          ELF64_ST_BIND(s.st_info) != STB_LOCAL,
                          ELF64_ST_TYPE(s.st_info) == STT_FUNC};
    frame place = {s.st_shndx, s.st_value, 0};
    const frame *entry = symbol.function && frame_count > 0
                             ? bsearch(&place, frames.data, frame_count, sizeof place, by_place)
                             : NULL;
    symbol.size += entry ? entry->size : 0;
    if (symbol.name.size > 0 && ELF64_ST_TYPE(s.st_info) != STT_FILE)
      visitor->symbol(visitor->context, &symbol);
  }
  lope_buffer_free(&frames);
}

bool elf_read(lope_object_size *out, lope_bytes file, const lope_object_visitor *visitor) {
  elf e = {.file = file, .wide = file.data[EI_CLASS] == ELFCLASS64};
  Elf64_Ehdr wide;
  Elf32_Ehdr narrow;
  fetch(e.wide ? (void *)&wide : &narrow, e.wide ? sizeof wide : sizeof narrow, &e, file, 0);
  e.table = e.wide ? wide.e_shoff : narrow.e_shoff;
  e.count = e.wide ? wide.e_shnum : narrow.e_shnum;
  uint64_t names_index = e.wide ? wide.e_shstrndx : narrow.e_shstrndx;
  if (e.count == 0) /* Past 65,279 sections, the first header holds both numbers. */
    e.count = section_at(&e, 0).sh_size;
  if (names_index == SHN_XINDEX)
    names_index = section_at(&e, 0).sh_link;
  lope_bytes names = contents(&e, section_at(&e, names_index));

  Elf64_Shdr symbols = {0}, frame_relocations = {0};
  for (uint64_t i = 1; i < e.count && !e.damaged; i++) {
    Elf64_Shdr section = section_at(&e, i);
    lope_bytes name = string_at(&e, names, section.sh_name);
    if (section.sh_type == SHT_SYMTAB)
      symbols = section;
    if (name.size == 14 && memcmp(name.data, ".rela.eh_frame", 14) == 0)
      frame_relocations = section;
    if (!(section.sh_flags & SHF_ALLOC) || section.sh_type == SHT_NOBITS)
      continue;
    bool code = section.sh_flags & SHF_EXECINSTR;
    lope_bytes bytes = contents(&e, section);
    *(code || !(section.sh_flags & SHF_WRITE) ? &out->text : &out->data) += bytes.size;
    if (visitor->section)
      visitor->section(visitor->context, name, bytes, code);
  }
  if (visitor->symbol && symbols.sh_type == SHT_SYMTAB)
    visit_symbols(&e, symbols, frame_relocations, visitor);
  return !e.damaged;
}
