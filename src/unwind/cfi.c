#include "unwind/cfi.h"

#include "base/dwarf_number.h"
#include <dwarf.h>

enum {
    REMEMBERED_LIMIT = 16,
    USUAL_WORK = 4096, /* instructions for one address */
    EXCESS_WORK_LIMIT = 1 << 27,

    PRIMARY_OPERAND = 0x3f,
    CFA_NEGATE_RA_STATE_WITH_PC = 0x2c, /* older headers lack it */

    /* After the machine's registers, a row has these. */
    COLUMN_RETURN = REGISTER_LIMIT, /* if the return address is not in one of them */
    COLUMN_IGNORED,                 /* for every other register, whatever its number */
    COLUMN_COUNT,

    STATED_UNDEFINED = 1 /* as the offset of a RECIPE_UNKNOWN */
};

/* The CFA's register and offset outlast an expression: assembly relies on that, as GCC allows. */
struct row {
    uint64_t cfa_register;
    uint64_t cfa_offset;
    struct recipe cfa_expression;
    struct recipe columns[COLUMN_COUNT];
};

struct interpreter {
    const struct machine *machine;
    const struct frame_section *section;
    const struct frame_entry *entry;
    struct frame_bytes code;
    uint64_t address; /* where the row begins */
    uint64_t work;
    struct row row;
    struct row initial;
    struct row *remembered;
    size_t remembered_count;
};

static struct recipe recipe_with_offset(enum recipe_kind kind, uint64_t base, uint64_t offset)
{
    if ((int64_t)offset != (int32_t)offset)
        return recipe_of(RECIPE_UNKNOWN, 0, 0);
    return recipe_of(kind, (unsigned)base, (int32_t)offset);
}

static struct recipe recipe_from_register(uint64_t number, uint64_t offset)
{
    return number < REGISTER_LIMIT ? recipe_with_offset(RECIPE_SUM, number, offset)
                                   : recipe_of(RECIPE_UNKNOWN, 0, 0);
}

static uint64_t read_unsigned(struct interpreter *state)
{
    return read_leb128(&state->code.cursor, false);
}

static uint64_t read_scaled(struct interpreter *state, bool is_signed)
{
    return read_leb128(&state->code.cursor, is_signed) * state->entry->data_unit;
}

static struct recipe read_expression(struct interpreter *state, enum recipe_kind kind)
{
    uint64_t size = read_unsigned(state);
    const uint8_t *expression = cursor_take(&state->code.cursor, size);
    if (size > UINT16_MAX)
        return recipe_of(RECIPE_UNKNOWN, 0, 0);
    return (struct recipe){
        .kind = (uint8_t)kind, .expression = expression, .expression_size = (uint16_t)size};
}

static size_t column_of(const struct interpreter *state, uint64_t number)
{
    if (number < state->machine->register_count)
        return number;
    return number == state->entry->return_column ? COLUMN_RETURN : COLUMN_IGNORED;
}

/* For the instructions whose first operand is the register that they give a recipe for. */
static bool define_register(struct interpreter *state, uint8_t opcode, uint64_t number)
{
    size_t column = column_of(state, number);
    struct recipe *recipe = &state->row.columns[column];
    switch (opcode) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        *recipe = recipe_with_offset(RECIPE_LOAD, BASE_CFA,
                                     read_scaled(state, opcode == DW_CFA_offset_extended_sf));
        return true;
    case DW_CFA_GNU_negative_offset_extended:
        *recipe = recipe_with_offset(RECIPE_LOAD, BASE_CFA, -read_scaled(state, false));
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        *recipe = recipe_with_offset(RECIPE_SUM, BASE_CFA,
                                     read_scaled(state, opcode == DW_CFA_val_offset_sf));
        return true;
    case DW_CFA_restore_extended:
        *recipe = state->initial.columns[column];
        return true;
    case DW_CFA_undefined:
        *recipe = recipe_of(RECIPE_UNKNOWN, 0, STATED_UNDEFINED);
        return true;
    case DW_CFA_same_value:
        *recipe = recipe_of(RECIPE_UNCHANGED, 0, 0);
        return true;
    case DW_CFA_register:
        *recipe = recipe_from_register(read_unsigned(state), 0);
        return true;
    case DW_CFA_expression:
        *recipe = read_expression(state, RECIPE_EXPRESSION_LOAD);
        return true;
    case DW_CFA_val_expression:
        *recipe = read_expression(state, RECIPE_EXPRESSION_VALUE);
        return true;
    default:
        return false;
    }
}

