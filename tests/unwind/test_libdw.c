/* Our reading of unwind tables against libdw's, at both ends of every row of real binaries. */
#include "support/shell.h"

#include "base/lazy_library.h"
#include "unwind/cfi.h"
#include <dwarf.h>
#include <fcntl.h>

/* clang-format off */
#define PEER_FUNCTIONS(X) \
    X(dwarf_begin_elf) X(dwarf_end) X(dwarf_getcfi) X(dwarf_getcfi_elf) X(dwarf_cfi_end) \
    X(dwarf_cfi_addrframe) X(dwarf_frame_info) X(dwarf_frame_cfa) X(dwarf_frame_register)
/* clang-format on */
DECLARE_LAZY_LIBRARY(peer, PEER_FUNCTIONS)
DEFINE_LAZY_LIBRARY(peer, PEER_FUNCTIONS, "libdw.so.1")

struct comparison {
    const struct machine *machine;
    struct frame_table *ours;
    Dwarf_CFI *theirs;
    size_t rows;
    size_t different;
};

static bool is_recipe(struct recipe recipe, enum recipe_kind kind, uint64_t base, uint64_t offset)
{
    if (base > BASE_CFA || (int64_t)offset != (int32_t)offset)
        return recipe.kind == RECIPE_UNKNOWN;
    return recipe.kind == kind && recipe.base == base && recipe.offset == (int32_t)offset;
}

static bool is_expression(struct recipe recipe, enum recipe_kind kind, const Dwarf_Op *operations,
                          size_t count)
{
    bool is_same = recipe.kind == kind;
    for (const Dwarf_Op *operation = operations; operation < operations + count; operation++)
        is_same = is_same && (operation->atom == DW_OP_call_frame_cfa ||
                              (operation->offset < recipe.expression_size &&
                               recipe.expression[operation->offset] == operation->atom));
    return is_same;
}

static bool same_cfa(struct recipe recipe, Dwarf_Frame *frame)
{
    Dwarf_Op *operations;
    size_t count;
    if (peer.dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0)
        return recipe.kind == RECIPE_UNKNOWN;
    if (count == 1 && operations->atom == DW_OP_bregx)
        return is_recipe(recipe, RECIPE_SUM, operations->number, operations->number2);
    return is_expression(recipe, RECIPE_EXPRESSION_VALUE, operations, count);
}

/* libdw calls a register undefined if it is never mentioned, and says that rsp is the CFA. */
static bool same_register(struct recipe recipe, Dwarf_Frame *frame, int number, bool is_stack)
{
    Dwarf_Op simple[3];
    Dwarf_Op *operations;
    size_t count;
    assert_int_equal(peer.dwarf_frame_register(frame, number, simple, &operations, &count), 0);
    if (count == 0)
        return recipe.kind == RECIPE_UNCHANGED || (operations && recipe.kind == RECIPE_UNKNOWN);
    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    if (operations != simple)
        return is_expression(recipe, is_value ? RECIPE_EXPRESSION_VALUE : RECIPE_EXPRESSION_LOAD,
                             operations, count);
    if (simple->atom == DW_OP_regx)
        return simple->number < REGISTER_LIMIT ? is_recipe(recipe, RECIPE_SUM, simple->number, 0)
                                               : recipe.kind == RECIPE_UNKNOWN;
    return is_recipe(recipe, is_value ? RECIPE_SUM : RECIPE_LOAD, BASE_CFA,
                     count > 1 ? simple[1].number : 0) ||
           (is_stack && is_value && count == 1 && recipe.kind == RECIPE_UNCHANGED);
}

static bool same_caller(const struct frame_rule *rule, Dwarf_Frame *frame)
{
    bool is_signal;
    int column = peer.dwarf_frame_info(frame, NULL, NULL, &is_signal);
    struct recipe caller = rule->return_address;
    if (is_recipe(caller, RECIPE_SUM, (uint64_t)column, 0))
        caller = recipe_of(RECIPE_UNCHANGED, 0, 0);
    return is_signal == rule->is_entered && same_register(caller, frame, column, false) &&
           (rule->kind == RULE_ROOT) == (caller.kind == RECIPE_UNKNOWN);
}

