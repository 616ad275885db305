/* ELF of either width and either byte order. */
#include "object/object.h"

#include <elf.h>
#include <stdlib.h>

typedef struct {
  layout_draft *draft;
  lope_bytes file, header;
  bool wide;
  uint16_t machine;
  uint64_t section_count;
  /* For each section of the file: its index among the layout's sections, or for a symbol table the
   * index of its first symbol among the layout's symbols. LOPE_NO_INDEX for the others. */
  size_t *section_index, *first_symbol;
} elf;

static lope_bytes slice(elf *e, lope_bytes whole, uint64_t offset, uint64_t size) {
  if (offset <= whole.size && size <= whole.size - offset)
    return (lope_bytes){whole.data + offset, size};
  e->draft->damaged = true;
  return (lope_bytes){"", 0};
}

static uint64_t integer_at(elf *e, lope_bytes whole, uint64_t offset, size_t size) {
  lope_bytes bytes = slice(e, whole, offset, size);
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size; i++) {
    size_t next = e->draft->header.is_big_endian ? i : bytes.size - 1 - i;
    value = value << 8 | (unsigned char)bytes.data[next];
  }
  return value;
}

/* These take the name that <elf.h> gives a structure, without its "Elf32_" or "Elf64_". */
#define SIZE_OF(e, type) ((e)->wide ? sizeof(Elf64_##type) : sizeof(Elf32_##type))
#define ENTRY(e, table, type, index) slice(e, table, (index) * SIZE_OF(e, type), SIZE_OF(e, type))
#define MEMBER(e, bytes, type, member)                                                             \
  integer_at(e, bytes, offsetof(type, member), sizeof(((type *)0)->member))
