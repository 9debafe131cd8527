/* The rules about who asks. */
#include "event/provoke.h"
#include "kernel/sysctl.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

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

CHANGE(block_the_call, refuse_the_call(EPERM, false))
CHANGE(deny_by_policy, refuse_the_call(EACCES, true))
CHANGE(lack_the_call, refuse_the_call(ENOSYS, true))
CHANGE(lack_memory, refuse_the_call(ENOMEM, true))
CHANGE(the_test_process, call->pid = getppid())
CHANGE(protected_process, call->pid = start_target(false))
CHANGE(user_namespace, must(unshare(CLONE_NEWUSER)))

static const struct row filter_rows[] = {
    {"seccomp", "faults:u", .change = block_the_call, .says = "--cap-add"},
    {"security-policy", "faults:u", .change = deny_by_policy},
    {"no-perf-events", "faults:u", .change = lack_the_call},
    {"unexplained", "faults:u", .change = lack_memory},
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

static void skip_unless_root_at_paranoid_2(void)
{
    skip_unless_root();
    if (sysctl_number("kernel/perf_event_paranoid", 0) != 2)
        skip_because("perf_event_paranoid is not 2");
}

TEST(rules_under_a_filter)
{
    CHECK_ROWS(filter_rows);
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

TEST(bare_guest_locked_down)
{
    skip_unless_in_guest_named("x86-64-bare");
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

TEST_MAIN(CASE(rules_under_a_filter), CASE(rules_without_privilege),
          CASE(kernel_frames_without_privilege), CASE(guest_paranoid_levels),
          CASE(bare_guest_locked_down), CASE(another_processs_filter))
