/*
 * Functions, inlined frames and lines, against nm and addr2line. It is LLVM's addr2line: that of
 * binutils 2.40 misreads file numbers in DWARF 5, and gives some inlined frames their caller's
 * name.
 */
#include "lookup.h"

#include "base/file.h"

enum {
    FUNCTIONS_TRIED = 100
};

struct tally {
    size_t addresses;
    size_t inlined_frames;
};

static const char *base_name(const char *path)
{
    return path ? basename(path) : "??";
}

/* addr2line prints assembler names in C, and leaves the namespaces off names that have none. */
static void check_inlined_name(const char *ours, const char *theirs, uint64_t address)
{
    assert_non_null(ours);
    if (!text_equal(ours, theirs) && !text_ends_with(ours, format("::%s", theirs)) &&
        !text_starts_with(theirs, "__GI_"))
        fail_msg("at %#lx: %s, but addr2line says %s", address, ours, theirs);
}

/* Consumes addr2line's answer for one address: the address, then two lines for each frame. */
static void check_address(const struct lookup *lookup, char **answers, struct tally *tally)
{
    uint64_t address = hexadecimal(strsep(answers, "\n"));
    const struct source_frame *frames;
    size_t count;
    assert_ok(symbolizer_find_source(lookup->symbolizer, location_of(lookup, address), true,
                                     &frames, &count));
    size_t seen = 0;
    for (; **answers && !text_starts_with(*answers, "0x"); seen++) {
        const char *function = strsep(answers, "\n");
        char *place = strsep(answers, "\n");
        const char *file = base_name(strsep(&place, ":"));
        if (seen >= count)
            fail_msg("at %#lx: no frame for %s", address, function);
        if (seen + 1 < count)
            check_inlined_name(frames[seen].function, function, address);
        unsigned long line = strtoul(place, NULL, 10);
        if (frames[seen].line != line || (line && !text_equal(base_name(frames[seen].file), file)))
            fail_msg("at %#lx: %s:%u, but addr2line says %s:%lu", address, frames[seen].file,
                     frames[seen].line, file, line);
    }
    assert_int_equal(seen, count);
    tally->addresses++;
    tally->inlined_frames += count - 1;
}

/* `reference` has the same code as `path`, and debug information all in the one file. */
static struct tally compare(const char *path, const char *reference, unsigned tries_in_each)
{
    skip_unless_installed("llvm-addr2line");
    struct lookup *lookup = lookup_file(path);
    const char *listing = shell_ok("nm -S %s | grep -E '^\\w+ \\w+ [tTWi] '", reference).out;
    size_t function_count = 0;
    for (const char *line = listing; *line; line = strchr(line, '\n') + 1)
        function_count++;
    AUTO(buffer) struct buffer addresses = {0};
    uint64_t seed = 1;
    for (const char *line = listing; *line; line = strchr(line, '\n') + 1) {
        if (random_next(&seed) % function_count >= FUNCTIONS_TRIED)
            continue;
        uint64_t start = hexadecimal(line);
        uint64_t size = hexadecimal(strchr(line, ' '));
        for (unsigned i = 0; i < tries_in_each; i++)
            buffer_append_format(&addresses, "%lx\n", start + random_next(&seed) % size);
        /* Any of the names that nm has at that address will do. */
        const char *name = name_at(lookup, start + size - 1);
        const char *prefix = format("%.17s", line);
        bool is_listed = false;
        for (const char *alias = listing; !is_listed && (alias = strstr(alias, prefix)); alias++)
            is_listed = text_starts_with(strchr(alias + 17, ' ') + 3, name);
        if (!is_listed)
            fail_msg("nm has no %s at %#lx", name, start);
    }
    write_text_file("addresses", buffer_text(&addresses));
    char *answers = format("%s", shell_ok("llvm-addr2line -afie %s <addresses", reference).out);
    struct tally tally = {0};
    while (*answers)
        check_address(lookup, &answers, &tally);
    return tally;
}

