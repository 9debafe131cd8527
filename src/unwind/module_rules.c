#include "unwind/module_rules.h"

#include "base/text.h"
#include "unwind/cfi.h"
#include "unwind/trace.h"

enum {
    ENTRY_CODE_LIMIT = 96 /* bytes: the _start of ld.so or of musl */
};

void module_rules_deinit(struct module_rules *rules)
{
    frame_table_deinit(&rules->eh_frame);
    frame_table_deinit(&rules->debug_frame);
}

struct pevkit_error *module_rules_open(struct module_rules *rules, const struct machine *machine,
                                       struct module *module)
{
    struct object *object = module_object(module);
    const GElf_Ehdr *header = object ? object_header(object) : NULL;
    if (!header || header->e_machine != machine->elf_machine ||
        header->e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    rules->object = object;
    /* Older linkers give every library an entry point, at whatever comes first. */
    bool is_library = header->e_type == ET_DYN && !object_find_section(object, ".interp") &&
                      object_find_section(object, ".gnu.version_r");
    rules->entry_point = is_library || module->kind == MODULE_VDSO ? 0 : header->e_entry;
    return frame_table_open_eh_frame(&rules->eh_frame, object);
}

/* Whether an address without CFI is in the code that the kernel starts a program at. */
static bool is_entry_code(const struct module_rules *rules, uint64_t address)
{
    if (!rules->entry_point || address - rules->entry_point >= ENTRY_CODE_LIMIT)
        return false;
    struct frame_entry entry;
    for (uint64_t before = rules->entry_point; before < address; before++)
        if (frame_table_find(&rules->eh_frame, before, &entry))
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

/* In a static arm64 program, _start's CFI also covers a stub, nop and b, that leads to main. */
static bool is_main_stub(const struct module_rules *rules, const struct machine *machine,
                         struct code code, uint64_t address)
{
    if (machine->link_register == NO_LINK_REGISTER ||
        address - rules->entry_point >= ENTRY_CODE_LIMIT)
        return false;
    struct trace trace = {.code = code};
    struct instruction instruction = machine->simulate(&trace);
    trace.code.offset += instruction.length;
    return instruction.flow == FLOW_JUMP ||
           (instruction.flow == FLOW_NEXT && machine->simulate(&trace).flow == FLOW_JUMP);
}

static struct pevkit_error *describe_by_eh_frame(struct module_rules *rules,
                                                 const struct machine *machine, uint64_t address,
                                                 struct frame_rule *rule, bool *is_described)
{
    *is_described = cfi_describe(&rules->eh_frame, address, machine, rule);
    if (*is_described)
        return NULL;
    TRY(frame_table_uncover(&rules->eh_frame, address));
    *is_described =
        rules->eh_frame.is_listed && cfi_describe(&rules->eh_frame, address, machine, rule);
    return NULL;
}

static struct pevkit_error *describe_without_eh_frame(struct module_rules *rules,
                                                      const struct machine *machine,
                                                      struct code code, uint64_t address,
                                                      bool is_return_address,
                                                      struct frame_rule *rule)
{
    if (is_entry_code(rules, address)) {
        rule->kind = RULE_ROOT;
        return NULL;
    }
    if (!is_linker_code(rules->object, address)) {
        if (!rules->tried_debug_frame) {
            rules->tried_debug_frame = true;
            TRY(frame_table_open_debug_frame(&rules->debug_frame, rules->object));
        }
        if (cfi_describe(&rules->debug_frame, address, machine, rule))
            return NULL;
    }
    /* A file that was written over may have had an entry, for code with no frame pointer. */
    if (!trace_describe(machine, code, is_return_address, rule))
        rule->kind = object_has_changed(rules->object) ? RULE_NONE : RULE_FRAME_POINTER;
    return NULL;
}

static struct pevkit_error *describe(struct module_rules *rules, const struct machine *machine,
                                     struct code code, bool is_return_address,
                                     struct frame_rule *rule)
{
    uint64_t address;
    if (!object_offset_to_address(rules->object, code.offset - is_return_address, &address)) {
        rule->kind = is_return_address ? RULE_NOT_A_CALLER : RULE_NONE;
        return NULL;
    }
    if (machine->recognize(code, is_return_address, rule))
        return NULL;
    if (is_return_address && !machine->follows_call(code)) {
        /* A coroutine's first function "returns" to a stub that says it has no caller. */
        cfi_describe(&rules->eh_frame, address + 1, machine, rule);
        rule->is_entered = true;
        if (rule->kind != RULE_ROOT && rule->kind != RULE_SIGNAL)
            rule->kind = RULE_NOT_A_CALLER;
        return NULL;
    }
    /* arm64's _start says that it has no caller only after its first instruction. */
    bool is_described = false;
    if (address != rules->entry_point)
        TRY(describe_by_eh_frame(rules, machine, address, rule, &is_described));
    if (!is_described)
        return describe_without_eh_frame(rules, machine, code, address, is_return_address, rule);
    if (rule->kind == RULE_ROOT && !is_return_address &&
        is_main_stub(rules, machine, code, address)) {
        rule->kind = RULE_RECIPES;
        rule->return_address = recipe_of(RECIPE_SUM, machine->link_register, 0);
    }
    return NULL;
}

/* musl has no CFI. Of its functions that never return, only two pass on a callback's result. */
static bool is_musl_start(const struct machine *machine, const struct module *module,
                          struct code code)
{
    return strstr(module->path, "-musl") && machine->passes_callback_result(code);
}

struct pevkit_error *module_rules_find(struct module_rules *rules, const struct machine *machine,
                                       struct location location, bool is_return_address,
                                       struct frame_rule *rule)
{
    *rule = (struct frame_rule){.kind = RULE_NONE};
    if (rules->object) {
        struct code code = {rules->object, location.offset};
        TRY(describe(rules, machine, code, is_return_address, rule));
        if (rule->kind == RULE_FRAME_POINTER && is_return_address &&
            is_musl_start(machine, location.module, code))
            rule->kind = RULE_ROOT;
    } else if (text_starts_with(location.module->path, "/memfd:")) {
        /* Some runtimes map generated code twice, through such a file. */
        rule->kind = RULE_FRAME_POINTER;
    }
    return NULL;
}

bool module_rules_frame_height(const struct module_rules *rules, const struct machine *machine,
                               struct location location, bool is_return_address, uint32_t *height)
{
    uint64_t address;
    struct frame_entry entry;
    struct code start = {.object = rules->object};
    return rules->object &&
           object_offset_to_address(rules->object, location.offset - is_return_address, &address) &&
           (frame_table_find(&rules->eh_frame, address, &entry) ||
            frame_table_find(&rules->debug_frame, address, &entry)) &&
           object_address_to_offset(rules->object, entry.start, &start.offset) &&
           trace_frame_height(machine, start, location.offset, height);
}
