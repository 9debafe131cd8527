#include "unwind/expression.h"

#include "base/dwarf_number.h"
#include <dwarf.h>

enum {
    DEPTH_LIMIT = 16,
    STEP_LIMIT = 256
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
    case DW_OP_div:
        *failed |= right == 0;
        return right + 1 > 1 ? (uint64_t)((int64_t)left / (int64_t)right) : -left;
    case DW_OP_mod:
        *failed |= right == 0;
        return right ? left % right : 0;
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
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> MINIMUM(right, 63));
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

/* The signed forms have the odd numbers. */
static uint64_t read_constant(struct cursor *code, uint8_t atom)
{
    if (atom >= DW_OP_constu)
        return read_leb128(code, atom & 1);
    return read_integer(code, 1U << (atom - DW_OP_const1u) / 2, atom & 1);
}

static void dereference(struct operands *operands, const struct stack_copy *stack, size_t size)
{
    struct cursor memory = cursor_over(stack->bytes, stack->size);
    cursor_take(&memory, pop(operands) - stack->start);
    push(operands, read_integer(&memory, size, false));
    operands->failed |= memory.overrun;
}

/* Puts the top value below the next `count`. */
static void bury(struct operands *operands, size_t count)
{
    uint64_t top = peek(operands, 0);
    peek(operands, count);
    if (operands->failed)
        return;
    uint64_t *place = &operands->values[operands->depth - 1 - count];
    memmove(place + 1, place, count * sizeof *place);
    *place = top;
}

static void execute(uint8_t atom, struct cursor *code, const struct expression_context *context,
                    struct operands *operands)
{
    uint64_t value = 0;
    switch (atom) {
    case DW_OP_nop:
        break;
    case DW_OP_lit0 ... DW_OP_lit31:
        push(operands, (uint64_t)atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(operands, read_constant(code, atom));
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
    case DW_OP_bregx:
        value = atom == DW_OP_bregx ? read_leb128(code, false) : (uint64_t)atom - DW_OP_breg0;
        push_register(operands, context, value, read_leb128(code, true));
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(operands, context->stack, atom == DW_OP_deref ? WORD_SIZE : cursor_u8(code));
        break;
    case DW_OP_plus_uconst:
        push(operands, pop(operands) + read_leb128(code, false));
        break;
    case DW_OP_abs:
    case DW_OP_neg:
        value = pop(operands);
        push(operands, atom == DW_OP_neg || (int64_t)value < 0 ? -value : value);
        break;
    case DW_OP_not:
        push(operands, ~pop(operands));
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(operands, peek(operands, atom == DW_OP_pick ? cursor_u8(code) : atom == DW_OP_over));
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        bury(operands, atom == DW_OP_rot ? 2 : 1);
        break;
    case DW_OP_drop:
        pop(operands);
        break;
    default:
        value = pop(operands);
        value = combine(atom, pop(operands), value, &operands->failed);
        push(operands, value);
    }
}

static void branch(struct cursor *code, struct cursor expression, bool is_taken)
{
    uint64_t distance = read_integer(code, sizeof(int16_t), true);
    if (!is_taken || code->overrun)
        return;
    cursor_take(&expression, expression.remaining - code->remaining + distance);
    *code = expression;
}

bool expression_evaluate(struct cursor expression, const struct expression_context *context,
                         uint64_t *result)
{
    struct operands operands = {0};
    if (context->cfa)
        push(&operands, *context->cfa);
    struct cursor code = expression;
    for (size_t step = 0; step < STEP_LIMIT && code.remaining && !operands.failed; step++) {
        uint8_t atom = cursor_u8(&code);
        if (atom == DW_OP_skip || atom == DW_OP_bra)
            branch(&code, expression, atom == DW_OP_skip || pop(&operands));
        else
            execute(atom, &code, context, &operands);
    }
    *result = pop(&operands);
    return !operands.failed && !code.overrun && !code.remaining;
}
