#include "symbol/debug_entry.h"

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

struct pevkit_error *entry_add_ranges(Dwarf_Die *entry, uint64_t split_base, uint64_t value,
                                      struct range_map *map, size_t *budget)
{
    if (split_base && !libdw.dwarf_hasattr(entry, DW_AT_ranges))
        split_base = 0;
    Dwarf_Addr base = 0;
    Dwarf_Addr start;
    Dwarf_Addr end;
    for (ptrdiff_t at = 0; *budget && (at = libdw.dwarf_ranges(entry, at, &base, &start, &end)) > 0;
         --*budget) {
        uint64_t shift = base == 0 ? split_base : 0;
        if (!is_discarded(start + shift, end + shift))
            TRY(range_map_add(map, start + shift, end + shift, value));
    }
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
