#include "unwind/expression.h"

#include <dwarf.h>

enum {
    DEPTH_LIMIT = 16
};

/* A failure is remembered, so that the caller checks once. */
struct operands {
    uint64_t values[DEPTH_LIMIT];
    size_t depth;
    bool failed;
};

static void push(struct operands *operands, uint64_t value)
{
    if (operands->depth == DEPTH_LIMIT)
        operands->failed = true;
    else
        operands->values[operands->depth++] = value;
}

static uint64_t peek(struct operands *operands, size_t below_top)
{
    if (below_top < operands->depth)
        return operands->values[operands->depth - 1 - below_top];
    operands->failed = true;
    return 0;
}

static uint64_t pop(struct operands *operands)
{
    uint64_t top = peek(operands, 0);
    operands->depth -= operands->depth > 0;
    return top;
}

static uint64_t combine(uint8_t atom, uint64_t left, uint64_t right, bool *failed)
{
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    default:
        *failed = true;
        return 0;
    }
}

static void push_register(struct operands *operands, const struct expression_context *context,
                          uint64_t number, uint64_t offset)
{
    uint64_t value = context->pc;
    if (number != context->pc_register && !register_get(context->registers, number, &value))
        operands->failed = true;
    push(operands, value + offset);
}

static void execute(const Dwarf_Op *operation, const struct expression_context *context,
                    struct operands *operands)
{
    uint64_t value = 0;
    switch (operation->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(operands, (uint64_t)operation->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(operands, operation->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(operands, context, (uint64_t)operation->atom - DW_OP_breg0,
                      operation->number);
        break;
    case DW_OP_bregx:
        push_register(operands, context, operation->number, operation->number2);
        break;
    case DW_OP_call_frame_cfa:
        operands->failed |= !context->cfa;
        push(operands, context->cfa ? *context->cfa : 0);
        break;
    case DW_OP_deref:
        operands->failed |= !stack_read(context->stack, pop(operands), &value);
        push(operands, value);
        break;
    case DW_OP_plus_uconst:
        push(operands, pop(operands) + operation->number);
        break;
    case DW_OP_dup:
    case DW_OP_over:
        push(operands, peek(operands, operation->atom == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(operands);
        break;
    default:
        value = pop(operands);
        value = combine(operation->atom, pop(operands), value, &operands->failed);
        push(operands, value);
    }
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count,
                         const struct expression_context *context, uint64_t *result)
{
    struct operands operands = {0};
    for (size_t i = 0; i < count && !operands.failed; i++)
        execute(&operations[i], context, &operands);
    *result = pop(&operands);
    return !operands.failed;
}
