/* The events that each CPU model has of its own, through libpfm4. */
#include "base/generic_event.h"
#include "base/lazy_library.h"
#include "base/text.h"
#include "base/thread.h"
#include "event/modifiers.h"
#include "event/sources.h"
#include "kernel/pmu.h"
#include <perfmon/pfmlib_perf_event.h>

/* clang-format off */
#define LIBPFM_FUNCTIONS(X) \
    X(pfm_get_event_attr_info) \
    X(pfm_get_event_info) \
    X(pfm_get_event_next) \
    X(pfm_get_os_event_encoding) \
    X(pfm_get_pmu_info) \
    X(pfm_initialize) \
    X(pfm_strerror)
/* clang-format on */

DECLARE_LAZY_LIBRARY(libpfm, LIBPFM_FUNCTIONS)
DEFINE_LAZY_LIBRARY(libpfm, LIBPFM_FUNCTIONS, "libpfm.so.4")

static struct pevkit_error *start_libpfm(void)
{
    TRY(libpfm_load());
    thread_lock_setup();
    int status = libpfm.pfm_initialize();
    thread_unlock_setup();
    if (status != PFM_SUCCESS)
        return error_new(PEVKIT_ERROR_UNSUPPORTED, "libpfm4 cannot start: %s",
                         libpfm.pfm_strerror(status));
    return NULL;
}

static int encode(const char *name, struct event_spec *spec)
{
    *spec = event_spec_of(0, 0);
    struct perf_event_attr *attr = &spec->attr;
    pfm_perf_encode_arg_t request = {.attr = attr, .size = sizeof request};
    int status = libpfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
                                                  PFM_OS_PERF_EVENT_EXT, &request);
    spec->modes_given = attr->exclude_user || attr->exclude_kernel;
    /* libpfm4 excludes these by itself, which some PMUs refuse. */
    if (!spec->modes_given)
        attr->exclude_hv = 0;
    if (!strstr(name, ":mh"))
        attr->exclude_guest = 0;
    return status;
}

static struct pevkit_error *add_encoded(struct scanner *scanner, struct event_spec *spec,
                                        struct event_specs *specs)
{
    struct pmu_text pmu;
    if (spec->attr.type >= PERF_TYPE_RAW && pmu_name_of_type(spec->attr.type, &pmu))
        TRY(pmu_bind(scanner, pmu.text, spec));
    if (attr_is_generic_hardware(&spec->attr) && !spec->cpus)
        return core_event_add(scanner, spec, specs);
    return event_specs_take(specs, spec);
}

struct pevkit_error *cpu_event_parse(struct scanner *scanner, struct event_specs *specs)
{
    const char *start = scanner->position;
    AUTO_FREE char *name = strndup(start, scanner_span(start, ",/{}()"));
    TRY_ALLOC(name);
    AUTO(pevkit_error) struct pevkit_error *error = start_libpfm();
    if (error)
        return strstr(name, "::") ? TAKE(error) : NULL;
    AUTO(event_spec) struct event_spec spec = {0};
    int status = encode(name, &spec);
    char *last_part = strrchr(name, ':');
    if (status != PFM_SUCCESS && last_part && modifiers_come_next(last_part + 1)) {
        *last_part = 0;
        status = encode(name, &spec);
    }
    if (status == PFM_ERR_NOTFOUND)
        return NULL;
    if (status != PFM_SUCCESS)
        return scanner_syntax_error(scanner, start + strcspn(name, ":."),
                                    "libpfm4 refuses '%s': %s", name, libpfm.pfm_strerror(status));
    scanner->position += strlen(name);
    return add_encoded(scanner, &spec, specs);
}

static struct pevkit_error *list_unit_masks(const pfm_event_info_t *event, const char *pmu,
                                            struct name_list *names, struct name_list *descriptions)
{
    size_t count_before = names->list.count;
    for (int i = 0; i < event->nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (libpfm.pfm_get_event_attr_info(event->idx, i, PFM_OS_PERF_EVENT, &mask) !=
                PFM_SUCCESS ||
            mask.type != PFM_ATTR_UMASK)
            continue;
        AUTO_FREE char *name = text_format("%s::%s:%s", pmu, event->name, mask.name);
        TRY_ALLOC(name);
        TRY(name_list_add(names, name));
        TRY(name_list_add(descriptions, mask.desc ? mask.desc : ""));
    }
    if (names->list.count > count_before)
        return NULL;
    AUTO_FREE char *name = text_format("%s::%s", pmu, event->name);
    TRY_ALLOC(name);
    TRY(name_list_add(names, name));
    return name_list_add(descriptions, event->desc ? event->desc : "");
}

struct pevkit_error *cpu_event_list(struct name_list *names, struct name_list *descriptions)
{
    TRY(start_libpfm());
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (libpfm.pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present ||
            pmu.type == PFM_PMU_TYPE_OS_GENERIC)
            continue;
        for (int index = pmu.first_event; index != -1; index = libpfm.pfm_get_event_next(index)) {
            pfm_event_info_t event = {.size = sizeof event};
            if (libpfm.pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS)
                TRY(list_unit_masks(&event, pmu.name, names, descriptions));
        }
    }
    return NULL;
}
