/* Attrs that the kernel accepts and that will mislead. */
#include "base/generic_event.h"
#include "event/rule.h"
#include "kernel/pmu.h"
#include "kernel/tasks.h"
#include "kernel/tracefs.h"

#define BOTH_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define CUTS(field)                                                                                \
    (MAXIMUM(attr->size, PERF_ATTR_SIZE_VER0) <= offsetof(struct perf_event_attr, field))

static bool tracepoint_is_excluded(const struct situation *situation)
{
    if (situation->attr->type != PERF_TYPE_TRACEPOINT || !situation->attr->exclude_kernel)
        return false;
    AUTO_FREE char *name = tracefs_name_of_id(situation->attr->config);
    AUTO(event_specs) struct event_specs specs = {0};
    return name && !error_discard(event_parse(name, &specs)) &&
           !event_fires_in_user_mode(&specs.list.items[0]);
}

static bool misses_core_types(const struct situation *situation)
{
    AUTO(name_list) struct name_list cores = {0};
    return attr_is_generic_hardware(situation->attr) && situation->place.cpu == -1 &&
           situation->attr->config >> PERF_PMU_TYPE_SHIFT == 0 &&
           !error_discard(pmu_list_cores(&cores)) && cores.list.count > 1;
}

static bool misses_threads(const struct situation *situation)
{
    pid_t target = situation->place.pid;
    pid_t process;
    struct task_status status;
    return target > 0 && !situation_is_cpu_wide(situation) && target != situation->opener.pid &&
           task_read_process(target, &process) && process == target &&
           task_read_status(target, &status) && status.thread_count > 1;
}

CONDITION(scheduling_is_excluded, attr_counts_scheduling(attr) && attr->exclude_kernel)
CONDITION(everything_is_excluded,
          attr->exclude_user && attr->exclude_kernel && attr->exclude_hv &&
              !(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY))
CONDITION(is_clock, attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                         attr->config == PERF_COUNT_SW_TASK_CLOCK))
CONDITION(clock_ignores_modes, is_clock(situation) && !attr->sample_period &&
                                   (attr->exclude_kernel || attr->exclude_user))
CONDITION(timer_is_too_short, is_clock(situation) && !attr->freq && attr->sample_period &&
                                  attr->sample_period < SHORTEST_TIMER_NS)
CONDITION(multiplexes_blindly, !attr->sample_period && !attr->pinned && place->group_fd == -1 &&
                                   (attr->read_format & BOTH_TIMES) != BOTH_TIMES &&
                                   attr_uses_core_counter(attr, situation->pmu))
CONDITION(size_cuts_a_field,
          (attr->use_clockid && CUTS(clockid)) || (attr->sigtrap && CUTS(sig_data)) ||
              ((attr->sample_type & PERF_SAMPLE_STACK_USER) && CUTS(sample_stack_user)) ||
              ((attr->sample_type & PERF_SAMPLE_AUX) && CUTS(aux_sample_size)))
CONDITION(never_samples,
          !attr->sample_period && place->group_fd == -1 &&
              (attr->sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN)) &&
              !(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_DUMMY))
CONDITION(cannot_be_mapped, attr->sample_period && attr->inherit && place->cpu == -1 &&
                                (attr->sample_type & PERF_SAMPLE_IP))
CONDITION(weights_are_unknown, attr->freq && attr->sample_freq && !is_clock(situation) &&
                                   (attr->sample_type & PERF_SAMPLE_IP) &&
                                   !(attr->sample_type & PERF_SAMPLE_PERIOD))
CONDITION(starts_before_exec, attr->enable_on_exec && !attr->disabled && place->group_fd == -1)
CONDITION(no_exec_will_come,
          attr->enable_on_exec && attr->disabled && situation_is_cpu_wide(situation))
CONDITION(probe_breaks_fork,
          situation_is_probe(situation) && attr->inherit && !situation_is_cpu_wide(situation))

const struct rule advice_rules[] = {
    {"switches-user-only", ACCEPTED, PEVKIT_ERROR_USAGE, scheduling_is_excluded,
     "switches and migrations happen in the kernel, so with exclude_kernel this counts 0",
     "Clear exclude_kernel. Without privilege, use context_switch records or getrusage()."},
    {"tracepoint-user-only", ACCEPTED, PEVKIT_ERROR_USAGE, tracepoint_is_excluded,
     "this tracepoint fires in the kernel, so with exclude_kernel it counts 0",
     "Clear exclude_kernel."},
    {"all-modes-excluded", ACCEPTED, PEVKIT_ERROR_USAGE, everything_is_excluded,
     "user, kernel and hypervisor mode are all excluded", "Clear one of the exclude_* flags."},
    {"clock-ignores-modes", ACCEPTED, PEVKIT_ERROR_USAGE, clock_ignores_modes,
     "a clock's count includes both user and kernel time, whatever is excluded",
     "For the two shares, use getrusage()."},
    {"timer-period", ACCEPTED, PEVKIT_ERROR_USAGE, timer_is_too_short,
     "a clock fires at most every 10,000 ns, not every {rate}",
     "Use a period of 10,000 or more; for a rate in Hz, set freq."},
    {"multiplexing-without-times", ACCEPTED, PEVKIT_ERROR_USAGE, multiplexes_blindly,
     "if this event has to share a counter, its count will be too low and nothing will show it",
     "Add PERF_FORMAT_TOTAL_TIME_ENABLED and _RUNNING to read_format, or pin the event."},
    {"one-core-type", ACCEPTED, PEVKIT_ERROR_USAGE, misses_core_types,
     "this CPU has several types of core, and the event counts on only one",
     "Open one event for each type, with its PMU in the upper 32 bits of config, and add them."},
    {"one-thread-of-many", ACCEPTED, PEVKIT_ERROR_USAGE, misses_threads,
     "process {pid} has other threads already, which this event does not cover",
     "Open an event on each thread in /proc/{pid}/task; inherit covers only later ones."},
    {"size-cuts-field", ACCEPTED, PEVKIT_ERROR_USAGE, size_cuts_a_field,
     "attr.size is {size}, which cuts off a field in use: the kernel takes it as 0",
     "Set size to sizeof(struct perf_event_attr)."},
    {"no-period", ACCEPTED, PEVKIT_ERROR_USAGE, never_samples,
     "sample_type asks for samples, but with sample_period 0 there will be none",
     "Set sample_period, or freq and sample_freq."},
    {"inherit-unmappable", ACCEPTED, PEVKIT_ERROR_USAGE, cannot_be_mapped,
     "an inherited event with cpu -1 cannot be mapped, so its samples cannot be read",
     "Open one event for each CPU."},
    {"rate-without-period", ACCEPTED, PEVKIT_ERROR_USAGE, weights_are_unknown,
     "with freq the period varies, so the samples have unequal and unknown weights",
     "Add PERF_SAMPLE_PERIOD to sample_type."},
    {"enabled-before-exec", ACCEPTED, PEVKIT_ERROR_USAGE, starts_before_exec,
     "enable_on_exec does nothing without disabled: the event counts from now",
     "Set disabled too."},
    {"exec-without-task", ACCEPTED, PEVKIT_ERROR_USAGE, no_exec_will_come,
     "no exec enables an event that covers a whole CPU", "Enable it with PERF_EVENT_IOC_ENABLE."},
    {"probe-inherit", ACCEPTED, PEVKIT_ERROR_USAGE, probe_breaks_fork,
     "each fork rereads an inherited {pmu}'s name from the target's memory, and fails if it is not "
     "there",
     "Define the probe in tracefs and open it as a tracepoint, or clear inherit."},
    {0},
};
