#include "unwind/module_rules.h"

#include "base/text.h"
#include "object/libdw.h"
#include "unwind/cfi.h"
#include "unwind/trace.h"

enum {
    ENTRY_CODE_LIMIT = 96 /* bytes: the _start of ld.so or of musl */
};

void module_rules_deinit(struct module_rules *rules)
{
    if (rules->eh_frame)
        libdw.dwarf_cfi_end(TAKE(rules->eh_frame));
}

static struct pevkit_error *open_module(struct module_rules *rules, const struct machine *machine,
                                        struct module *module)
{
    TRY(libdw_load());
    rules->is_open = true;
    struct object *object = module_object(module);
    GElf_Ehdr header;
    if (!object || object_machine(object) != machine->elf_machine ||
        !gelf_getehdr(object_elf(object), &header) || header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    rules->object = object;
    rules->entry_point = header.e_entry;
    rules->eh_frame = libdw.dwarf_getcfi_elf(object_elf(object));
    return NULL;
}

/* Opening DWARF unpacks all of its sections, so first see that the one we want is there. */
static Dwarf_CFI *debug_frame(struct module_rules *rules)
{
    if (rules->tried_debug_frame)
        return rules->debug_frame;
    rules->tried_debug_frame = true;
    if (object_has_debug_frame(rules->object)) {
        Dwarf *dwarf = object_dwarf(rules->object);
        rules->debug_frame = dwarf ? libdw.dwarf_getcfi(dwarf) : NULL;
    }
    return rules->debug_frame;
}

/* Whether an address without CFI is in the code that the kernel starts a program at. */
static bool is_entry_code(const struct module_rules *rules, const struct machine *machine,
                          uint64_t address)
{
    if (!rules->entry_point || address - rules->entry_point >= ENTRY_CODE_LIMIT)
        return false;
    struct frame_rule other;
    for (uint64_t before = rules->entry_point; before < address; before++)
        if (cfi_describe(rules->eh_frame, before, machine, &other))
            return false;
    return true;
}

/* No .debug_frame covers what the linker writes, so these are no reason to load one. */
static bool is_linker_code(const struct object *object, uint64_t address)
{
    static const char *const sections[] = {".plt",  ".plt.got", ".plt.sec",
                                           ".iplt", ".init",    ".fini"};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        GElf_Shdr header;
        if (gelf_getshdr(object_find_section(object, sections[i]), &header) &&
            address - header.sh_addr < header.sh_size)
            return true;
    }
    return false;
}

static void describe(struct module_rules *rules, const struct machine *machine, struct code code,
                     bool is_return_address, struct frame_rule *rule)
{
    uint64_t address;
    if (!object_offset_to_address(rules->object, code.offset - is_return_address, &address)) {
        rule->kind = is_return_address ? RULE_NOT_A_CALLER : RULE_NONE;
        return;
    }
    if (machine->recognize(code, is_return_address, rule))
        return;
    if (is_return_address && !machine->follows_call(code)) {
        /* A coroutine's first function "returns" to a stub that says it has no caller. */
        cfi_describe(rules->eh_frame, address + 1, machine, rule);
        rule->is_entered = true;
        if (rule->kind != RULE_ROOT && rule->kind != RULE_SIGNAL)
            rule->kind = RULE_NOT_A_CALLER;
        return;
    }
    if (cfi_describe(rules->eh_frame, address, machine, rule))
        return;
    if (is_entry_code(rules, machine, address))
        rule->kind = RULE_ROOT;
    else if ((is_linker_code(rules->object, address) ||
              !cfi_describe(debug_frame(rules), address, machine, rule)) &&
             !trace_describe(machine, code, is_return_address, rule))
        rule->kind = RULE_FRAME_POINTER;
}

struct pevkit_error *module_rules_find(struct module_rules *rules, const struct machine *machine,
                                       struct location location, bool is_return_address,
                                       struct frame_rule *rule)
{
    *rule = (struct frame_rule){.kind = RULE_NONE};
    if (!rules->is_open)
        TRY(open_module(rules, machine, location.module));
    if (rules->object) {
        struct code code = {rules->object, location.offset};
        describe(rules, machine, code, is_return_address, rule);
    } else if (text_starts_with(location.module->path, "/memfd:")) {
        /* Some runtimes map generated code twice, through such a file. */
        rule->kind = RULE_FRAME_POINTER;
    }
    return NULL;
}
