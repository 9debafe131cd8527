/* A binary or generated code past a limit loses only what lies past it, and says so. */
#include "crafted.h"

#include <elf.h>

static void build_dwarf(const char *flags)
{
    write_text_file("main.c", "extern volatile long endless, nested;\n"
                              "int main(void) { endless = nested = 7; }\n");
    shell_ok("gcc -fPIE -pie %s main.c %s -o program", flags, source_path("tests/limits/dwarf.S"));
    record_work_in(in_test_folder("program"));
}

TEST(debug_sections_that_unpack_to_too_much)
{
    build_dwarf("-DBOMB");
    shell_ok("mv program whole");
    const char *const methods[] = {"zlib", "zlib-gnu", "zstd"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        shell_ok("objcopy --compress-debug-sections=%s whole program", methods[i]);
        struct shell_result result = capped(0, "report");
        assert_contains(result.out, "work");
        assert_contains(result.err, "limit of 64 MB");
    }
}

TEST(deep_dwarf)
{
    build_dwarf("-DDEEP");
    capped(0, "report --format folded -o frames");
    assert_string_equal(shell_ok("grep -o helper frames | wc -l").out, "511\n");
}

TEST(cyclic_dwarf)
{
    build_dwarf("-DCYCLIC");
    assert_contains(capped(0, "report").out, "helper");
    assert_refused("watch nested.absent -- ./program", "absent");
    assert_contains(capped(0, "watch endless nested -- ./program").err, "main");
}

TEST(entries_that_share_one_long_list_of_ranges)
{
    build_dwarf("-DSHARED");
    struct shell_result result = capped(0, "report");
    assert_contains(result.out, "work");
    assert_contains(result.err, "a million address ranges");
}

TEST(sections_that_share_their_bytes)
{
    build_dwarf("");
    AUTO(buffer) struct buffer elf = {0};
    assert_ok(file_read("program", SIZE_MAX, &elf));
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)elf.bytes;
    for (size_t i = 1; i < header->e_shstrndx; i++)
        ((Elf64_Shdr *)(elf.bytes + header->e_shoff))[i] =
            (Elf64_Shdr){1, SHT_SYMTAB, .sh_offset = 1, .sh_size = elf.size - 1};
    AUTO_CLOSE int fd = open("program", O_WRONLY | O_CLOEXEC);
    assert_ok(file_write_all(fd, "program", elf.bytes, elf.size));
    assert_contains(capped(0, "report").err, "over twice its size");
}

TEST(a_file_that_is_too_large)
{
    build_dwarf("");
    assert_int_equal(truncate("program", (INT64_C(64) << 30) + 1), 0);
    assert_contains(capped(0, "report").err, "limit of 64 GB");
}

TEST(too_many_segments)
{
    Elf64_Ehdr header = {ELFMAG "\2\1\1",
                         ET_DYN,
                         EM_X86_64,
                         EV_CURRENT,
                         .e_phoff = sizeof header,
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = 257};
    struct buffer file = {0};
    buffer_append(&file, &header, sizeof header);
    for (size_t i = 0; i < header.e_phnum; i++)
        buffer_append(&file, &(Elf64_Phdr){.p_type = PT_LOAD}, sizeof(Elf64_Phdr));
    crafted_save(&file);
    assert_int_equal(rename("perf.data", "program"), 0);
    file = crafted_begin("cpu-clock");
    crafted_map(&file, 1, CODE_START, in_test_folder("program"));
    crafted_sample(&file, 1, CODE_START);
    crafted_save(&file);
    assert_contains(capped(0, "report").err, "more than 256 segments");
}

TEST(mini_debug_info_that_unpacks_to_too_much)
{
    skip_unless_installed("xz");
    build_dwarf("");
    shell_ok("objcopy --only-keep-debug program mini && mv program whole");
    for (int megabytes = 1; megabytes <= 66; megabytes += 65) {
        shell_ok(
            "truncate -s %dM mini && xz -kf -T1 --check=none --lzma2=preset=0,nice=273 mini && "
            "objcopy --strip-all --add-section .gnu_debugdata=mini.xz whole program",
            megabytes);
        assert_int_equal(strstr(capped(0, "report --sort sym").out, "work") != NULL,
                         megabytes == 1);
    }
}

