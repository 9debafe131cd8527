#include "symbol/plt.h"

#include "base/hash_map.h"
#include "base/text.h"
#include "symbol/elf_section.h"

enum {
    LONGEST_STUB_NAME = 4096
};

struct slots {
    struct hash_map names;       /* by the slot's address */
    VECTOR(uint64_t) lazy_order; /* the addresses of .rela.plt's slots */
};

static void slots_deinit(struct slots *slots)
{
    hash_map_deinit(&slots->names);
    vector_deinit(&slots->lazy_order);
}
DEFINE_AUTO_VALUE(slots)

/* The slot of an indirect function holds no symbol, only the address of the code that picks it. */
static struct pevkit_error *name_indirect(struct elf_symbols *symbols, uint64_t address,
                                          const char **name)
{
    struct symbol *resolver;
    TRY(symbol_table_find(&symbols->functions, address, &resolver));
    *name = resolver && resolver->offset == address ? resolver->name : NULL;
    return NULL;
}

static struct pevkit_error *read_relocations(struct elf_symbols *symbols,
                                             const struct elf_section *section, struct slots *slots)
{
    Elf *elf = object_elf(symbols->object);
    Elf_Data *relocations = object_section_data(symbols->object, section->handle);
    Elf_Scn *table = elf_getscn(elf, section->header.sh_link);
    Elf_Data *entries = elf_getdata(table, NULL);
    GElf_Shdr table_header = {0};
    gelf_getshdr(table, &table_header);
    bool is_lazy = text_equal(section->name, ".rela.plt");
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
        const char *name = NULL;
        GElf_Sym entry;
        switch (GELF_R_TYPE(relocation.r_info)) {
        case R_X86_64_IRELATIVE:
        case R_AARCH64_IRELATIVE:
            TRY(name_indirect(symbols, (uint64_t)relocation.r_addend, &name));
            break;
        case R_X86_64_JUMP_SLOT:
        case R_X86_64_GLOB_DAT:
        case R_AARCH64_JUMP_SLOT:
        case R_AARCH64_GLOB_DAT:
            if (gelf_getsym(entries, (int)GELF_R_SYM(relocation.r_info), &entry))
                name = elf_strptr(elf, table_header.sh_link, entry.st_name);
            break;
        default:
            break;
        }
        if (name && *name)
            TRY(hash_map_put_pointer(&slots->names, relocation.r_offset, (void *)name));
        if (is_lazy)
            TRY(vector_push(&slots->lazy_order, relocation.r_offset));
    }
    return NULL;
}

/* What a decoder makes of the code at one address. */
struct stub {
    uint64_t slot; /* 0 if it is not a stub */
    size_t size;   /* how far to step */
};

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    return code->remaining >= size && memcmp(code->position, bytes, size) == 0 &&
           cursor_take(code, size);
}

static struct stub decode_x86_64(struct cursor code, uint64_t address, const struct slots *slots)
{
    const size_t short_stub = 8;
    const size_t long_stub = 16;
    size_t available = code.remaining;
    bool has_landing_pad = skip_bytes(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
    if (has_landing_pad && skip_bytes(&code, "\x68")) {           /* push INDEX, beside .plt.sec */
        uint32_t index = cursor_u32(&code);
        return (struct stub){index < slots->lazy_order.count ? slots->lazy_order.items[index] : 0,
                             long_stub};
    }
    if (skip_bytes(&code, "\x41\xbb")) /* mold's mov INDEX, %r11d */
        cursor_u32(&code);
    skip_bytes(&code, "\xf2");          /* bnd */
    if (!skip_bytes(&code, "\xff\x25")) /* jmp *SLOT(%rip) */
        return (struct stub){0, short_stub};
    int64_t displacement = (int32_t)cursor_u32(&code);
    size_t length = available - code.remaining;
    bool is_long = length > short_stub || skip_bytes(&code, "\x68");
    return (struct stub){address + length + (uint64_t)displacement,
                         is_long ? long_stub : short_stub};
}

static struct stub decode_arm64(struct cursor code, uint64_t address)
{
    const uint32_t bti_c = 0xd503245f;
    const uint32_t br_x17 = 0xd61f0220;
    size_t available = code.remaining;
    uint32_t adrp = cursor_u32(&code);
    if (adrp == bti_c) {
        adrp = cursor_u32(&code);
        address += sizeof adrp;
    }
    uint32_t ldr = cursor_u32(&code);
    /* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
    if ((adrp & 0x9f00001f) == 0x90000010 && (ldr & 0xffc003ff) == 0xf9400211) {
        uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
        uint64_t sign = 1 << 20;
        uint64_t page = ((address >> 12) + (pages ^ sign) - sign) << 12;
        for (int i = 0; i < 3; i++) /* an add and a signature check may come first */
            if (cursor_u32(&code) == br_x17)
                return (struct stub){page + (uint64_t)(ldr >> 10 & 0xfff) * 8,
                                     available - code.remaining};
    }
    return (struct stub){0, sizeof adrp};
}

