/* Names from symbol tables, recordings and perf map files. */
#include "lookup.h"

#include "symbol/symbol_table.h"
#include <dlfcn.h>
#include <sys/auxv.h>

static void skip_unless_x86_64(void)
{
#ifndef __x86_64__
    skip_because("it builds x86-64 code");
#endif
}

TEST(a_growing_table_agrees_with_a_scan)
{
    AUTO(symbol_table) struct symbol_table table = {0};
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        for (uint64_t i = random_next(&seed) % 20; i > 0; i--) {
            uint64_t start = random_next(&seed) % 100000;
            assert_ok(
                symbol_table_add(&table, (struct symbol){"", start, random_next(&seed) % 200}));
        }
        for (int i = 0; i < 20; i++) {
            uint64_t address = random_next(&seed) % 100000;
            const struct symbol *expected = NULL;
            vector_for_each(symbol, &table.symbols)
                if (address - symbol->offset < symbol->size)
                    expected = symbol;
            struct symbol *found;
            assert_ok(symbol_table_find(&table, address, &found));
            assert_ptr_equal(found, expected);
        }
    }
}

TEST(aliases_give_the_name_that_people_know)
{
    static const char *const names[] = {"malloc", "free", "read", "pthread_mutex_lock", "printf"};
    const char *libc = system_libc();
    shell_ok("objcopy -R .note.gnu.build-id -R .gnu_debuglink %s bare", libc);
    const struct lookup *files[] = {lookup_file(libc), lookup_file("bare")};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint64_t address = address_of("-D bare", names[i]);
        assert_string_equal(name_at(files[0], address), names[i]);
        assert_string_equal(name_at(files[1], address), names[i]);
    }
}

TEST(a_stripped_function_is_unknown_until_minidebuginfo_names_it)
{
    shell_ok("gcc -O2 -rdynamic -o whole %s && strip -o stripped whole", c_program());
    uint64_t hidden = address_of("whole", "hidden");
    struct lookup *stripped = lookup_file("stripped");
    assert_string_equal(name_at(stripped, hidden), "?");
    assert_string_equal(name_at(stripped, address_of("whole", "exported")), "exported");
    assert_contains(reason_of(stripped), "stripped");
    assert_string_equal(reason_of(lookup_file("whole")), "");

    shell_ok("objcopy --only-keep-debug whole mini && objcopy -S -K hidden mini && xz mini && "
             "objcopy --add-section .gnu_debugdata=mini.xz stripped packed");
    assert_string_equal(name_at(lookup_file("packed"), hidden), "hidden");
    assert_string_equal(name_at(lookup_file("packed"), address_of("whole", "main")), "main");
}

#define FRAME(code) ".cfi_startproc\n" code ".cfi_endproc\n"

TEST(a_sizeless_symbol_reaches_only_as_far_as_is_certain)
{
    write_text_file(
        "code.s", ".globl bare\nbare: .skip 16\n" FRAME(
                      ".skip 16\n") "sized: .skip 8\nlabel: .skip 8\n.size sized, 16\n.skip 16\n");
    shell_ok("gcc -shared -nostdlib -o whole code.s && strip -o stripped whole");
    struct lookup *whole = lookup_file("whole");
    uint64_t bare = address_of("whole", "bare");
    assert_string_equal(name_at(whole, bare + 15), "bare");
    assert_string_equal(name_at(whole, bare + 16), "?");
    assert_string_equal(name_at(whole, address_of("whole", "label")), "sized");
    assert_string_equal(name_at(whole, address_of("whole", "label") + 8), "?");
    assert_string_equal(name_at(lookup_file("stripped"), bare + 15), "?");
}

/* The only call that `caller` makes goes to a stub. */
static void check_stub(const char *build, const char *objdump, const char *expected)
{
    shell_ok("%s -O2 -o program stub.c && %s -d --disassemble=caller program >code", build,
             objdump);
    uint64_t stub = hexadecimal(shell_ok("sed -nE 's/.*\\s(call|bl)\\s+//p' code").out);
    struct lookup *lookup = lookup_file("program");
    assert_string_equal(name_at(lookup, stub), expected);
    assert_string_equal(name_at(lookup, stub + 7), expected);
}

static void write_stub_program(void)
{
    write_text_file("stub.c", "unsigned long strlen(const char *);\n"
                              "long caller(char *text) { return strlen(text) + 1; }\n"
                              "#ifdef TAKEN\nvoid *taken(void) { return strlen; }\n#endif\n"
                              "int main(void) { return 0; }\n");
}

