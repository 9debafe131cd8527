#include "symbol/line_header.h"

#include "symbol/elf_section.h"
#include <dwarf.h>

struct header_reader {
    const struct line_sections *sections;
    struct cursor cursor;
    bool has_long_offsets;
};

static struct cursor section_named(Elf *elf, const char *name, const char *old_compressed_name)
{
    struct elf_section section;
    if (elf_section_find(elf, name, &section) ||
        elf_section_find(elf, old_compressed_name, &section))
        if (!(section.header.sh_flags & SHF_COMPRESSED))
            return elf_section_bytes(&section);
    return cursor_over(NULL, 0);
}

struct line_sections line_sections_of(Elf *elf)
{
    return (struct line_sections){section_named(elf, ".debug_line", ".zdebug_line"),
                                  section_named(elf, ".debug_line_str", ".zdebug_line_str"),
                                  section_named(elf, ".debug_str", ".zdebug_str")};
}

void line_header_deinit(struct line_header *header)
{
    vector_deinit(&header->folders.list);
    vector_deinit(&header->files.list);
}

static uint64_t read_offset(struct header_reader *reader)
{
    return reader->has_long_offsets ? cursor_u64(&reader->cursor) : cursor_u32(&reader->cursor);
}

static const char *string_at(struct cursor section, uint64_t offset)
{
    return cursor_take(&section, offset) ? cursor_string(&section) : NULL;
}

/* A string goes to `name` and a number to `folder`. */
static struct line_path read_field(struct header_reader *reader, uint64_t form)
{
    struct cursor *cursor = &reader->cursor;
    struct line_path field = {0};
    switch (form) {
    case DW_FORM_string:
        field.name = cursor_string(cursor);
        break;
    case DW_FORM_line_strp:
        field.name = string_at(reader->sections->line_strings, read_offset(reader));
        break;
    case DW_FORM_strp:
        field.name = string_at(reader->sections->strings, read_offset(reader));
        break;
    case DW_FORM_udata:
        field.folder = read_leb128(cursor, false);
        break;
    case DW_FORM_data1:
        field.folder = cursor_u8(cursor);
        break;
    case DW_FORM_data2:
        field.folder = cursor_u16(cursor);
        break;
    case DW_FORM_data4:
        field.folder = cursor_u32(cursor);
        break;
    case DW_FORM_data8:
        field.folder = cursor_u64(cursor);
        break;
    case DW_FORM_data16:
        cursor_take(cursor, 16);
        break;
    case DW_FORM_block:
        cursor_take(cursor, read_leb128(cursor, false));
        break;
    default:
        cursor_take(cursor, UINT64_MAX);
    }
    return field;
}

/* From DWARF 5, a list begins by describing the fields of its entries. */
static struct pevkit_error *read_described_paths(struct header_reader *reader,
                                                 struct line_paths *paths)
{
    uint8_t field_count = cursor_u8(&reader->cursor);
    struct cursor description = reader->cursor;
    for (unsigned i = 0; i < 2U * field_count; i++)
        read_leb128(&reader->cursor, false);
    uint64_t count = read_leb128(&reader->cursor, false);
    for (uint64_t i = 0; i < count && field_count > 0 && !reader->cursor.overrun; i++) {
        struct line_path path = {0};
        struct cursor fields = description;
        for (unsigned j = 0; j < field_count; j++) {
            uint64_t meaning = read_leb128(&fields, false);
            struct line_path field = read_field(reader, read_leb128(&fields, false));
            if (meaning == DW_LNCT_path)
                path.name = field.name;
            else if (meaning == DW_LNCT_directory_index)
                path.folder = field.folder;
        }
        TRY(vector_push(&paths->list, path));
    }
    return NULL;
}

static struct pevkit_error *read_plain_paths(struct cursor *cursor, bool are_files,
                                             struct line_paths *paths)
{
    TRY(vector_extend_to(&paths->list, 1));
    for (struct line_path path = {0}; *(path.name = cursor_string(cursor));) {
        if (are_files) {
            path.folder = read_leb128(cursor, false);
            read_leb128(cursor, false); /* time */
            read_leb128(cursor, false); /* size */
        }
        TRY(vector_push(&paths->list, path));
    }
    return NULL;
}

struct pevkit_error *line_header_read(const struct line_sections *sections, uint64_t offset,
                                      struct line_header *header)
{
    struct header_reader reader = {sections, sections->programs, false};
    struct cursor *cursor = &reader.cursor;
    cursor_take(cursor, offset);
    uint64_t size = cursor_u32(cursor);
    reader.has_long_offsets = size == UINT32_MAX;
    *cursor = cursor_split(cursor, reader.has_long_offsets ? cursor_u64(cursor) : size);
    uint16_t version = cursor_u16(cursor);
    if (version < 2 || version > 5)
        return NULL;
    if (version >= 5)
        cursor_u16(cursor); /* the sizes of addresses and segment selectors */
    uint64_t header_size = read_offset(&reader);
    struct cursor program = *cursor;
    *cursor = cursor_split(&program, header_size);

    header->instruction_size = cursor_u8(cursor);
    if (version >= 4)
        cursor_u8(cursor); /* operations in an instruction */
    cursor_u8(cursor);     /* whether rows are statements by default */
    header->line_base = (int8_t)cursor_u8(cursor);
    header->line_range = cursor_u8(cursor);
    header->opcode_base = cursor_u8(cursor);
    header->operand_counts = cursor_take(cursor, (uint64_t)header->opcode_base - 1);
    if (version >= 5) {
        TRY(read_described_paths(&reader, &header->folders));
        TRY(read_described_paths(&reader, &header->files));
    } else {
        TRY(read_plain_paths(cursor, false, &header->folders));
        TRY(read_plain_paths(cursor, true, &header->files));
    }
    if (!cursor->overrun && header->line_range > 0)
        header->program = program;
    return NULL;
}