static void compare_installed(const char *path)
{
    const char *id = shell("readelf -n %s | sed -n 's/.*Build ID: //p' | tr -d '\\n'", path).out;
    const char *debug = format("/usr/lib/debug/.build-id/%.2s/%s.debug", id, *id ? id + 2 : "");
    if (access(debug, R_OK) != 0)
        skip_because("the debug package of %s is not installed", path);
    struct tally tally = compare(path, debug, 5);
    assert_true(tally.addresses > 300 && tally.inlined_frames > 50);
}

TEST(libc_agrees_with_addr2line)
{
    compare_installed(system_libc());
}

TEST(cpython_agrees_with_addr2line)
{
    compare_installed("/usr/bin/python3");
}

static const char *cpp_program(void)
{
    return source_path("tests/symbol/programs/inlines.cpp");
}

TEST(each_compiler_and_format_agrees_with_addr2line)
{
    static const char *const builds[] = {"gcc -gdwarf-4", "gcc -gdwarf-5 -gz", "gcc -flto -no-pie",
                                         "clang -gdwarf-4",
                                         "clang -gdwarf-5 -gdwarf64 -fuse-ld=lld"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        shell_ok("%s -O2 -g -o c %s && %s -O2 -g -o cpp %s", builds[i], c_program(), builds[i],
                 cpp_program());
        assert_true(compare("c", "c", 40).inlined_frames > 10);
        assert_true(compare("cpp", "cpp", 40).inlined_frames > 10);
    }
}

TEST(split_dwarf_gives_what_whole_dwarf_does)
{
    static const char *const builds[] = {"gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-5"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        shell_ok("%s -O2 -o whole %s && %s -O2 -gsplit-dwarf -c %s && gcc -o split inlines.o",
                 builds[i], c_program(), builds[i], c_program());
        assert_true(compare("split", "whole", 40).inlined_frames > 10);
    }
}

/* The unit that is looked at comes second, so that its parts do not start their sections. */
TEST(a_package_of_split_units_gives_the_same)
{
    static const char *const builds[][2] = {{"gcc -gdwarf-4", "dwp"},
                                            {"clang -gdwarf-5", "llvm-dwp"}};
    write_text_file("other.c", "int other(int a) { return a * a; }\n");
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        shell_ok("%s -O2 -o whole other.c %s && %s -O2 -gsplit-dwarf -c other.c %s && "
                 "gcc -o split other.o inlines.o && %s -e split -o split.dwp && rm *.dwo",
                 builds[i][0], c_program(), builds[i][0], c_program(), builds[i][1]);
        assert_true(compare("split", "whole", 40).inlined_frames > 10);
    }
}

TEST(dwz_gives_what_whole_dwarf_does)
{
    skip_unless_installed("dwz");
    shell_ok("gcc -O2 -g -o whole %s && cp whole one && cp whole two && dwz -m $PWD/shared one two",
             cpp_program());
    assert_true(compare("one", "whole", 40).inlined_frames > 10);
}

/* Every frame at every byte of a function, as "name:line;name:line" lines. */
static const char *all_frames(const struct lookup *lookup, uint64_t address)
{
    struct symbol symbol;
    assert_ok(symbolizer_find_symbol(lookup->symbolizer, location_of(lookup, address), &symbol));
    AUTO(buffer) struct buffer text = {0};
    for (uint64_t i = 0; i < symbol.size; i++) {
        const struct source_frame *frames;
        size_t count;
        struct location location = {lookup->module, symbol.offset + i};
        assert_ok(symbolizer_find_source(lookup->symbolizer, location, true, &frames, &count));
        for (size_t j = 0; j < count; j++) {
            const char *name;
            assert_ok(symbolizer_demangle(lookup->symbolizer, frames[j].function, &name));
            buffer_append_format(&text, "%s:%u%c", name, frames[j].line,
                                 j + 1 < count ? ';' : '\n');
        }
    }
    return format("%s", buffer_text(&text));
}

