/* Attrs that the kernel refuses whatever the event and the target. */
#include "event/attr_fields.h"
#include "event/rule.h"
#include "event/trial.h"
#include "kernel/sysctl.h"

#define REJECTS(...) trial_rejects_settings((struct perf_event_attr){__VA_ARGS__})
#define SAMPLES(field) ((attr->sample_type & PERF_SAMPLE_##field) != 0)

enum {
    STACK_COPY_LIMIT = 65528
};

static bool has_unknown_flags(const struct situation *situation)
{
    struct perf_event_attr settings = {.__reserved_2 = situation->attr->__reserved_2};
    attr_set_flags(&settings, attr_flags(situation->attr) >> KNOWN_FLAG_BITS << KNOWN_FLAG_BITS);
    return (attr_flags(&settings) || settings.__reserved_2) && trial_rejects_settings(settings);
}

CONDITION(size_is_impossible,
          attr->size && (attr->size < PERF_ATTR_SIZE_VER0 || attr->size > sysconf(_SC_PAGESIZE)))
CONDITION(size_may_be_newer, attr->size > sizeof *attr || place->group_fd == -1)
CONDITION(has_unknown_sample_type,
          attr->sample_type >= PERF_SAMPLE_MAX &&
              REJECTS(.sample_type = attr->sample_type & ~((uint64_t)PERF_SAMPLE_MAX - 1)))
CONDITION(has_unknown_read_format,
          attr->read_format >= PERF_FORMAT_LOST && REJECTS(.read_format = attr->read_format))
