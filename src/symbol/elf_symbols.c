#include "symbol/elf_symbols.h"

#include "base/text.h"
#include "object/frame_index.h"
#include "symbol/elf_section.h"
#include "symbol/go_functions.h"
#include "symbol/plt.h"

enum {
    VERSION_IS_HIDDEN = 0x8000,
    MOST_VDSO_FUNCTIONS = 64
};

/* A symbol that may name code. A sizeless one's range reaches to the end of its section. */
struct candidate {
    struct alias alias;
    bool is_sized;
};

struct candidates {
    VECTOR(struct candidate) list;
    struct range_map ranges;    /* to places in the list */
    VECTOR(uint64_t) code_ends; /* by section of the file being read; 0 if it holds no functions */
    uint64_t thumb_bit;
    bool has_local_names;
};

static void candidates_deinit(struct candidates *candidates)
{
    vector_deinit(&candidates->list);
    range_map_deinit(&candidates->ranges);
    vector_deinit(&candidates->code_ends);
}
DEFINE_AUTO_VALUE(candidates)

void elf_symbols_deinit(struct elf_symbols *symbols)
{
    symbol_table_deinit(&symbols->functions);
    symbol_table_deinit(&symbols->stubs);
    arena_deinit(&symbols->names);
}

static struct pevkit_error *add_candidate(struct candidates *candidates, const GElf_Sym *entry,
                                          struct alias alias)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
        return NULL;
    if (entry->st_shndx >= candidates->code_ends.count)
        return NULL;
    uint64_t start = entry->st_value & ~candidates->thumb_bit;
    uint64_t end = candidates->code_ends.items[entry->st_shndx];
    if (start >= end)
        return NULL;
    /* Arm's $x and $d, and the labels that assemblers and annobin leave, are not functions. */
    if (type == STT_NOTYPE && (alias.name[0] == '$' || alias.name[0] == '.'))
        return NULL;
    if (entry->st_size)
        end = start + MINIMUM(entry->st_size, end - start);
    candidates->has_local_names |= alias.is_local;
    TRY(range_map_add(&candidates->ranges, start, end, candidates->list.count));
    return vector_push(&candidates->list, (struct candidate){alias, entry->st_size != 0});
}

static struct pevkit_error *read_table(struct candidates *candidates, Elf *elf,
                                       const struct elf_section *table, Elf_Data *versions)
{
    Elf_Data *entries = elf_getdata(table->handle, NULL);
    struct cursor names =
        elf_section_bytes(&(struct elf_section){.handle = elf_getscn(elf, table->header.sh_link)});
    if (names.remaining == 0 || names.position[names.remaining - 1] != 0)
        return NULL;
    GElf_Sym entry;
    for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
        if (entry.st_name == 0 || entry.st_name >= names.remaining)
            continue;
        GElf_Versym version = 0;
        struct alias alias = {
            .name = (const char *)names.position + entry.st_name,
            .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL,
            .is_obsolete =
                versions && gelf_getversym(versions, i, &version) && (version & VERSION_IS_HIDDEN),
        };
        TRY(add_candidate(candidates, &entry, alias));
    }
    return NULL;
}

static struct pevkit_error *read_file(struct candidates *candidates, Elf *elf)
{
    struct elf_section full = {0};
    struct elf_section dynamic = {0};
    Elf_Data *versions = NULL;
    candidates->code_ends.count = 0;
    TRY(vector_push(&candidates->code_ends, 0));
    for (struct elf_section section = {0}; elf && elf_section_next(elf, &section);) {
        const GElf_Shdr *header = &section.header;
        bool is_code = (header->sh_flags & SHF_EXECINSTR) && !elf_section_is_plt(&section);
        TRY(vector_push(&candidates->code_ends, is_code ? header->sh_addr + header->sh_size : 0));
        if (header->sh_type == SHT_SYMTAB)
            full = section;
        else if (header->sh_type == SHT_DYNSYM)
            dynamic = section;
        else if (header->sh_type == SHT_GNU_versym)
            versions = elf_getdata(section.handle, NULL);
    }
    if (full.handle)
        TRY(read_table(candidates, elf, &full, NULL));
    return dynamic.handle ? read_table(candidates, elf, &dynamic, versions) : NULL;
}

/* A full table marks an obsolete version as NAME@VERSION, and the current one with "@@". */
static struct alias alias_of(const struct candidate *candidate)
{
    struct alias alias = candidate->alias;
    const char *version = strchr(alias.name, '@');
    alias.is_obsolete |= version && version[1] != '@';
    return alias;
}

static bool candidate_is_better(const struct candidate *candidate, const struct candidate *other)
{
    if (candidate->is_sized != other->is_sized)
        return candidate->is_sized;
    return alias_is_better(alias_of(candidate), alias_of(other));
}

/*
 * Keeps one name for each start. A symbol without a size is taken to reach the next function only
 * if the file lists its local functions too, and it is not a label inside another function.
 */
