/* The names of DWARF's functions, with their namespaces and classes. */
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "object/libdw.h"

/* All zeros is empty. */
struct function_names {
    struct hash_map by_origin;  /* the entry that instances refer to, to its name */
    struct hash_map containers; /* a unit, to where its namespaces and classes lie */
    struct arena storage;
};

void function_names_deinit(struct function_names *names);

/* Its linkage name; or else its name, qualified in C++ and Rust; or NULL. */
MUST_USE struct pevkit_error *function_names_find(struct function_names *names, Dwarf_Die *function,
                                                  const char **name);
