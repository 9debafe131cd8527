#include "support/shell.h"

#include "base/file.h"
#include "object/libdw.h"
#include "object/module.h"
#include "object/named_symbol.h"
#include <sys/stat.h>

static void build(const char *flags)
{
    write_text_file("source.c", "struct wide { long a, b, c, d, e, f; } shape;\n"
                                "const char marker[] = \"marker\"; int zeroed[100];\n"
                                "const char filler[1 << 18] = {1};\n"
                                "static int hidden(void) { return 1; }\n"
                                "int main(void) { return hidden(); }\n");
    shell_ok("cc -g source.c -o a %s", flags);
}

static struct object *open_object(const char *name)
{
    struct object *object = NULL;
    assert_ok(object_open(file_root_open(NULL, name), name, &object));
    return object;
}

static bool has_symbol(struct object *object, const char *name)
{
    struct named_symbol symbol;
    return !error_discard(object_find_named_symbol(object, name, &symbol));
}

static const char *first_unit_name(struct object *object)
{
    Dwarf *dwarf = object_dwarf(object);
    assert_non_null(dwarf);
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL;
         libdw.dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        if (libdw.dwarf_diename(&entry))
            return libdw.dwarf_diename(&entry);
    return "";
}

TEST(offsets_are_right_for_each_linker)
{
    const char *const layouts[] = {"-fuse-ld=bfd", "-no-pie", "-fuse-ld=lld", "-fuse-ld=mold"};
    skip_unless_installed("ld.lld");
    skip_unless_installed("mold");
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        build(layouts[i]);
        AUTO(object) struct object *object = open_object("a");
        struct named_symbol symbol;
        assert_ok(object_find_named_symbol(object, "marker", &symbol));
        assert_string_equal(object_bytes(object, symbol.offset, symbol.size), "marker");
        assert_ok(object_find_named_symbol(object, "zeroed", &symbol));
        assert_true(symbol.size == 400 && !symbol.has_offset && symbol.kind == NAMED_VARIABLE);
        assert_ok(object_find_named_symbol(object, "main", &symbol));
        assert_contains(shell_ok("objdump -dF --disassemble=main a").out,
                        format("<main> (File Offset: %#llx)", (unsigned long long)symbol.offset));
        uint64_t address;
        assert_true(object_offset_to_address(object, symbol.offset, &address));
        assert_int_equal(address, symbol.address);
    }
}

