/* The variable or function that an expression starts from. */
#pragma once

#include "expression/debug_search.h"
#include "expression/symbol_search.h"
#include "expression/syntax.h"

struct root {
    const struct loaded_object *owner;
    struct symbol_entry symbol;
    struct debug_variable variable;
    struct object *described_by; /* whose DWARF `variable` is from */
};

MUST_USE struct pevkit_error *root_find(const struct expression *expression,
                                        const struct expression_scope *scope, struct root *root,
                                        enum expression_wait *wait);

/* Whether an expression's qualifier names the object: "libfoo.so" names /lib/libfoo.so.1.2. */
bool qualifier_names_object(const char *qualifier, const struct loaded_object *object);

/* Says why no symbol matched. Succeeds if the DWARF has a variable that the symbols leave out. */
MUST_USE struct pevkit_error *root_explain_absence(const struct expression *expression,
                                                   const struct expression_scope *scope,
                                                   struct root *root, enum expression_wait *wait);
