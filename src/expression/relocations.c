#include "expression/relocations.h"

#include "base/text.h"
#include "symbol/elf_section.h"

#if defined(__x86_64__)
#define RELOCATION(kind) R_X86_64_##kind
#define RELOCATION_JUMP_SLOT R_X86_64_JUMP_SLOT
#elif defined(__aarch64__)
#define RELOCATION(kind) R_AARCH64_##kind
#define RELOCATION_JUMP_SLOT R_AARCH64_JUMP_SLOT
#else
#define RELOCATION(kind) R_PPC64_##kind
#define RELOCATION_JUMP_SLOT R_PPC64_JMP_SLOT
#endif

struct relocation_walk {
    struct object *object;
    struct elf_section section;
    Elf_Data *entries;
    int next_index;
    GElf_Rela entry;
};

static bool next_relocation(struct relocation_walk *walk)
{
    while (!walk->entries || !gelf_getrela(walk->entries, walk->next_index++, &walk->entry)) {
        if (!elf_section_next(object_elf(walk->object), &walk->section))
            return false;
        const GElf_Shdr *header = &walk->section.header;
        bool is_dynamic = header->sh_type == SHT_RELA && (header->sh_flags & SHF_ALLOC);
        walk->entries = is_dynamic ? object_section_data(walk->object, walk->section.handle) : NULL;
        walk->next_index = 0;
    }
    return true;
}

bool relocations_copy_to(struct object *program, uint64_t address)
{
    for (struct relocation_walk walk = {.object = program}; next_relocation(&walk);)
        if (GELF_R_TYPE(walk.entry.r_info) == RELOCATION(COPY) && walk.entry.r_offset == address)
            return true;
    return false;
}

static bool binds_name(const struct relocation_walk *walk, const char *name)
{
    uint64_t type = GELF_R_TYPE(walk->entry.r_info);
    if (type != RELOCATION_JUMP_SLOT && type != RELOCATION(GLOB_DAT))
        return false;
    Elf *elf = object_elf(walk->object);
    Elf_Scn *symbols = elf_getscn(elf, walk->section.header.sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(walk->entry.r_info), &symbol))
        return false;
    const char *bound = elf_strptr(elf, header.sh_link, symbol.st_name);
    return bound && text_equal(bound, name);
}

/* A slot that is not yet filled holds 0, its resolver or a stub. */
static bool is_chosen_code(const struct loaded_object *owner, uint64_t resolver, uint64_t address)
{
    uint64_t linked = address - owner->bias;
    for (struct elf_section section = {0}; elf_section_next(object_elf(owner->object), &section);)
        if (linked - section.header.sh_addr < section.header.sh_size &&
            (section.header.sh_flags & SHF_EXECINSTR))
            return linked != resolver && !elf_section_is_plt(&section);
    return false;
}

struct pevkit_error *relocations_find_choice(const struct expression_scope *scope,
                                             const struct loaded_object *owner, const char *name,
                                             uint64_t resolver, uint64_t *address)
{
    for (size_t i = 0; scope->read_memory && i < scope->object_count; i++) {
        const struct loaded_object *user = &scope->objects[i];
        for (struct relocation_walk walk = {.object = user->object}; next_relocation(&walk);) {
            bool is_own = user == owner && (uint64_t)walk.entry.r_addend == resolver &&
                          GELF_R_TYPE(walk.entry.r_info) == RELOCATION(IRELATIVE);
            if ((is_own || binds_name(&walk, name)) &&
                scope->read_memory(scope->context, user->bias + walk.entry.r_offset, address,
                                   sizeof *address) &&
                is_chosen_code(owner, resolver, *address))
                return NULL;
        }
    }
    return error_with_remedy(
        error_new(PEVKIT_ERROR_NOT_FOUND,
                  "it is an indirect function, and the loader has not chosen its code"),
        "Run the program with LD_BIND_NOW=1, or name one of its implementations.");
}
