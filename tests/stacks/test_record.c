/* Known stacks, through `pevkit record` and `report --format folded`. */
#include "support/shell.h"

#include <regex.h>

/* Without libc's debug file, its static functions have no names. */
#define ANY "[^;]+;"
#define MAIN "^" ANY "_start;" ANY ANY "main;"
#define THREAD "^" ANY ANY ANY "in_thread;"
#define CUT "^" ANY "\\[cut\\];"
#define SPIN "spin[; ]"

static const char *record(const char *command)
{
    shell_ok("pevkit record -e cpu-clock -- %s >output", command);
    return shell_ok("pevkit report --format folded --no-inline").out;
}

static const char *record_workload(const char *name, const char *arguments)
{
    if (shell("command -v %s", name).status != 0)
        skip_because("%s is not built for this machine", name);
    return record(format("%s %s", name, arguments));
}

static size_t samples_matching(const char *folded, const char *pattern)
{
    regex_t expression;
    assert_int_equal(regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB), 0);
    size_t samples = 0;
    char *rest = format("%s", folded);
    for (char *line; (line = strsep(&rest, "\n")) && *line;)
        if (regexec(&expression, line, 0, NULL, 0) == 0)
            samples += strtoul(strrchr(line, ' '), NULL, 10);
    regfree(&expression);
    return samples;
}

/* Some samples match `subject`, and all of those match `expected`. */
static void assert_stacks(const char *folded, const char *subject, const char *expected)
{
    size_t samples = samples_matching(folded, subject);
    if (samples < 5 || samples_matching(folded, expected) != samples)
        fail_msg("stacks with %s should be %s:\n%.4000s", subject, expected, folded);
}

static void assert_plain_stack(const char *folded)
{
    assert_stacks(folded, ";" SPIN, MAIN "outer;inner;" SPIN);
}

TEST(position_independent)
{
    assert_plain_stack(record_workload("stacks", ""));
}

TEST(fixed_address)
{
    assert_plain_stack(record_workload("stacks_no_pie", ""));
}

TEST(statically_linked)
{
    assert_plain_stack(record_workload("stacks_static", ""));
}

TEST(linked_by_lld)
{
    assert_plain_stack(record_workload("stacks_lld", ""));
}

TEST(linked_by_mold)
{
    assert_plain_stack(record_workload("stacks_mold", ""));
}

TEST(fork_without_exec)
{
    assert_plain_stack(record_workload("stacks", "fork"));
}

TEST(unprivileged)
{
    struct shell_result result = shell_unprivileged(
        "pevkit record -- stacks deep && pevkit report --format folded --no-inline");
    assert_stacks(result.out, ";" SPIN, MAIN "(descend_200;){100}" SPIN);
}

TEST(deleted_binary)
{
    shell_ok("cp '%s' program", workload_path("stacks"));
    assert_plain_stack(record("./program delete"));
}

TEST(replaced_binary)
{
    shell_ok("cp '%s' program && cp '%s' newer", workload_path("stacks"),
             workload_path("stacks_frame_pointers"));
    assert_plain_stack(record("./program replace newer"));
}

TEST(signal_frame)
{
    assert_stacks(record_workload("stacks", "signal"), ";" SPIN,
                  MAIN "interrupted;" ANY "handle;" SPIN);
}

TEST(alternate_signal_stack)
{
    assert_stacks(record_workload("stacks", "sigaltstack"), ";" SPIN,
                  CUT "interrupted;(" ANY ")handle;" SPIN);
}

TEST(plt_and_vdso)
{
    const char *folded = record_workload("stacks", "clock");
    assert_stacks(folded, "read_clock;", MAIN "read_clock;");
    assert_true(samples_matching(folded, "read_clock;[^;]*clock_gettime[^;]*;[^;]+ ") >= 5);
    assert_int_equal(samples_matching(folded, CUT ".*clock_gettime"), 0);
}

TEST(another_library_at_the_same_address)
{
    const char *folded =
        record_workload("stacks", format("plugins '%s' '%s'", workload_path("stacks_first.so"),
                                         workload_path("stacks_other.so")));
    assert_string_equal(shell_ok("uniq output | wc -l").out, "1\n");
    assert_stacks(folded, ";" SPIN, MAIN "run_plugin;enter;(first|other);" SPIN);
    assert_true(samples_matching(folded, ";first;") >= 5);
    assert_true(samples_matching(folded, ";other;") >= 5);
}

TEST(hundred_frames)
{
    assert_stacks(record_workload("stacks", "deep"), ";" SPIN, MAIN "(descend_200;){100}" SPIN);
}

TEST(beyond_the_copy_with_frame_pointers)
{
    assert_stacks(record_workload("stacks_frame_pointers", "deeper"), ";" SPIN,
                  "^" ANY "(_start;" ANY ")?" ANY "main;(descend_2000;){50}" SPIN);
    const char *folded = record_workload("stacks_frame_pointers", "deeper-thread");
    assert_stacks(folded, ";" SPIN, "in_thread;(descend_2000;){50}" SPIN);
    assert_int_equal(samples_matching(folded, CUT ".*" SPIN), 0);
}

TEST(beyond_the_copy_without_frame_pointers)
{
    assert_stacks(record_workload("stacks", "deeper"), ";" SPIN, CUT "(descend_2000;)+" SPIN);
}

TEST(beyond_the_kernels_chain)
{
    if (strtoul(read_text_file("/proc/sys/kernel/perf_event_max_stack"), NULL, 10) >= 500)
        skip_because("kernel.perf_event_max_stack is not below 500");
    assert_stacks(record_workload("stacks_frame_pointers", "deepest"), ";" SPIN,
                  CUT "(descend_2000;)+" SPIN);
}

TEST(threads)
{
    assert_stacks(record_workload("stacks", "threads"), ";" SPIN, THREAD "outer;inner;" SPIN);
}

TEST(coroutine)
{
    const char *folded = record_workload("stacks", "coroutine");
    assert_stacks(folded, ";" SPIN, "^" ANY ANY "outer;inner;" SPIN);
    assert_int_equal(samples_matching(folded, CUT ".*" SPIN), 0);
}

/* The loader and the kernel's exec run before Py_BytesMain, so the interpreter must run long. */
TEST(cpython)
{
    skip_unless_installed("/usr/bin/python3");
    write_text_file(
        "work.py",
        "import json, re, time\n"
        "while time.process_time() < 1:\n"
        "    text = json.dumps([{'key': [i, str(i)]} for i in range(2000)])\n"
        "    sorted(re.findall(r'\\d+', text), key=lambda s: len(json.loads(s) * 'x'))\n");
    const char *folded = record("/usr/bin/python3 work.py");
    size_t samples = samples_matching(folded, "^");
    assert_true(samples >= 200);
    assert_true(samples_matching(folded, ";Py_BytesMain[; ]") * 100 >= samples * 99);
}

TEST_MAIN(CASE(position_independent), CASE(fixed_address), CASE(statically_linked),
          CASE(linked_by_lld), CASE(linked_by_mold), CASE(fork_without_exec), CASE(unprivileged),
          CASE(deleted_binary), CASE(replaced_binary), CASE(signal_frame),
          CASE(alternate_signal_stack), CASE(plt_and_vdso),
          CASE(another_library_at_the_same_address), CASE(hundred_frames),
          CASE(beyond_the_copy_with_frame_pointers), CASE(beyond_the_copy_without_frame_pointers),
          CASE(beyond_the_kernels_chain), CASE(threads), CASE(coroutine), CASE(cpython))
