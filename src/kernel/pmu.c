#include "kernel/pmu.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include <fcntl.h>
#include <stdatomic.h>

#define SYSFS_ROOT "/sys/bus/event_source/devices"

static const char *root = SYSFS_ROOT;
/* Once a machine is seen to have one kind of core, which cannot change. */
static char *_Atomic only_core;

void pmu_set_root(const char *path)
{
    free(atomic_exchange(&only_core, NULL));
    root = path ? path : SYSFS_ROOT;
}

bool pmu_read(const char *pmu, struct pmu_text *contents, const char *file_format, ...)
{
    AUTO_FREE char *file = TEXT_FORMAT_ARGUMENTS(file_format);
    return file && !strstr(file, "..") && !strchr(pmu, '/') &&
           file_read_short(contents->text, sizeof contents->text, "%s/%s/%s", root, pmu, file);
}

bool pmu_type(const char *pmu, uint32_t *type)
{
    struct pmu_text contents;
    uint64_t number;
    if (!pmu_read(pmu, &contents, "type") || !number_parse(contents.text, &number))
        return false;
    *type = (uint32_t)number;
    return true;
}

bool pmu_name_of_type(uint32_t type, struct pmu_text *name)
{
    AUTO(name_list) struct name_list pmus = {0};
    if (error_discard(pmu_list(&pmus)))
        return false;
    vector_for_each(pmu, &pmus.list) {
        uint32_t candidate;
        if (pmu_type(*pmu, &candidate) && candidate == type) {
            snprintf(name->text, sizeof name->text, "%s", *pmu);
            return true;
        }
    }
    return false;
}

bool pmu_is_core(const char *pmu)
{
    struct pmu_text cpus;
    return text_equal(pmu, "cpu") || (pmu_read(pmu, &cpus, "cpus") && cpus.text[0]);
}

struct pevkit_error *pmu_list(struct name_list *pmus)
{
    return directory_list(AT_FDCWD, root, pmus);
}

/* Lists those of cores that are offline too. */
static struct pevkit_error *list_possible_cores(struct name_list *pmus)
{
    /* The usual case costs one file, where a server has a hundred PMUs. */
    uint32_t type;
    if (pmu_type("cpu", &type))
        return name_list_add(pmus, "cpu");
    AUTO(name_list) struct name_list all = {0};
    TRY(pmu_list(&all));
    struct pmu_text cpus;
    vector_for_each(pmu, &all.list)
        if (pmu_read(*pmu, &cpus, "cpus"))
            TRY(name_list_add(pmus, *pmu));
    return NULL;
}

static void remember_only_core(const char *pmu)
{
    char *copy = strdup(pmu);
    if (!atomic_compare_exchange_strong(&only_core, &(char *){NULL}, copy))
        free(copy);
}

struct pevkit_error *pmu_list_cores(struct name_list *pmus)
{
    const char *known = only_core;
    if (known)
        return name_list_add(pmus, known);
    AUTO(name_list) struct name_list possible = {0};
    TRY(list_possible_cores(&possible));
    if (possible.list.count == 1 && pmu_is_core(possible.list.items[0])) {
        remember_only_core(possible.list.items[0]);
        return name_list_add(pmus, possible.list.items[0]);
    }
    vector_for_each(pmu, &possible.list)
        if (pmu_is_core(*pmu))
            TRY(name_list_add(pmus, *pmu));
    return NULL;
}

static struct pevkit_error *list_folder(const char *pmu, const char *folder,
                                        struct name_list *names)
{
    AUTO_FREE char *path = text_format("%s/%s/%s", root, pmu, folder);
    TRY_ALLOC(path);
    return directory_list(AT_FDCWD, path, names);
}

struct pevkit_error *pmu_list_events(const char *pmu, struct name_list *events)
{
    AUTO(name_list) struct name_list files = {0};
    TRY(list_folder(pmu, "events", &files));
    vector_for_each(file, &files.list)
        if (!text_ends_with(*file, ".scale") && !text_ends_with(*file, ".unit") &&
            !text_ends_with(*file, ".per-pkg") && !text_ends_with(*file, ".snapshot"))
            TRY(name_list_add(events, *file));
    return NULL;
}

struct pevkit_error *pmu_list_terms(const char *pmu, struct name_list *terms)
{
    return list_folder(pmu, "format", terms);
}

/* From "0-7,32-35"; 0 if it is malformed. */
static uint64_t parse_bits(char *ranges)
{
    uint64_t mask = 0;
    for (char *range; (range = strsep(&ranges, ","));) {
        uint64_t low;
        uint64_t high;
        const char *first = strsep(&range, "-");
        if (!number_parse(first, &low) || !number_parse(range ? range : first, &high) ||
            low > high || high > 63)
            return 0;
        mask |= (UINT64_MAX >> (63 - high)) & (UINT64_MAX << low);
    }
    return mask;
}

bool pmu_format(const char *pmu, const char *term, struct pmu_format *format)
{
    static const char *const words[] = {"config:", "config1:", "config2:"};
    struct pmu_text contents;
    if (!pmu_read(pmu, &contents, "format/%s", term))
        return false;
    for (unsigned i = 0; i < COUNT_OF(words); i++) {
        if (text_starts_with(contents.text, words[i])) {
            *format = (struct pmu_format){i, parse_bits(contents.text + strlen(words[i]))};
            return format->mask != 0;
        }
    }
    return false;
}
