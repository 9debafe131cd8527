#include "expression/debug_search.h"

#include "base/text.h"
#include "expression/debug_type.h"
#include "expression/go.h"
#include "symbol/debug_entry.h"
#include "symbol/elf_section.h"

struct search {
    bool (*matches)(const struct search *search, Dwarf_Die *entry, int tag);
    bool enters_functions;
    const char *near_file;
    const char *name;
    uint64_t address;
    bool is_declaration;
};

bool path_ends_with(const char *path, const char *ending)
{
    size_t rest = strlen(path) - strlen(ending);
    return text_ends_with(path, ending) && (rest == 0 || path[rest - 1] == '/');
}

/* Go uses the form of DWARF 3 in later versions, where libdw does not take it for a location. */
static uint64_t address_in_block(Dwarf_Attribute *location)
{
    Dwarf_Block block;
    uint64_t address = 0;
    if (libdw.dwarf_formblock(location, &block) == 0 && block.length == 1 + sizeof address &&
        block.data[0] == DW_OP_addr)
        memcpy(&address, block.data + 1, sizeof address);
    return address;
}

static uint64_t fixed_address(Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;
    if (!libdw.dwarf_attr(variable, DW_AT_location, &location))
        return 0;
    if (libdw.dwarf_getlocation(&location, &operations, &count) != 0)
        return address_in_block(&location);
    if (count != 1)
        return 0;
    Dwarf_Addr address = operations->atom == DW_OP_addr ? operations->number : 0;
    Dwarf_Attribute indexed;
    if ((operations->atom == DW_OP_addrx || operations->atom == DW_OP_GNU_addr_index) &&
        libdw.dwarf_getlocation_attr(&location, operations, &indexed) == 0)
        libdw.dwarf_formaddr(&indexed, &address);
    return is_discarded(address, address + 2) ? 0 : address;
}

/* After link-time optimisation, an entry refers to another in the unit of its source. */
static const char *source_file_of(Dwarf_Die *entry, Dwarf_Die unit)
{
    Dwarf_Attribute storage;
    Dwarf_Die origin;
    if (libdw.dwarf_formref_die(libdw.dwarf_attr(entry, DW_AT_abstract_origin, &storage), &origin))
        libdw.dwarf_diecu(&origin, &unit, NULL, NULL);
    return entry_text(&unit, DW_AT_name);
}

static bool search_unit(struct object *object, const struct search *search, Dwarf_Die *unit,
                        struct debug_variable *found)
{
    struct entry_walk walk;
    Dwarf_Die contents = object_unit_contents(object, unit);
    entry_walk_start(&walk, &contents);
    bool descend = true;
    for (Dwarf_Die *entry; (entry = entry_walk_next(&walk, descend));) {
        int tag = libdw.dwarf_tag(entry);
        descend =
            tag == DW_TAG_namespace || tag == DW_TAG_module ||
            (search->enters_functions && (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block));
        if (!search->matches(search, entry, tag))
            continue;
        *found = (struct debug_variable){.entry = *entry,
                                         .unit = source_file_of(entry, contents),
                                         .address = fixed_address(entry)};
        for (size_t depth = 1; depth < walk.depth; depth++)
            if (libdw.dwarf_tag(&walk.path[depth]) == DW_TAG_subprogram)
                found->function = entry_text(&walk.path[depth], DW_AT_name);
        return true;
    }
    return false;
}

bool debug_next_unit(Dwarf *dwarf, Dwarf_CU **unit, Dwarf_Die *entry)
{
    return dwarf && libdw.dwarf_get_units(dwarf, *unit, unit, NULL, NULL, entry, NULL) == 0 &&
           entry->addr;
}

