/* The header of a unit's line program, in DWARF 2 to 5. */
#pragma once

#include "base/dwarf_number.h"
#include "base/vector.h"
#include <gelf.h>

struct line_sections {
    struct cursor programs;     /* .debug_line */
    struct cursor line_strings; /* .debug_line_str */
    struct cursor strings;      /* .debug_str */
};

/* Of a file that libdw has opened, and so has unpacked. */
struct line_sections line_sections_of(Elf *elf);

struct line_path {
    const char *name; /* NULL for entry 0 before DWARF 5 */
    uint64_t folder;
    const char *whole; /* for the header's user to fill */
};

struct line_paths {
    VECTOR(struct line_path) list;
};

/* All zeros is a unit with no lines. */
struct line_header {
    struct cursor program;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts; /* from opcode 1 */
    struct line_paths folders;
    struct line_paths files;
};

/* A malformed header gives an empty program. */
MUST_USE struct pevkit_error *line_header_read(const struct line_sections *sections,
                                               uint64_t offset, struct line_header *header);
void line_header_deinit(struct line_header *header);
