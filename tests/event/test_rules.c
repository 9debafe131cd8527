/* The rules about an attr, its target and its group. */
#include "event/provoke.h"
#include "kernel/machine.h"
#include <fcntl.h>
#include <sys/resource.h>
#include <time.h>

#ifdef __x86_64__
__asm__(
    ".pushsection .text; .type halt_instruction, @function; halt_instruction: hlt; .popsection");
#endif

CHANGE(first_cpu, call->cpu = 0)
CHANGE(second_cpu, call->pid = -1, call->cpu = 1)
CHANGE(nowhere, call->pid = -1)
CHANGE(absent_cpu, call->cpu = 60000)
CHANGE(absent_process, call->pid = INT32_MAX)
CHANGE(threaded_process, call->pid = start_target(true))
CHANGE(odd_flags, call->flags = 1 << 20)
CHANGE(cgroup_without_cpu, call->flags = PERF_FLAG_PID_CGROUP)
CHANGE(not_a_cgroup, call->flags = PERF_FLAG_PID_CGROUP, call->cpu = 0,
       call->pid = open("/", O_RDONLY | O_CLOEXEC))
CHANGE(not_an_event, call->group_fd = STDERR_FILENO)
CHANGE(under_a_member, call->group_fd = (int)must(make_call(call)))
CHANGE(under_an_unknown_leader, under_a_member(call), call->attr.inherit = 1)
CHANGE(tiny_size, call->attr.size = 8)
CHANGE(first_size, call->attr.size = PERF_ATTR_SIZE_VER0)
CHANGE(future_field, call->attr.size = 1024, call->beyond_attr[800] = 1)
CHANGE(no_descriptors, must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0})))
CHANGE(many_descriptors, must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024})))
CHANGE(absent_type, call->attr.type = 99999)
CHANGE(absent_file, call->attr.uprobe_path = (uintptr_t) "/no/such/file")
CHANGE(wild_path, call->attr.uprobe_path = 8)
CHANGE(no_access, call->attr.bp_type = 0)

