#include "unwind/rule_cache.h"

_Static_assert(sizeof(struct quick_rule) == sizeof(uint64_t), "a rule is a hash map's value");

void rule_cache_deinit(struct rule_cache *cache)
{
    hash_map_for_each(entry, &cache->modules)
        module_rules_deinit(entry->pointer);
    hash_map_deinit(&cache->modules);
    hash_map_deinit(&cache->quick_rules);
    hash_map_deinit(&cache->full_rules);
    hash_map_deinit(&cache->frame_heights);
    arena_deinit(&cache->storage);
}

static bool to_words(int64_t bytes, uint16_t *words)
{
    *words = (uint16_t)(bytes / WORD_SIZE);
    return (int64_t)*words * WORD_SIZE == bytes;
}

static bool is_sum_of(struct recipe recipe, unsigned base)
{
    return recipe.kind == RECIPE_SUM && recipe.base == base;
}

static bool is_saved_below_cfa(struct recipe recipe, uint16_t *words)
{
    return recipe.kind == RECIPE_LOAD && recipe.base == BASE_CFA && recipe.offset < 0 &&
           to_words(-(int64_t)recipe.offset, words);
}

static struct quick_rule reduce(const struct frame_rule *rule, const struct machine *machine)
{
    struct quick_rule unreduced = {.kind = (uint8_t)rule->kind, .is_entered = rule->is_entered};
    struct quick_rule quick = {.kind = RULE_FROM_STACK_POINTER};
    if (rule->kind != RULE_RECIPES || !to_words(rule->cfa.offset, &quick.cfa_above_base))
        return unreduced;
    if (is_sum_of(rule->cfa, machine->frame_pointer))
        quick.kind = RULE_FROM_FRAME_POINTER;
    else if (!is_sum_of(rule->cfa, machine->stack_pointer))
        return unreduced;

    struct recipe stack = rule->registers[machine->stack_pointer];
    struct recipe frame = rule->registers[machine->frame_pointer];
    struct recipe caller = rule->return_address;
    bool is_usual =
        (stack.kind == RECIPE_UNCHANGED || (is_sum_of(stack, BASE_CFA) && stack.offset == 0)) &&
        (frame.kind == RECIPE_UNCHANGED ||
         is_saved_below_cfa(frame, &quick.frame_pointer_below_cfa)) &&
        ((is_sum_of(caller, machine->link_register) && caller.base != BASE_CFA) ||
         is_saved_below_cfa(caller, &quick.return_below_cfa));
    return is_usual ? quick : unreduced;
}

static struct pevkit_error *rules_of(struct rule_cache *cache, struct module *module,
                                     struct module_rules **rules)
{
    uintptr_t key = (uintptr_t)module_object(module);
    *rules = hash_map_find_pointer(&cache->modules, key);
    if (*rules)
        return NULL;
    TRY_ALLOC(*rules = arena_allocate(&cache->storage, sizeof **rules));
    TRY(hash_map_put_pointer(&cache->modules, key, *rules));
    return module_rules_open(*rules, cache->machine, module);
}

static struct pevkit_error *find(struct rule_cache *cache, const struct stack_frame *frame,
                                 struct frame_rule *rule)
{
    struct module_rules *rules;
    TRY(rules_of(cache, frame->location.module, &rules));
    return module_rules_find(rules, cache->machine, frame->location, frame->is_return_address,
                             rule);
}

struct pevkit_error *rule_cache_fill(struct rule_cache *cache, const struct stack_frame *frame,
                                     struct quick_rule *rule)
{
    struct frame_rule full;
    TRY(find(cache, frame, &full));
    *rule = reduce(&full, cache->machine);
    uint64_t packed;
    memcpy(&packed, rule, sizeof packed);
    return hash_map_put(&cache->quick_rules, rule_key(frame), packed);
}

struct pevkit_error *rule_cache_full(struct rule_cache *cache, const struct stack_frame *frame,
                                     const struct frame_rule **rule)
{
    *rule = hash_map_find_pointer(&cache->full_rules, rule_key(frame));
    if (*rule)
        return NULL;
    struct frame_rule *found = arena_allocate(&cache->storage, sizeof *found);
    TRY_ALLOC(found);
    TRY(find(cache, frame, found));
    *rule = found;
    return hash_map_put_pointer(&cache->full_rules, rule_key(frame), found);
}

struct pevkit_error *rule_cache_frame_height(struct rule_cache *cache,
                                             const struct stack_frame *frame, uint32_t *height,
                                             bool *is_known)
{
    struct hash_entry *entry = hash_map_find(&cache->frame_heights, rule_key(frame));
    if (!entry) {
        struct module_rules *rules;
        TRY(rules_of(cache, frame->location.module, &rules));
        TRY(hash_map_entry(&cache->frame_heights, rule_key(frame), &entry));
        if (module_rules_frame_height(rules, cache->machine, frame->location,
                                      frame->is_return_address, height))
            entry->value = *height + 1;
    }
    *is_known = entry->value != 0;
    *height = (uint32_t)entry->value - 1;
    return NULL;
}
