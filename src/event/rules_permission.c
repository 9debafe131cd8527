/* Refusals that depend on who asks. Those that no sysctl would lift come first. */
#include "base/text.h"
#include "event/rule.h"
#include "event/trial.h"
#include "kernel/credentials.h"
#include "kernel/machine.h"
#include "kernel/perf_call.h"

#define LOWER_PARANOID "Have root run 'sysctl kernel.perf_event_paranoid={needed}', or run with "
#define ALLOW_THE_CALL                                                                             \
    "Allow perf_event_open in the filter. For Docker and Podman, add '--cap-add PERFMON'; for "    \
    "systemd, 'SystemCallFilter=perf_event_open'."

CONDITION(is_admin, credentials_have(&situation->opener, CAP_SYS_ADMIN))
CONDITION(is_monitor, is_admin(situation) || credentials_have(&situation->opener, CAP_PERFMON))

static bool barred_above(const struct situation *situation, int level)
{
    return situation->paranoid > level && !is_monitor(situation);
}

CONDITION(samples_kernel_branches, (attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
                                       (attr->branch_sample_type & PERF_SAMPLE_BRANCH_KERNEL))
CONDITION(samples_kernel_frames,
          (attr->sample_type & PERF_SAMPLE_CALLCHAIN) && !attr->exclude_callchain_kernel)
CONDITION(samples_tracepoint_fields,
          attr->type == PERF_TYPE_TRACEPOINT && (attr->sample_type & PERF_SAMPLE_RAW))

int situation_paranoid_needed(const struct situation *situation)
{
    if (samples_tracepoint_fields(situation))
        return -1;
    if (situation_is_cpu_wide(situation))
        return 0;
    bool needs_kernel = !situation->attr->exclude_kernel || samples_kernel_branches(situation) ||
                        (situation->attr->sample_type & PERF_SAMPLE_PHYS_ADDR);
    return needs_kernel ? 1 : 2;
}

/* The kernel's first act is to refuse unknown flags with EINVAL. Any other answer is a filter's. */
CONDITION(filter_answers, situation->opener.has_seccomp_filter && situation->errnum != EINVAL &&
                              perf_call_open(NULL, 0, -1, -1, ~0UL) < 0 &&
                              errno == situation->errnum)

/* Mainline kernels treat every level above 2 as 2. */
CONDITION(everything_is_barred, situation->paranoid > 2 && !is_admin(situation) &&
                                    !(situation->is_own && trial_may_measure(false)))

CONDITION(may_not_trace_others, place->pid > 0 && !situation_is_cpu_wide(situation) &&
                                    !is_monitor(situation) &&
                                    !credentials_have(&situation->opener, CAP_SYS_PTRACE))

CONDITION(target_is_another_users,
          may_not_trace_others(situation) &&
              credentials_owner(place->pid, situation->opener.uid) != situation->opener.uid)

CONDITION(probe_is_barred, situation_is_probe(situation) && !is_admin(situation))
CONDITION(namespaces_are_barred, attr->namespaces && !is_monitor(situation))
CONDITION(cpu_wide_is_barred, situation_is_cpu_wide(situation) && barred_above(situation, 0))
CONDITION(kernel_is_barred, !attr->exclude_kernel && barred_above(situation, 1))
CONDITION(kernel_event_is_barred,
          kernel_is_barred(situation) &&
              (attr_counts_scheduling(attr) || attr_watches_kernel(attr) ||
               attr->type == PERF_TYPE_TRACEPOINT || text_equal(situation->pmu, "msr")))
CONDITION(addresses_are_barred,
          (attr->sample_type & PERF_SAMPLE_PHYS_ADDR) && barred_above(situation, 1))
CONDITION(branches_are_barred, samples_kernel_branches(situation) && barred_above(situation, 1))
CONDITION(frames_are_barred, samples_kernel_frames(situation) && barred_above(situation, 1))
CONDITION(fields_are_barred, samples_tracepoint_fields(situation) && barred_above(situation, -1))
CONDITION(kernel_watch_is_barred, attr_watches_kernel(attr) && !is_admin(situation))
CONDITION(registers_are_locked,
          (attr->sample_type & PERF_SAMPLE_REGS_INTR) && machine_is_locked_down())

const struct rule permission_rules[] = {
    {"seccomp", ANY_REFUSAL, PEVKIT_ERROR_PERMISSION, filter_answers,
     "a seccomp filter, as containers have, blocks perf_event_open", ALLOW_THE_CALL},
    {"probe-privilege", EACCES, PEVKIT_ERROR_PERMISSION, probe_is_barred,
     "a {pmu} needs privilege, whatever perf_event_paranoid is",
     "Run as root, or with CAP_SYS_ADMIN."},
    {"other-user", EACCES, PEVKIT_ERROR_PERMISSION, target_is_another_users,
     "process {pid} belongs to another user (uid {owner})",
     "Run as that user, or with CAP_PERFMON."},
    {"paranoid-all", EACCES, PEVKIT_ERROR_PERMISSION, everything_is_barred,
     "kernel.perf_event_paranoid is {paranoid}, at which Debian's and Ubuntu's kernels refuse "
     "every event",
     LOWER_PARANOID "CAP_SYS_ADMIN (CAP_PERFMON may not be enough at this level)."},
    {"namespaces-privilege", EACCES, PEVKIT_ERROR_PERMISSION, namespaces_are_barred,
     "namespaces records need CAP_PERFMON", "Clear namespaces, or run with CAP_PERFMON."},
    {"paranoid-cpu-wide", EACCES, PEVKIT_ERROR_PERMISSION, cpu_wide_is_barred,
     "kernel.perf_event_paranoid is {paranoid}, which forbids measuring whole CPUs and cgroups",
     "Measure a process of your own.\n" LOWER_PARANOID "CAP_PERFMON."},
    {"paranoid-kernel-event", EACCES, PEVKIT_ERROR_PERMISSION, kernel_event_is_barred,
     "this event needs kernel mode, which kernel.perf_event_paranoid {paranoid} forbids",
     LOWER_PARANOID "CAP_PERFMON."},
    {"paranoid-kernel", EACCES, PEVKIT_ERROR_PERMISSION, kernel_is_barred,
     "kernel.perf_event_paranoid is {paranoid}, which forbids measuring kernel mode",
     "Measure user mode only, with ':u' (exclude_kernel).\n" LOWER_PARANOID "CAP_PERFMON."},
    {"paranoid-physical-address", EACCES, PEVKIT_ERROR_PERMISSION, addresses_are_barred,
     "kernel.perf_event_paranoid is {paranoid}, which forbids PERF_SAMPLE_PHYS_ADDR",
     LOWER_PARANOID "CAP_PERFMON."},
    {"paranoid-kernel-branches", EACCES, PEVKIT_ERROR_PERMISSION, branches_are_barred,
     "kernel.perf_event_paranoid is {paranoid}, which forbids PERF_SAMPLE_BRANCH_KERNEL",
     LOWER_PARANOID "CAP_PERFMON."},
    {"paranoid-kernel-frames", EACCES, PEVKIT_ERROR_PERMISSION, frames_are_barred,
     "kernel.perf_event_paranoid is {paranoid}, which forbids kernel frames in call chains",
     "Set exclude_callchain_kernel."},
    {"protected-process", EACCES, PEVKIT_ERROR_PERMISSION, may_not_trace_others,
     "process {pid} may not be inspected: it is setuid, has other groups or more capabilities, or "
     "is not dumpable",
     "Run with CAP_PERFMON."},
    {"paranoid-tracepoint-fields", EPERM, PEVKIT_ERROR_PERMISSION, fields_are_barred,
     "kernel.perf_event_paranoid is {paranoid}, which forbids a tracepoint's fields "
     "(PERF_SAMPLE_RAW)",
     LOWER_PARANOID "CAP_PERFMON."},
    {"kernel-breakpoint-privilege", EPERM, PEVKIT_ERROR_PERMISSION, kernel_watch_is_barred,
     "a breakpoint on a kernel address needs CAP_SYS_ADMIN", "Run as root."},
    {"lockdown", EPERM, PEVKIT_ERROR_PERMISSION, registers_are_locked,
     "the kernel is locked down, which forbids PERF_SAMPLE_REGS_INTR even to root",
     "Use PERF_SAMPLE_REGS_USER, or boot without lockdown=confidentiality."},
    {0},
};

CONDITION(is_denied, situation->errnum == EPERM || situation->errnum == EACCES)
CONDITION(filter_may_answer, situation->opener.has_seccomp_filter && !situation->is_own &&
                                 (situation->errnum == EPERM || situation->errnum == ENOSYS))
CONDITION(has_culprits, situation->culprits[0])

/* These are tried after the attr has been varied. */
const struct rule last_resort_rules[] = {
    {"field-refused", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, has_culprits,
     "the kernel objects to {culprits} on this event", "The event opens without {culprits}."},
    {"seccomp-likely", ANY_REFUSAL, PEVKIT_ERROR_PERMISSION, filter_may_answer,
     "the process has a seccomp filter, which probably blocks perf_event_open", ALLOW_THE_CALL},
    {"no-perf-events", ENOSYS, PEVKIT_ERROR_UNSUPPORTED, NULL,
     "this kernel, sandbox or emulator has no perf_event_open",
     "Use a Linux kernel built with CONFIG_PERF_EVENTS."},
    {"security-policy", ANY_REFUSAL, PEVKIT_ERROR_PERMISSION, is_denied,
     "neither perf_event_paranoid nor a missing capability explains the denial",
     "Look in the audit log for a denial by SELinux, AppArmor or a BPF policy."},
    {"unexplained", ANY_REFUSAL, PEVKIT_ERROR_SYSTEM, NULL,
     "the kernel refused it, and no change to one of its fields helps",
     "The kernel's log (dmesg) may say more."},
    {0},
};