static const struct row anybodys_rows[] = {
    {"", "faults:u"},
    {"size-invalid", "faults:u", .change = tiny_size},
    {"size-newer", "faults:u", .change = future_field},
    {"reserved-bits", "faults:u", {.__reserved_2 = 1}},
    {"sample-type-unknown", "faults:u", {.sample_type = UINT64_C(1) << 60}},
    {"read-format-unknown", "faults:u", {.read_format = 1 << 30}},
    {"branch-type-missing", "faults:u", {SAMPLING(PERF_SAMPLE_BRANCH_STACK)}},
    {"user-registers", "faults:u", {SAMPLING(PERF_SAMPLE_REGS_USER)}},
    {"interrupt-registers", "faults:u", {SAMPLING(PERF_SAMPLE_REGS_INTR)}},
    {"stack-size",
     "faults:u",
     {SAMPLING(PERF_SAMPLE_STACK_USER), .sample_stack_user = 12},
     .says = "is 12"},
    {"two-weights", "faults:u", {SAMPLING(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)}},
    {"inherit-thread", "faults:u", {.inherit_thread = 1}},
    {"exec-conflict", "faults:u", {.remove_on_exec = 1, .enable_on_exec = 1}},
    {"sigtrap-exec", "faults:u", {.sigtrap = 1}},
    {"rate-limit", "faults/freq=900000000/u"},
    {"period-range", "faults:u", {.sample_period = UINT64_MAX}},
    {"inherit-sample-read", "faults:uS", {.inherit = 1}},
    {"clock-unknown", "faults:u", {.use_clockid = 1, .clockid = 99}},
    {"stack-depth",
     "faults:u",
     {SAMPLING(PERF_SAMPLE_CALLCHAIN), .exclude_callchain_kernel = 1, .sample_max_stack = 65000}},
    {"open-flags", "faults:u", .change = odd_flags},
    {"cgroup-needs-cpu", "faults:u", .change = cgroup_without_cpu},
    {"no-target", "faults:u", .change = nowhere},
    {"no-such-cpu", "faults:u", .change = absent_cpu, .says = "CPU 60000"},
    {"no-such-process", "faults:u", .change = absent_process},
    {"descriptor-limit", "faults:u", .change = no_descriptors},
    {"group-descriptor", "faults:u", .change = not_an_event},
    {"group-read-size",
     "faults:uS",
     {.read_format = PERF_FORMAT_LOST},
     many_descriptors,
     .grouped = true,
     .repeats = true},
    {"group-pinned-member", "faults:u", {.pinned = 1}, .grouped = true},
    {"group-inherit", "faults:u", {.inherit = 1}, .grouped = true},
    {"group-clock", "faults:u", {.use_clockid = 1, .clockid = CLOCK_MONOTONIC}, .grouped = true},
    {"group-cpu", "faults:u", .change = first_cpu, .grouped = true},
    {"group-task", "faults:u", .change = threaded_process, .grouped = true},
    {"group-mismatch", "faults:u", .change = under_an_unknown_leader},
    {"group-nested", "faults:u", .change = under_a_member, .grouped = true},
    {"breakpoint-slots", "mem:0x1000/8:w:u", .repeats = true},
    {"breakpoint-access", "mem:0x1000:u", .change = no_access},
    {"breakpoint-length", "mem:0x1000/11:w:u"},
    {"breakpoint-kernel-address", KERNEL_WATCH ":u"},
#ifdef __x86_64__
    {"breakpoint-read-only", "mem:0x1000:r:u"},
    {"breakpoint-execute-length", "mem:0x1000/4:x:u"},
    {"breakpoint-alignment", "mem:0x1001/4:w:u"},
#endif
    {"pmu-unknown", "faults:u", .change = absent_type},
    {"software-unknown", "software/config=999/u"},
    {"tracepoint-unknown", "tracepoint/config=65000/u"},
    {"branch-records",
     "faults:u",
     {SAMPLING(PERF_SAMPLE_BRANCH_STACK), .branch_sample_type = PERF_SAMPLE_BRANCH_ANY}},
    {"field-refused", "faults:u", {.aux_output = 1, .mmap = 1}, .says = "objects to aux_output on"},
    {"switches-user-only", "cs:u"},
    {"all-modes-excluded", "faults:u", {.exclude_user = 1}},
    {"clock-ignores-modes", "task-clock:u"},
    {"timer-period", "cpu-clock/period=999/u", {.disabled = 1}},
    {"one-thread-of-many", "faults:u", .change = threaded_process},
    {"size-cuts-field", "faults:u", {.use_clockid = 1, .clockid = CLOCK_MONOTONIC}, first_size},
    {"no-period", "faults:u", {.sample_type = PERF_SAMPLE_IP}},
    {"inherit-unmappable", "faults:u", {SAMPLING(PERF_SAMPLE_IP), .inherit = 1}},
    {"rate-without-period", "faults/freq=99/u", {.sample_type = PERF_SAMPLE_IP}},
    {"enabled-before-exec", "faults:u", {.enable_on_exec = 1}},
};

static const struct row roots_rows[] = {
    {"sigtrap-needs-task", "faults", {.sigtrap = 1, .remove_on_exec = 1}, whole_cpu},
    {"cgroup-descriptor", "faults", .change = not_a_cgroup},
    {"uprobe-file", "uprobe/config=0/", .change = absent_file},
#ifdef __x86_64__
    {"uprobe-instruction", "uprobe:/proc/self/exe:halt_instruction"},
#endif
    {"attr-address", "uprobe/config=0/", .change = wild_path},
    {"tracepoint-user-only", "sched:sched_switch:u"},
    {"", "syscalls:sys_enter_close:u"},
    {"exec-without-task", "faults", {.disabled = 1, .enable_on_exec = 1}, whole_cpu},
    {"probe-inherit", "uprobe:/proc/self/exe:main", {.inherit = 1}},
};

TEST(rules_for_anybody)
{
    CHECK_ROWS(anybodys_rows);
}

TEST(rules_for_root)
{
    skip_unless_root();
    CHECK_ROWS(roots_rows);
}

TEST(guest_offline_cpu)
{
    skip_unless_in_guest();
    if (!machine_may_have_cpu(1))
        skip_because("this guest has one CPU");
    shell_ok("echo 0 >/sys/devices/system/cpu/cpu1/online");
    struct outcome outcome = provoke(&(struct row){"", "faults", .change = second_cpu});
    shell_ok("echo 1 >/sys/devices/system/cpu/cpu1/online");
    assert_string_equal(outcome.rule, "cpu-offline");
}

TEST(the_manual_lists_every_rule)
{
    const char *manual = read_text_file(source_path("docs/events.md"));
    for (size_t i = 0; pevkit_rule_id(i); i++)
        assert_contains(manual, format("`%s`", pevkit_rule_id(i)));
}

TEST_MAIN(CASE(rules_for_anybody), CASE(rules_for_root), CASE(guest_offline_cpu),
          CASE(the_manual_lists_every_rule))
