/* Finding variables and types in an object's DWARF. */
#pragma once

#include "object/libdw.h"
#include "object/object.h"

struct debug_variable {
    Dwarf_Die entry;      /* its `addr` is NULL if nothing was found */
    const char *function; /* that it is declared in; or NULL */
    const char *unit;     /* the source file that was compiled; or NULL */
    uint64_t address;     /* as linked; 0 if it has no fixed one */
};

/*
 * Units lie in the order of their data, so the search starts at the one called `near_file`, which
 * may be NULL, and mostly ends there or soon after.
 */
struct debug_variable debug_find_variable_at(struct object *object, uint64_t address,
                                             const char *near_file, bool is_in_function);

/* The first definition of that name, or with `is_declaration` the first `extern`. */
struct debug_variable debug_find_variable_named(struct object *object, const char *name,
                                                bool is_declaration);

/* Moves to the next unit, or from NULL to the first. `dwarf` may be NULL. */
bool debug_next_unit(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *entry);

/* Finds the unit whose code holds the address. */
bool debug_find_unit_at(struct object *object, uint64_t address, Dwarf_Die *entry);

/* The source file whose code holds the address; or NULL. */
const char *debug_find_unit_of_code(struct object *object, uint64_t address);

/* Whether some call of a function of this name was inlined. */
bool debug_has_inlined(struct object *object, const char *name);

/* Replaces a struct that is only declared by its definition, if the object has one. */
void debug_complete_struct(struct object *object, Dwarf_Die *entry);

/* Whether `path` is `ending`, or ends in a slash and `ending`. */
bool path_ends_with(const char *path, const char *ending);