static void compare_at(struct comparison *comparison, uint64_t address, Dwarf_Frame *frame)
{
    const struct machine *machine = comparison->machine;
    struct frame_rule rule = {0};
    bool is_same = cfi_describe(comparison->ours, address, machine, &rule) == (frame != NULL);
    if (is_same && frame) {
        is_same = same_cfa(rule.cfa, frame) && same_caller(&rule, frame);
        for (int number = 0; number < machine->register_count; number++)
            is_same &= same_register(rule.registers[number], frame, number,
                                     number == machine->stack_pointer);
    }
    if (!is_same && ++comparison->different <= 10)
        print_message("%#lx differs%s\n", address, frame ? "" : ": libdw has no row");
}

static void compare_code(struct comparison *comparison, Elf *elf)
{
    GElf_Shdr code;
    for (Elf_Scn *section = NULL; comparison->theirs && (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &code) || !(code.sh_flags & SHF_EXECINSTR))
            continue;
        for (uint64_t address = code.sh_addr, end; address < code.sh_addr + code.sh_size;
             address = end) {
            AUTO_FREE Dwarf_Frame *frame = NULL;
            end = address + 1;
            if (peer.dwarf_cfi_addrframe(comparison->theirs, address, &frame) == 0) {
                peer.dwarf_frame_info(frame, NULL, &end, NULL);
                compare_at(comparison, end - 1, frame);
                comparison->rows++;
            }
            compare_at(comparison, address, frame);
        }
    }
}

/* libdw reads the file for itself. Returns the number of rows. */
static size_t compare_file(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        skip_because("%s is not installed", path);
    AUTO(object) struct object *object = NULL;
    AUTO(frame_table) struct frame_table eh_frame = {0};
    AUTO(frame_table) struct frame_table debug_frame = {0};
    assert_ok(object_open(dup(fd), path, &object));
    assert_ok(frame_table_open_eh_frame(&eh_frame, object));
    assert_ok(peer_load());
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    struct comparison comparison = {object_machine(object) == EM_AARCH64 ? &machine_arm64
                                                                         : &machine_x86_64,
                                    &eh_frame, .theirs = peer.dwarf_getcfi_elf(elf)};
    compare_code(&comparison, elf);
    peer.dwarf_cfi_end(comparison.theirs);
    if (object_find_section(object, ".debug_frame") ||
        object_find_section(object, ".zdebug_frame")) {
        Dwarf *dwarf = peer.dwarf_begin_elf(elf, DWARF_C_READ, NULL);
        assert_ok(frame_table_open_debug_frame(&debug_frame, object));
        comparison.ours = &debug_frame;
        comparison.theirs = peer.dwarf_getcfi(dwarf);
        compare_code(&comparison, elf);
        peer.dwarf_end(dwarf);
    }
    elf_end(elf);
    print_message("%s: %zu rows, %zu differ\n", path, comparison.rows, comparison.different);
    assert_int_equal(comparison.different, 0);
    return comparison.rows;
}

TEST(x86_64_libraries)
{
    assert_true(compare_file("/lib/x86_64-linux-gnu/libc.so.6") > 10000);
    assert_true(compare_file("/lib/x86_64-linux-gnu/libstdc++.so.6") > 10000);
    assert_true(compare_file("/lib64/ld-linux-x86-64.so.2") > 1000);
}

TEST(arm64_libc)
{
    assert_true(compare_file("/usr/aarch64-linux-gnu/lib/libc.so.6") > 10000);
}

TEST(without_an_index_and_compressed)
{
    skip_unless_installed("objcopy");
    assert_true(compare_file(workload_path("frames_static")) > 1000);
    size_t rows = compare_file(workload_path("frames_debug_frame"));
    assert_true(rows > 20);
    static const char *const methods[] = {"zlib", "zlib-gnu"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        shell_ok("objcopy --compress-debug-sections=%s %s packed", methods[i],
                 workload_path("frames_debug_frame"));
        assert_int_equal(compare_file("packed"), rows);
    }
}

/* PEVKIT_UNWIND_FILES names more files, with spaces between them. */
TEST(cpython_and_others)
{
    char *paths = format("%s", getenv("PEVKIT_UNWIND_FILES") ?: "/usr/bin/python3");
    for (const char *path; (path = strsep(&paths, " "));)
        assert_true(compare_file(path) > 0);
}

TEST_MAIN(CASE(x86_64_libraries), CASE(arm64_libc), CASE(without_an_index_and_compressed),
          CASE(cpython_and_others))
