#include "event/open.h"

#include "base/descriptor_limit.h"
#include "base/number.h"
#include "base/text.h"
#include "event/dump.h"
#include "event/rule.h"
#include "event/sources.h"
#include "event/trial.h"
#include "kernel/perf_call.h"
#include "kernel/pmu.h"
#include "kernel/sysctl.h"
#include "kernel/tracefs.h"
#include <sys/ioctl.h>

bool event_fires_in_user_mode(const struct event_spec *spec)
{
    if (spec->attr.type == PERF_TYPE_TRACEPOINT)
        return spec->tracepoint_format && tracefs_fires_in_user_mode(spec->tracepoint_format);
    return !attr_counts_scheduling(&spec->attr) && !attr_watches_kernel(&spec->attr);
}

static bool leave_kernel_out(struct event_spec *spec)
{
    struct perf_event_attr *attr = &spec->attr;
    if (!attr->exclude_kernel) {
        if (spec->modes_given || attr->exclude_user || !event_fires_in_user_mode(spec))
            return false;
        attr->exclude_kernel = attr->exclude_hv = 1;
        return true;
    }
    /* Recent kernels ask for this too, although user mode has no kernel frames. */
    if (attr->exclude_callchain_kernel || !(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return false;
    attr->exclude_callchain_kernel = 1;
    return true;
}

static bool suit_this_kernel(struct perf_event_attr *attr)
{
    uint64_t highest_rate = (uint64_t)sysctl_number("kernel/perf_event_max_sample_rate", -1);
    if (attr->freq && attr->sample_freq > highest_rate)
        attr->sample_freq = highest_rate;
    else if ((attr->read_format & PERF_FORMAT_LOST) &&
             trial_rejects_settings((struct perf_event_attr){.read_format = PERF_FORMAT_LOST}))
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
    else if (attr->build_id && trial_rejects_settings((struct perf_event_attr){.build_id = 1}))
        attr->build_id = 0;
    else
        return false;
    return true;
}

/* Before Linux 6.6, arm64 takes no core type with a generic event, but its PMUs have the same. */
static bool use_pmus_own_event(struct perf_event_attr *attr)
{
    static const char *const names[] = {[PERF_COUNT_HW_CPU_CYCLES] = "cpu_cycles",
                                        [PERF_COUNT_HW_INSTRUCTIONS] = "inst_retired",
                                        [PERF_COUNT_HW_CACHE_REFERENCES] = "l1d_cache",
                                        [PERF_COUNT_HW_CACHE_MISSES] = "l1d_cache_refill",
                                        [PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "br_retired",
                                        [PERF_COUNT_HW_BRANCH_MISSES] = "br_mis_pred",
                                        [PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
                                        [PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stall_frontend",
                                        [PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stall_backend"};
    uint32_t type = (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT);
    uint32_t generic = (uint32_t)attr->config;
    struct pmu_text pmu;
    struct pmu_text terms;
    uint64_t config;
    if (attr->type != PERF_TYPE_HARDWARE || !type || generic >= COUNT_OF(names) ||
        !pmu_name_of_type(type, &pmu) || !pmu_read(pmu.text, &terms, "events/%s", names[generic]) ||
        !text_starts_with(terms.text, "event=") ||
        !number_parse(terms.text + strlen("event="), &config))
        return false;
    attr->type = type;
    attr->config = config;
    return true;
}

/* Says whether it changed anything. */
static bool fall_back(struct event_spec *spec, int errnum)
{
    if (errnum == EMFILE)
        return descriptor_limit_raise();
    if (errnum == EACCES)
        return leave_kernel_out(spec);
    if (errnum == EINVAL && suit_this_kernel(&spec->attr))
        return true;
    if (errnum == ENOENT && use_pmus_own_event(&spec->attr))
        return true;
    if (!spec->most_precise || !spec->attr.precise_ip ||
        (errnum != EINVAL && errnum != EOPNOTSUPP && errnum != ENOENT))
        return false;
    spec->attr.precise_ip--;
    return true;
}

static struct pevkit_open_attempt attempt_at(const struct perf_event_attr *attr,
                                             const struct event_place *place)
{
    return (struct pevkit_open_attempt){.size = sizeof(struct pevkit_open_attempt),
                                        .attr = attr,
                                        .pid = place->pid,
                                        .cpu = place->cpu,
                                        .group_fd = place->group_fd,
                                        .flags = place->flags | PERF_FLAG_FD_CLOEXEC};
}

static struct pevkit_error *explain(const struct perf_event_attr *attr,
                                    const struct event_place *place, struct event_role role,
                                    int errnum, struct pevkit_explanation **explanation)
{
    pevkit_explanation_destroy(TAKE(*explanation));
    struct pevkit_open_attempt leader = attempt_at(role.leader, place);
    leader.group_fd = -1;
    struct pevkit_open_attempt attempt = attempt_at(attr, place);
    attempt.errnum = errnum;
    attempt.leader = role.leader ? &leader : NULL;
    return pevkit_explanation_create(&attempt, explanation);
}

static struct pevkit_error *refusal(const char *name, const struct perf_event_attr *asked,
                                    const struct perf_event_attr *tried,
                                    const struct event_place *place, struct event_role role,
                                    int errnum)
{
    AUTO(pevkit_explanation) struct pevkit_explanation *explanation = NULL;
    TRY(explain(tried, place, role, errnum, &explanation));
    /* If our own fallback was the obstacle, the cause is the refusal before it. */
    if (tried->exclude_kernel != asked->exclude_kernel &&
        text_equal(pevkit_explanation_get(explanation, 0)->rule, "pmu-cannot-exclude")) {
        errnum = EACCES;
        TRY(explain(asked, place, role, errnum, &explanation));
    }
    const struct pevkit_finding *finding = pevkit_explanation_get(explanation, 0);
    const char *errno_name = strerrorname_np(errnum);
    struct pevkit_error *error = errno_name
                                     ? error_new(finding->kind, "cannot open '%s': %s (%s)", name,
                                                 finding->cause, errno_name)
                                     : error_new(finding->kind, "cannot open '%s': %s (error %d)",
                                                 name, finding->cause, errnum);
    return error_with_errno(error_with_remedy(error, "%s", finding->remedy), errnum);
}

static struct pevkit_error *filter_refusal(const struct event_spec *spec, int errnum)
{
    AUTO(buffer) struct buffer fields = {0};
    const char *line = spec->tracepoint_format ? spec->tracepoint_format : "";
    while ((line = strstr(line, "\tfield:"))) {
        const char *end = line + strcspn(line, ";");
        const char *space = memrchr(line, ' ', (size_t)(end - line));
        if (space && !text_starts_with(space, " common_"))
            buffer_append_format(&fields, ",%.*s", (int)strcspn(space, "[;"), space);
        line = end;
    }
    struct pevkit_error *error =
        error_new(PEVKIT_ERROR_USAGE, "the kernel refuses the filter '%s' for '%s'", spec->filter,
                  spec->name);
    return error_with_remedy(error_with_errno(error, errnum),
                             "Compare fields with == != < > & or ~, and join tests with && or ||.\n"
                             "Its fields are common_pid%s.",
                             buffer_text(&fields));
}

static struct pevkit_error *report_fallbacks(const struct perf_event_attr *asked,
                                             const struct perf_event_attr *opened,
                                             struct pevkit_notices *notices)
{
    if (opened->exclude_kernel != asked->exclude_kernel)
        TRY(notices_add(notices, PEVKIT_NOTICE_USER_ONLY,
                        "only user mode is measured: the kernel's share needs CAP_PERFMON or "
                        "kernel.perf_event_paranoid=1"));
    if (opened->sample_freq != asked->sample_freq)
        TRY(notices_add(notices, PEVKIT_NOTICE_REDUCED,
                        "sampling at %s Hz, the most that kernel.perf_event_max_sample_rate allows",
                        text_of_count(opened->sample_freq).text));
    return NULL;
}

static bool needs_probe_definition(const struct event_spec *spec, const struct event_place *place)
{
    return spec->probe_path && spec->attr.type != PERF_TYPE_TRACEPOINT && spec->attr.inherit &&
           place->pid != -1 && !(place->flags & PERF_FLAG_PID_CGROUP);
}

static struct pevkit_error *dump_if_asked(const struct perf_event_attr *attr,
                                          const struct event_place *place, int fd)
{
    const char *folder = secure_getenv("PERF_TEST_ATTR");
    if (!folder || !*folder)
        return NULL;
    int saved_errno = errno;
    struct pevkit_open_attempt attempt = attempt_at(attr, place);
    struct pevkit_error *error = dump_write(folder, &attempt, fd, 0);
    errno = saved_errno;
    if (!error)
        return NULL;
    /* Callers would take a missing privilege or an errno for the kernel's verdict on the event. */
    struct pevkit_error *failure =
        error_new(PEVKIT_ERROR_SYSTEM, "%s", pevkit_error_message(error));
    pevkit_error_destroy(error);
    return error_with_remedy(failure,
                             "Unset PERF_TEST_ATTR, or set it to a folder that you may write to.");
}

struct pevkit_error *event_open_as(struct event_spec *spec, const struct event_place *place,
                                   struct event_role role, struct pevkit_notices *notices, int *fd)
{
    const char *name = spec->name ? spec->name : "an event";
    if (needs_probe_definition(spec, place)) {
        struct pevkit_error *error = uprobe_make_inheritable(spec);
        if (error && pevkit_error_kind(error) == PEVKIT_ERROR_PERMISSION)
            error = error_with_remedy(error, "A uprobe needs root.");
        if (error)
            return error_with_context(error, "cannot open '%s'", name);
    }
    const struct perf_event_attr asked = spec->attr;
    AUTO_CLOSE int opened = -1;
    while ((opened = perf_call_open(&spec->attr, place->pid, place->cpu, place->group_fd,
                                    place->flags | PERF_FLAG_FD_CLOEXEC)) < 0) {
        int errnum = errno;
        spec->attr.size = asked.size; /* E2BIG writes over it */
        if (fall_back(spec, errnum))
            continue;
        const struct perf_event_attr tried = spec->attr;
        spec->attr = asked;
        if (errnum == role.handled_errno)
            return error_system(errnum, "cannot open '%s'", name);
        return refusal(name, &asked, &tried, place, role, errnum);
    }
    if (spec->filter && ioctl(opened, PERF_EVENT_IOC_SET_FILTER, spec->filter) != 0)
        return filter_refusal(spec, errno);
    TRY(report_fallbacks(&asked, &spec->attr, notices));
    if (!role.is_trial)
        TRY(dump_if_asked(&spec->attr, place, opened));
    *fd = take_descriptor(&opened);
    return NULL;
}

struct pevkit_error *event_open(struct event_spec *spec, const struct event_place *place,
                                struct pevkit_notices *notices, int *fd)
{
    return event_open_as(spec, place, (struct event_role){0}, notices, fd);
}

bool event_error_is_refusal(const struct pevkit_error *error)
{
    int errnum = pevkit_error_errno(error);
    return errnum == ENOSYS || (pevkit_error_kind(error) == PEVKIT_ERROR_PERMISSION &&
                                (errnum == EPERM || errnum == EACCES));
}
