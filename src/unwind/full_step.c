#include "unwind/full_step.h"

#include "unwind/expression.h"

/* The recipe's value, or for a load its address. */
static bool compute(const struct recipe *recipe, const struct expression_context *context,
                    uint64_t *result)
{
    if (recipe->expression)
        return expression_evaluate(cursor_over(recipe->expression, recipe->expression_size),
                                   context, result);
    if (recipe->kind != RECIPE_SUM && recipe->kind != RECIPE_LOAD)
        return false;
    if (recipe->base == BASE_CFA && context->cfa)
        *result = *context->cfa;
    else if (!register_get(context->registers, recipe->base, result))
        return false;
    *result += (uint64_t)(int64_t)recipe->offset;
    return true;
}

static bool is_load(const struct recipe *recipe)
{
    return recipe->kind == RECIPE_LOAD || recipe->kind == RECIPE_EXPRESSION_LOAD;
}

static bool follow(const struct recipe *recipe, const struct expression_context *context,
                   uint64_t *value)
{
    return compute(recipe, context, value) &&
           (!is_load(recipe) || stack_read(context->stack, *value, value));
}

/*
 * Compilers do not mark a register as restored when an epilogue pops it. In a realigned frame, GCC
 * even goes on saying that it is saved where the frame pointer points, which is by then elsewhere.
 */
static bool was_popped(const struct recipe *recipe, const struct expression_context *context,
                       const struct machine *machine)
{
    uint64_t slot;
    uint64_t stack_pointer;
    if (!is_load(recipe) || !compute(recipe, context, &slot) ||
        !register_get(context->registers, machine->stack_pointer, &stack_pointer))
        return false;
    return slot < stack_pointer || (recipe->expression && slot >= *context->cfa);
}

bool full_step(const struct machine *machine, const struct stack_copy *stack,
               const struct stack_frame *frame, const struct frame_rule *rule,
               struct register_set *registers, uint64_t *return_address)
{
    struct expression_context context = {.registers = registers,
                                         .stack = stack,
                                         .pc_register = machine->register_count,
                                         .pc = frame->address};
    uint64_t cfa;
    if (!follow(&rule->cfa, &context, &cfa))
        return false;
    context.cfa = &cfa;
    if (!follow(&rule->return_address, &context, return_address))
        return false;

    struct register_set caller = *registers;
    register_put(&caller, machine->stack_pointer, cfa);
    for (unsigned number = 0; number < machine->register_count; number++) {
        const struct recipe *recipe = &rule->registers[number];
        if (recipe->kind == RECIPE_UNCHANGED ||
            (!frame->is_return_address && rule->kind != RULE_SIGNAL &&
             was_popped(recipe, &context, machine)))
            continue;
        uint64_t value;
        if (follow(recipe, &context, &value))
            register_put(&caller, number, value);
        else
            caller.known &= ~(UINT32_C(1) << number);
    }
    if (rule->kind != RULE_SIGNAL && machine->link_register != NO_LINK_REGISTER)
        caller.known &= ~(UINT32_C(1) << machine->link_register);
    *registers = caller;
    return true;
}
