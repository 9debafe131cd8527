/* Each row makes a real open, in a child process, and names the rule that must explain it. */
#include "event/parser.h"
#include "kernel/identity.h"
#include "kernel/machine.h"
#include "kernel/perf_call.h"
#include "kernel/pmu.h"
#include "kernel/sysctl.h"
#include "support/shell.h"
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/hw_breakpoint.h>
#include <linux/seccomp.h>
#include <pevkit.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct call {
    struct perf_event_attr attr;
    uint8_t beyond_attr[1024];
    pid_t pid;
    int cpu;
    int group_fd;
    unsigned long flags;
};

struct row {
    const char *rule; /* "" if nothing is wrong */
    const char *event;
    struct perf_event_attr settings; /* added to the event's attr */
    void (*change)(struct call *call);
    const char *says;
    bool unprivileged;
    bool grouped; /* under a leader of the same event, without the settings or the change */
    bool repeats; /* until the kernel refuses */
};

#define CHANGE(name, ...)                                                                          \
    static void name(__attribute__((unused)) struct call *call)                                    \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
    }

/* For the child, where a failed assertion must not return to the test runner. */
static long must(long result)
{
    if (result < 0)
        _exit(1);
    return result;
}

static int make_call(const struct call *call)
{
    struct call copy = *call;
    return perf_call_open(&copy.attr, call->pid, call->cpu, call->group_fd, call->flags);
}

static void *wait_forever(void *unused)
{
    pause();
    return unused;
}

/* A process of the child's own, with two threads, that dies with it. */
static pid_t start_target(bool dumpable)
{
    int ready[2];
    must(pipe(ready));
    pid_t target = (pid_t)must(fork());
    if (target == 0) {
        pthread_t thread;
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_DUMPABLE, dumpable);
        pthread_create(&thread, NULL, wait_forever, NULL);
        must(write(ready[1], "", 1));
        pause();
        _exit(0);
    }
    char byte;
    must(read(ready[0], &byte, 1));
    return target;
}

/* With `spares_bad_flags` it refuses only what the kernel would look at, as a security module does.
 */
static void refuse_the_call(int errnum, bool spares_bad_flags)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[4])),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, 0xff, spares_bad_flags, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | errnum),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    must(
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter}));
}

#ifdef __x86_64__
__asm__(
    ".pushsection .text; .type halt_instruction, @function; halt_instruction: hlt; .popsection");
#endif

CHANGE(block_the_call, refuse_the_call(EPERM, false))
CHANGE(deny_by_policy, refuse_the_call(EACCES, true))
CHANGE(lack_the_call, refuse_the_call(ENOSYS, true))
CHANGE(lack_memory, refuse_the_call(ENOMEM, true))
CHANGE(whole_cpu, call->pid = -1, call->cpu = 0)
CHANGE(first_cpu, call->cpu = 0)
CHANGE(second_cpu, call->pid = -1, call->cpu = 1)
CHANGE(nowhere, call->pid = -1)
CHANGE(absent_cpu, call->cpu = 60000)
CHANGE(absent_process, call->pid = INT32_MAX)
CHANGE(the_test_process, call->pid = getppid())
CHANGE(threaded_process, call->pid = start_target(true))
CHANGE(protected_process, call->pid = start_target(false))
CHANGE(user_namespace, must(unshare(CLONE_NEWUSER)))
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

#define SAMPLING(fields) .sample_period = 1000000, .sample_type = (fields)
#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define KERNEL_WATCH "mem:0xffff800000001000/8:w"

