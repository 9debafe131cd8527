#include "symbol/function_names.h"

#include "base/buffer.h"
#include "symbol/debug_entry.h"

enum {
    LONGEST_REFERENCE_CHAIN = 16,
    MOST_QUALIFIERS = 32
};

/* The children of one entry, by where they lie in the section. */
struct children {
    struct range_map places; /* each reaches to the next child, and so holds its descendants */
    VECTOR(Dwarf_Die) entries;
};

void function_names_deinit(struct function_names *names)
{
    hash_map_for_each(entry, &names->containers) {
        struct children *children = entry->pointer;
        range_map_deinit(&children->places);
        vector_deinit(&children->entries);
    }
    hash_map_deinit(&names->containers);
    hash_map_deinit(&names->by_origin);
    arena_deinit(&names->storage);
}

/* Moves an instance to its function, or a definition to its declaration. */
static bool follow_reference(Dwarf_Die *entry)
{
    Dwarf_Attribute storage;
    Dwarf_Die target;
    Dwarf_Attribute *reference = libdw.dwarf_attr(entry, DW_AT_abstract_origin, &storage);
    if (!reference)
        reference = libdw.dwarf_attr(entry, DW_AT_specification, &storage);
    if (!reference || !libdw.dwarf_formref_die(reference, &target))
        return false;
    *entry = target;
    return true;
}

static struct pevkit_error *list_children(struct function_names *names, Dwarf_Die *parent,
                                          struct children **listed)
{
    *listed = hash_map_find_pointer(&names->containers, (uintptr_t)parent->addr);
    if (*listed)
        return NULL;
    struct children *children = *listed = arena_allocate(&names->storage, sizeof *children);
    TRY_ALLOC(children);
    TRY(hash_map_put_pointer(&names->containers, (uintptr_t)parent->addr, children));
    Dwarf_Die child;
    for (int status = libdw.dwarf_child(parent, &child); status == 0;) {
        Dwarf_Die next;
        status = libdw.dwarf_siblingof(&child, &next);
        if (libdw.dwarf_haschildren(&child) > 0) {
            TRY(range_map_add(&children->places, (uintptr_t)child.addr + 1,
                              status == 0 ? (uintptr_t)next.addr : UINT64_MAX,
                              children->entries.count));
            TRY(vector_push(&children->entries, child));
        }
        child = next;
    }
    return NULL;
}

/* As the demanglers would print it; NULL if it adds nothing to the names inside it. */
static const char *qualifier_of(Dwarf_Die *container)
{
    const char *name = entry_text(container, DW_AT_name);
    switch (libdw.dwarf_tag(container)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
        return name ? name : "{unnamed type}";
    case DW_TAG_subprogram:
    case DW_TAG_enumeration_type:
        return name;
    default:
        return NULL;
    }
}

static bool has_namespaces(Dwarf_Die *unit)
{
    switch (entry_number(unit, DW_AT_language, DW_LANG_C_plus_plus)) { /* dwz's units have none */
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case DW_LANG_Rust:
        return true;
    default:
        return false;
    }
}

/* An entry does not know its parent, so this goes down to it from its unit. */
static struct pevkit_error *qualify(struct function_names *names, Dwarf_Die declaration,
                                    const char **name)
{
    for (int i = 0; i < LONGEST_REFERENCE_CHAIN && follow_reference(&declaration);)
        i++;
    Dwarf_Die container;
    if (!libdw.dwarf_diecu(&declaration, &container, NULL, NULL) || !has_namespaces(&container))
        return NULL;
    AUTO(buffer) struct buffer text = {0};
    for (int depth = 0; depth < MOST_QUALIFIERS; depth++) {
        struct children *children;
        TRY(list_children(names, &container, &children));
        const struct range *place = range_map_find(&children->places, (uintptr_t)declaration.addr);
        if (!place)
            break;
        container = children->entries.items[place->value];
        const char *qualifier = qualifier_of(&container);
        if (qualifier)
            buffer_append_format(&text, "%s::", qualifier);
    }
    buffer_append_text(&text, *name);
    TRY(buffer_status(&text));
    TRY_ALLOC(*name = arena_copy(&names->storage, text.bytes, text.size));
    return NULL;
}

static struct pevkit_error *read_name(struct function_names *names, Dwarf_Die *function,
                                      const char **name)
{
    const char *linkage_name = entry_text(function, DW_AT_linkage_name);
    if (!linkage_name)
        linkage_name = entry_text(function, DW_AT_MIPS_linkage_name);
    /* In C it is an assembler name that the source never uses, such as glibc's __GI_strlen. */
    bool is_mangled = linkage_name && linkage_name[0] == '_' &&
                      (linkage_name[1] == 'Z' || linkage_name[1] == 'R');
    *name = is_mangled ? NULL : entry_text(function, DW_AT_name);
    if (*name)
        return qualify(names, *function, name);
    *name = linkage_name;
    return NULL;
}

struct pevkit_error *function_names_find(struct function_names *names, Dwarf_Die *function,
                                         const char **name)
{
    Dwarf_Die origin = *function;
    if (libdw.dwarf_tag(&origin) == DW_TAG_inlined_subroutine)
        follow_reference(&origin);
    const struct hash_entry *known = hash_map_find(&names->by_origin, (uintptr_t)origin.addr);
    if (known) {
        *name = known->pointer;
        return NULL;
    }
    TRY(read_name(names, &origin, name));
    return hash_map_put_pointer(&names->by_origin, (uintptr_t)origin.addr, (void *)*name);
}