TEST(each_linkers_stubs_are_named)
{
    static const char *const options[] = {"",
                                          "-DTAKEN",
                                          "-Wl,-z,ibtplt",
                                          "-Wl,-z,ibtplt -DTAKEN",
                                          "-static",
                                          "-fuse-ld=lld",
                                          "-fuse-ld=lld -Wl,-z,force-ibt",
                                          "-fuse-ld=mold",
                                          "-fuse-ld=mold -DTAKEN"};
    skip_unless_x86_64();
    write_stub_program();
    for (size_t i = 0; i < COUNT_OF(options); i++)
        check_stub(format("gcc %s", options[i]), "objdump", "strlen@plt");
}

TEST(arm64_stubs_are_named)
{
    skip_unless_installed("aarch64-linux-gnu-gcc");
    write_stub_program();
    check_stub("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-objdump", "strlen@plt");
    check_stub("aarch64-linux-gnu-gcc -no-pie -Wl,-z,force-bti,-z,pac-plt",
               "aarch64-linux-gnu-objdump", "strlen@plt");
}

TEST(the_vdso_is_named)
{
    skip_unless_x86_64();
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    assert_non_null(vdso);
    uint64_t address = (uintptr_t)dlsym(vdso, "__vdso_clock_gettime") - getauxval(AT_SYSINFO_EHDR);
    assert_string_equal(name_at(lookup_mapped("[vdso]", 1), address), "__vdso_clock_gettime");

    write_text_file("code.s",
                    "body:\n" FRAME(".skip 200\n") ".globl __vdso_time\n__vdso_time:\n" FRAME(
                        "jmp body\n") ".size __vdso_time, 5\n");
    shell_ok("gcc -shared -nostdlib -o whole code.s && strip -o stripped whole");
    assert_string_equal(name_at(lookup_file("stripped"), address_of("whole", "body") + 99),
                        "__vdso_time");
}

TEST(stored_names_need_no_file_and_come_first)
{
    struct lookup *gone = lookup_mapped("/no/such/file", 1);
    assert_ok(symbolizer_add_stored(gone->symbolizer, gone->module, &(struct symbol){"f", 16, 8}));
    assert_string_equal(name_at(gone, 23), "f");
    assert_string_equal(name_at(gone, 24), "?");
    assert_contains(reason_of(gone), "No such file");

    struct lookup *libc = lookup_file(system_libc());
    uint64_t address = address_of(format("-D %s", system_libc()), "malloc");
    struct symbol stored = {"stored", location_of(libc, address).offset, 1};
    assert_ok(symbolizer_add_stored(libc->symbolizer, libc->module, &stored));
    assert_string_equal(name_at(libc, address), "stored");
    assert_string_equal(name_at(libc, address + 1), "malloc");
}

static void remove_file(void *path)
{
    unlink(path);
}

static const char *map_path(uint32_t pid)
{
    return until_test_ends(format("/tmp/perf-%u.map", pid), remove_file);
}

TEST(a_perf_map_is_followed_as_it_changes)
{
    const char *path = map_path((uint32_t)getpid());
    struct lookup *jit = lookup_mapped("//anon", (uint32_t)getpid());
    assert_contains(reason_of(jit), "--perf-basic-prof");
    write_text_file(path, "1000 100 JS:~old a.js:1\r\n\nnonsense\r"
                          "0x0000000000002000 0x0000000000000010 void A.b(int, int)\n3000 10 hal");
    assert_string_equal(name_at(jit, 0x10ff), "JS:~old a.js:1");
    assert_string_equal(name_at(jit, 0x2000), "void A.b(int, int)");
    assert_string_equal(name_at(jit, 0x3000), "?");
    shell_ok("printf 'f\\n1080 8 newer\\n' >>%s", path);
    assert_string_equal(name_at(jit, 0x3000), "half");
    assert_string_equal(name_at(jit, 0x1080), "newer");
    assert_string_equal(name_at(jit, 0x1088), "JS:~old a.js:1");
    write_text_file(path, format("1000 8 afresh%400s\n", ""));
    assert_string_equal(name_at(jit, 0x1000), "afresh");
    assert_string_equal(name_at(jit, 0x2000), "?");
}

TEST(a_planted_perf_map_is_refused)
{
    const char *path = map_path((uint32_t)getpid());
    struct lookup *jit = lookup_mapped("//anon", (uint32_t)getpid());
    write_text_file("planted", "1000 8 planted\n");
    shell_ok("ln -s $PWD/planted %s", path);
    assert_string_equal(name_at(jit, 0x1000), "?");
    shell_ok("rm %s && mkfifo %s", path, path);
    assert_contains(reason_of(jit), "not an ordinary file");
    skip_unless_root();
    shell_ok("mv planted %s && chown 65534 %s", path, path);
    assert_string_equal(name_at(jit, 0x1000), "?");
    assert_contains(reason_of(jit), "another user");
}

