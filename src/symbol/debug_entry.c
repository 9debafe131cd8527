#include "symbol/debug_entry.h"

#include "base/text.h"
#include "object/file_root.h"

uint64_t entry_number(Dwarf_Die *entry, unsigned attribute, uint64_t absent)
{
    Dwarf_Attribute storage;
    Dwarf_Word number;
    Dwarf_Attribute *found = libdw.dwarf_attr(entry, attribute, &storage);
    return libdw.dwarf_formudata(found, &number) == 0 ? number : absent;
}

const char *entry_text(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute storage;
    return libdw.dwarf_formstring(libdw.dwarf_attr_integrate(entry, attribute, &storage));
}

/* libdw opens the path by itself, and would do so even for a FIFO or a device. */
static bool has_split_file(Dwarf_Die *unit)
{
    const char *name = entry_text(unit, DW_AT_dwo_name);
    if (!name)
        name = entry_text(unit, DW_AT_GNU_dwo_name);
    const char *folder = name && name[0] == '/' ? "" : entry_text(unit, DW_AT_comp_dir);
    AUTO_FREE char *path = name && folder ? text_format("%s/%s", folder, name) : NULL;
    AUTO_CLOSE int fd = path ? file_root_open(NULL, path) : -1;
    return fd >= 0;
}

Dwarf_Die entry_unit_contents(Dwarf_Die *unit)
{
    Dwarf_Die split;
    if (has_split_file(unit) &&
        libdw.dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
        split.addr)
        return split;
    return *unit;
}

struct pevkit_error *entry_add_ranges(Dwarf_Die *entry, uint64_t value, struct range_map *map)
{
    Dwarf_Addr base;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; (at = libdw.dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (!is_discarded(start, end))
            TRY(range_map_add(map, start, end, value));
    return NULL;
}

void entry_walk_start(struct entry_walk *walk, const Dwarf_Die *root)
{
    walk->path[0] = *root;
    walk->depth = 0;
}

Dwarf_Die *entry_walk_next(struct entry_walk *walk, bool descend)
{
    Dwarf_Die *entry = &walk->path[walk->depth];
    if (descend && walk->depth + 1 < DEEPEST_ENTRY && libdw.dwarf_child(entry, entry + 1) == 0)
        return &walk->path[++walk->depth];
    /* Siblings must lie ahead of everything seen, or a crafted file could repeat its entries. */
    const char *furthest = entry->addr;
    for (; walk->depth > 0; walk->depth--, entry--) {
        Dwarf_Die sibling;
        if (libdw.dwarf_siblingof(entry, &sibling) == 0 && (const char *)sibling.addr > furthest) {
            *entry = sibling;
            return entry;
        }
    }
    return NULL;
}