static void define_cfa(struct interpreter *state, uint8_t opcode)
{
    struct row *row = &state->row;
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
        opcode == DW_CFA_def_cfa_register) {
        row->cfa_register = read_unsigned(state);
        row->cfa_expression = recipe_of(RECIPE_UNCHANGED, 0, 0);
    }
    if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
        row->cfa_offset = read_unsigned(state);
    else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
        row->cfa_offset = read_scaled(state, true);
    else if (opcode == DW_CFA_def_cfa_expression)
        row->cfa_expression = read_expression(state, RECIPE_EXPRESSION_VALUE);
}

static bool advance(struct interpreter *state, uint64_t units)
{
    uint64_t distance;
    return !__builtin_mul_overflow(units, state->entry->code_unit, &distance) &&
           !__builtin_add_overflow(state->address, distance, &state->address);
}

static bool execute(struct interpreter *state, uint8_t opcode)
{
    switch (opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc ... DW_CFA_advance_loc + PRIMARY_OPERAND:
        return advance(state, opcode & PRIMARY_OPERAND);
    case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
        return advance(
            state, read_integer(&state->code.cursor, 1U << (opcode - DW_CFA_advance_loc1), false));
    case DW_CFA_set_loc:
        state->address = frame_address_read(state->section, &state->code,
                                            state->entry->pointer_encoding, state->entry->start);
        return true;
    case DW_CFA_offset ... DW_CFA_offset + PRIMARY_OPERAND:
        return define_register(state, DW_CFA_offset_extended, opcode & PRIMARY_OPERAND);
    case DW_CFA_restore ... DW_CFA_restore + PRIMARY_OPERAND:
        return define_register(state, DW_CFA_restore_extended, opcode & PRIMARY_OPERAND);
    case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(state, opcode);
        return true;
    case DW_CFA_remember_state:
        if (state->remembered_count == REMEMBERED_LIMIT)
            return false;
        state->remembered[state->remembered_count++] = state->row;
        return true;
    case DW_CFA_restore_state:
        if (state->remembered_count == 0)
            return false;
        state->row = state->remembered[--state->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(state);
        return true;
    case DW_CFA_AARCH64_negate_ra_state:
    case CFA_NEGATE_RA_STATE_WITH_PC:
        /* The unwinder strips a signature from whichever return address has one. */
        return state->machine->signs_return_addresses;
    default:
        return define_register(state, opcode, read_unsigned(state));
    }
}

static bool run(struct interpreter *state, struct frame_bytes code, uint64_t goal,
                uint64_t work_limit)
{
    state->code = code;
    while (state->code.cursor.remaining && state->address <= goal)
        if (++state->work > work_limit || !execute(state, cursor_u8(&state->code.cursor)))
            return false;
    return !state->code.cursor.overrun;
}

static void conclude(const struct interpreter *state, struct frame_rule *rule)
{
    const struct row *row = &state->row;
    const struct frame_entry *entry = state->entry;
    rule->cfa = row->cfa_expression.kind == RECIPE_UNCHANGED
                    ? recipe_from_register(row->cfa_register, row->cfa_offset)
                    : row->cfa_expression;
    memcpy(rule->registers, row->columns, sizeof rule->registers);
    struct recipe caller = row->columns[column_of(state, entry->return_column)];
    rule->return_address =
        caller.kind == RECIPE_UNCHANGED ? recipe_from_register(entry->return_column, 0) : caller;
    rule->kind = entry->is_signal ? RULE_SIGNAL : RULE_RECIPES;
    rule->is_entered = entry->is_signal;
    if (caller.kind == RECIPE_UNKNOWN && caller.offset == STATED_UNDEFINED)
        rule->kind = RULE_ROOT;
    /* By definition, the caller's stack pointer is the CFA. */
    struct recipe *stack = &rule->registers[state->machine->stack_pointer];
    if (stack->kind == RECIPE_UNKNOWN && stack->offset == STATED_UNDEFINED)
        *stack = recipe_of(RECIPE_UNCHANGED, 0, 0);
}

bool cfi_describe(struct frame_table *table, uint64_t address, const struct machine *machine,
                  struct frame_rule *rule)
{
    struct frame_entry entry;
    if (!frame_table_find(table, address, &entry))
        return false;
    struct row remembered[REMEMBERED_LIMIT];
    struct interpreter state = {machine,
                                &table->section,
                                &entry,
                                .address = entry.start,
                                .row.cfa_register = REGISTER_LIMIT,
                                .remembered = remembered};
    uint64_t work_limit = table->excess_work < EXCESS_WORK_LIMIT ? UINT64_MAX : USUAL_WORK;
    bool is_sound = run(&state, entry.initial_instructions, address, work_limit);
    state.initial = state.row;
    is_sound = is_sound && run(&state, entry.instructions, address, work_limit);
    table->excess_work += state.work - MINIMUM(state.work, USUAL_WORK);
    if (is_sound)
        conclude(&state, rule);
    return is_sound;
}
