/* Native events: their codes, and PAPI's spelling of their names. */
#include "base/number.h"
#include "base/string_table.h"
#include "base/text.h"
#include "papi/events.h"
#include "papi/library.h"
#include <ctype.h>
#include <pevkit/event_names.h>

#define GENERIC_PREFIX "perf::"

/* A code is a place in `names` and `events`. Codes outlive a shutdown. */
static struct string_table names;
static struct string_table texts;
static VECTOR(struct native_event) events;

DEFINE_AUTO_POINTER(pevkit_catalog)

static int take_cpu_qualifier(char *name, int *cpu)
{
    *cpu = NO_CPU;
    char *qualifier = strcasestr(name, ":cpu=");
    if (!qualifier)
        return PAPI_OK;
    char *rest = strchrnul(qualifier + 1, ':');
    AUTO_FREE char *digits = strndup(qualifier, (size_t)(rest - qualifier));
    uint64_t number;
    REQUIRE(digits && number_parse(strchr(digits, '=') + 1, &number) && number <= INT_MAX,
            PAPI_EATTR);
    *cpu = (int)number;
    memmove(qualifier, rest, strlen(rest) + 1);
    return PAPI_OK;
}

/* The kernel opens an uncore event only for a whole CPU. */
static bool is_uncore(const char *counter, int cpu)
{
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    return !error_discard(pevkit_set_create(NULL, &set)) &&
           error_discard(pevkit_set_add(set, counter)) && counter_try(counter, cpu) == PAPI_OK;
}

/* These are perf's own names in capitals, so there is no need to load libpfm4. */
static const char *without_generic_prefix(const char *name)
{
    if (strncasecmp(name, GENERIC_PREFIX, strlen(GENERIC_PREFIX)) != 0 || strpbrk(name, "_="))
        return name;
    const char *rest = name + strlen(GENERIC_PREFIX);
    const char *qualifiers = strchrnul(rest, ':');
    return qualifiers[strspn(qualifiers, ":ukh")] ? name : rest;
}

static int translate(const char *name, struct native_event *event)
{
    const char *component_end = strstr(name, ":::");
    if (component_end && !text_starts_with(name, "perf_event:::") &&
        !text_starts_with(name, "perf_event_uncore:::"))
        return status_fail_because(PAPI_ENOSUPP, error_new(PEVKIT_ERROR_UNSUPPORTED,
                                                           "pevkit has no component '%.*s'",
                                                           (int)(component_end - name), name));
    char counter[PAPI_HUGE_STR_LEN];
    SET_TEXT(counter, component_end ? component_end + strlen(":::") : name);
    CHECK(take_cpu_qualifier(counter, &event->cpu.number));
    CHECK(status_of(string_table_keep(&texts, without_generic_prefix(counter), &event->counter)));
    event->cpu.is_whole =
        event->cpu.number != NO_CPU && is_uncore(event->counter, event->cpu.number);
    return PAPI_OK;
}

int native_code(const char *name, int *code)
{
    REQUIRE(strlen(name) < PAPI_HUGE_STR_LEN, PAPI_ENOEVNT);
    LOCK_UNTIL_RETURN();
    struct native_event event = {0};
    CHECK(translate(name, &event));
    CHECK(status_of(vector_reserve(&events, events.count + 1)));
    uint32_t id;
    CHECK(status_of(string_table_intern(&names, name, &id)));
    event.name = string_table_get(&names, id);
    if (id == events.count)
        events.items[events.count++] = event;
    *code = PAPI_NATIVE_MASK | (int)id;
    return PAPI_OK;
}

static struct native_event *event_of(int code)
{
    size_t id = (size_t)(code & ~PAPI_NATIVE_MASK);
    return IS_NATIVE(code) && id < events.count ? &events.items[id] : NULL;
}

bool native_find(int code, struct native_event *event)
{
    LOCK_UNTIL_RETURN();
    const struct native_event *found = event_of(code);
    if (found)
        *event = *found;
    return found != NULL;
}

static int add_entry(const struct pevkit_catalog_entry *entry, int *code)
{
    bool is_generic = !text_equal(entry->kind, "pmu") && !text_equal(entry->kind, "cpu");
    AUTO_FREE char *name = text_format("%s%s", is_generic ? GENERIC_PREFIX : "", entry->name);
    REQUIRE(name, PAPI_ENOMEM);
    for (char *letter = name + strlen(GENERIC_PREFIX); is_generic && *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    CHECK(native_code(name, code));
    /* PAPI programs know a software event by that word in its description. */
    AUTO_FREE char *description =
        text_format("%s%s", entry->description ?: entry->name,
                    text_equal(entry->kind, "software") ? " (PERF_COUNT_SW)" : "");
    REQUIRE(description, PAPI_ENOMEM);
    return status_of(string_table_keep(&texts, description, &event_of(*code)->description));
}

int native_list(int *first_code, int *count)
{
    static const char *const kinds[] = {"hardware", "cache", "software", "pmu", "cpu", NULL};
    static struct listing {
        int first_code;
        int count;
    } known;
    LOCK_UNTIL_RETURN();
    if (!known.count) {
        AUTO(pevkit_catalog) struct pevkit_catalog *catalog = NULL;
        CHECK(status_of(pevkit_catalog_create(kinds, &catalog)));
        struct listing listing = {0};
        const struct pevkit_catalog_entry *entry;
        for (int last = 0, code; (entry = pevkit_catalog_get(catalog, (size_t)listing.count));
             last = code, listing.count++) {
            CHECK(add_entry(entry, &code));
            *(last ? &event_of(last)->next_listed : &listing.first_code) = code;
        }
        known = listing;
    }
    *first_code = known.first_code;
    *count = known.count;
    return PAPI_OK;
}

int counter_add(struct pevkit_set *set, const char *name)
{
    size_t earlier = pevkit_set_size(set);
    struct pevkit_error *error = pevkit_set_add(set, name);
    if (!error && pevkit_set_size(set) != earlier + 1)
        error = error_new(PEVKIT_ERROR_USAGE, "'%s' is more than one event", name);
    if (!error)
        return PAPI_OK;
    while (pevkit_set_size(set) > earlier && !error_discard(pevkit_set_remove(set, earlier)))
        ;
    enum pevkit_error_kind kind = pevkit_error_kind(error);
    if (kind == PEVKIT_ERROR_USAGE || kind == PEVKIT_ERROR_NOT_FOUND ||
        kind == PEVKIT_ERROR_UNSUPPORTED)
        return status_fail_because(PAPI_ENOEVNT, error);
    return status_of(error);
}

int counters_attach(struct pevkit_set *set, struct pevkit_target target, int cpu)
{
    char list[16];
    snprintf(list, sizeof list, "%d", cpu);
    target.size = sizeof target;
    target.cpus = cpu == NO_CPU ? NULL : list;
    return status_of(pevkit_set_attach(set, &target));
}

int counter_try(const char *name, int cpu)
{
    struct pevkit_set_options options = {.size = sizeof options, .modes = PEVKIT_MODE_USER};
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    CHECK(status_of(pevkit_set_create(&options, &set)));
    if (cpu != NO_CPU)
        CHECK(counters_attach(set, (struct pevkit_target){.all_cpus = true}, cpu));
    return counter_add(set, name);
}
