#include "perfdata/attr_name.h"

#include "base/generic_event.h"
#include <stdio.h>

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
    struct generic_event generic;
    if (generic_event_of(attr, &generic))
        snprintf(name.text, sizeof name.text, "%s%s", generic.name, suffix);
    else if (attr->type == PERF_TYPE_RAW)
        snprintf(name.text, sizeof name.text, "r%llx%s", (unsigned long long)attr->config, suffix);
    else if (attr->type == PERF_TYPE_BREAKPOINT)
        snprintf(name.text, sizeof name.text, "mem:%#llx", (unsigned long long)attr->bp_addr);
    else
        snprintf(name.text, sizeof name.text, "type=%u,config=%#llx%s", attr->type,
                 (unsigned long long)attr->config, suffix);
    return name;
}
