#include "expression/copies.h"

#include "base/text.h"
#include "symbol/debug_entry.h"

enum {
    /* Of DWARF outside the function's own unit, so that a huge program still starts at once. */
    MOST_BYTES_SEARCHED = 16 << 20,
    LEAST_UNIT_COST = 4096 /* a split unit is a file to open */
};

size_t copies_stem_length(const char *name)
{
    static const char *const kinds[] = {".constprop.", ".isra.", ".part.", ".specialized."};
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            if (text_starts_with(dot, kinds[i]) && strspn(dot + strlen(kinds[i]), "0123456789"))
                return (size_t)(dot - name);
    return strlen(name);
}

bool copies_is_clone(const struct symbol_entry *clone, const struct symbol_entry *original)
{
    size_t length = copies_stem_length(original->name);
    return strncmp(clone->name, original->name, length) == 0 && clone->name[length] &&
           copies_stem_length(clone->name) == length && !strstr(clone->name, ".cold") &&
           symbol_is_code(clone) && clone->elf.st_value != original->elf.st_value &&
           (!clone->file || !original->file || text_equal(clone->file, original->file));
}

/* Each unit describes a header's function anew, so it is known by its names and its line. */
struct identity {
    const char *name;
    const char *linkage_name;
    uint64_t line;
};

struct inline_search {
    struct object *object;
    struct identity wanted;
    Dwarf_Die function;
    bool is_spread; /* link-time optimisation may have put it anywhere, and left no mark */
    bool is_marked; /* as inlined, which holds even where no code came of it */
    bool is_rejoined;
    bool has_instance;
};

static uint64_t inherited_number(Dwarf_Die *entry, unsigned attribute)
{
    Dwarf_Attribute storage;
    Dwarf_Word number;
    Dwarf_Attribute *found = libdw.dwarf_attr_integrate(entry, attribute, &storage);
    return libdw.dwarf_formudata(found, &number) == 0 ? number : 0;
}

static bool is_wanted(const struct identity *wanted, Dwarf_Die *entry)
{
    const char *name = entry_text(entry, DW_AT_name);
    if (!name || !text_equal(name, wanted->name))
        return false;
    const char *linkage_name = entry_text(entry, DW_AT_linkage_name);
    uint64_t line = inherited_number(entry, DW_AT_decl_line);
    return (!line || !wanted->line || line == wanted->line) &&
           (!linkage_name || !wanted->linkage_name ||
            text_equal(linkage_name, wanted->linkage_name));
}

/* gcc may split a function and inline the piece again, as a call from its own declaration. */
static bool is_own_piece(struct inline_search *search, struct entry_walk *walk)
{
    Dwarf_Die *entry = &walk->path[walk->depth];
    return walk->path[walk->depth - 1].addr == search->function.addr &&
           entry_number(entry, DW_AT_call_line, 0) == search->wanted.line &&
           entry_number(entry, DW_AT_call_column, 0) == inherited_number(entry, DW_AT_decl_column);
}

static bool holds_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_structure_type ||
           tag == DW_TAG_class_type;
}

/* Returns about how many bytes it went through. */
static size_t search_unit(struct inline_search *search, Dwarf_Die *unit, bool enters_functions)
{
    struct entry_walk walk;
    Dwarf_Die contents = object_unit_contents(search->object, unit);
    entry_walk_start(&walk, &contents);
    uintptr_t reached = (uintptr_t)contents.addr;
    bool descend = true;
    for (Dwarf_Die *entry; !search->has_instance && (entry = entry_walk_next(&walk, descend));) {
        int tag = libdw.dwarf_tag(entry);
        descend = enters_functions || tag == DW_TAG_namespace || tag == DW_TAG_module;
        reached = (uintptr_t)entry->addr;
        if (tag == DW_TAG_subprogram) {
            uint64_t mark = entry_number(entry, DW_AT_inline, DW_INL_not_inlined);
            search->is_marked |= (mark == DW_INL_inlined || mark == DW_INL_declared_inlined) &&
                                 is_wanted(&search->wanted, entry);
        } else if (tag == DW_TAG_inlined_subroutine && is_wanted(&search->wanted, entry)) {
            bool is_piece = is_own_piece(search, &walk);
            search->is_rejoined |= is_piece;
            search->has_instance |= !is_piece;
        }
    }
    return MAXIMUM(reached - (uintptr_t)contents.addr, LEAST_UNIT_COST);
}

