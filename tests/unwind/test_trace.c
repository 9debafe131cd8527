/* Rules from following instructions, against the compiler's own CFI, over Debian's libraries. */
#include "support/test.h"

#include "unwind/cfi.h"
#include "unwind/trace.h"
#include <fcntl.h>

struct comparison {
    const struct machine *machine;
    struct object *object;
    struct frame_table *table;
    size_t instructions;
    size_t traced;
    size_t different;
};

static bool same_recipe(struct recipe a, struct recipe b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static void compare_at(struct comparison *comparison, struct code code, uint64_t address)
{
    struct frame_rule stated = {0};
    struct frame_rule traced = {0};
    if (!cfi_describe(comparison->table, address, comparison->machine, &stated) ||
        stated.kind != RULE_RECIPES)
        return;
    comparison->instructions++;
    if (!trace_describe(comparison->machine, code, false, &traced))
        return;
    comparison->traced++;
    /* Two registers may both lead to the CFA, and a saved link register may also be unchanged. */
    bool differs = (traced.cfa.base == stated.cfa.base && !same_recipe(traced.cfa, stated.cfa)) ||
                   (traced.return_address.base == BASE_CFA &&
                    !same_recipe(traced.return_address, stated.return_address));
    if (differs && ++comparison->different <= 25)
        print_message("at %#lx the CFA is at %d, not %d\n", address, stated.cfa.offset,
                      traced.cfa.offset);
}

/* Padding, which follows a jump or a return, is never run and has the CFI of what came before. */
static void compare_function(struct comparison *comparison, const GElf_Sym *symbol)
{
    struct code code = {.object = comparison->object};
    assert_true(object_address_to_offset(code.object, symbol->st_value, &code.offset));
    bool is_reached = true;
    for (uint64_t done = 0; done < symbol->st_size;) {
        struct instruction instruction =
            comparison->machine->simulate(&(struct trace){.code = code});
        if (instruction.length == 0)
            return;
        if (is_reached)
            compare_at(comparison, code, symbol->st_value + done);
        is_reached = instruction.flow == FLOW_BRANCH ||
                     (is_reached && instruction.flow == FLOW_NEXT) || instruction.flow == FLOW_CALL;
        done += instruction.length;
        code.offset += instruction.length;
    }
}

static void compare_library(const struct machine *machine, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        skip_because("%s is not installed", path);
    AUTO(object) struct object *object = NULL;
    assert_ok(object_open(fd, path, &object));
    AUTO(frame_table) struct frame_table table = {0};
    assert_ok(frame_table_open_eh_frame(&table, object));
    struct comparison comparison = {machine, object, .table = &table};
    Elf_Data *symbols = object_section_data(object, object_find_section(object, ".dynsym"));
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size)
            compare_function(&comparison, &symbol);
    print_message("%zu instructions, %zu traced, %zu differ\n", comparison.instructions,
                  comparison.traced, comparison.different);
    assert_true(comparison.instructions > 10000 &&
                comparison.traced > comparison.instructions / 10 * 9);
    assert_true(comparison.different <= comparison.traced / 1000);
}

TEST(x86_64_libc)
{
    compare_library(&machine_x86_64, "/lib/x86_64-linux-gnu/libc.so.6");
}

TEST(arm64_libc)
{
    compare_library(&machine_arm64, "/usr/aarch64-linux-gnu/lib/libc.so.6");
}

TEST_MAIN(CASE(x86_64_libc), CASE(arm64_libc))
