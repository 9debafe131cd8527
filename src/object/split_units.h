/*
 * The halves of units that -gsplit-dwarf leaves in .dwo files or a .dwp package. libdw would open
 * whatever path the binary names, and reads no package, so each half is found here and handed to
 * it as a file of its own.
 */
#pragma once

#include "base/hash_map.h"
#include "object/debug_file.h"
#include <elfutils/libdw.h>

/* All zeros is empty. */
struct split_units {
    struct hash_map by_id;
    struct image *package;
    bool sought_package;
};

void split_units_deinit(struct split_units *units);

/* The other half of a unit of `image`; or the unit itself, if it has none that can be found. */
Dwarf_Die split_units_contents(struct split_units *units, struct image *image,
                               const struct file_place *place, Dwarf_Die *skeleton);