static bool find_function(struct inline_search *search, Dwarf_Die *unit, uint64_t address)
{
    struct entry_walk walk;
    Dwarf_Die contents = object_unit_contents(search->object, unit);
    entry_walk_start(&walk, &contents);
    bool descend = true;
    for (Dwarf_Die *entry; (entry = entry_walk_next(&walk, descend));) {
        int tag = libdw.dwarf_tag(entry);
        descend = holds_functions(tag);
        if (tag != DW_TAG_subprogram || libdw.dwarf_haspc(entry, address) <= 0)
            continue;
        search->function = *entry;
        search->wanted =
            (struct identity){entry_text(entry, DW_AT_name), entry_text(entry, DW_AT_linkage_name),
                              inherited_number(entry, DW_AT_decl_line)};
        Dwarf_Attribute storage;
        Dwarf_Die origin;
        search->is_spread =
            libdw.dwarf_formref_die(libdw.dwarf_attr(entry, DW_AT_abstract_origin, &storage),
                                    &origin) &&
            origin.cu != entry->cu;
        uint64_t mark = inherited_number(entry, DW_AT_inline);
        search->is_marked = mark == DW_INL_inlined || mark == DW_INL_declared_inlined;
        return search->wanted.name;
    }
    return false;
}

static bool was_inlined(const struct inline_search *search)
{
    return search->has_instance || (search->is_marked && !search->is_rejoined);
}

static const char *describe_inlining(const struct root *root)
{
    const struct symbol_entry *symbol = &root->symbol;
    struct inline_search search = {.object = root->owner->object};
    Dwarf_Die own;
    if (!debug_find_unit_at(search.object, symbol->elf.st_value, &own) ||
        !find_function(&search, &own, symbol->elf.st_value))
        return NULL;
    /* gcc marks the original of every clone as inlined. */
    bool is_clone = symbol->name[copies_stem_length(symbol->name)];
    search_unit(&search, &own, true);
    search.is_marked &= !is_clone;
    size_t searched = 0;
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; !was_inlined(&search) && searched < MOST_BYTES_SEARCHED &&
                                debug_next_unit(object_dwarf(search.object), &unit, &entry);)
        if (entry.addr != own.addr)
            searched += search_unit(&search, &entry, search.is_spread);
    if (was_inlined(&search))
        return "was inlined in some callers";
    /* A function from a header is weak, or if it is hidden the linker has made it local. */
    unsigned binding = GELF_ST_BIND(symbol->elf.st_info);
    bool is_shared =
        search.is_spread || binding == STB_WEAK || (binding == STB_LOCAL && !symbol->file);
    return searched >= MOST_BYTES_SEARCHED && is_shared ? "may have been inlined in some callers"
                                                        : NULL;
}

static const char *find_clone(const struct root *root)
{
    struct symbol_walk walk = {.object = root->owner->object};
    for (const struct symbol_entry *symbol; (symbol = symbol_walk_next(&walk));)
        if (copies_is_clone(symbol, &root->symbol))
            return symbol->name;
    return NULL;
}

struct pevkit_error *copies_describe(const struct root *root, char **phrase)
{
    const char *clone = find_clone(root);
    /* A part is what is left of a function whose start was inlined. */
    const char *inlining = !clone || strstr(clone, ".part.") ? describe_inlining(root) : NULL;
    if (inlining)
        TRY_ALLOC(*phrase = strdup(inlining));
    else if (clone)
        TRY_ALLOC(*phrase = text_format("has a copy, '%s', that callers may use", clone));
    return NULL;
}
