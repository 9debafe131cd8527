#include "symbol/debug_info.h"

#include "symbol/debug_entry.h"
#include "symbol/function_names.h"
#include "symbol/line_table.h"

enum {
    FREE_RANGES = 1 << 20 /* and one for each byte of the file */
};

/* A function, or a call that was inlined into it. */
struct scope {
    Dwarf_Die entry;
    const char *name;
    bool is_named;
    uint32_t caller; /* a place in the function's scopes, whose first is the function itself */
};

struct function {
    VECTOR(struct scope) scopes;
    struct range_map innermost; /* to scopes */
};

/* Functions inside classes and other functions are rare, and sought only when an address misses. */
enum search_depth {
    SEARCHED_NOTHING,
    SEARCHED_NAMESPACES,
    SEARCHED_EVERYTHING
};

struct unit {
    Dwarf_Die entry;
    Dwarf_Die contents;  /* the same, or its other half in another file */
    uint64_t split_base; /* the first address, if there is such a half */
    enum search_depth searched;
    VECTOR(Dwarf_Die) functions;
    struct range_map function_ranges;
    struct line_table *lines;
};

struct debug_info {
    struct object *object;
    Dwarf *dwarf;
    /* To the complement of the unit's offset: of units that claim the same code, the first has it.
     */
    struct range_map unit_ranges;
    bool has_asked_every_unit;
    size_t range_budget;
    struct hash_map units;     /* by that value */
    struct hash_map functions; /* by their entries' places in memory */
    struct function_names names;
    struct line_sections line_sections;
    struct entry_walk walk;
    struct arena storage;
};

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    hash_map_for_each(entry, &info->units) {
        struct unit *unit = entry->pointer;
        vector_deinit(&unit->functions);
        range_map_deinit(&unit->function_ranges);
        line_table_destroy(unit->lines);
    }
    hash_map_for_each(entry, &info->functions) {
        struct function *function = entry->pointer;
        vector_deinit(&function->scopes);
        range_map_deinit(&function->innermost);
    }
    hash_map_deinit(&info->units);
    hash_map_deinit(&info->functions);
    range_map_deinit(&info->unit_ranges);
    function_names_deinit(&info->names);
    arena_deinit(&info->storage);
    free(info);
}

static struct pevkit_error *read_address_index(struct debug_info *info)
{
    Dwarf_Aranges *index;
    size_t count;
    if (libdw.dwarf_getaranges(info->dwarf, &index, &count) != 0)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off unit;
        if (libdw.dwarf_getarangeinfo(libdw.dwarf_onearange(index, i), &start, &size, &unit) == 0 &&
            !is_discarded(start, start + size))
            TRY(range_map_add(&info->unit_ranges, start, start + size, ~unit));
    }
    return range_map_finish(&info->unit_ranges);
}

struct pevkit_error *debug_info_create(struct object *object, struct debug_info **info)
{
    Dwarf *dwarf = object_dwarf(object);
    TRY_ALLOC(*info = calloc(1, sizeof **info));
    (*info)->object = object;
    (*info)->dwarf = dwarf;
    elf_rawfile(libdw.dwarf_getelf(dwarf), &(*info)->range_budget);
    (*info)->range_budget += FREE_RANGES;
    (*info)->line_sections = line_sections_of(libdw.dwarf_getelf(dwarf));
    return read_address_index(*info);
}

/* .debug_aranges lacks the units that clang compiled. */
static struct pevkit_error *ask_every_unit(struct debug_info *info)
{
    info->has_asked_every_unit = true;
    Dwarf_Die entry;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         libdw.dwarf_get_units(info->dwarf, unit, &unit, NULL, &type, &entry, NULL) == 0;)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            TRY(entry_add_ranges(&entry, 0, ~libdw.dwarf_dieoffset(&entry), &info->unit_ranges,
                                 &info->range_budget));
    return range_map_finish(&info->unit_ranges);
}

static struct pevkit_error *find_unit(struct debug_info *info, uint64_t address,
                                      struct unit **found)
{
    if (!range_map_find(&info->unit_ranges, address) && !info->has_asked_every_unit)
        TRY(ask_every_unit(info));
    const struct range *range = range_map_find(&info->unit_ranges, address);
    *found = range ? hash_map_find_pointer(&info->units, range->value) : NULL;
    Dwarf_Die entry;
    if (*found || !range || !libdw.dwarf_offdie(info->dwarf, ~range->value, &entry))
        return NULL;

    struct unit *unit = *found = arena_allocate(&info->storage, sizeof *unit);
    TRY_ALLOC(unit);
    unit->entry = entry;
    unit->contents = object_unit_contents(info->object, &entry);
    Dwarf_Attribute storage;
    if (unit->contents.addr != entry.addr)
        libdw.dwarf_formaddr(libdw.dwarf_attr(&entry, DW_AT_low_pc, &storage), &unit->split_base);
    return hash_map_put_pointer(&info->units, range->value, unit);
}

