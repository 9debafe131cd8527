/* The running kernel's functions and variables, by name. */
#pragma once

#include "expression/expression.h"

/* The kernel lists no sizes, so a variable's is a word, or less if the next symbol is nearer. */
MUST_USE struct pevkit_error *kernel_symbol_find(const char *name, bool wants_code,
                                                 struct place *place);