TEST(debug_files_are_unpacked_and_verified)
{
    const char *const cases[][2] = {{"-Wl,--build-id", "zstd"}, {"-Wl,--build-id=none", "zlib"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        build(cases[i][0]);
        shell_ok("objcopy --only-keep-debug --compress-debug-sections=%s a a.debug && "
                 "objcopy --strip-all --add-gnu-debuglink=a.debug a",
                 cases[i][1]);
        AUTO(object) struct object *object = open_object("a");
        assert_true(has_symbol(object, "hidden"));
        assert_string_equal(first_unit_name(object), "source.c");
        shell_ok("rm a.debug && cc -g -O1 source.c -o a.debug");
        AUTO(object) struct object *mismatched = open_object("a");
        assert_null(object_debug_elf(mismatched));
    }
}

TEST(mini_debug_info_gives_local_names)
{
    build("");
    shell_ok("objcopy --only-keep-debug a mini && xz -0 mini && "
             "objcopy --strip-all --add-section .gnu_debugdata=mini.xz a");
    AUTO(object) struct object *object = open_object("a");
    assert_true(has_symbol(object, "hidden"));
}

TEST(shared_dwarf_is_found_and_never_blocks)
{
    skip_unless_installed("dwz");
    build("-gdwarf-4");
    shell_ok("cp a b && dwz -m common -M \"$PWD/common\" a b");
    AUTO(object) struct object *object = open_object("a");
    assert_non_null(object_dwarf(object));
    shell_ok("rm common && mkfifo common");
    assert_string_equal(first_unit_name(object), "source.c");
    AUTO(object) struct object *orphan = open_object("a");
    assert_string_equal(first_unit_name(orphan), "");
}

TEST(a_file_that_changes_under_us_is_noticed)
{
    const char *const changes[] = {"truncate -s 100 a", "cat /bin/bash >a"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        build("");
        AUTO(object) struct object *object = open_object("a");
        shell_ok("%s", changes[i]);
        assert_null(object_bytes(object, 100000, 8));
        assert_null(object_dwarf(object));
        assert_true(object_has_changed(object));
    }
}

TEST(damaged_headers_give_an_error_or_bytes_of_the_file)
{
    build("-gz");
    AUTO(buffer) struct buffer file = {0};
    assert_ok(file_read("a", 1 << 20, &file));
    uint64_t seed = 1;
    size_t opened = 0;
    for (int round = 0; round < 500; round++) {
        AUTO_FREE uint8_t *copy = malloc(file.size);
        memcpy(copy, file.bytes, file.size);
        for (int i = 0; i < 24; i++) {
            size_t place = random_next(&seed) % 4096;
            copy[i % 4 ? file.size - 1 - place : place] = (uint8_t)random_next(&seed);
        }
        AUTO(object) struct object *object = NULL;
        if (error_discard(object_from_memory(copy, file.size, "damaged", &object)))
            continue;
        opened++;
        has_symbol(object, "main");
        object_dwarf(object);
        assert_null(object_bytes(object, file.size, 1));
    }
    assert_true(opened > 100);
}

TEST(only_ordinary_files_inside_the_root_are_opened)
{
    shell_ok("mkdir root && mkfifo fifo && touch outside root/inside && "
             "ln -s \"$PWD/outside\" root/absolute && ln -s ../outside root/relative");
    const char *const refused[] = {"fifo", "/dev/null", "/proc/self/status", "root"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_true(file_root_open(NULL, refused[i]) < 0 && errno == ENODEV);
    AUTO_FCLOSE FILE *folder = fopen("root", "re");
    struct file_root root = {fileno(folder), true};
    AUTO_CLOSE int inside = file_root_open(&root, "/inside");
    assert_true(inside >= 0);
    assert_int_equal(file_root_open(&root, "/absolute"), -1);
    assert_int_equal(file_root_open(&root, "/relative"), -1);
}

static const char *problem_of(struct module_table *table, struct pevkit_mapping mapping)
{
    struct module *module;
    assert_ok(module_table_intern(table, &mapping, 1, &module));
    return module_object(module) ? "none" : module_problem(module);
}

TEST(only_the_mapped_version_is_used)
{
    build("-Wl,--build-id");
    AUTO(object) struct object *object = open_object("a");
    AUTO(module_table) struct module_table *table = NULL;
    assert_ok(module_table_create(&table));
    struct stat status;
    assert_int_equal(stat("a", &status), 0);
    const char *path = until_test_ends(realpath("a", NULL), free);
    struct pevkit_mapping mapping = {.path = path, .build_id = *object_build_id(object)};
    assert_string_equal(problem_of(table, mapping), "none");
    mapping.path = format("%s (deleted)", path);
    assert_string_equal(problem_of(table, mapping), "none");
    mapping.build_id.bytes[0]++;
    assert_contains(problem_of(table, mapping), "build id differs");

    mapping = (struct pevkit_mapping){.path = path, .inode = status.st_ino};
    assert_string_equal(problem_of(table, mapping), "none");
    mapping.inode++;
    assert_contains(problem_of(table, mapping), "not the file");
    module_table_set_origin(table, MODULE_ORIGIN_OTHER_MACHINE);
    assert_contains(problem_of(table, (struct pevkit_mapping){.path = path}), "another machine");
    assert_ok(module_table_set_symfs(table, "."));
    assert_string_equal(problem_of(table, (struct pevkit_mapping){.path = "/a"}), "none");

    module_table_set_origin(table, MODULE_ORIGIN_THIS_KERNEL);
    mapping = (struct pevkit_mapping){.path = "[vdso]", .start = UINT64_C(0x7f0000000000)};
    assert_string_equal(problem_of(table, mapping), "none");
    mapping.start = 0xf7000000;
    assert_contains(problem_of(table, mapping), "32-bit");
}

TEST_MAIN(CASE(offsets_are_right_for_each_linker), CASE(debug_files_are_unpacked_and_verified),
          CASE(mini_debug_info_gives_local_names), CASE(shared_dwarf_is_found_and_never_blocks),
          CASE(a_file_that_changes_under_us_is_noticed),
          CASE(damaged_headers_give_an_error_or_bytes_of_the_file),
          CASE(only_ordinary_files_inside_the_root_are_opened),
          CASE(only_the_mapped_version_is_used))