TEST(a_perf_map_of_the_processs_own_user_is_read)
{
    skip_unless_root();
    uint32_t pid = (uint32_t)shell_background(
        "setpriv --reuid=65534 sh -c 'echo 1000 8 theirs >/tmp/perf-$$.map; echo; exec sleep 600'");
    map_path(pid);
    assert_string_equal(name_at(lookup_mapped("//anon", pid), 0x1000), "theirs");
}

TEST(the_pieces_of_a_function_have_its_name)
{
    static const char *const names[][2] = {{"work.cold", "work"},
                                           {"work.part.0.isra.0", "work"},
                                           {"work.cold.12", "work"},
                                           {"work.colder", "work.colder"},
                                           {"work.part.two", "work.part.two"}};
    const char *source = "";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        source = format("%s%s: nop\n", source, names[i][0]);
    write_text_file("code.s", source);
    shell_ok("gcc -shared -nostdlib -o pieces code.s");
    struct lookup *pieces = lookup_file("pieces");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(name_at(pieces, address_of("pieces", names[i][0])), names[i][1]);
}

static void check_readable(const char *name, const char *expected)
{
    const char *readable;
    assert_ok(symbolizer_demangle(lookup_mapped("/none", 1)->symbolizer, name, &readable));
    assert_string_equal(readable, expected);
}

TEST(names_are_demangled)
{
    check_readable("_ZNSt6vectorIiSaIiEE9push_backERKi",
                   "std::vector<int, std::allocator<int> >::push_back");
    check_readable("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    check_readable("_ZN60_$LT$alloc..string..String$u20$as$u20$core..fmt..Display$GT$"
                   "3fmt17h0123456789abcdefE.llvm.42",
                   "<alloc::string::String as core::fmt::Display>::fmt");
    check_readable("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
    check_readable("_RINvNtC3std3mem8align_ofdE", "std::mem::align_of::<f64>");
    check_readable("_Znwm@plt", "operator new@plt");
    check_readable("_ZN1a1bEi.isra.0.cold", "a::b.cold");
    check_readable("work.constprop.0.isra.0", "work");
    check_readable("work.part.0.lto_priv.1", "work.part.0");
    check_readable("main.(*T).isra.func1", "main.(*T).isra.func1");
    check_readable("_Zjunk", "_Zjunk");
    check_readable(format("_ZN2001a%02000d1fEv", 0), format("a%02000d::f", 0));
}

TEST(hostile_names_stay_as_they_are)
{
    /* Each argument is a pair of the one before it, so the text doubles 30 times. */
    const char *name = "_Z1fI1aIiiE";
    for (int i = 1; i <= 30; i++)
        name = format("%1$sS0_IS%2$c_S%2$c_E", name, "0123456789ABCDEFGHIJKLMNOPQRSTUV"[i]);
    name = format("%sEvv", name);
    check_readable(name, name);
    /* The same inside a parameter pack, which is searched before anything is printed. */
    name = "_Z1fIDp1bI1aIiiE";
    for (const char *digit = "23456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        name = format("%sS1_IS%c_S%c_E", name, *digit, *digit);
    name = format("%sEEvv", name);
    check_readable(name, name);
    for (int depth = 8000; depth <= 800000; depth *= 100) {
        char *deep = format("_Z1fI%*siEvv", depth, "");
        memset(deep + strlen("_Z1fI"), 'P', (size_t)depth);
        check_readable(deep, deep);
    }
}

TEST_MAIN(CASE(a_growing_table_agrees_with_a_scan), CASE(aliases_give_the_name_that_people_know),
          CASE(a_stripped_function_is_unknown_until_minidebuginfo_names_it),
          CASE(a_sizeless_symbol_reaches_only_as_far_as_is_certain),
          CASE(each_linkers_stubs_are_named), CASE(arm64_stubs_are_named), CASE(the_vdso_is_named),
          CASE(stored_names_need_no_file_and_come_first),
          CASE(a_perf_map_is_followed_as_it_changes), CASE(a_planted_perf_map_is_refused),
          CASE(a_perf_map_of_the_processs_own_user_is_read),
          CASE(the_pieces_of_a_function_have_its_name), CASE(names_are_demangled),
          CASE(hostile_names_stay_as_they_are))
