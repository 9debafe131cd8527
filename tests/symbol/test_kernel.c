/* The running kernel's names, against /proc/kallsyms. */
#include "lookup.h"

#include "kernel/identity.h"
#include <sys/wait.h>

static uint64_t listed_address(const char *name)
{
    uint64_t address = hexadecimal(shell_ok("grep -m1 ' %s$' /proc/kallsyms", name).out);
    if (address == 0)
        skip_because("the kernel hides its addresses from this user");
    return address;
}

/* With a cache in the test's own folder. */
static struct lookup *kernel_lookup(void)
{
    setenv("TMPDIR", ".", 1);
    return lookup_mapped("[kernel.kallsyms]", 0);
}

static struct lookup *running_kernel(void)
{
    struct lookup *lookup = kernel_lookup();
    assert_ok(symbolizer_use_running_kernel(lookup->symbolizer));
    return lookup;
}

static int restore_environment(void **state)
{
    unsetenv("TMPDIR");
    return test_tear_down(state);
}

TEST(names_are_those_of_kallsyms_with_and_without_the_cache)
{
    listed_address("schedule");
    /* Every 200th function that has its address to itself, and all such in modules. */
    const char *listing =
        shell_ok("cat /proc/kallsyms | sort | uniq -u -w16 | awk '$3 == \"_etext\" { past = 1 } "
                 "$2 ~ /[tT]/ && $3 !~ /^(__pfx_|[$])/ && (past ? $4 && $4 != \"[bpf]\" : NR %% "
                 "200 < 2) { print $1, $3 }'")
            .out;
    for (int round = 0; round < 2; round++) {
        struct lookup *kernel = running_kernel();
        size_t count = 0;
        for (char *rest = format("%s", listing); *rest; count++) {
            uint64_t address = hexadecimal(strsep(&rest, " "));
            assert_string_equal(name_at(kernel, address), strsep(&rest, "\n"));
            assert_true(symbolizer_is_ready(kernel->symbolizer, location_of(kernel, address)));
        }
        assert_true(count > 100);
        assert_string_equal(name_at(kernel, listed_address("_etext")), "?");
        assert_string_equal(shell_ok("stat -c %%a pevkit-* pevkit-*/*").out, "700\n600\n");
    }
}

TEST(only_a_whole_private_cache_of_this_boot_is_used)
{
    uint64_t address = listed_address("schedule");
    assert_string_equal(name_at(running_kernel(), address), "schedule");
    shell_ok(
        "LC_ALL=C sed -i 's/schedule\\x00/SCHEDULE\\x00/g' pevkit-*/* && cp -a pevkit-* marked");
    assert_string_equal(name_at(running_kernel(), address), "SCHEDULE");
    const char *const spoilers[] = {"chmod 777 $folder",
                                    "chmod 666 $folder/*",
                                    "truncate -s -1 $folder/*",
                                    "printf x | dd conv=notrunc of=$(echo $folder/*)",
                                    "rm -r $folder && ln -s marked $folder",
                                    geteuid() == 0 ? "chown 65534 $folder" : "rm $folder/*"};
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        shell_ok("folder=pevkit-$(id -u); rm -r $folder && cp -a marked $folder && %s",
                 spoilers[i]);
        assert_string_equal(name_at(running_kernel(), address), "schedule");
    }
}

TEST(a_recorded_kernel_is_moved_to_its_anchor_or_refused)
{
    const uint64_t shift = 0x200000;
    uint64_t address = listed_address("schedule");
    uint64_t anchor = listed_address("_stext");
    struct pevkit_build_id id = kernel_build_id();
    struct lookup *moved = kernel_lookup();
    assert_ok(symbolizer_use_recorded_kernel(moved->symbolizer, &id, "_stext", anchor + shift));
    assert_string_equal(name_at(moved, address + shift), "schedule");

    id.bytes[0] ^= 1;
    struct lookup *other = kernel_lookup();
    assert_ok(symbolizer_use_recorded_kernel(other->symbolizer, &id, "_stext", anchor));
    assert_string_equal(name_at(other, address), "?");
    assert_contains(reason_of(other), "another kernel");
}

TEST(hidden_addresses_are_explained)
{
    if (hexadecimal(shell_unprivileged("grep -m1 ' _stext$' /proc/kallsyms").out) != 0)
        skip_because("this kernel shows its addresses to everyone");
    struct lookup *kernel = kernel_lookup();
    pid_t child = fork();
    if (child == 0) {
        become_unprivileged();
        assert_ok(symbolizer_use_running_kernel(kernel->symbolizer));
        bool explained =
            text_equal(name_at(kernel, 0), "?") && strstr(reason_of(kernel), "kptr_restrict");
        symbolizer_destroy(kernel->symbolizer);
        _exit(!explained);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

#define KERNEL_CASE(name) cmocka_unit_test_setup_teardown(name, test_set_up, restore_environment)

TEST_MAIN(KERNEL_CASE(names_are_those_of_kallsyms_with_and_without_the_cache),
          KERNEL_CASE(only_a_whole_private_cache_of_this_boot_is_used),
          KERNEL_CASE(a_recorded_kernel_is_moved_to_its_anchor_or_refused),
          KERNEL_CASE(hidden_addresses_are_explained))
