#include "unwind/cfi.h"

#include "object/libdw.h"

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

static struct recipe recipe_from_expression(enum recipe_kind kind, const Dwarf_Op *operations,
                                            size_t count)
{
    if (count == 0 || count > UINT8_MAX)
        return recipe_of(RECIPE_UNKNOWN, 0, 0);
    return (struct recipe){
        .kind = (uint8_t)kind, .operations = operations, .operation_count = (uint8_t)count};
}

static struct recipe cfa_recipe(Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count;
    if (libdw.dwarf_frame_cfa(frame, &operations, &count) != 0)
        return recipe_of(RECIPE_UNKNOWN, 0, 0);
    /* Only this form is stored in the frame, which is about to be freed. */
    if (count == 1 && operations[0].atom == DW_OP_bregx)
        return recipe_from_register(operations[0].number, operations[0].number2);
    return recipe_from_expression(RECIPE_EXPRESSION_VALUE, operations, count);
}

/*
 * libdw does not tell "undefined" from "never mentioned", so both count as unchanged, as they do
 * when exceptions are thrown. `is_undefined` says that it was one of the two.
 */
static struct recipe register_recipe(Dwarf_Frame *frame, int number, bool *is_undefined)
{
    Dwarf_Op simple[3];
    Dwarf_Op *operations;
    size_t count;
    *is_undefined = false;
    if (libdw.dwarf_frame_register(frame, number, simple, &operations, &count) != 0)
        return recipe_of(RECIPE_UNKNOWN, 0, 0);
    if (count == 0) {
        *is_undefined = operations != NULL;
        return recipe_of(RECIPE_UNCHANGED, 0, 0);
    }
    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    if (operations != simple)
        return recipe_from_expression(is_value ? RECIPE_EXPRESSION_VALUE : RECIPE_EXPRESSION_LOAD,
                                      operations, count);
    if (simple[0].atom == DW_OP_regx)
        return recipe_from_register(simple[0].number, 0);
    return recipe_with_offset(is_value ? RECIPE_SUM : RECIPE_LOAD, BASE_CFA,
                              count > 1 ? simple[1].number : 0);
}

bool cfi_describe(Dwarf_CFI *cfi, uint64_t address, const struct machine *machine,
                  struct frame_rule *rule)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!cfi || libdw.dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;
    bool is_signal = false;
    bool is_undefined;
    int return_column = libdw.dwarf_frame_info(frame, NULL, NULL, &is_signal);
    rule->cfa = cfa_recipe(frame);
    for (int number = 0; number < machine->register_count; number++)
        rule->registers[number] = register_recipe(frame, number, &is_undefined);
    rule->return_address = register_recipe(frame, return_column, &is_undefined);
    if (rule->return_address.kind == RECIPE_UNCHANGED)
        rule->return_address = recipe_from_register((uint64_t)return_column, 0);
    rule->kind = is_signal ? RULE_SIGNAL : RULE_RECIPES;
    rule->is_entered = is_signal;
    if (is_undefined && return_column != machine->stack_pointer)
        rule->kind = RULE_ROOT;
    return true;
}
