/* Copies of a function that the compiler made, whose calls do not pass its entry. */
#pragma once

#include "expression/root.h"

/* The length of a symbol's name without ".isra.0" or the like. */
size_t copies_stem_length(const char *name);

/* Whether `clone` was made from the function `original`, or from the same one as that was. */
bool copies_is_clone(const struct symbol_entry *clone, const struct symbol_entry *original);

/* Gives a phrase such as "was inlined in some callers", for the caller to free; or NULL if none. */
MUST_USE struct pevkit_error *copies_describe(const struct root *root, char **phrase);
