/* What the dynamic loader does to the addresses of symbols. */
#pragma once

#include "expression/expression.h"

/* Whether the program holds, at this address as linked, its own copy of a library's variable. */
bool relocations_copy_to(struct object *program, uint64_t address);

/* The code that the loader chose for the indirect function whose resolver is at `resolver`. */
MUST_USE struct pevkit_error *relocations_find_choice(const struct expression_scope *scope,
                                                      const struct loaded_object *owner,
                                                      const char *name, uint64_t resolver,
                                                      uint64_t *address);
