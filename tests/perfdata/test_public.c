/* What the commands make of the public recordings, beside what perf does. */
#include "perfdata/simpleperf_names.h"
#include "support/shell.h"

/*
 * Samples by thread, event and module. perf prints a kernel module's path, and adds modifiers to an
 * event that the file does not name.
 */
#define FIELDS "-G -F tid,event,ip,dso"
#define TOTALS                                                                                     \
    "sed -E 's/: +[0-9a-f]+ +\\(/ (/; s/ +/ /g; s/:HG? / /; s,\\(/.*/(.*)\\.ko\\),([\\1]),' | "    \
    "tr - _ | sort | uniq -c"

TEST(totals_agree_with_perfs)
{
    skip_unless_installed("perf");
    char *rest = format("%s", read_text_file(public_recording_path("MANIFEST.tsv")));
    strsep(&rest, "\n");
    size_t compared = 0;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        const char *name = strsep(&line, "\t");
        const char *path = public_recording_path(name);
        /* perf misreads the bounds that simpleperf gives the kernel. */
        const char *same = text_starts_with(name, "simpleperf") ? "s/kernel.kallsyms/unknown/" : "";
        shell_ok("pevkit script -i %s " FIELDS " >ours", path);
        if (shell("perf script -f --no-itrace -i %s " FIELDS " >perfs && test -s perfs", path)
                .status)
            continue;
        struct shell_result difference =
            shell("for each in ours perfs; do sed '%s' $each | " TOTALS " >$each.totals; done; "
                  "diff ours.totals perfs.totals",
                  same);
        if (difference.status)
            fail_msg("%s:\n%s", name, difference.out);
        compared++;
    }
    assert_true(compared >= 15);
}

static const char *script_of(const char *name, const char *options)
{
    return shell_ok("pevkit script -i %s %s", public_recording_path(name), options).out;
}

TEST(tracepoints_have_their_fields)
{
    const char *user_events = script_of("tracepoints-perf.data", "");
    assert_contains(user_events, "sched:sched_switch: prev_comm=perf prev_pid=2384 prev_prio=120 "
                                 "prev_state=D ==> next_comm=migration/0 next_pid=17");
    assert_contains(user_events, "user_events:TestProviderC_L4K85: eventheader_flags=7 version=11 "
                                 "id=1000 tag=4660 opcode=3 level=4");
    assert_contains(script_of("simpleperf-perf_with_tracepoint_event.data", ""),
                    "prev_comm=sleep prev_pid=9896 prev_prio=120");
}

TEST(branch_stacks_are_printed_only_if_asked_for)
{
    const char *name = "quipper-perf.data.branch-4.14";
    const char *branches = " 0xffffffffb4208e16/0xffffffffb42071e3/P/-/-/1/  0xffffffffb420bd59/";
    assert_lacks(script_of(name, ""), branches);
    assert_contains(script_of(name, "-F tid,brstack"), branches);
    assert_contains(script_of(name, "-F +brstack --format json"), "\"mispredicted\"");
}

TEST(simpleperfs_names_are_used)
{
    assert_contains(script_of("simpleperf-perf_no_unwind.data", ""), " binder_ioctl+0x");
}

/* Made up, since the public files have only the oldest layout. */
TEST(simpleperfs_newer_layouts_give_file_offsets)
{
    static const char fixed[] = "\x29\0\0\0/a\0\2\0\0\0\x10\0\0\0\0\0\0\0\1\0\0\0"
                                "\x30\0\0\0\0\0\0\0\5\0\0\0f\0\x08\0\0\0\0\0\0\0";
    static const char message[] = "\x15\0\0\0\x0a\2/a\x10\2\x18\x10"
                                  "\x22\7\x08\x30\x10\5\x1a\1f\x32\2\x08\x08";
    struct description description = {0};
    assert_ok(simpleperf_read_files(&description, cursor_over(fixed, sizeof fixed - 1)));
    assert_ok(
        simpleperf_read_file_messages(&description, cursor_over(message, sizeof message - 1)));
    assert_int_equal(description.names.count, 2);
    vector_for_each(name, &description.names)
        assert_string_equal(format("%s %s %lx %lx", (*name)->module_path, (*name)->name,
                                   (*name)->offset, (*name)->size),
                            "/a f 28 5");
    description_deinit(&description);
}

TEST(a_truncated_file_is_named)
{
    assert_contains(shell_ok("head -c 100000 %s >short.data && pevkit report -i short.data",
                             public_recording_path("quipper-perf.data.callgraph-3.8"))
                        .err,
                    "'short.data' is truncated");
}

TEST_MAIN(CASE(totals_agree_with_perfs), CASE(tracepoints_have_their_fields),
          CASE(branch_stacks_are_printed_only_if_asked_for), CASE(simpleperfs_names_are_used),
          CASE(simpleperfs_newer_layouts_give_file_offsets), CASE(a_truncated_file_is_named))
