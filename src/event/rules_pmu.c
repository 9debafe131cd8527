/* Events and features that this machine's PMUs lack. Most are told apart by trying. */
#include "base/generic_event.h"
#include "base/text.h"
#include "event/rule.h"
#include "event/trial.h"
#include "kernel/machine.h"
#include "kernel/pmu.h"

enum {
    KERNEL_ENOTSUPP = 524 /* not meant to reach user space, so libc has no name for it */
};

bool attr_uses_core_counter(const struct perf_event_attr *attr, const char *pmu)
{
    return attr_is_generic_hardware(attr) || attr->type == PERF_TYPE_RAW ||
           (pmu[0] && pmu_is_core(pmu));
}

CONDITION(is_invalid_or_unsupported, situation->errnum == EINVAL || situation->errnum == EOPNOTSUPP)
CONDITION(means_absent, is_invalid_or_unsupported(situation) || situation->errnum == ENOENT ||
                            situation->errnum == ENODEV || situation->errnum == ENXIO)

static bool lacks_counters(const struct situation *situation)
{
    AUTO(name_list) struct name_list cores = {0};
    return means_absent(situation) && attr_uses_core_counter(situation->attr, "") &&
           !error_discard(pmu_list_cores(&cores)) && cores.list.count == 0;
}

/* The event itself, in the modes that were asked for. */
static struct perf_event_attr bare_event(const struct perf_event_attr *attr)
{
    return (struct perf_event_attr){.type = attr->type,
                                    .config = attr->config,
                                    .config1 = attr->config1,
                                    .config2 = attr->config2,
                                    .bp_type = attr->bp_type,
                                    .exclude_kernel = attr->exclude_kernel};
}

static bool opens(const struct situation *situation, struct perf_event_attr attr)
{
    return trial_errno(attr, situation_trial_place(situation)) == 0;
}

static bool needs_whole_cpus(const struct situation *situation)
{
    struct pmu_text cpus;
    return !situation_is_cpu_wide(situation) && situation->pmu[0] &&
           pmu_read(situation->pmu, &cpus, "cpumask") &&
           !opens(situation, bare_event(situation->attr));
}

static bool cannot_exclude(const struct situation *situation)
{
    struct perf_event_attr attr = *situation->attr;
    if (!is_invalid_or_unsupported(situation) || attr.type < PERF_TYPE_MAX ||
        situation_is_probe(situation) ||
        !(attr.exclude_user || attr.exclude_kernel || attr.exclude_hv || attr.exclude_idle ||
          attr.exclude_host || attr.exclude_guest))
        return false;
    attr.exclude_user = attr.exclude_kernel = attr.exclude_hv = 0;
    attr.exclude_idle = attr.exclude_host = attr.exclude_guest = 0;
    int errnum = trial_errno(attr, situation_trial_place(situation));
    /* Without the right to kernel mode, all that we can see is that the bare event fails too. */
    return errnum == 0 || (errnum == EACCES && !pmu_is_core(situation->pmu) &&
                           !opens(situation, bare_event(situation->attr)));
}

static bool cannot_sample(const struct situation *situation)
{
    struct perf_event_attr attr = bare_event(situation->attr);
    if (!is_invalid_or_unsupported(situation) || !situation->attr->sample_period ||
        attr.type < PERF_TYPE_MAX || situation_is_probe(situation) || !opens(situation, attr))
        return false;
    attr.sample_period = UINT64_C(1) << 20;
    return !opens(situation, attr);
}

static bool is_too_precise(const struct situation *situation)
{
    struct perf_event_attr attr = *situation->attr;
    attr.precise_ip = 0;
    return situation->attr->precise_ip && means_absent(situation) && opens(situation, attr);
}

static bool lacks_branch_records(const struct situation *situation)
{
    struct perf_event_attr attr = *situation->attr;
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
    return attr.sample_type != situation->attr->sample_type && opens(situation, attr);
}