static struct pevkit_error *search_unit(struct debug_info *info, struct unit *unit)
{
    unit->searched++;
    unit->functions.count = 0;
    unit->function_ranges.ranges.count = 0;
    entry_walk_start(&info->walk, &unit->contents);
    bool descend = true;
    for (Dwarf_Die *entry; (entry = entry_walk_next(&info->walk, descend));) {
        int tag = libdw.dwarf_tag(entry);
        descend = unit->searched == SEARCHED_EVERYTHING || tag == DW_TAG_namespace ||
                  tag == DW_TAG_module;
        if (tag != DW_TAG_subprogram)
            continue;
        size_t range_count = unit->function_ranges.ranges.count;
        TRY(entry_add_ranges(entry, unit->split_base, unit->functions.count, &unit->function_ranges,
                             &info->range_budget));
        if (unit->function_ranges.ranges.count > range_count)
            TRY(vector_push(&unit->functions, *entry));
    }
    return range_map_finish(&unit->function_ranges);
}

static struct pevkit_error *read_scopes(struct debug_info *info, const struct unit *unit,
                                        struct function *function)
{
    uint32_t scope_at_depth[DEEPEST_ENTRY];
    scope_at_depth[0] = 0;
    entry_walk_start(&info->walk, &function->scopes.items[0].entry);
    bool descend = true;
    for (Dwarf_Die *entry; (entry = entry_walk_next(&info->walk, descend));) {
        int tag = libdw.dwarf_tag(entry);
        uint32_t *scope = &scope_at_depth[info->walk.depth];
        *scope = scope[-1];
        descend = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                  tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (tag != DW_TAG_inlined_subroutine)
            continue;
        *scope = (uint32_t)function->scopes.count;
        TRY(vector_push(&function->scopes, (struct scope){.entry = *entry, .caller = scope[-1]}));
        TRY(entry_add_ranges(entry, unit->split_base, *scope, &function->innermost,
                             &info->range_budget));
    }
    return range_map_finish(&function->innermost);
}

static struct pevkit_error *find_function(struct debug_info *info, struct unit *unit,
                                          uint64_t address, struct function **found)
{
    *found = NULL;
    const struct range *range;
    while (!(range = range_map_find(&unit->function_ranges, address))) {
        if (unit->searched == SEARCHED_EVERYTHING)
            return NULL;
        TRY(search_unit(info, unit));
    }
    Dwarf_Die entry = unit->functions.items[range->value];
    *found = hash_map_find_pointer(&info->functions, (uintptr_t)entry.addr);
    if (*found)
        return NULL;
    struct function *function = *found = arena_allocate(&info->storage, sizeof *function);
    TRY_ALLOC(function);
    TRY(vector_push(&function->scopes, (struct scope){.entry = entry}));
    TRY(hash_map_put_pointer(&info->functions, (uintptr_t)entry.addr, function));
    return read_scopes(info, unit, function);
}

/* `frame` holds the line of the address itself; each caller's is that of its call. */
static struct pevkit_error *add_frames(struct debug_info *info, struct function *function,
                                       struct line_table *lines, uint64_t address,
                                       struct source_frame frame, struct source_frames *frames)
{
    const struct range *range = range_map_find(&function->innermost, address);
    struct scope *scopes = function->scopes.items;
    for (struct scope *scope = &scopes[range ? range->value : 0];; scope = &scopes[scope->caller]) {
        if (!scope->is_named)
            TRY(function_names_find(&info->names, &scope->entry, &scope->name));
        scope->is_named = true;
        frame.function = scope->name;
        TRY(vector_push(&frames->list, frame));
        if (scope == scopes)
            return NULL;
        if (lines) {
            frame.line = (uint32_t)entry_number(&scope->entry, DW_AT_call_line, 0);
            uint64_t file = entry_number(&scope->entry, DW_AT_call_file, UINT64_MAX);
            TRY(line_table_file(lines, file, &frame.file));
        }
    }
}

bool debug_info_is_over_limit(const struct debug_info *info)
{
    return info && info->range_budget == 0;
}

struct pevkit_error *debug_info_find(struct debug_info *info, uint64_t address, bool with_lines,
                                     struct source_frames *frames)
{
    struct unit *unit;
    TRY(find_unit(info, address, &unit));
    if (!unit)
        return NULL;
    struct source_frame frame = {0};
    if (with_lines) {
        if (!unit->lines)
            TRY(line_table_create(&info->line_sections,
                                  entry_number(&unit->entry, DW_AT_stmt_list, UINT64_MAX),
                                  entry_text(&unit->entry, DW_AT_comp_dir), &unit->lines));
        TRY(line_table_find(unit->lines, address, &frame.file, &frame.line));
    }
    struct function *function;
    TRY(find_function(info, unit, address, &function));
    if (debug_info_is_over_limit(info))
        return NULL;
    if (!function)
        return vector_push(&frames->list, frame);
    return add_frames(info, function, with_lines ? unit->lines : NULL, address, frame, frames);
}
