/* What the debug registers cannot do. */
#include "event/rule.h"
#include "kernel/identity.h"
#include <linux/hw_breakpoint.h>

#define ON_X86 (HOST_ARCHITECTURE == PEVKIT_ARCHITECTURE_X86_64)

CONDITION(is_breakpoint, attr->type == PERF_TYPE_BREAKPOINT)
CONDITION(has_bad_access, is_breakpoint(situation) && (attr->bp_type == HW_BREAKPOINT_EMPTY ||
                                                       attr->bp_type > HW_BREAKPOINT_X))
CONDITION(watches_only_reads, ON_X86 &&is_breakpoint(situation) && attr->bp_type == HW_BREAKPOINT_R)
CONDITION(executes, is_breakpoint(situation) && attr->bp_type == HW_BREAKPOINT_X)
CONDITION(watches_data, is_breakpoint(situation) && !executes(situation))
CONDITION(has_bad_execute_length, ON_X86 &&executes(situation) && attr->bp_len != sizeof(long))
CONDITION(has_bad_length, (situation->errnum == EINVAL || situation->errnum == EOPNOTSUPP) &&
                              watches_data(situation) &&
                              (attr->bp_len > 8 || __builtin_popcountll(attr->bp_len) != 1))
CONDITION(is_misaligned, watches_data(situation) && attr->bp_len && attr->bp_addr % attr->bp_len)
CONDITION(excludes_its_address, attr_watches_kernel(attr) && attr->exclude_kernel)
CONDITION(watches_kernel_for_task, HOST_ARCHITECTURE == PEVKIT_ARCHITECTURE_ARM64 &&
                                       attr_watches_kernel(attr) &&
                                       !situation_is_cpu_wide(situation))

const struct rule breakpoint_rules[] = {
    {"breakpoint-slots", ENOSPC, PEVKIT_ERROR_LIMIT, is_breakpoint,
     "all the debug registers are in use",
     "Watch fewer or smaller objects. Disabled breakpoints, a debugger's and CPU-wide ones hold "
     "registers too."},
    {"breakpoint-access", EINVAL, PEVKIT_ERROR_USAGE, has_bad_access,
     "bp_type is empty, or mixes execution with data", "Use HW_BREAKPOINT_R, _W, _RW or _X."},
    {"breakpoint-read-only", EINVAL, PEVKIT_ERROR_UNSUPPORTED, watches_only_reads,
     "x86 cannot watch reads without writes", "Watch both, with ':rw'."},
    {"breakpoint-execute-length", EINVAL, PEVKIT_ERROR_USAGE, has_bad_execute_length,
     "an execution breakpoint on x86-64 must have length 8, not {length}", "Use length 8."},
    {"breakpoint-length", ANY_REFUSAL, PEVKIT_ERROR_USAGE, has_bad_length,
     "a debug register cannot watch {length} bytes", "Use a length of 1, 2, 4 or 8."},
    {"breakpoint-alignment", EINVAL, PEVKIT_ERROR_USAGE, is_misaligned,
     "the address is not a multiple of the length, {length}",
     "Align the address, or use several shorter breakpoints."},
    {"breakpoint-kernel-address", EINVAL, PEVKIT_ERROR_USAGE, excludes_its_address,
     "the address is the kernel's, but kernel mode is excluded",
     "Leave out ':u' (exclude_kernel)."},
    {"breakpoint-kernel-task", EINVAL, PEVKIT_ERROR_UNSUPPORTED, watches_kernel_for_task,
     "arm64 watches kernel addresses only on whole CPUs", "Measure all CPUs, with -a."},
    {0},
};
