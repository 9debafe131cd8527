/* Our stacks of Debian's CPython against gdb's and perf's, address by address. */
#include "stop.h"

#include "profile/tracker.h"
#include "support/shell.h"

enum {
    FRAME_LIMIT = 256
};

TEST(gdb_agrees_on_a_stopped_program)
{
    skip_unless_installed("gdb");
    skip_unless_installed("/usr/bin/python3");
    write_text_file(
        "stop.py",
        "import ctypes, json, os, signal\n"
        "ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))  # let gdb attach under Yama\n"
        "print(flush=True)\n"
        "stop = lambda _: os.kill(os.getpid(), signal.SIGSTOP)\n"
        "sorted([1], key=lambda _: json.dumps([[{'key': object}]], default=stop))\n");
    pid_t pid = shell_background("/usr/bin/python3 stop.py");
    assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
    static struct stop stop;
    assert_int_equal(ptrace(PTRACE_SEIZE, pid, 0, 0), 0);
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    read_stop(pid, &stop);
    assert_int_equal(ptrace(PTRACE_DETACH, pid, 0, 0), 0);

    AUTO(module_table) struct module_table *modules = NULL;
    AUTO(address_space) struct address_space *space = NULL;
    AUTO(unwinder) struct unwinder *unwinder = NULL;
    assert_ok(module_table_create(&modules));
    assert_ok(unwinder_create(architecture, &unwinder));
    read_mappings(pid, modules, &space);
    struct unwind_input input = input_of(&stop, space);
    struct stack_frame frames[FRAME_LIMIT];
    struct unwind_result result;
    assert_ok(unwind_stack(unwinder, &input, frames, FRAME_LIMIT, &result));
    assert_true(result.whole && result.count > 20);

    const char *ours = "";
    for (size_t i = 0; i < result.count; i++)
        ours = format("%s%#lx\n", ours, frames[i].address);
    /* Without debug files, gdb adds no frames for inlined and tail calls. */
    assert_string_equal(
        ours,
        shell_ok(
            "gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set debug-file-directory .' "
            "-p %d -ex 'set backtrace past-main' -ex 'frame apply all -q p/x $pc' | sed -n "
            "'s/^[$][0-9]* = //p'",
            pid)
            .out);
}

/* perf prints a sample's file offsets a line each, and then a blank line. */
static size_t compare_with_perf(const struct sample_stack *stack, char **perf_text, bool *differs)
{
    size_t count = 0;
    for (char *line; (line = strsep(perf_text, "\n")) && (*line || count == 0);) {
        uint64_t offset = strtoull(line, NULL, 16);
        if (!*line)
            continue;
        if (count < stack->count && offset != UINT64_MAX) {
            const struct stack_frame *frame = &stack->frames[count];
            *differs |= frame->location.offset - offset > 1;
        }
        count++;
    }
    return count;
}

TEST(perf_agrees_on_a_raw_recording)
{
    skip_unless_installed("perf");
    skip_unless_installed("/usr/bin/python3");
    write_text_file("work.py", "import json, time\n"
                               "while time.process_time() < 0.25:\n"
                               "    json.loads(json.dumps([{'key': [i]} for i in range(2000)]))\n");
    shell_ok("perf record -q -N -B --no-bpf-event -e cpu-clock:u --user-callchains -F 999 -m 128 "
             "--call-graph dwarf,16384 /usr/bin/python3 work.py");
    char *perf_text = format("%s", shell_ok("perf script -F ip --no-inline").out);

    struct pevkit_recording *recording;
    AUTO(tracker) struct tracker *tracker = NULL;
    assert_ok(pevkit_recording_open("perf.data", &recording));
    assert_ok(tracker_create(architecture, false, &tracker));
    module_table_set_origin(tracker_modules(tracker), MODULE_ORIGIN_THIS_KERNEL);
    size_t samples = 0;
    size_t equal = 0;
    size_t different = 0;
    for (const struct pevkit_record *record;;) {
        assert_ok(pevkit_recording_next(recording, &record));
        if (!record)
            break;
        assert_ok(tracker_observe(tracker, record));
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        struct sample_stack stack;
        assert_ok(tracker_sample_stack(tracker, record, &stack));
        samples++;
        bool differs = false;
        size_t count = compare_with_perf(&stack, &perf_text, &differs);
        equal += !differs && count == stack.count && stack.end == STACK_WHOLE;
        different += differs;
    }
    pevkit_recording_destroy(recording);
    print_message("%zu of %zu stacks are whole and equal\n", equal, samples);
    assert_true(samples >= 50 && equal * 10 >= samples * 8);
    /* perf itself gives a false caller about once in 10,000 stacks. */
    assert_in_range(different, 0, 3);
}

TEST_MAIN(CASE(gdb_agrees_on_a_stopped_program), CASE(perf_agrees_on_a_raw_recording))
