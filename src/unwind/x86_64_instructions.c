#include "unwind/x86_64.h"

enum {
    ENCODED_RSP = 4,
    ENCODED_RBP = 5,
    REX_WIDE = 8,
    ESCAPED = 0x100
};

/*
 * What follows each opcode. '.': nothing. 'm': an operand. 'b': a byte. 'z': four bytes, or two
 * after 0x66. 'B', 'Z': an operand and then those. 'p': it is a prefix. '?': not understood.
 */
static const char one_byte_shapes[] = "mmmmbz??mmmmbz??"
                                      "mmmmbz??mmmmbz??"
                                      "mmmmbzp?mmmmbzp?"
                                      "mmmmbzp?mmmmbzp?"
                                      "pppppppppppppppp"
                                      "................"
                                      "???mppppzZbB????"
                                      "bbbbbbbbbbbbbbbb"
                                      "BZ?Bmmmmmmmmmmm?"
                                      "..........?.??.."
                                      "????....bz......"
                                      "bbbbbbbbzzzzzzzz"
                                      "BB..??BZ?.??????"
                                      "mmmm????mmmmmmmm"
                                      "bbbb????zz?b????"
                                      "p?pp?.mm..??..mm";
static const char two_byte_shapes[] = "?m???.???????m??"
                                      "mmmmmmmmmmmmmmmm"
                                      "????????mmmmmmmm"
                                      "?.??????m?B?????"
                                      "mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmm"
                                      "BBBBmmm.????mmmm"
                                      "zzzzzzzzzzzzzzzz"
                                      "mmmmmmmmmmmmmmmm"
                                      "??.mBm?????mBmmm"
                                      "mm?m??mmm?Bmmmmm"
                                      "mmBmBBBm........"
                                      "mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmm?";

struct decoded {
    unsigned opcode;
    unsigned rex;
    struct x86_64_operand operand;
    int32_t immediate;
};

static int32_t read_signed(struct cursor *cursor, size_t size)
{
    if (size == 1)
        return (int8_t)cursor_u8(cursor);
    return size == 2 ? (int16_t)cursor_u16(cursor) : (int32_t)cursor_u32(cursor);
}

struct x86_64_operand x86_64_read_operand(struct cursor *cursor, unsigned rex)
{
    unsigned modrm = cursor_u8(cursor);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    bool is_indexed = false;
    if (mode != 3 && base == ENCODED_RSP) {
        unsigned sib = cursor_u8(cursor);
        base = sib & 7;
        is_indexed = (sib >> 3 & 7) != ENCODED_RSP || rex & 2;
    }
    bool lacks_base = mode == 0 && base == ENCODED_RBP;
    struct x86_64_operand operand = {.reg = (modrm >> 3 & 7) | (rex & 4) << 1,
                                     .base = lacks_base || is_indexed ? X86_64_NO_BASE
                                                                      : base | (rex & 1) << 3,
                                     .is_register = mode == 3};
    if (lacks_base || mode == 1 || mode == 2)
        operand.displacement = read_signed(cursor, mode == 1 ? 1 : 4);
    return operand;
}

/* After 0x0f, or a VEX or EVEX prefix. */
static char read_escaped_opcode(struct cursor *cursor, unsigned escape, struct decoded *decoded)
{
    unsigned map = escape == 0xc4 || escape == 0x62 ? cursor_u8(cursor) & 7 : 1;
    if (escape != 0x0f)
        cursor_take(cursor, escape == 0x62 ? 2 : 1);
    uint8_t opcode = cursor_u8(cursor);
    if (map != 1)
        opcode = map == 3 ? 0x3a : 0x38;
    else if (opcode == 0x38 || opcode == 0x3a)
        cursor_u8(cursor);
    decoded->opcode = ESCAPED | opcode;
    return two_byte_shapes[opcode];
}

static bool decode(struct cursor *cursor, struct decoded *decoded)
{
    size_t wide_size = 4;
    char shape;
    while ((shape = one_byte_shapes[decoded->opcode = cursor_u8(cursor)]) == 'p') {
        decoded->rex = decoded->opcode >> 4 == 4 ? decoded->opcode : 0;
        wide_size = decoded->opcode == 0x66 ? 2 : wide_size;
    }
    unsigned opcode = decoded->opcode;
    if (opcode == 0x0f || opcode == 0x62 || opcode == 0xc4 || opcode == 0xc5)
        shape = read_escaped_opcode(cursor, opcode, decoded);
    if (shape == 'm' || shape == 'B' || shape == 'Z')
        decoded->operand = x86_64_read_operand(cursor, decoded->rex);
    /* Only "test" of this group has an immediate. */
    if ((opcode == 0xf6 || opcode == 0xf7) && (decoded->operand.reg & 7) == 0)
        shape = opcode == 0xf6 ? 'B' : 'Z';
    if (shape == 'b' || shape == 'B')
        decoded->immediate = read_signed(cursor, 1);
    else if (shape == 'z' || shape == 'Z')
        decoded->immediate = read_signed(cursor, decoded->rex & REX_WIDE ? 4 : wide_size);
    if (opcode >> 3 == 0xb8 >> 3 && decoded->rex & REX_WIDE)
        cursor_u32(cursor);
    return shape != '?' && !cursor->overrun;
}

static enum traced_register traced(unsigned encoded)
{
    if (encoded == ENCODED_RSP)
        return TRACED_STACK;
    return encoded == ENCODED_RBP ? TRACED_FRAME : TRACED_OTHER;
}

