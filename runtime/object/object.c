/* Chooses the reader for a file, and derives sizes from the layout that it gives. */
#include "object/object.h"

#include <stdlib.h>

void lope_layout_free(lope_layout *layout) {
  if (!layout)
    return;
  free(layout->sections);
  free(layout->symbols);
  free(layout->relocations);
  *layout = (lope_layout){0};
}

static lope_status read_layout(lope_layout *out, lope_bytes object, bool sections_only,
                               lope_error *err) {
  *out = (lope_layout){0};
  layout_draft draft = {.header.attributes = {"", 0}, .sections_only = sections_only};
  if (object.size >= 6 && memcmp(object.data, "\177ELF", 4) == 0)
    elf_read(&draft, object);
  else if (object.size >= 8 && memcmp(object.data, "\0asm", 4) == 0)
    wasm_read(&draft, object);
  else
    return lope_fail(err, LOPE_EPARSE, "not an ELF or WebAssembly object");

  *out = draft.header;
  out->sections = (lope_layout_section *)draft.sections.data;
  out->section_count = draft.sections.size / sizeof *out->sections;
  out->symbols = (lope_layout_symbol *)draft.symbols.data;
  out->symbol_count = draft.symbols.size / sizeof *out->symbols;
  out->relocations = (lope_layout_relocation *)draft.relocations.data;
  out->relocation_count = draft.relocations.size / sizeof *out->relocations;
  bool out_of_memory = draft.out_of_memory || draft.sections.failed || draft.symbols.failed ||
                       draft.relocations.failed;
  if (!out_of_memory && !draft.damaged)
    return LOPE_OK;
  lope_layout_free(out);
  if (out_of_memory)
    return lope_fail(err, LOPE_ENOMEM, "out of memory reading an object");
  return lope_fail(err, LOPE_EPARSE, "the object is truncated or damaged");
}

lope_status lope_layout_read(lope_layout *out, lope_bytes object, lope_error *err) {
  return read_layout(out, object, false, err);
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

/* An entry starts with its length. Its first relocation, 8 bytes in, points at its function. */
static void find_frames(lope_buffer *out, const lope_layout *layout) {
  uint64_t start = 0;
  size_t section = LOPE_NO_INDEX; /* An object that was joined from parts has a table for each. */
  for (size_t i = 0; i < layout->relocation_count; i++) {
    const lope_layout_relocation *relocation = &layout->relocations[i];
    if (relocation->section == LOPE_NO_INDEX || relocation->symbol == LOPE_NO_INDEX ||
        !relocation->has_addend ||
        !is_named(layout->sections[relocation->section].name, ".eh_frame"))
      continue;
    if (relocation->section != section) {
      section = relocation->section;
      start = 0;
    }
    lope_bytes entries = layout->sections[section].contents;
    uint32_t length = 0;
    while (start + 4 <= entries.size) {
      memcpy(&length, entries.data + start, sizeof length);
      if (start + 4 + length > relocation->address)
        break;
      start += 4 + (uint64_t)length;
    }
    if (relocation->address == start + 8) {
      const lope_layout_symbol *target = &layout->symbols[relocation->symbol];
      frame found = {target->section, target->address + (uint64_t)relocation->addend,
                     4 + (uint64_t)length};
      lope_buffer_add(out, &found, sizeof found);
    }
  }
}

static void visit_symbols(const lope_layout *layout, bool is_wasm,
                          const lope_object_visitor *visitor) {
  lope_buffer frames = {0};
  if (layout->pointer_size == 8 && !layout->is_big_endian)
    find_frames(&frames, layout);
  size_t frame_count = frames.size / sizeof(frame);
  if (frame_count > 0)
    qsort(frames.data, frame_count, sizeof(frame), by_place);

  for (size_t i = 0; i < layout->symbol_count; i++) {
    const lope_layout_symbol *listed = &layout->symbols[i];
    if (listed->name.size == 0 || listed->kind == LOPE_SYMBOL_FILE || listed->is_dynamic)
      continue;
    /* Every link supplies the memory, the table and the stack pointer that an object imports. */
    if (is_wasm && listed->is_undefined && listed->kind == LOPE_SYMBOL_OTHER)
      continue;
    lope_symbol symbol = {listed->name, listed->size, !listed->is_undefined,
                          listed->binding != LOPE_BINDING_LOCAL,
                          listed->kind == LOPE_SYMBOL_FUNCTION};
    frame place = {listed->section, listed->address, 0};
    const frame *entry = symbol.function && frame_count > 0
                             ? bsearch(&place, frames.data, frame_count, sizeof place, by_place)
                             : NULL;
    symbol.size += entry ? entry->size : 0;
    visitor->symbol(visitor->context, &symbol);
  }
  lope_buffer_free(&frames);
}

lope_status lope_object_read(lope_object_size *out, lope_bytes object,
                             const lope_object_visitor *visitor, lope_error *err) {
  *out = (lope_object_size){0};
  bool wants_symbols = visitor && visitor->symbol;
  lope_layout layout;
  lope_status status = read_layout(&layout, object, !wants_symbols, err);
  if (status != LOPE_OK)
    return status;

  bool is_wasm = object.data[0] == '\0';
  for (size_t i = 0; i < layout.section_count; i++) {
    const lope_layout_section *section = &layout.sections[i];
    if (!section->has_contents)
      continue;
    *(section->is_code || !section->is_writable ? &out->text : &out->data) += section->size;
    if (visitor && visitor->section && !is_wasm)
      visitor->section(visitor->context, section->name, section->contents, section->is_code);
  }
  if (wants_symbols)
    visit_symbols(&layout, is_wasm, visitor);
  lope_layout_free(&layout);
  return LOPE_OK;
}
