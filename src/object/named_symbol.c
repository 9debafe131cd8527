#include "object/named_symbol.h"

enum {
    VERSION_IS_HIDDEN = 0x8000
};

enum rank {
    RANK_NONE,
    RANK_LOCAL,
    RANK_OLD_VERSION,
    RANK_GLOBAL
};

struct lookup {
    const char *name;
    enum rank rank;
    GElf_Sym best;
    bool is_ambiguous;
};

/* A full table spells a version as NAME@OLD or NAME@@CURRENT. */
static enum rank rank_of(const GElf_Sym *entry, const char *suffix, GElf_Versym version)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    if ((*suffix && *suffix != '@') || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
        type == STT_SECTION || type == STT_FILE)
        return RANK_NONE;
    if (GELF_ST_BIND(entry->st_info) == STB_LOCAL)
        return RANK_LOCAL;
    bool is_old = (version & VERSION_IS_HIDDEN) || (*suffix && suffix[1] != '@');
    return is_old ? RANK_OLD_VERSION : RANK_GLOBAL;
}

static Elf_Scn *section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type == type)
            return section;
    return NULL;
}

static void search_table(struct lookup *lookup, Elf *elf, uint32_t type)
{
    GElf_Shdr header = {0};
    Elf_Data *versions = type == SHT_DYNSYM
                             ? elf_getdata(section_of_type(elf, SHT_GNU_versym, &header), NULL)
                             : NULL;
    Elf_Data *entries = elf_getdata(section_of_type(elf, type, &header), NULL);
    size_t length = strlen(lookup->name);
    GElf_Sym entry;
    for (int i = 0; entries && gelf_getsym(entries, i, &entry); i++) {
        const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
        if (!name || strncmp(name, lookup->name, length) != 0)
            continue;
        GElf_Versym version = 0;
        gelf_getversym(versions, i, &version);
        enum rank rank = rank_of(&entry, name + length, version);
        if (rank > lookup->rank)
            *lookup = (struct lookup){lookup->name, rank, entry, false};
        else if (rank == lookup->rank && entry.st_value != lookup->best.st_value)
            lookup->is_ambiguous = true;
    }
}

static enum named_symbol_kind kind_of(const GElf_Sym *entry)
{
    switch (GELF_ST_TYPE(entry->st_info)) {
    case STT_FUNC:
        return NAMED_FUNCTION;
    case STT_GNU_IFUNC:
        return NAMED_INDIRECT_FUNCTION;
    case STT_TLS:
        return NAMED_THREAD_LOCAL;
    default:
        return NAMED_VARIABLE;
    }
}

struct pevkit_error *object_find_named_symbol(struct object *object, const char *name,
                                              struct named_symbol *symbol)
{
    struct lookup lookup = {.name = name};
    search_table(&lookup, object_elf(object), SHT_DYNSYM);
    if (lookup.rank != RANK_GLOBAL)
        search_table(&lookup, object_elf(object), SHT_SYMTAB);
    if (lookup.rank == RANK_NONE)
        search_table(&lookup, object_debug_elf(object), SHT_SYMTAB);
    if (lookup.rank == RANK_NONE)
        search_table(&lookup, object_mini_debug_elf(object), SHT_SYMTAB);
    if (lookup.rank == RANK_NONE || !*name)
        return error_new(PEVKIT_ERROR_NOT_FOUND, "no function or variable is called '%s'", name);
    if (lookup.is_ambiguous)
        return error_new(PEVKIT_ERROR_USAGE, "several functions or variables are called '%s'",
                         name);
    *symbol = (struct named_symbol){.kind = kind_of(&lookup.best),
                                    .address = lookup.best.st_value,
                                    .size = lookup.best.st_size};
    symbol->has_offset = symbol->kind != NAMED_THREAD_LOCAL &&
                         object_address_to_offset(object, symbol->address, &symbol->offset);
    return NULL;
}
