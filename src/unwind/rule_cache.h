/* Rules by module and exact PC: they depend on the code there, so no rule covers two PCs. */
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "unwind/module_rules.h"
#include "unwind/unwinder.h"

enum {
    RULE_KEY_OFFSET_BITS = 36
};

/* Empty when all but `machine` is zeros. */
struct rule_cache {
    const struct machine *machine;
    struct hash_map quick_rules;   /* the value is the rule itself */
    struct hash_map full_rules;    /* only those that the slow path has asked for */
    struct hash_map frame_heights; /* likewise; each plus 1, or 0 if it is unknown */
    struct arena storage;
    struct hash_map modules; /* by the address of their object, which several may share */
};

void rule_cache_deinit(struct rule_cache *cache);

static inline uint64_t rule_key(const struct stack_frame *frame)
{
    uint64_t module = frame->location.module->id;
    return (module << RULE_KEY_OFFSET_BITS | frame->location.offset) << 1 |
           frame->is_return_address;
}

MUST_USE struct pevkit_error *
rule_cache_fill(struct rule_cache *cache, const struct stack_frame *frame, struct quick_rule *rule);

MUST_USE static inline struct pevkit_error *
rule_cache_quick(struct rule_cache *cache, const struct stack_frame *frame, struct quick_rule *rule)
{
    const struct module *module = frame->location.module;
    if (UNLIKELY(!module || module->kind > MODULE_VDSO ||
                 frame->location.offset >> RULE_KEY_OFFSET_BITS)) {
        *rule =
            (struct quick_rule){.kind = frame->is_return_address ? RULE_NOT_A_CALLER : RULE_NONE};
        if (module && module->kind == MODULE_ANONYMOUS)
            rule->kind = RULE_FRAME_POINTER;
        return NULL;
    }
    const struct hash_entry *entry = hash_map_find(&cache->quick_rules, rule_key(frame));
    if (UNLIKELY(!entry))
        return rule_cache_fill(cache, frame, rule);
    memcpy(rule, &entry->value, sizeof *rule);
    return NULL;
}

/* For a frame whose quick rule came from recipes. It lives as long as the cache. */
MUST_USE struct pevkit_error *rule_cache_full(struct rule_cache *cache,
                                              const struct stack_frame *frame,
                                              const struct frame_rule **rule);

/* For a frame whose rule needs a frame pointer: how far that lies above the stack pointer, if
 * known. */
MUST_USE struct pevkit_error *rule_cache_frame_height(struct rule_cache *cache,
                                                      const struct stack_frame *frame,
                                                      uint32_t *height, bool *is_known);
