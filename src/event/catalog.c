/* The events that open here, found by parsing and opening each. */
#include "base/generic_event.h"
#include "base/text.h"
#include "event/rule.h"
#include "event/sources.h"
#include "event/trial.h"
#include "kernel/pmu.h"
#include "kernel/tracefs.h"
#include <fnmatch.h>
#include <pevkit/event_names.h>

struct pevkit_catalog {
    VECTOR(struct pevkit_catalog_entry) entries;
    struct arena text;
    struct pevkit_notices notices;
    const char *const *patterns; /* while it is being filled */
    const char *explained_kind;
};

DEFINE_AUTO_POINTER(pevkit_catalog)

static bool name_matches(const char *pattern, const char *name)
{
    return name && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0);
}

/* The kind that a pattern names, with perf's short forms; or NULL. */
static const char *kind_named(const char *pattern)
{
    static const char *const kinds[][2] = {
        {"hardware", "hw"}, {"cache", "hwcache"},  {"software", "sw"},      {"pmu", "pmu"},
        {"cpu", "pfm"},     {"breakpoint", "mem"}, {"uprobe", "uretprobe"}, {"tracepoint", "tp"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(pattern, kinds[i][0]) == 0 || strcasecmp(pattern, kinds[i][1]) == 0)
            return kinds[i][0];
    return NULL;
}

static bool is_selected(const struct pevkit_catalog *catalog, struct pevkit_catalog_entry entry)
{
    if (!catalog->patterns || !catalog->patterns[0])
        return true;
    for (const char *const *pattern = catalog->patterns; *pattern; pattern++) {
        const char *kind = kind_named(*pattern);
        if (kind ? text_equal(kind, entry.kind)
                 : name_matches(*pattern, entry.name) || name_matches(*pattern, entry.alias))
            return true;
    }
    return false;
}

static bool may_select_kind(const struct pevkit_catalog *catalog, const char *kind)
{
    for (const char *const *pattern = catalog->patterns; pattern && *pattern; pattern++)
        if (!kind_named(*pattern))
            return true;
    return is_selected(catalog, (struct pevkit_catalog_entry){.kind = kind});
}

static struct pevkit_error *add(struct pevkit_catalog *catalog, struct pevkit_catalog_entry entry)
{
    const char **strings[] = {&entry.name, &entry.description, &entry.unit};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        if (*strings[i])
            TRY_ALLOC(*strings[i] = arena_copy(&catalog->text, *strings[i], strlen(*strings[i])));
    return vector_push(&catalog->entries, entry);
}

/* Takes the error. One reason for each kind is enough. */
static struct pevkit_error *leave_out(struct pevkit_catalog *catalog, const char *kind,
                                      struct pevkit_error *error)
{
    AUTO(pevkit_error) struct pevkit_error *reason = error;
    if (catalog->explained_kind && text_equal(catalog->explained_kind, kind))
        return NULL;
    catalog->explained_kind = kind;
    return notices_add(&catalog->notices, PEVKIT_NOTICE_INCOMPLETE, "left out of %s: %s", kind,
                       pevkit_error_message(reason));
}

/* Without kernel mode, an event set counts these from switch records. */
static bool is_counted_otherwise(const struct perf_event_attr *attr)
{
    return attr_counts_scheduling(attr) && attr->config != PERF_COUNT_SW_CGROUP_SWITCHES &&
           !trial_may_measure(true) && trial_may_measure(false);
}

static struct pevkit_error *try_spec(struct event_spec *spec, struct pevkit_catalog_entry *entry)
{
    entry->count_only = is_counted_otherwise(&spec->attr);
    if (entry->count_only)
        return NULL;
    struct event_place place = OWN_THREAD;
    entry->cpu_wide_only = spec->cpus && !spec->one_core_type;
    if (entry->cpu_wide_only)
        place = (struct event_place){
            .pid = -1, .cpu = (int)strtol(spec->cpus, NULL, 10), .group_fd = -1};
    spec->attr.disabled = 1;
    AUTO(pevkit_notices) struct pevkit_notices unused = {0};
    AUTO_CLOSE int fd = -1;
    TRY(event_open_as(spec, &place, (struct event_role){.is_trial = true}, &unused, &fd));
    entry->user_only = spec->attr.exclude_kernel;
    entry->unit = spec->unit;
    return NULL;
}

/* `example` is what to open for an entry that is a pattern to fill in. */
static struct pevkit_error *try_example(struct pevkit_catalog *catalog,
                                        struct pevkit_catalog_entry entry, const char *example)
{
    if (!is_selected(catalog, entry))
        return NULL;
    AUTO(event_specs) struct event_specs specs = {0};
    struct pevkit_error *error = event_parse(example, &specs);
    if (!error)
        error = try_spec(&specs.list.items[0], &entry);
    return error ? leave_out(catalog, entry.kind, error) : add(catalog, entry);
}

static struct pevkit_error *try_entry(struct pevkit_catalog *catalog,
                                      struct pevkit_catalog_entry entry)
{
    return try_example(catalog, entry, entry.name);
}

static struct pevkit_error *add_generic(struct pevkit_catalog *catalog, uint32_t type,
                                        const char *kind)
{
    struct generic_event event;
    for (size_t i = 0; generic_event_at(i, &event); i++)
        if (event.type == type)
            TRY(try_entry(catalog,
                          (struct pevkit_catalog_entry){.name = event.name,
                                                        .kind = kind,
                                                        .alias = event.alias,
                                                        .description = event.description}));
    return NULL;
}

static struct pevkit_error *add_pmu_events(struct pevkit_catalog *catalog)
{
    AUTO(name_list) struct name_list pmus = {0};
    TRY(pmu_list(&pmus));
    vector_for_each(pmu, &pmus.list) {
        AUTO(name_list) struct name_list events = {0};
        TRY(pmu_list_events(*pmu, &events));
        vector_for_each(event, &events.list) {
            AUTO_FREE char *name = text_format("%s/%s/", *pmu, *event);
            TRY_ALLOC(name);
            TRY(try_entry(catalog, (struct pevkit_catalog_entry){.name = name, .kind = "pmu"}));
        }
    }
    return NULL;
}

static struct pevkit_error *add_cpu_events(struct pevkit_catalog *catalog)
{
    AUTO(name_list) struct name_list cores = {0};
    TRY(pmu_list_cores(&cores));
    if (!cores.list.count || !may_select_kind(catalog, "cpu"))
        return NULL;
    AUTO(name_list) struct name_list names = {0};
    AUTO(name_list) struct name_list descriptions = {0};
    struct pevkit_error *error = cpu_event_list(&names, &descriptions);
    if (error)
        return leave_out(catalog, "cpu", error);
    for (size_t i = 0; i < names.list.count; i++)
        TRY(try_entry(catalog,
                      (struct pevkit_catalog_entry){.name = names.list.items[i],
                                                    .kind = "cpu",
                                                    .description = descriptions.list.items[i]}));
    return NULL;
}

/* The kernel checks the privilege before it looks for the file, so nothing need be probed. */
static struct pevkit_error *add_uprobe(struct pevkit_catalog *catalog)
{
    struct pevkit_catalog_entry entry = {.name = "uprobe:FILE:FUNCTION",
                                         .kind = "uprobe",
                                         .alias = "uretprobe:FILE:FUNCTION",
                                         .description = "calls of a function, or its returns"};
    struct perf_event_attr attr = {.uprobe_path = (uintptr_t) "/proc/self/absent"};
    if (!is_selected(catalog, entry) || !pmu_type("uprobe", &attr.type))
        return NULL;
    if (trial_errno(attr, OWN_THREAD) == ENOENT)
        return add(catalog, entry);
    return leave_out(catalog, entry.kind, error_new(PEVKIT_ERROR_PERMISSION, "uprobes need root"));
}

/* Closing a tracepoint's event takes tens of milliseconds, so none is opened. */
static struct pevkit_error *add_tracepoints(struct pevkit_catalog *catalog)
{
    if (!may_select_kind(catalog, "tracepoint"))
        return NULL;
    AUTO_CLOSE int tracefs = -1;
    AUTO(name_list) struct name_list names = {0};
    struct pevkit_error *error = tracefs_open(&tracefs);
    if (error || (error = tracefs_list_events(tracefs, &names)))
        return leave_out(catalog, "tracepoint", error);
    bool user_only = !trial_may_measure(true);
    bool may_open = !user_only || trial_may_measure(false);
    vector_for_each(name, &names.list) {
        struct pevkit_catalog_entry entry = {
            .name = *name, .kind = "tracepoint", .user_only = user_only};
        if (!is_selected(catalog, entry))
            continue;
        if (may_open && (!user_only || text_starts_with(*name, "syscalls:")))
            TRY(add(catalog, entry));
        else
            TRY(leave_out(catalog, entry.kind,
                          error_new(PEVKIT_ERROR_PERMISSION, "most tracepoints need kernel mode")));
    }
    return NULL;
}

struct pevkit_error *pevkit_catalog_create(const char *const *patterns,
                                           struct pevkit_catalog **catalog)
{
    AUTO(pevkit_catalog) struct pevkit_catalog *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->patterns = patterns;
    TRY(add_generic(created, PERF_TYPE_HARDWARE, "hardware"));
    TRY(add_generic(created, PERF_TYPE_HW_CACHE, "cache"));
    TRY(add_generic(created, PERF_TYPE_SOFTWARE, "software"));
    TRY(add_pmu_events(created));
    TRY(add_cpu_events(created));
    TRY(try_example(created,
                    (struct pevkit_catalog_entry){.name = "mem:ADDRESS[/LENGTH][:rwx]",
                                                  .kind = "breakpoint",
                                                  .description = "accesses to an address"},
                    "mem:0x1000/8:w"));
    TRY(add_uprobe(created));
    TRY(add_tracepoints(created));
    created->patterns = NULL;
    *catalog = TAKE(created);
    return NULL;
}

void pevkit_catalog_destroy(struct pevkit_catalog *catalog)
{
    if (!catalog)
        return;
    vector_deinit(&catalog->entries);
    arena_deinit(&catalog->text);
    pevkit_notices_deinit(&catalog->notices);
    free(catalog);
}

const struct pevkit_catalog_entry *pevkit_catalog_get(const struct pevkit_catalog *catalog,
                                                      size_t index)
{
    return index < catalog->entries.count ? &catalog->entries.items[index] : NULL;
}

const struct pevkit_notices *pevkit_catalog_notices(const struct pevkit_catalog *catalog)
{
    return &catalog->notices;
}