static struct pevkit_error *choose_names(struct elf_symbols *symbols,
                                         const struct candidates *candidates)
{
    struct frame_index frames = frame_index_of(symbols->object);
    const struct range *ranges = candidates->ranges.ranges.items;
    const struct candidate *list = candidates->list.items;
    size_t count = candidates->list.count;
    uint64_t covered_until = 0;
    TRY(vector_reserve(&symbols->functions.symbols, count));
    for (size_t next = 0; next < count;) {
        struct range best = ranges[next++];
        for (; next < count && ranges[next].start == best.start; next++)
            if (candidate_is_better(&list[ranges[next].value], &list[best.value]))
                best = ranges[next];
        if (!list[best.value].is_sized) {
            if (!candidates->has_local_names || best.start < covered_until)
                continue;
            uint64_t next_frame = frame_index_next_start(&frames, best.start + 1);
            best.end = MINIMUM(best.end, next_frame);
            if (next < count)
                best.end = MINIMUM(best.end, ranges[next].start);
        }
        covered_until = MAXIMUM(covered_until, best.end);
        struct symbol symbol = {list[best.value].alias.name, best.start, best.end - best.start};
        TRY(symbol_table_add(&symbols->functions, symbol));
    }
    return NULL;
}

/* Where a function that is only an x86-64 jump leads; or 0. */
static uint64_t jump_target(const struct object *object, const struct symbol *symbol)
{
    const uint8_t jump = 0xe9;
    const size_t jump_size = 5;
    const size_t landing_pad_size = 4;
    uint64_t end = symbol->offset + symbol->size;
    uint64_t offset;
    if ((symbol->size != jump_size && symbol->size != jump_size + landing_pad_size) ||
        !object_address_to_offset(object, end - jump_size, &offset))
        return 0;
    const void *bytes = object_bytes(object, offset, jump_size);
    struct cursor code = cursor_over(bytes, bytes ? jump_size : 0);
    return cursor_u8(&code) == jump ? end + (uint64_t)(int64_t)(int32_t)cursor_u32(&code) : 0;
}

/* In many kernels the vDSO's exported function is one jump, and all of its work has no symbol. */
static struct pevkit_error *name_vdso_bodies(struct elf_symbols *symbols)
{
    struct frame_index frames = frame_index_of(symbols->object);
    for (size_t i = 0, count = symbols->functions.symbols.count; i < count; i++) {
        struct symbol entry = symbols->functions.symbols.items[i];
        if (!text_starts_with(entry.name, VDSO_PREFIX))
            continue;
        uint64_t start = jump_target(symbols->object, &entry);
        uint64_t end = frame_index_next_start(&frames, start + 1);
        struct symbol *known;
        TRY(symbol_table_find(&symbols->functions, start, &known));
        if (!known && frame_index_next_start(&frames, start) == start && end != UINT64_MAX)
            TRY(symbol_table_add(&symbols->functions,
                                 (struct symbol){entry.name, start, end - start}));
    }
    return NULL;
}

struct pevkit_error *elf_symbols_read(struct elf_symbols *symbols, struct object *object)
{
    symbols->object = object;
    /* On 32-bit Arm the low bit of a function's address says that it is Thumb code. */
    AUTO(candidates)
    struct candidates candidates = {.thumb_bit = object_machine(object) == EM_ARM};
    TRY(read_file(&candidates, object_elf(object)));
    if (!candidates.has_local_names)
        TRY(read_file(&candidates, object_debug_elf(object)));
    if (!candidates.has_local_names)
        TRY(read_file(&candidates, object_mini_debug_elf(object)));
    symbols->has_local_names = candidates.has_local_names;
    TRY(range_map_sort(&candidates.ranges));
    TRY(choose_names(symbols, &candidates));
    if (!symbols->has_local_names)
        TRY(go_functions_read(object, &symbols->functions));
    bool may_be_vdso = !symbols->has_local_names && object_machine(object) == EM_X86_64 &&
                       symbols->functions.symbols.count <= MOST_VDSO_FUNCTIONS;
    return may_be_vdso ? name_vdso_bodies(symbols) : NULL;
}

/* Done on finding a symbol, so that building the table need not touch every name. */
static struct pevkit_error *drop_version(struct elf_symbols *symbols, struct symbol *symbol)
{
    const char *version = strchr(symbol->name, '@');
    if (!version || version == symbol->name)
        return NULL;
    const char *name = arena_copy(&symbols->names, symbol->name, (size_t)(version - symbol->name));
    TRY_ALLOC(name);
    symbol->name = name;
    return NULL;
}

struct pevkit_error *elf_symbols_find(struct elf_symbols *symbols, uint64_t address,
                                      struct symbol *symbol)
{
    struct symbol *found;
    TRY(symbol_table_find(&symbols->functions, address, &found));
    if (found) {
        TRY(drop_version(symbols, found));
    } else {
        if (!symbols->has_read_stubs && plt_holds(symbols->object, address)) {
            symbols->has_read_stubs = true;
            TRY(plt_read_stubs(symbols));
        }
        TRY(symbol_table_find(&symbols->stubs, address, &found));
    }
    if (found)
        *symbol = *found;
    return NULL;
}