#define FIELD(e, bytes, type, member)                                                              \
  ((e)->wide ? MEMBER(e, bytes, Elf64_##type, member) : MEMBER(e, bytes, Elf32_##type, member))

static lope_bytes from_offset(elf *e, lope_bytes whole, uint64_t offset) {
  return slice(e, whole, offset, whole.size - offset);
}

static lope_bytes section_header(elf *e, uint64_t index) {
  return ENTRY(e, from_offset(e, e->file, FIELD(e, e->header, Ehdr, e_shoff)), Shdr, index);
}

static lope_bytes contents(elf *e, lope_bytes section) {
  return slice(e, e->file, FIELD(e, section, Shdr, sh_offset), FIELD(e, section, Shdr, sh_size));
}

static lope_bytes string_at(elf *e, lope_bytes strings, uint64_t offset) {
  lope_bytes rest = from_offset(e, strings, offset);
  return (lope_bytes){rest.data, strnlen(rest.data, rest.size)};
}

static const char *machine_name(uint16_t machine) {
  static const struct {
    uint16_t number;
    const char *name;
  } known[] = {
      {EM_X86_64, "x86_64"}, {EM_386, "x86"},       {EM_ARM, "arm"},       {EM_AARCH64, "aarch64"},
      {EM_RISCV, "riscv"},   {EM_AVR, "avr"},       {EM_MSP430, "msp430"}, {EM_MIPS, "mips"},
      {EM_PPC, "powerpc"},   {EM_PPC64, "powerpc"}, {EM_XTENSA, "xtensa"}, {EM_68K, "m68k"},
      {EM_SPARC, "sparc"},   {EM_SPARCV9, "sparc"}, {EM_S390, "s390"},     {EM_BPF, "bpf"},
  };
  for (size_t i = 0; i < sizeof known / sizeof *known; i++)
    if (known[i].number == machine)
      return known[i].name;
  return "unknown";
}

/* A section is stored where its segment is. Overlays share their addresses, so the segment is found
 * by the offset in the file wherever the section has contents. */
static uint64_t load_address(elf *e, const lope_layout_section *section, uint64_t offset) {
  uint64_t count = FIELD(e, e->header, Ehdr, e_phnum);
  for (uint64_t i = 0; i < count && !e->draft->damaged; i++) {
    lope_bytes table = from_offset(e, e->file, FIELD(e, e->header, Ehdr, e_phoff));
    lope_bytes segment = ENTRY(e, table, Phdr, i);
    if (FIELD(e, segment, Phdr, p_type) != PT_LOAD)
      continue;
    uint64_t distance = section->address - FIELD(e, segment, Phdr, p_vaddr);
    uint64_t size = FIELD(e, segment, Phdr, p_memsz);
    if (section->has_contents) {
      distance = offset - FIELD(e, segment, Phdr, p_offset);
      size = FIELD(e, segment, Phdr, p_filesz);
    }
    if (distance < size)
      return FIELD(e, segment, Phdr, p_paddr) + distance;
  }
  return section->address;
}

static void read_sections(elf *e) {
  uint64_t names_index = FIELD(e, e->header, Ehdr, e_shstrndx);
  if (names_index == SHN_XINDEX)
    names_index = FIELD(e, section_header(e, 0), Shdr, sh_link);
  lope_bytes names = contents(e, section_header(e, names_index));

  for (uint64_t i = 0; i < e->section_count; i++) {
    e->section_index[i] = e->first_symbol[i] = LOPE_NO_INDEX;
    lope_bytes header = section_header(e, i);
    uint64_t type = FIELD(e, header, Shdr, sh_type), flags = FIELD(e, header, Shdr, sh_flags);
    /* RISC-V gives its attributes the same type as Arm does. */
    if (type == SHT_ARM_ATTRIBUTES && (e->machine == EM_ARM || e->machine == EM_RISCV))
      e->draft->header.attributes = contents(e, header);
    if (!(flags & SHF_ALLOC) || e->draft->damaged)
      continue;
    lope_layout_section section = {
        .name = string_at(e, names, FIELD(e, header, Shdr, sh_name)),
        .contents = type == SHT_NOBITS ? (lope_bytes){"", 0} : contents(e, header),
        .address = FIELD(e, header, Shdr, sh_addr),
        .size = FIELD(e, header, Shdr, sh_size),
        .has_contents = type != SHT_NOBITS,
        .is_code = flags & SHF_EXECINSTR,
        .is_writable = flags & SHF_WRITE,
        .is_note = type == SHT_NOTE,
        .is_thread_local = flags & SHF_TLS,
    };
    section.load_address = load_address(e, &section, FIELD(e, header, Shdr, sh_offset));
    e->section_index[i] = e->draft->sections.size / sizeof section;
    lope_buffer_add(&e->draft->sections, &section, sizeof section);
  }
}

static size_t index_at(const elf *e, const size_t *indices, uint64_t section) {
  return section < e->section_count ? indices[section] : LOPE_NO_INDEX;
}

static lope_symbol_kind symbol_kind(const elf *e, lope_bytes name, unsigned type) {
  bool has_mappings = e->machine == EM_ARM || e->machine == EM_AARCH64 || e->machine == EM_RISCV;
  if (has_mappings && type == STT_NOTYPE && name.size >= 2 && name.data[0] == '$' &&
      strchr("adtx", name.data[1]))
    return LOPE_SYMBOL_MAPPING;
  switch (type) {
  case STT_FUNC:
  case STT_GNU_IFUNC:
    return LOPE_SYMBOL_FUNCTION;
  case STT_OBJECT:
  case STT_TLS:
  case STT_COMMON:
    return LOPE_SYMBOL_OBJECT;
  case STT_FILE:
    return LOPE_SYMBOL_FILE;
  case STT_SECTION:
    return LOPE_SYMBOL_SECTION;
  default:
    return LOPE_SYMBOL_OTHER;
  }
}

/* Past 65,279 sections, a second table holds the section of each symbol. */
static lope_bytes extended_indices(elf *e, uint64_t symbol_table) {
  for (uint64_t i = 0; i < e->section_count; i++) {
    lope_bytes header = section_header(e, i);
    if (FIELD(e, header, Shdr, sh_type) == SHT_SYMTAB_SHNDX &&
        FIELD(e, header, Shdr, sh_link) == symbol_table)
      return contents(e, header);
  }
  return (lope_bytes){"", 0};
}

static void read_symbols(elf *e, uint64_t table_index, bool is_dynamic) {
  lope_bytes header = section_header(e, table_index), table = contents(e, header);
  lope_bytes strings = contents(e, section_header(e, FIELD(e, header, Shdr, sh_link)));
  lope_bytes extended = extended_indices(e, table_index);
  e->first_symbol[table_index] = e->draft->symbols.size / sizeof(lope_layout_symbol);
  for (uint64_t i = 1; i < table.size / SIZE_OF(e, Sym) && !e->draft->damaged; i++) {
    lope_bytes entry = ENTRY(e, table, Sym, i);
    uint64_t info = FIELD(e, entry, Sym, st_info), section = FIELD(e, entry, Sym, st_shndx);
    lope_layout_symbol symbol = {
        .name = string_at(e, strings, FIELD(e, entry, Sym, st_name)),
        .address = FIELD(e, entry, Sym, st_value),
        .size = FIELD(e, entry, Sym, st_size),
        .section = LOPE_NO_INDEX,
        .function_index = LOPE_NO_INDEX,
        .binding = LOPE_BINDING_GLOBAL,
        .visibility = ELF64_ST_VISIBILITY(FIELD(e, entry, Sym, st_other)),
        .is_undefined = section == SHN_UNDEF,
        .is_dynamic = is_dynamic,
    };
    if (section == SHN_XINDEX)
      symbol.section = index_at(e, e->section_index, integer_at(e, extended, 4 * i, 4));
    else if (section < SHN_LORESERVE)
      symbol.section = index_at(e, e->section_index, section);
    if (ELF64_ST_BIND(info) == STB_LOCAL)
      symbol.binding = LOPE_BINDING_LOCAL;
    else if (ELF64_ST_BIND(info) == STB_WEAK)
      symbol.binding = LOPE_BINDING_WEAK;
    symbol.kind = symbol_kind(e, symbol.name, ELF64_ST_TYPE(info));
    if (e->machine == EM_ARM && symbol.kind == LOPE_SYMBOL_FUNCTION) {
      symbol.is_thumb = symbol.address & 1;
      symbol.address &= ~(uint64_t)1;
    }
    lope_buffer_add(&e->draft->symbols, &symbol, sizeof symbol);
  }
}

/* An object's relocations are for the linker. Of an image's, only the loader's are still to do. */
static void read_relocations(elf *e, lope_bytes header, bool has_addend) {
  size_t section = LOPE_NO_INDEX;
  if (!e->draft->header.is_image) {
    section = index_at(e, e->section_index, FIELD(e, header, Shdr, sh_info));
    if (section == LOPE_NO_INDEX)
      return;
  } else if (!(FIELD(e, header, Shdr, sh_flags) & SHF_ALLOC)) {
    return;
  }
  size_t first_symbol = index_at(e, e->first_symbol, FIELD(e, header, Shdr, sh_link));
  size_t symbol_count = e->draft->symbols.size / sizeof(lope_layout_symbol);
  lope_bytes table = contents(e, header);
  size_t entry_size = has_addend ? SIZE_OF(e, Rela) : SIZE_OF(e, Rel);
  for (size_t at = 0; at + entry_size <= table.size; at += entry_size) {
    lope_bytes entry = slice(e, table, at, entry_size);
    uint64_t info = FIELD(e, entry, Rel, r_info);
    uint64_t symbol = e->wide ? ELF64_R_SYM(info) : ELF32_R_SYM(info);
    lope_layout_relocation relocation = {
        .section = section,
        .symbol = LOPE_NO_INDEX,
        .address = FIELD(e, entry, Rel, r_offset),
        .type = (uint32_t)(e->wide ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info)),
        .has_addend = has_addend,
    };
    if (symbol > 0 && first_symbol != LOPE_NO_INDEX && first_symbol + symbol <= symbol_count)
      relocation.symbol = first_symbol + symbol - 1;
    if (has_addend) {
      uint64_t addend = FIELD(e, entry, Rela, r_addend);
      relocation.addend = e->wide ? (int64_t)addend : (int32_t)addend;
    }
    lope_buffer_add(&e->draft->relocations, &relocation, sizeof relocation);
  }
}

static void read_tables(elf *e) {
  for (uint64_t i = 0; i < e->section_count && !e->draft->damaged; i++) {
    uint64_t type = FIELD(e, section_header(e, i), Shdr, sh_type);
    if (type == SHT_SYMTAB || type == SHT_DYNSYM)
      read_symbols(e, i, type == SHT_DYNSYM);
  }
  for (uint64_t i = 0; i < e->section_count && !e->draft->damaged; i++) {
    lope_bytes header = section_header(e, i);
    uint64_t type = FIELD(e, header, Shdr, sh_type);
    if (type == SHT_REL || type == SHT_RELA)
      read_relocations(e, header, type == SHT_RELA);
  }
}

void elf_read(layout_draft *draft, lope_bytes file) {
  elf reader = {.draft = draft, .file = file, .wide = file.data[EI_CLASS] == ELFCLASS64};
  elf *e = &reader;
  draft->header.is_big_endian = file.data[EI_DATA] == ELFDATA2MSB;
  draft->header.pointer_size = e->wide ? 8 : 4;
  e->header = slice(e, file, 0, SIZE_OF(e, Ehdr));
  e->machine = (uint16_t)FIELD(e, e->header, Ehdr, e_machine);
  draft->header.machine = machine_name(e->machine);
  draft->header.flags = FIELD(e, e->header, Ehdr, e_flags);
  draft->header.entry = FIELD(e, e->header, Ehdr, e_entry);
  draft->header.is_image = FIELD(e, e->header, Ehdr, e_type) != ET_REL;

  e->section_count = FIELD(e, e->header, Ehdr, e_shnum);
  /* Past 65,279 sections, the first header holds their number. */
  if (e->section_count == 0 && FIELD(e, e->header, Ehdr, e_shoff) != 0)
    e->section_count = FIELD(e, section_header(e, 0), Shdr, sh_size);
  if (e->section_count > file.size / SIZE_OF(e, Shdr))
    draft->damaged = true;
  if (draft->damaged || e->section_count == 0)
    return;

  e->section_index = calloc(2 * e->section_count, sizeof *e->section_index);
  if (!e->section_index) {
    draft->out_of_memory = true;
    return;
  }
  e->first_symbol = e->section_index + e->section_count;
  read_sections(e);
  if (!draft->sections_only)
    read_tables(e);
  free(e->section_index);
}
