#include "perfdata/attr_name.h"

#include "base/attributes.h"
#include <stdio.h>

static const char *const hardware_names[] = {"cycles",
                                             "instructions",
                                             "cache-references",
                                             "cache-misses",
                                             "branches",
                                             "branch-misses",
                                             "bus-cycles",
                                             "stalled-cycles-frontend",
                                             "stalled-cycles-backend",
                                             "ref-cycles"};

static const char *const software_names[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};

static const char *privilege_suffix(const struct perf_event_attr *attr)
{
    if (attr->exclude_kernel == attr->exclude_user)
        return "";
    return attr->exclude_kernel ? ":u" : ":k";
}

struct attr_name attr_name(const struct perf_event_attr *attr)
{
    struct attr_name name;
    const char *suffix = privilege_suffix(attr);
    uint64_t hardware = attr->config & PERF_HW_EVENT_MASK;
    if (attr->type == PERF_TYPE_HARDWARE && hardware < COUNT_OF(hardware_names))
        snprintf(name.text, sizeof name.text, "%s%s", hardware_names[hardware], suffix);
    else if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software_names))
        snprintf(name.text, sizeof name.text, "%s%s", software_names[attr->config], suffix);
    else if (attr->type == PERF_TYPE_RAW)
        snprintf(name.text, sizeof name.text, "r%llx%s", (unsigned long long)attr->config, suffix);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        snprintf(name.text, sizeof name.text, "mem:%#llx", (unsigned long long)attr->bp_addr);
    else
        snprintf(name.text, sizeof name.text, "type=%u,config=%#llx%s", attr->type,
                 (unsigned long long)attr->config, suffix);
    return name;
}
