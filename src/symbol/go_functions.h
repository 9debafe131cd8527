/* The table of functions that Go's runtime keeps for itself, which stripping leaves. */
#pragma once

#include "symbol/symbol_table.h"

/* Adds them, for Go 1.18 and later. The names live as long as the object. */
MUST_USE struct pevkit_error *go_functions_read(struct object *object, struct symbol_table *table);