static struct pevkit_error *add_stub(struct elf_symbols *symbols, const char *target,
                                     uint64_t address, size_t size)
{
    static const char suffix[] = "@plt";
    if (strnlen(target, LONGEST_STUB_NAME) == LONGEST_STUB_NAME)
        return NULL;
    size_t length = strcspn(target, "@");
    char *name = arena_allocate(&symbols->names, length + sizeof suffix);
    TRY_ALLOC(name);
    memcpy(mempcpy(name, target, length), suffix, sizeof suffix);
    return symbol_table_add(&symbols->stubs, (struct symbol){name, address, size});
}

static struct pevkit_error *read_stubs(struct elf_symbols *symbols,
                                       const struct elf_section *section, const struct slots *slots)
{
    bool is_arm64 = object_machine(symbols->object) == EM_AARCH64;
    uint64_t address = section->header.sh_addr;
    for (struct cursor code = elf_section_bytes(section); code.remaining > 0;) {
        struct stub stub =
            is_arm64 ? decode_arm64(code, address) : decode_x86_64(code, address, slots);
        const char *target = hash_map_find_pointer(&slots->names, stub.slot);
        if (cursor_take(&code, stub.size) && stub.slot && target)
            TRY(add_stub(symbols, target, address, stub.size));
        address += stub.size;
    }
    return NULL;
}

/* Sections that overlap could make a small file take any amount of time and memory. */
static bool comes_after(const struct elf_section *section, uint64_t *read_until)
{
    if (section->header.sh_offset < *read_until)
        return false;
    *read_until = section->header.sh_offset + elf_section_bytes(section).remaining;
    return true;
}

bool plt_holds(const struct object *object, uint64_t address)
{
    for (struct elf_section section = {0}; elf_section_next(object_elf(object), &section);)
        if (address - section.header.sh_addr < section.header.sh_size &&
            elf_section_is_plt(&section))
            return true;
    return false;
}

struct pevkit_error *plt_read_stubs(struct elf_symbols *symbols)
{
    uint16_t machine = object_machine(symbols->object);
    if (machine != EM_X86_64 && machine != EM_AARCH64)
        return NULL;
    Elf *elf = object_elf(symbols->object);
    AUTO(slots) struct slots slots = {0};
    uint64_t read_until = 0;
    for (struct elf_section section = {0}; elf_section_next(elf, &section);) {
        if (section.header.sh_type == SHT_RELA && (section.header.sh_flags & SHF_ALLOC) &&
            comes_after(&section, &read_until))
            TRY(read_relocations(symbols, &section, &slots));
    }
    read_until = 0;
    for (struct elf_section section = {0}; elf_section_next(elf, &section);)
        if (elf_section_is_plt(&section) && comes_after(&section, &read_until))
            TRY(read_stubs(symbols, &section, &slots));
    return NULL;
}