/* Each reading of its DWARF would take tens of megabytes. */
TEST(one_binary_under_thousands_of_paths)
{
    build_dwarf("-DSHARED");
    uint64_t offset = offset_of_work();
    struct buffer file = crafted_begin("cpu-clock");
    for (uint64_t i = 0; i < 4096; i++) {
        char steps[] = "/./././././././././././.";
        for (size_t bit = 0; bit < 12; bit++)
            steps[2 * bit + 1] = i >> bit & 1 ? '/' : '.';
        crafted_map(&file, 1, CODE_START + i * CODE_SIZE,
                    format("/proc/self/cwd%s/program", steps));
        crafted_sample(&file, 1, CODE_START + i * CODE_SIZE + offset);
    }
    crafted_save(&file);
    assert_contains(capped(0, "report --format folded").out, "work 4096");
}

/* A table with a row for every register would need 16 GB, and as much for each remembered state. */
TEST(an_unwind_entry_that_names_a_huge_register)
{
    write_text_file(
        "main.c", "#include <time.h>\n"
                  "int main(void) {\n"
                  "    __asm__(\".cfi_escape 5, 0x80, 0x80, 0x80, 0x80, 4, 1, 10, 10, 11, 11\");\n"
                  "    while (clock() < CLOCKS_PER_SEC / 20) {}\n"
                  "}\n");
    shell_ok("gcc main.c -o program");
    capped(0, "record -- ./program");
    assert_contains(capped(0, "report --format folded").out, "_start;__libc_start_main;");
}

static const char *shown_name(const char *name)
{
    struct buffer file = crafted_begin("cpu-clock");
    crafted_map(&file, 1, CODE_START, "/gone");
    crafted_sample(&file, 1, CODE_START);
    size_t start = note_begin(&file, NOTE_NAME);
    buffer_append_zeros(&file, sizeof(struct pevkit_build_id));
    buffer_append(&file, "/gone", sizeof "/gone");
    buffer_append(&file, (uint64_t[]){0, 64}, 2 * sizeof(uint64_t));
    buffer_append(&file, name, strlen(name) + 1);
    record_end(&file, start);
    crafted_save(&file);
    return capped(0, "report --format folded").out;
}

/* f<pair<a, a>, pair<that, that>, ...>, which doubles at each step. */
static const char *doubling_name(int steps)
{
    const char *name = "_Z1fI1a4pairIS0_S0_E";
    for (int i = 2; i < 2 + steps; i++) {
        int digit = i < 10 ? '0' + i : 'A' + i - 10;
        name = format("%sS1_IS%c_S%c_E", name, digit, digit);
    }
    return format("%sEvv", name);
}

TEST(mangled_names)
{
    assert_lacks(shown_name(format("_Z8185f%08184dv", 0)), "_Z");
    assert_contains(shown_name(format("_Z8186f%08185dv", 0)), "_Z8186f");
    assert_contains(shown_name(doubling_name(8)), "pair<pair<pair<a, a>");
    assert_contains(shown_name(doubling_name(34)), doubling_name(34));
}

TEST(a_source_file_that_is_too_large)
{
    write_text_file("work.c", "int work(void) { return 0; }\nint main(void) { return work(); }\n");
    shell_ok("gcc -fPIE -pie -g work.c -o program && truncate -s 4G work.c");
    record_work_in(in_test_folder("program"));
    assert_contains(capped(0, "annotate").err, "limit of 64.0 MB");
}

TEST(perf_maps_and_jitdumps)
{
    const char *map = record_generated_code();
    write_text_file(map, format("400000 10 short\n400000 10 long%065536d\n", 0));
    assert_contains(capped(0, "report").out, "short");
    assert_int_equal(truncate(map, (1 << 30) + 1), 0);
    assert_contains(capped(0, "report").err, "limit of 1 GB");
    shell_ok("rm %s && truncate -s 17G jit-1.dump", map);
    assert_contains(capped(0, "report").err, "16 GB");
}

TEST_MAIN(CASE(debug_sections_that_unpack_to_too_much), CASE(deep_dwarf), CASE(cyclic_dwarf),
          CASE(entries_that_share_one_long_list_of_ranges), CASE(sections_that_share_their_bytes),
          CASE(a_file_that_is_too_large), CASE(too_many_segments),
          CASE(mini_debug_info_that_unpacks_to_too_much), CASE(one_binary_under_thousands_of_paths),
          CASE(an_unwind_entry_that_names_a_huge_register), CASE(mangled_names),
          CASE(a_source_file_that_is_too_large), CASE(perf_maps_and_jitdumps))
