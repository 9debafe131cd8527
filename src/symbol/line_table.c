#include "symbol/line_table.h"

#include "base/arena.h"
#include "base/buffer.h"
#include "symbol/debug_entry.h"

enum {
    ROWS_IN_A_BLOCK = 32
};

/* The registers of DWARF's line machine that matter here, and its place in the program. */
struct line_state {
    const uint8_t *position;
    uint64_t address;
    uint32_t file;
    uint32_t line;
};

/* Rows are not kept: a lookup runs the program on from the first row of the address's block. */
struct line_table {
    struct line_header header;
    const char *build_folder;
    VECTOR(struct line_state) first_rows;
    struct range_map blocks; /* to their first rows */
    struct arena paths;
};

enum step {
    STEP_ROW,
    STEP_END_OF_SEQUENCE,
    STEP_END_OF_PROGRAM
};

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    line_header_deinit(&table->header);
    vector_deinit(&table->first_rows);
    range_map_deinit(&table->blocks);
    arena_deinit(&table->paths);
    free(table);
}

/* Says whether it ends a sequence. */
static bool run_extended(struct cursor *program, struct line_state *state)
{
    struct cursor operands = cursor_split(program, read_leb128(program, false));
    uint8_t opcode = cursor_u8(&operands);
    if (opcode == DW_LNE_set_address)
        state->address = operands.remaining == 4 ? cursor_u32(&operands) : cursor_u64(&operands);
    return opcode == DW_LNE_end_sequence;
}

static void run_standard(const struct line_header *header, uint8_t opcode, struct cursor *program,
                         struct line_state *state)
{
    switch (opcode) {
    case DW_LNS_advance_pc:
        state->address += read_leb128(program, false) * header->instruction_size;
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)read_leb128(program, true);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)read_leb128(program, false);
        break;
    case DW_LNS_const_add_pc:
        state->address += (uint64_t)((255U - header->opcode_base) / header->line_range) *
                          header->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_u16(program);
        break;
    default:
        for (unsigned i = 0; i < header->operand_counts[opcode - 1]; i++)
            read_leb128(program, false);
    }
}

static enum step run_to_next_row(const struct line_header *header, struct line_state *state)
{
    const uint8_t *end = header->program.position + header->program.remaining;
    struct cursor program = cursor_over(state->position, (size_t)(end - state->position));
    enum step step = STEP_END_OF_PROGRAM;
    while (step == STEP_END_OF_PROGRAM && program.remaining > 0) {
        uint8_t opcode = cursor_u8(&program);
        if (opcode >= header->opcode_base) {
            unsigned special = (unsigned)(opcode - header->opcode_base);
            state->address += (uint64_t)(special / header->line_range) * header->instruction_size;
            state->line += (uint32_t)header->line_base + special % header->line_range;
            step = STEP_ROW;
        } else if (opcode == DW_LNS_copy) {
            step = STEP_ROW;
        } else if (opcode != 0) {
            run_standard(header, opcode, &program, state);
        } else if (run_extended(&program, state)) {
            step = STEP_END_OF_SEQUENCE;
        }
    }
    state->position = end - program.remaining;
    return step;
}

/* Moves `position` past one sequence, which is a run of rows with rising addresses. */
static struct pevkit_error *index_sequence(struct line_table *table, const uint8_t **position)
{
    struct line_state state = {.position = *position, .file = 1, .line = 1};
    enum step step = run_to_next_row(&table->header, &state);
    uint64_t sequence_start = state.address;
    while (step == STEP_ROW) {
        struct line_state first = state;
        for (int i = 0; i < ROWS_IN_A_BLOCK && step == STEP_ROW; i++)
            step = run_to_next_row(&table->header, &state);
        if (is_discarded(sequence_start, state.address) || first.address >= state.address)
            continue;
        TRY(range_map_add(&table->blocks, first.address, state.address, table->first_rows.count));
        TRY(vector_push(&table->first_rows, first));
    }
    *position = state.position;
    return NULL;
}

struct pevkit_error *line_table_create(const struct line_sections *sections, uint64_t offset,
                                       const char *build_folder, struct line_table **table)
{
    TRY_ALLOC(*table = calloc(1, sizeof **table));
    (*table)->build_folder = build_folder;
    TRY(line_header_read(sections, offset, &(*table)->header));
    struct cursor program = (*table)->header.program;
    for (const uint8_t *position = program.position;
         (size_t)(position - program.position) < program.remaining;)
        TRY(index_sequence(*table, &position));
    return range_map_finish(&(*table)->blocks);
}

static void append_component(struct buffer *path, const char *component)
{
    if (!component || !*component)
        return;
    if (component[0] == '/')
        path->size = 0;
    else if (path->size > 0)
        buffer_append_text(path, "/");
    buffer_append_text(path, component);
}

struct pevkit_error *line_table_file(struct line_table *table, uint64_t number, const char **path)
{
    *path = NULL;
    if (number >= table->header.files.list.count)
        return NULL;
    struct line_path *file = &table->header.files.list.items[number];
    const struct line_paths *folders = &table->header.folders;
    if (!file->whole && file->name && file->folder < folders->list.count) {
        AUTO(buffer) struct buffer whole = {0};
        const char *folder = folders->list.items[file->folder].name;
        /* Folder 0 is the build folder itself. */
        if (file->folder != 0 || !folder)
            append_component(&whole, table->build_folder);
        append_component(&whole, folder);
        append_component(&whole, file->name);
        TRY(buffer_status(&whole));
        TRY_ALLOC(file->whole = arena_copy(&table->paths, whole.bytes, whole.size));
    }
    *path = file->whole;
    return NULL;
}

struct pevkit_error *line_table_find(struct line_table *table, uint64_t address, const char **file,
                                     uint32_t *line)
{
    const struct range *block = range_map_find(&table->blocks, address);
    if (!block)
        return NULL;
    struct line_state row = table->first_rows.items[block->value];
    struct line_state next = row;
    while (run_to_next_row(&table->header, &next) == STEP_ROW && next.address <= address)
        row = next;
    *line = row.line;
    return line_table_file(table, row.file, file);
}