static const struct row anybodys_rows[] = {
    {"", "faults:u"},
    {"seccomp", "faults:u", .change = block_the_call, .says = "--cap-add"},
    {"security-policy", "faults:u", .change = deny_by_policy},
    {"no-perf-events", "faults:u", .change = lack_the_call},
    {"unexplained", "faults:u", .change = lack_memory},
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

static const struct row paranoid_rows[] = {
    {"paranoid-kernel", "faults", .says = "perf_event_paranoid=1", .unprivileged = true},
    {"paranoid-kernel", "faults", .change = user_namespace, .says = "user namespace"},
    {"paranoid-kernel-event", "cs", .unprivileged = true},
    {"paranoid-cpu-wide", "faults", .change = whole_cpu, .says = "paranoid=0",
     .unprivileged = true},
    {"paranoid-physical-address",
     "faults:u",
     {SAMPLING(PERF_SAMPLE_PHYS_ADDR)},
     .unprivileged = true},
    {"paranoid-kernel-branches",
     "faults:u",
     {SAMPLING(PERF_SAMPLE_BRANCH_STACK),
      .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_KERNEL},
     .unprivileged = true},
    {"paranoid-tracepoint-fields",
     "sched:sched_switch:u",
     {SAMPLING(PERF_SAMPLE_RAW)},
     .unprivileged = true},
    {"namespaces-privilege", "faults:u", {.namespaces = 1}, .unprivileged = true},
    {"probe-privilege", "uprobe:/proc/self/exe:main:u", .unprivileged = true},
    {"other-user", "faults:u", .change = the_test_process, .says = "uid 0", .unprivileged = true},
    {"protected-process", "faults:u", .change = protected_process, .unprivileged = true},
};

static const struct row newer_kernels_row = {
    "paranoid-kernel-frames", "faults:u", {SAMPLING(PERF_SAMPLE_CALLCHAIN)}, .unprivileged = true};

static const struct row msr_rows[] = {
    {"pmu-cannot-exclude", "msr/tsc/u"},
    {"pmu-cannot-sample", "msr/tsc,period=100000/"},
    {"pmu-lacks-event", "msr/event=9999/"},
};

static const struct row counter_rows[] = {
    {"breakpoint-kernel-task", KERNEL_WATCH},
    {"cpu-lacks-event", "bus-cycles"},
    {"group-too-large", "instructions", .grouped = true, .repeats = true},
    {"multiplexing-without-times", "instructions"},
    {"", "instructions", {.read_format = TIMES}},
};

struct outcome {
    char rule[64];
    char text[1024];
    int errnum;
};

static struct pevkit_open_attempt attempt_of(const struct call *call, int errnum)
{
    return (struct pevkit_open_attempt){.size = sizeof(struct pevkit_open_attempt),
                                        .attr = &call->attr,
                                        .pid = call->pid,
                                        .cpu = call->cpu,
                                        .group_fd = call->group_fd,
                                        .flags = call->flags,
                                        .errnum = errnum};
}

static void explain(const struct pevkit_open_attempt *attempt, struct outcome *outcome)
{
    struct pevkit_explanation *explanation = NULL;
    must(-(long)error_discard(pevkit_explanation_create(attempt, &explanation)));
    const struct pevkit_finding *finding = pevkit_explanation_get(explanation, 0);
    *outcome = (struct outcome){.errnum = attempt->errnum};
    if (finding) {
        snprintf(outcome->rule, sizeof outcome->rule, "%s", finding->rule);
        snprintf(outcome->text, sizeof outcome->text, "%s. %s", finding->cause, finding->remedy);
    }
    pevkit_explanation_destroy(explanation);
}

static void provoke_in_child(const struct row *row, struct call call, struct outcome *outcome)
{
    if (row->unprivileged)
        become_unprivileged();
    struct call leader = call;
    if (row->grouped)
        call.group_fd = (int)must(make_call(&leader));
    int first_group_fd = call.group_fd;
    for (size_t i = 0; i < sizeof call.attr; i++)
        ((uint8_t *)&call.attr)[i] |= ((const uint8_t *)&row->settings)[i];
    if (row->change)
        row->change(&call);
    if (call.group_fd != first_group_fd)
        leader.group_fd = first_group_fd;
    int fd = make_call(&call);
    while (row->repeats && fd >= 0)
        fd = make_call(&call);
    struct pevkit_open_attempt attempt = attempt_of(&call, fd < 0 ? errno : 0);
    struct pevkit_open_attempt leaders_attempt = attempt_of(&leader, 0);
    attempt.leader = row->grouped ? &leaders_attempt : NULL;
    explain(&attempt, outcome);
}

static struct outcome provoke(const struct row *row)
{
    AUTO(event_specs) struct event_specs specs = {0};
    assert_ok(event_parse(row->event, &specs));
    struct outcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(shared != MAP_FAILED);
    *shared = (struct outcome){.rule = "(the set-up failed)"};
    pid_t child = fork();
    if (child == 0) {
        provoke_in_child(row,
                         (struct call){.attr = specs.list.items[0].attr, .cpu = -1, .group_fd = -1},
                         shared);
        _exit(0);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    struct outcome outcome = *shared;
    munmap(shared, sizeof *shared);
    return outcome;
}

static void check_rows(const struct row *rows, size_t count)
{
    int failures = 0;
    for (const struct row *row = rows; row != rows + count; row++) {
        struct outcome outcome = provoke(row);
        if (text_equal(outcome.rule, row->rule) && (!row->says || strstr(outcome.text, row->says)))
            continue;
        print_error("%s: errno %d, %s: %s\n", row->rule, outcome.errnum, outcome.rule,
                    outcome.text);
        failures++;
    }
    assert_int_equal(failures, 0);
}

#define CHECK_ROWS(rows) check_rows((rows), COUNT_OF(rows))
#define CHECK_ROW(...) check_rows(&(struct row){__VA_ARGS__}, 1)

static void skip_unless_root_at_paranoid_2(void)
{
    skip_unless_root();
    if (sysctl_number("kernel/perf_event_paranoid", 0) != 2)
        skip_because("perf_event_paranoid is not 2");
}

TEST(rules_for_anybody)
{
    CHECK_ROWS(anybodys_rows);
}

TEST(rules_for_root)
{
    skip_unless_root();
    CHECK_ROWS(roots_rows);
}

TEST(rules_without_privilege)
{
    skip_unless_root_at_paranoid_2();
    CHECK_ROWS(paranoid_rows);
}

TEST(kernel_frames_without_privilege)
{
    skip_unless_root_at_paranoid_2();
    if (provoke(&newer_kernels_row).errnum == 0)
        skip_because("this kernel does not ask for exclude_callchain_kernel");
    check_rows(&newer_kernels_row, 1);
}

TEST(msr_pmu)
{
    skip_unless_root();
    uint32_t type;
    if (!pmu_type("msr", &type))
        skip_because("this machine has no msr PMU");
    CHECK_ROWS(msr_rows);
}

TEST(missing_counters)
{
    AUTO(name_list) struct name_list cores = {0};
    assert_ok(pmu_list_cores(&cores));
    if (cores.list.count)
        skip_because("this machine has hardware counters");
    CHECK_ROW(machine_is_virtual() ? "no-pmu-in-vm" : "no-pmu", "cycles:u");
}

TEST(arm64_counters)
{
    skip_unless_in_guest();
    if (HOST_ARCHITECTURE != PEVKIT_ARCHITECTURE_ARM64)
        skip_because("only the arm64 guests have counters");
    CHECK_ROWS(counter_rows);
}

TEST(guest_paranoid_levels)
{
    set_sysctl_in_guest("kernel/perf_event_paranoid", 3);
    CHECK_ROW("paranoid-all", "faults:u", .says = "paranoid=2", .unprivileged = true);
    set_sysctl_in_guest("kernel/perf_event_paranoid", 4);
    CHECK_ROW("paranoid-all", "faults", .says = "paranoid=1", .unprivileged = true);
    set_sysctl_in_guest("kernel/perf_event_paranoid", 0);
    CHECK_ROW("kernel-breakpoint-privilege", KERNEL_WATCH, .change = whole_cpu,
              .unprivileged = true);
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

static void skip_unless_in_bare_guest(void)
{
    if (!text_equal(getenv("PEVKIT_GUEST") ?: "", "x86-64-bare"))
        skip_because("it needs the x86-64-bare guest");
}

TEST(bare_guest_without_counters)
{
    skip_unless_in_bare_guest();
    CHECK_ROW("no-pmu", "cycles:u");
}

TEST(bare_guest_locked_down)
{
    skip_unless_in_bare_guest();
    shell_ok("cd /sys/kernel && mount -t securityfs none security && echo confidentiality "
             ">security/lockdown");
    CHECK_ROW("lockdown", "faults:u", {SAMPLING(PERF_SAMPLE_REGS_INTR), .sample_regs_intr = 1});
}

TEST(another_processs_filter)
{
    struct call call = {
        .attr = {.type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1}, .cpu = -1, .group_fd = -1};
    pid_t child = fork();
    if (child == 0) {
        block_the_call(&call);
        int errnum = make_call(&call) < 0 ? errno : 0;
        raise(SIGSTOP);
        _exit(errnum);
    }
    int status;
    struct pevkit_credentials opener;
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    assert_ok(pevkit_credentials_read(child, &opener));
    kill(child, SIGCONT);
    assert_int_equal(waitpid(child, &status, 0), child);
    struct pevkit_open_attempt attempt = attempt_of(&call, WEXITSTATUS(status));
    attempt.opener = &opener;
    struct outcome outcome;
    explain(&attempt, &outcome);
    assert_string_equal(outcome.rule, "seccomp-likely");
}

TEST(the_manual_lists_every_rule)
{
    const char *manual = read_text_file(source_path("docs/events.md"));
    for (size_t i = 0; pevkit_rule_id(i); i++)
        assert_contains(manual, format("`%s`", pevkit_rule_id(i)));
}

TEST_MAIN(CASE(rules_for_anybody), CASE(rules_for_root), CASE(rules_without_privilege),
          CASE(kernel_frames_without_privilege), CASE(msr_pmu), CASE(missing_counters),
          CASE(arm64_counters), CASE(guest_paranoid_levels), CASE(guest_offline_cpu),
          CASE(bare_guest_without_counters), CASE(bare_guest_locked_down),
          CASE(another_processs_filter), CASE(the_manual_lists_every_rule))