static bool bare_event_is_refused(const struct situation *situation)
{
    struct event_place alone = situation_trial_place(situation);
    alone.group_fd = -1;
    return means_absent(situation) && !situation_is_probe(situation) &&
           trial_errno(bare_event(situation->attr), alone) == situation->errnum;
}

CONDITION(guest_lacks_counters, lacks_counters(situation) && machine_is_virtual())
CONDITION(has_unknown_type, !attr_uses_core_counter(attr, "") && !situation->pmu[0])
CONDITION(is_unknown_software, attr->type == PERF_TYPE_SOFTWARE && bare_event_is_refused(situation))
CONDITION(is_unknown_tracepoint,
          attr->type == PERF_TYPE_TRACEPOINT && bare_event_is_refused(situation))
CONDITION(is_uprobe, text_equal(situation->pmu, "uprobe"))
CONDITION(is_bad_probe_site, is_uprobe(situation) && (situation->errnum == KERNEL_ENOTSUPP ||
                                                      situation->errnum == ENOEXEC))
CONDITION(cpu_lacks_event,
          attr_uses_core_counter(attr, situation->pmu) && bare_event_is_refused(situation))

const struct rule pmu_rules[] = {
    {"no-pmu-in-vm", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, guest_lacks_counters,
     "this virtual machine has no hardware counters",
     "Use a software event such as cpu-clock, or give the machine a virtual PMU (for QEMU with "
     "KVM, '-cpu host')."},
    {"no-pmu", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, lacks_counters,
     "the kernel found no hardware counters on this machine",
     "Use a software event such as cpu-clock. In a virtual machine, turn on its virtual PMU."},
    {"pmu-unknown", ENOENT, PEVKIT_ERROR_UNSUPPORTED, has_unknown_type, "no PMU has type {type}",
     "Types differ between boots: read /sys/bus/event_source/devices/PMU/type."},
    {"software-unknown", ENOENT, PEVKIT_ERROR_UNSUPPORTED, is_unknown_software,
     "this kernel has no software event {config}", "'pevkit list software' shows those it has."},
    {"tracepoint-unknown", ANY_REFUSAL, PEVKIT_ERROR_NOT_FOUND, is_unknown_tracepoint,
     "no tracepoint that can be measured has id {config}",
     "Ids differ between boots: read events/SYSTEM/NAME/id in tracefs."},
    {"uprobe-file", ENOENT, PEVKIT_ERROR_NOT_FOUND, is_uprobe, "the file to probe does not exist",
     "Check the path that config1 points to."},
    {"uprobe-instruction", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, is_bad_probe_site,
     "the kernel cannot probe the instruction at this offset",
     "Probe a later instruction, by its address."},
    {"pmu-cpu-wide-only", EINVAL, PEVKIT_ERROR_UNSUPPORTED, needs_whole_cpus,
     "the {pmu} PMU counts for the whole machine, not for a task", "Measure all CPUs, with -a."},
    {"pmu-cannot-exclude", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, cannot_exclude,
     "the {pmu} PMU cannot tell these modes apart",
     "Leave out the modifiers (the exclude_* flags)."},
    {"pmu-cannot-sample", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, cannot_sample,
     "the {pmu} PMU can count but not sample", "Count it, or sample another event."},
    {"precision", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, is_too_precise,
     "this CPU cannot give the event that precision (precise_ip)",
     "Use fewer 'p' modifiers, or ':P' for the best there is."},
    {"branch-records", EOPNOTSUPP, PEVKIT_ERROR_UNSUPPORTED, lacks_branch_records,
     "this event cannot record branches (PERF_SAMPLE_BRANCH_STACK)",
     "That needs a hardware event, on a CPU with branch records such as LBR."},
    {"cpu-lacks-event", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, cpu_lacks_event,
     "this CPU has no such event", "'pevkit list' shows the events that open here."},
    {"pmu-lacks-event", ANY_REFUSAL, PEVKIT_ERROR_UNSUPPORTED, bare_event_is_refused,
     "the {pmu} PMU has no such event", "'pevkit list' shows the events that open here."},
    {0},
};
