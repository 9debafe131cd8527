/* Code that runtimes generate, named through jitdumps and perf maps. */
#include "names.h"

#include "symbol/generated_names.h"

static void assert_history(const char *folded)
{
    assert_contains(folded, ";call_first;first ");
    assert_contains(folded, ";call_second;second ");
    assert_contains(folded, ";call_moved;second ");
    assert_contains(folded, ";call_unlisted;[unknown");
    assert_lacks(folded, ";call_first;second");
    assert_lacks(folded, ";call_second;first");
    assert_lacks(folded, ";call_unlisted;second");
}

static void assert_mapped(const char *folded)
{
    assert_contains(folded, ";main;call_first;first ");
    assert_contains(folded, ";main;call_second;second ");
}

TEST(a_jitdump_names_what_was_there_at_the_time)
{
    shell_ok(RECORD "-- code_generator && rm jit-*.dump");
    assert_history(shell_ok(FOLDED).out);
    assert_contains(shell_ok("pevkit script").out, " first+0x");

    struct shell_result piped = shell_ok("cat perf.data | " FOLDED "-i -");
    assert_contains(piped.out, ";call_moved;second ");
    assert_lacks(piped.out, ";call_first;second");
    assert_lacks(piped.out, ";call_second;first");
    assert_contains(piped.err, "several functions");
}

TEST(perfs_recording_needs_no_injection)
{
    skip_unless_installed("perf");
    shell_ok("perf record -N --no-bpf-event -k mono -e cpu-clock:u -F 999 --call-graph dwarf,2048 "
             "--user-callchains code_generator");
    assert_history(shell_ok(FOLDED).out);
}

TEST(maps_that_two_processes_write_at_exit_are_stored)
{
    shell_ok(RECORD "-- sh -c 'code_generator map; code_generator map' | xargs rm");
    const char *folded = shell_ok(FOLDED).out;
    assert_mapped(folded);
    assert_lacks(folded, "[unknown in anon");
}

TEST(a_container_that_has_gone_leaves_its_names)
{
    assert_history(folded_stacks_of(in_container("code_generator")));
    assert_mapped(folded_stacks_of(in_container("code_generator map")));
}

TEST(node_is_named_by_either_file)
{
    skip_unless_installed("node");
    static const char *const options[] = {"--perf-prof", "--perf-basic-prof"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        shell_ok(RECORD "-- node %s %s >pid && rm -f jit-*.dump /tmp/perf-$(cat pid).map",
                 options[i], program_path("work.js"));
        assert_contains(shell_ok(FOLDED).out, "hotLoop");
    }
}

TEST(what_the_runtime_writes_after_the_recording_counts_too)
{
    shell_ok("code_generator && mv jit-*.dump whole");
    struct runtime_files files = {.temporary_folder = -1, .dump = -1, .dump_path = "whole"};
    struct jit_dump dump = {0};
    assert_ok(jit_dump_update(&dump, &files));
    for (uint64_t is_other_run = 0; is_other_run <= 1; is_other_run++) {
        struct generated_names names = {.files = &files};
        struct placed_code stored = dump.history.list.items[0];
        stored.since -= is_other_run;
        assert_ok(generated_names_add_stored(&names, stored));
        uint64_t offset = stored.symbol.offset;
        struct symbol symbol = {0};
        assert_ok(generated_names_date(&names, dump.history.list.items[1].since, &offset));
        assert_ok(generated_names_find(&names, offset, &symbol));
        assert_string_equal(symbol.name, is_other_run ? "first" : "second");
        generated_names_deinit(&names);
    }
    jit_dump_deinit(&dump);
}

TEST(a_damaged_jitdump_gives_what_it_can)
{
    shell_ok("code_generator && mv jit-*.dump whole");
    uint64_t seed = 1;
    struct runtime_files files = {.temporary_folder = -1, .dump = -1, .dump_path = "damaged"};
    uint8_t whole[512];
    AUTO_FCLOSE FILE *in = fopen("whole", "r");
    size_t size = fread(whole, 1, sizeof whole, in);
    for (size_t round = 0; round < 2 * size; round++) {
        uint8_t bytes[sizeof whole];
        memcpy(bytes, whole, size);
        if (round > size)
            bytes[random_next(&seed) % size] = (uint8_t)random_next(&seed);
        FILE *out = fopen("damaged", "w");
        fwrite(bytes, 1, MINIMUM(round, size), out);
        fclose(out);
        struct jit_dump dump = {0};
        assert_ok(jit_dump_update(&dump, &files));
        assert_true(dump.read_size <= round || round > size);
        assert_true(round > size || (dump.history.list.count == 4) == (round == size));
        jit_dump_deinit(&dump);
    }
}

TEST_MAIN(CASE(a_jitdump_names_what_was_there_at_the_time),
          CASE(perfs_recording_needs_no_injection),
          CASE(maps_that_two_processes_write_at_exit_are_stored),
          CASE(a_container_that_has_gone_leaves_its_names), CASE(node_is_named_by_either_file),
          CASE(what_the_runtime_writes_after_the_recording_counts_too),
          CASE(a_damaged_jitdump_gives_what_it_can))