/* In rounds: units with the file's name, those after the first such, and those before it. */
static struct debug_variable search_units(struct object *object, const struct search *search)
{
    Dwarf *dwarf = object_dwarf(object);
    struct debug_variable found = {0};
    for (int round = 0; round < 3; round++) {
        bool has_passed_file = false;
        Dwarf_Die entry;
        for (Dwarf_CU *unit = NULL; debug_next_unit(dwarf, &unit, &entry);) {
            const char *name = search->near_file ? entry_text(&entry, DW_AT_name) : NULL;
            bool is_file = name && path_ends_with(name, search->near_file);
            has_passed_file |= is_file;
            int own_round = is_file ? 0 : has_passed_file ? 1 : 2;
            if (own_round == round && search_unit(object, search, &entry, &found))
                return found;
        }
    }
    return found;
}

static bool is_variable_at(const struct search *search, Dwarf_Die *entry, int tag)
{
    return tag == DW_TAG_variable && fixed_address(entry) == search->address;
}

struct debug_variable debug_find_variable_at(struct object *object, uint64_t address,
                                             const char *near_file, bool is_in_function)
{
    return search_units(object, &(struct search){.matches = is_variable_at,
                                                 .enters_functions = is_in_function,
                                                 .near_file = near_file,
                                                 .address = address});
}

static bool has_name(const struct search *search, Dwarf_Die *entry)
{
    const char *name = entry_text(entry, DW_AT_name);
    return name && text_equal(name, search->name) &&
           libdw.dwarf_hasattr(entry, DW_AT_declaration) == search->is_declaration;
}

/* A name that is in no string table needs no walk. Go's and those up to 3 bytes are in the entry.
 */
static struct debug_variable search_by_name(struct object *object, const struct search *search)
{
    Dwarf *dwarf = object_dwarf(object);
    Elf *elf = dwarf ? libdw.dwarf_getelf(dwarf) : NULL;
    struct elf_section section;
    size_t length = strlen(search->name);
    if (elf && length > 3 && !go_built(object) &&
        !elf_section_find(elf, ".gnu_debugaltlink", &section) &&
        elf_section_find(elf, ".debug_str", &section)) {
        struct cursor strings = elf_section_bytes(&section);
        if (strings.remaining &&
            !memmem(strings.position, strings.remaining, search->name, length + 1))
            return (struct debug_variable){0};
    }
    return search_units(object, search);
}

static bool is_named_variable(const struct search *search, Dwarf_Die *entry, int tag)
{
    return tag == DW_TAG_variable && has_name(search, entry);
}

struct debug_variable debug_find_variable_named(struct object *object, const char *name,
                                                bool is_declaration)
{
    struct search search = {
        .matches = is_named_variable, .name = name, .is_declaration = is_declaration};
    struct debug_variable found = search_by_name(object, &search);
    search.enters_functions = true;
    return found.entry.addr ? found : search_by_name(object, &search);
}

static bool is_inlined_function(const struct search *search, Dwarf_Die *entry, int tag)
{
    return tag == DW_TAG_subprogram && libdw.dwarf_hasattr(entry, DW_AT_inline) &&
           has_name(search, entry);
}

bool debug_has_inlined(struct object *object, const char *name)
{
    return search_by_name(object, &(struct search){.matches = is_inlined_function, .name = name})
        .entry.addr;
}

static bool is_named_struct(const struct search *search, Dwarf_Die *entry, int tag)
{
    return is_struct_tag(tag) && has_name(search, entry);
}

void debug_complete_struct(struct object *object, Dwarf_Die *entry)
{
    const char *name = entry_text(entry, DW_AT_name);
    if (!name || !libdw.dwarf_hasattr(entry, DW_AT_declaration))
        return;
    struct debug_variable found =
        search_units(object, &(struct search){.matches = is_named_struct, .name = name});
    if (found.entry.addr)
        *entry = found.entry;
}

bool debug_find_unit_at(struct object *object, uint64_t address, Dwarf_Die *entry)
{
    for (Dwarf_CU *unit = NULL; debug_next_unit(object_dwarf(object), &unit, entry);)
        if (libdw.dwarf_haspc(entry, address) > 0)
            return true;
    return false;
}

const char *debug_find_unit_of_code(struct object *object, uint64_t address)
{
    Dwarf_Die entry;
    return debug_find_unit_at(object, address, &entry) ? entry_text(&entry, DW_AT_name) : NULL;
}
