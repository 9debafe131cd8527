#include "symbol/go_functions.h"

#include "base/cursor.h"

#define MAGIC_OF_GO_1_18 0xfffffff0U
#define MAGIC_OF_GO_1_20 0xfffffff1U

struct go_header {
    uint32_t magic;
    uint8_t unused[3];
    uint8_t pointer_size;
    uint64_t function_count;
    uint64_t file_count;
    uint64_t text_start;
    uint64_t names_offset;
    uint64_t other_offsets[3];
    uint64_t functions_offset;
};

/* One more follows the last function's, to give its end. */
struct go_entry {
    uint32_t start;
    uint32_t details_offset;
};

static struct cursor from_offset(struct cursor bytes, uint64_t offset)
{
    cursor_take(&bytes, offset);
    return bytes;
}

/* Where the start is left to the loader, it is that of .text, unless C code shares the section. */
static uint64_t find_text_start(const struct object *object, const struct go_header *header,
                                struct cursor functions)
{
    const uint64_t most_padding = 64;
    GElf_Shdr text;
    if (header->text_start || !gelf_getshdr(object_find_section(object, ".text"), &text))
        return header->text_start;
    cursor_take_array(&functions, header->function_count, sizeof(struct go_entry));
    return text.sh_size - cursor_u32(&functions) <= most_padding ? text.sh_addr : 0;
}

struct pevkit_error *go_functions_read(struct object *object, struct symbol_table *table)
{
    Elf_Scn *section = object_find_section(object, ".gopclntab")
                           ?: object_find_section(object, ".data.rel.ro.gopclntab");
    const Elf_Data *data = object_section_data(object, section);
    if (!data)
        return NULL;
    const struct cursor all = cursor_over(data->d_buf, data->d_size);
    struct cursor start = all;
    struct go_header header;
    cursor_copy(&start, &header, sizeof header);
    if ((header.magic != MAGIC_OF_GO_1_18 && header.magic != MAGIC_OF_GO_1_20) ||
        header.pointer_size != sizeof(uint64_t))
        return NULL;
    struct cursor names = from_offset(all, header.names_offset);
    const uint8_t *last_end = names.remaining ? memrchr(names.position, 0, names.remaining) : NULL;
    const struct cursor functions = from_offset(all, header.functions_offset);
    uint64_t text_start = find_text_start(object, &header, functions);
    struct cursor entries = functions;
    struct go_entry next;
    cursor_copy(&entries, &next, sizeof next);
    for (uint64_t i = 0; last_end && text_start && i < header.function_count; i++) {
        struct go_entry entry = next;
        cursor_copy(&entries, &next, sizeof next);
        struct cursor details = from_offset(functions, entry.details_offset + sizeof entry.start);
        uint32_t name = cursor_u32(&details);
        if (details.overrun || next.start < entry.start || name >= last_end - names.position ||
            entries.overrun)
            break;
        TRY(symbol_table_add(table,
                             (struct symbol){(const char *)names.position + name,
                                             text_start + entry.start, next.start - entry.start}));
    }
    return NULL;
}
