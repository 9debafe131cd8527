/* Finds the rule for a place in one module, from the best source that covers it. */
#pragma once

#include "object/module.h"
#include "unwind/frame_table.h"
#include "unwind/machine.h"

struct module_rules {
    bool tried_debug_frame;
    struct object *object; /* NULL unless there is an ELF file for this machine */
    uint64_t entry_point;
    struct frame_table eh_frame;
    struct frame_table debug_frame;
};

/* Fills rules that are all zeros. They serve every module that has the same object. */
MUST_USE struct pevkit_error *
module_rules_open(struct module_rules *rules, const struct machine *machine, struct module *module);
void module_rules_deinit(struct module_rules *rules);

MUST_USE struct pevkit_error *module_rules_find(struct module_rules *rules,
                                                const struct machine *machine,
                                                struct location location, bool is_return_address,
                                                struct frame_rule *rule);

/* As trace_frame_height(), for a place that module_rules_find() has found a rule for. */
bool module_rules_frame_height(const struct module_rules *rules, const struct machine *machine,
                               struct location location, bool is_return_address, uint32_t *height);