static void push(struct trace *trace, enum traced_register source)
{
    trace_store(trace, source, TRACED_STACK, -WORD_SIZE);
    trace_set(trace, TRACED_STACK, TRACED_STACK, -WORD_SIZE);
}

static void pop(struct trace *trace, enum traced_register target)
{
    trace_load(trace, target, TRACED_STACK, 0);
    trace_set(trace, TRACED_STACK, TRACED_STACK, WORD_SIZE);
}

static void move(struct trace *trace, const struct decoded *decoded)
{
    const struct x86_64_operand *operand = &decoded->operand;
    enum traced_register reg = traced(operand->reg);
    enum traced_register base = traced(operand->base);
    if (decoded->opcode == 0x89 && operand->is_register)
        trace_set(trace, base, reg, 0);
    else if (decoded->opcode == 0x89 && reg != TRACED_OTHER)
        trace_store(trace, reg, base, operand->displacement);
    else if (decoded->opcode == 0x8b && !operand->is_register)
        trace_load(trace, reg, base, operand->displacement);
    else if (decoded->opcode != 0x89)
        trace_set(trace, reg, base, operand->displacement);
}

/* Other writes to %rbp need no notice, since a function restores it before it returns. */
static void compute(struct trace *trace, const struct decoded *decoded)
{
    enum {
        ADD = 0,
        SUBTRACT = 5,
        COMPARISON = 7
    };
    const struct x86_64_operand *operand = &decoded->operand;
    bool has_immediate = decoded->opcode > 0x80;
    unsigned operation = has_immediate ? operand->reg & 7 : decoded->opcode >> 3;
    unsigned target = operand->is_register ? operand->base : X86_64_NO_BASE;
    if (!has_immediate && decoded->opcode & 2)
        target = operand->reg;
    if (target != ENCODED_RSP || operation == COMPARISON)
        return;
    bool is_known = has_immediate && (operation == ADD || operation == SUBTRACT) &&
                    decoded->immediate != INT32_MIN;
    trace_set(trace, TRACED_STACK, is_known ? TRACED_STACK : TRACED_OTHER,
              is_known && operation == SUBTRACT ? -decoded->immediate : decoded->immediate);
}

/* jmp *slot(%rip) is a tail call. A PLT's first entry has pushed two words for ld.so by then. */
static enum flow jump_indirectly(struct trace *trace)
{
    struct cursor cursor = code_cursor(trace->code, -6);
    bool follows_push = cursor_u16(&cursor) == 0x35ff;
    cursor_u32(&cursor);
    uint16_t jump = cursor_u16(&cursor);
    if (jump == 0xfff2) /* a "bnd" prefix */
        jump = (uint16_t)(cursor_u8(&cursor) << 8 | 0xff);
    if (jump != 0x25ff)
        return FLOW_UNKNOWN;
    if (follows_push)
        trace_set(trace, TRACED_STACK, TRACED_STACK, 2 * WORD_SIZE);
    pop(trace, TRACED_LINK);
    return FLOW_RETURN;
}

static enum flow execute_indirect(struct trace *trace, unsigned operation)
{
    enum {
        CALL = 2,
        JUMP = 4,
        PUSH = 6
    };
    if (operation == JUMP)
        return jump_indirectly(trace);
    if (operation == PUSH)
        push(trace, TRACED_OTHER);
    return operation == CALL ? FLOW_CALL : FLOW_NEXT;
}

static enum flow execute(struct trace *trace, const struct decoded *decoded)
{
    enum traced_register embedded = traced((decoded->opcode & 7) | (decoded->rex & 1) << 3);
    switch (decoded->opcode) {
    case 0x00 ... 0x3b:
    case 0x81:
    case 0x83:
        if (decoded->rex & REX_WIDE)
            compute(trace, decoded);
        return FLOW_NEXT;
    case 0x50 ... 0x57:
    case 0x68:
    case 0x6a:
        push(trace, embedded);
        return FLOW_NEXT;
    case 0x58 ... 0x5f:
        pop(trace, embedded);
        return embedded == TRACED_STACK ? FLOW_UNKNOWN : FLOW_NEXT;
    case 0x89:
    case 0x8b:
    case 0x8d:
        move(trace, decoded);
        return FLOW_NEXT;
    case 0xc9: /* leave */
        trace_set(trace, TRACED_STACK, TRACED_FRAME, 0);
        pop(trace, TRACED_FRAME);
        return FLOW_NEXT;
    case 0xc2:
    case 0xc3:
        pop(trace, TRACED_LINK);
        return FLOW_RETURN;
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case (ESCAPED | 0x80)...(ESCAPED | 0x8f):
        return FLOW_BRANCH;
    case 0xe8:
        return FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xff:
        return execute_indirect(trace, decoded->operand.reg & 7);
    default:
        return FLOW_NEXT;
    }
}

struct instruction x86_64_simulate(struct trace *trace)
{
    struct cursor cursor = code_cursor(trace->code, 0);
    size_t available = cursor.remaining;
    struct decoded decoded = {0};
    if (!decode(&cursor, &decoded))
        return (struct instruction){.flow = FLOW_UNKNOWN};
    size_t length = available - cursor.remaining;
    return (struct instruction){execute(trace, &decoded), length,
                                (int64_t)length + decoded.immediate};
}