TEST(discarded_code_lends_no_lines)
{
    shell_ok("gcc -O2 -g -ffunction-sections -c %s && gcc -o kept inlines.o && "
             "gcc -Wl,--gc-sections -o pruned inlines.o && ! nm pruned | grep never_called",
             c_program());
    const char *expected = all_frames(lookup_file("kept"), address_of("kept", "hidden"));
    assert_contains(expected, "innermost:13;middle:23;hidden:36\n");
    assert_string_equal(all_frames(lookup_file("pruned"), address_of("pruned", "hidden")),
                        expected);
}

TEST(a_split_file_is_found_from_a_relative_build_folder_and_must_match)
{
    shell_ok(
        "mkdir -p tree/objects && cd tree && gcc -O2 -g -gsplit-dwarf -fdebug-prefix-map=$PWD=. "
        "-c -o objects/a.o %s && gcc -o split objects/a.o && cd .. && mv tree moved",
        c_program());
    uint64_t hidden = address_of("moved/split", "hidden");
    assert_contains(all_frames(lookup_file("moved/split"), hidden), "innermost:13;middle:23;");
    shell_ok("gcc -O1 -g -gsplit-dwarf -c -o moved/objects/a.o %s", c_program());
    assert_lacks(all_frames(lookup_file("moved/split"), hidden), "innermost");
}

TEST(a_split_file_that_is_a_fifo_leaves_the_lines)
{
    shell_ok("gcc -O2 -g -gsplit-dwarf -c %s && gcc -o split inlines.o && rm inlines.dwo && "
             "mkfifo inlines.dwo",
             c_program());
    assert_contains(all_frames(lookup_file("split"), address_of("split", "hidden")),
                    "\nhidden:13\n");
}

TEST(inlines_without_linkage_names_are_qualified)
{
    shell_ok("gcc -O2 -g -o cpp %s", cpp_program());
    assert_contains(all_frames(lookup_file("cpp"), address_of("cpp", ".*twice.*")),
                    "shapes::box<long>::area:10;shapes::(anonymous namespace)::ruler::measure:21;"
                    "main::local::twice:32\n");
}

TEST(damaged_files_give_a_frame_and_no_crash)
{
    shell_ok("gcc -O2 -g -Wl,-z,noseparate-code,-z,norelro -o cpp %s", cpp_program());
    uint64_t start = location_of(lookup_file("cpp"), address_of("cpp", ".*twice.*")).offset;
    uint64_t seed = 7;
    for (int round = 0; round < 200; round++) {
        AUTO(buffer) struct buffer bytes = {0};
        assert_ok(file_read("cpp", SIZE_MAX, &bytes));
        for (int i = 0; i < 30; i++)
            bytes.bytes[random_next(&seed) % bytes.size] = (uint8_t)random_next(&seed);
        const char *path = format("damaged-%d", round);
        AUTO_FCLOSE FILE *file = fopen(path, "we");
        assert_ok(file_write_all(fileno(file), path, bytes.bytes, bytes.size));
        struct lookup *lookup = lookup_file(path);
        for (uint64_t offset = start - 512; offset < start + 64; offset += 4) {
            const struct source_frame *frames;
            size_t count = 0;
            assert_ok(symbolizer_find_source(lookup->symbolizer,
                                             (struct location){lookup->module, offset}, true,
                                             &frames, &count));
            assert_true(count >= 1);
        }
    }
}

TEST_MAIN(CASE(libc_agrees_with_addr2line), CASE(cpython_agrees_with_addr2line),
          CASE(each_compiler_and_format_agrees_with_addr2line),
          CASE(split_dwarf_gives_what_whole_dwarf_does),
          CASE(a_package_of_split_units_gives_the_same),
          CASE(a_split_file_is_found_from_a_relative_build_folder_and_must_match),
          CASE(dwz_gives_what_whole_dwarf_does), CASE(a_split_file_that_is_a_fifo_leaves_the_lines),
          CASE(discarded_code_lends_no_lines), CASE(inlines_without_linkage_names_are_qualified),
          CASE(damaged_files_give_a_frame_and_no_crash))
