/* How to get a caller's registers from those of the frame that it called. */
#pragma once

#include "base/cursor.h"

/* Registers go by their DWARF numbers. */
enum {
    REGISTER_LIMIT = 32,
    BASE_CFA = REGISTER_LIMIT, /* stands for the canonical frame address in a recipe */
    WORD_SIZE = 8,
    FRAME_RECORD_SIZE = 16, /* the caller's frame pointer, then the return address */
};

struct register_set {
    uint64_t values[REGISTER_LIMIT];
    uint32_t known; /* a bit for each */
};

static inline bool register_get(const struct register_set *set, uint64_t number, uint64_t *value)
{
    if (number >= REGISTER_LIMIT || !(set->known >> number & 1))
        return false;
    *value = set->values[number];
    return true;
}

static inline void register_put(struct register_set *set, unsigned number, uint64_t value)
{
    set->values[number] = value;
    set->known |= UINT32_C(1) << number;
}

struct stack_copy {
    uint64_t start; /* the address of the first byte */
    const void *bytes;
    size_t size;
};

static inline bool stack_read(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    struct cursor cursor = cursor_over(stack->bytes, stack->size);
    if (UNLIKELY(stack->size < WORD_SIZE || address - stack->start > stack->size - WORD_SIZE))
        return false;
    cursor_take(&cursor, address - stack->start);
    *word = cursor_u64(&cursor);
    return true;
}

enum recipe_kind {
    RECIPE_UNCHANGED,
    RECIPE_UNKNOWN,
    RECIPE_SUM,  /* base + offset */
    RECIPE_LOAD, /* the word at base + offset */
    RECIPE_EXPRESSION_VALUE,
    RECIPE_EXPRESSION_LOAD,
};

struct recipe {
    uint8_t kind;
    uint8_t base;
    uint16_t expression_size;
    int32_t offset;
    const uint8_t *expression; /* owned by the module's object */
};

static inline struct recipe recipe_of(enum recipe_kind kind, unsigned base, int32_t offset)
{
    return (struct recipe){.kind = (uint8_t)kind, .base = (uint8_t)base, .offset = offset};
}

enum rule_kind {
    RULE_NONE,          /* nothing is known: the stack is cut after this frame */
    RULE_NOT_A_CALLER,  /* no call returns here, so this is no frame */
    RULE_ROOT,          /* the thread's first frame */
    RULE_RECIPES,       /* the recipes give the caller */
    RULE_SIGNAL,        /* the recipes give the frame that a signal interrupted */
    RULE_AFTER_CLONE,   /* the root in the new thread, and recipes in its parent */
    RULE_FRAME_POINTER, /* nothing describes this code, but it may keep a frame pointer */
    /* The usual recipes, reduced to a struct quick_rule. */
    RULE_FROM_STACK_POINTER,
    RULE_FROM_FRAME_POINTER,
};

struct frame_rule {
    enum rule_kind kind;
    bool is_entered; /* a "return" to it is a jump to its first instruction, as for a trampoline */
    struct recipe cfa;
    struct recipe return_address;
    struct recipe registers[REGISTER_LIMIT]; /* an unchanged stack pointer becomes the CFA */
};

/* What most frames need. Distances are in words. */
struct quick_rule {
    uint8_t kind;
    bool is_entered;
    uint16_t cfa_above_base;
    uint16_t return_below_cfa;        /* 0: still in the link register */
    uint16_t frame_pointer_below_cfa; /* 0: unchanged */
};

/* Whether the frame holds a frame record. */
static inline bool quick_rule_has_record(struct quick_rule rule)
{
    return rule.return_below_cfa && rule.frame_pointer_below_cfa == rule.return_below_cfa + 1;
}