CONDITION(names_no_branches, SAMPLES(BRANCH_STACK) && !(attr->branch_sample_type &
                                                        ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
CONDITION(has_bad_user_registers,
          SAMPLES(REGS_USER) && REJECTS(.sample_type = PERF_SAMPLE_REGS_USER,
                                        .sample_regs_user = attr->sample_regs_user))
CONDITION(has_bad_interrupt_registers,
          SAMPLES(REGS_INTR) && REJECTS(.sample_type = PERF_SAMPLE_REGS_INTR,
                                        .sample_regs_intr = attr->sample_regs_intr))
CONDITION(has_bad_stack_size, SAMPLES(STACK_USER) && (attr->sample_stack_user > STACK_COPY_LIMIT ||
                                                      attr->sample_stack_user % 8))
CONDITION(has_both_weights, SAMPLES(WEIGHT) && SAMPLES(WEIGHT_STRUCT))
CONDITION(inherits_threads_alone, attr->inherit_thread && !attr->inherit)
CONDITION(exec_starts_and_ends_it, attr->remove_on_exec && attr->enable_on_exec)
CONDITION(sigtrap_outlives_exec, attr->sigtrap && !attr->remove_on_exec)
CONDITION(rate_is_too_high,
          attr->freq &&
              attr->sample_freq > (uint64_t)sysctl_number("kernel/perf_event_max_sample_rate", -1))
CONDITION(period_is_negative, !attr->freq && attr->sample_period >> 63)
CONDITION(inherits_sampled_reads,
          attr->inherit &&SAMPLES(READ) &&
              REJECTS(.inherit = 1,
                      .sample_type = attr->sample_type & (PERF_SAMPLE_READ | PERF_SAMPLE_TID)))
CONDITION(has_bad_clock, attr->use_clockid &&REJECTS(.use_clockid = 1, .clockid = attr->clockid))

const struct rule attr_rules[] = {
    {"size-invalid", E2BIG, PEVKIT_ERROR_USAGE, size_is_impossible,
     "attr.size is {size}, which no version of the struct has",
     "Set size to sizeof(struct perf_event_attr)."},
    {"size-newer", E2BIG, PEVKIT_ERROR_UNSUPPORTED, size_may_be_newer,
     "the attr ({size} bytes) sets a field beyond those that this kernel knows",
     "Zero the whole struct before filling it, and leave out the newer fields."},
    {"reserved-bits", EINVAL, PEVKIT_ERROR_USAGE, has_unknown_flags,
     "the attr sets reserved bits, or flags that this kernel does not know",
     "Zero the whole struct before filling it."},
    {"sample-type-unknown", EINVAL, PEVKIT_ERROR_UNSUPPORTED, has_unknown_sample_type,
     "sample_type has bits that this kernel does not know", "Clear them."},
    {"read-format-unknown", EINVAL, PEVKIT_ERROR_UNSUPPORTED, has_unknown_read_format,
     "read_format has bits that this kernel does not know",
     "Clear them. PERF_FORMAT_LOST needs Linux 6.0."},
    {"branch-type-missing", EINVAL, PEVKIT_ERROR_USAGE, names_no_branches,
     "branch_sample_type names no kind of branch for PERF_SAMPLE_BRANCH_STACK",
     "Add one, such as PERF_SAMPLE_BRANCH_ANY."},
    {"user-registers", EINVAL, PEVKIT_ERROR_USAGE, has_bad_user_registers,
     "sample_regs_user is empty, or names registers that cannot be sampled here",
     "Choose from <asm/perf_regs.h>. x86-64 refuses DS, ES, FS and GS."},
    {"interrupt-registers", EINVAL, PEVKIT_ERROR_USAGE, has_bad_interrupt_registers,
     "sample_regs_intr is empty, or names registers that cannot be sampled here",
     "Choose from <asm/perf_regs.h>. x86-64 refuses DS, ES, FS and GS."},
    {"stack-size", EINVAL, PEVKIT_ERROR_USAGE, has_bad_stack_size,
     "sample_stack_user is {stack_size}", "Use a multiple of 8, up to 65528."},
    {"two-weights", EINVAL, PEVKIT_ERROR_USAGE, has_both_weights,
     "PERF_SAMPLE_WEIGHT and PERF_SAMPLE_WEIGHT_STRUCT exclude each other", "Keep one of them."},
    {"inherit-thread", EINVAL, PEVKIT_ERROR_USAGE, inherits_threads_alone,
     "inherit_thread needs inherit", "Set inherit too."},
    {"exec-conflict", EINVAL, PEVKIT_ERROR_USAGE, exec_starts_and_ends_it,
     "remove_on_exec and enable_on_exec exclude each other",
     "Open the event after the exec, without enable_on_exec."},
    {"sigtrap-exec", EINVAL, PEVKIT_ERROR_USAGE, sigtrap_outlives_exec,
     "sigtrap needs remove_on_exec", "Set remove_on_exec too."},
    {"rate-limit", EINVAL, PEVKIT_ERROR_LIMIT, rate_is_too_high,
     "{rate} Hz is above kernel.perf_event_max_sample_rate, which is {highest_rate}",
     "Sample at {highest_rate} Hz or less, or have root raise that sysctl."},
    {"period-range", EINVAL, PEVKIT_ERROR_USAGE, period_is_negative,
     "sample_period has its top bit set", "Use a period below 2^63."},
    {"inherit-sample-read", EINVAL, PEVKIT_ERROR_UNSUPPORTED, inherits_sampled_reads,
     "PERF_SAMPLE_READ (':S') goes with inherit only from Linux 6.12, and with PERF_SAMPLE_TID",
     "Add PERF_SAMPLE_TID, or clear inherit (--no-inherit)."},
    {"clock-unknown", EINVAL, PEVKIT_ERROR_USAGE, has_bad_clock,
     "events cannot be timed by this clockid", "Use CLOCK_MONOTONIC or CLOCK_MONOTONIC_RAW."},
    {"stack-depth", EOVERFLOW, PEVKIT_ERROR_LIMIT, NULL,
     "sample_max_stack is above kernel.perf_event_max_stack, which is {deepest_stack}",
     "Ask for at most {deepest_stack} frames, or have root raise that sysctl."},
    {"attr-address", EFAULT, PEVKIT_ERROR_USAGE, NULL,
     "the attr, or a probe's name that it points to, is not in readable memory",
     "Check the pointers."},
    {0},
};
