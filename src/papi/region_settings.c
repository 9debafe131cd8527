/* What the environment asks of the regions. */
#include "base/text.h"
#include "papi/events.h"
#include "papi/library.h"
#include "papi/regions.h"
#include <ctype.h>

#define DEFAULT_EVENTS "perf::TASK-CLOCK,PAPI_TOT_INS,PAPI_TOT_CYC,PAPI_FP_INS,PAPI_FP_OPS"

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = 0;
    return text;
}

/* Cuts off the next name. A comma between the slashes of "cpu/event=1,umask=2/" is part of it. */
static char *next_name(char **list)
{
    char *name = trim(*list);
    char *end = name + strcspn(name, ",/");
    bool has_terms = *end == '/' && !memchr(name, ':', (size_t)(end - name));
    end = strchrnul(has_terms ? strchrnul(end + 1, '/') : end, ',');
    *list = *end ? end + 1 : NULL;
    *end = 0;
    return trim(name);
}

static bool take_suffix(char *name, const char *suffix)
{
    char *equals = strrchr(name, '=');
    bool found = equals && strcasecmp(equals + 1, suffix) == 0;
    if (found)
        *equals = 0;
    return found;
}

static int add_event(struct regions *regions, int trial_set, char *name, bool was_asked_for)
{
    struct region_event event = {.is_instant = take_suffix(name, "instant")};
    take_suffix(name, "delta");
    name = trim(name);
    if (event_code(name, &event.code) != PAPI_OK ||
        PAPI_add_event(trial_set, event.code) != PAPI_OK) {
        if (was_asked_for) {
            fputs("libpapi: PAPI_EVENTS: leaving out '", stderr);
            text_print(stderr, name);
            PAPI_perror("'");
        }
        return PAPI_OK;
    }
    CHECK(status_of(vector_reserve(&regions->events, regions->events.count + 1)));
    REQUIRE(event.name = strdup(preset_find(event.code) ? preset_find(event.code)->name : name),
            PAPI_ENOMEM);
    return status_of(vector_push(&regions->events, event));
}

static int add_events(struct regions *regions, char *list, bool were_asked_for)
{
    int trial_set = PAPI_NULL;
    int status = regions_create_set(regions, &trial_set);
    while (list && status == PAPI_OK) {
        char *name = next_name(&list);
        if (*name)
            status = add_event(regions, trial_set, name, were_asked_for);
    }
    thread_drop_set(&trial_set);
    return status;
}

int regions_create_set(const struct regions *regions, int *set)
{
    CHECK(PAPI_create_eventset(set));
    CHECK(PAPI_assign_eventset_component(*set, COMPONENT_EVENTS));
    return regions->multiplexes ? PAPI_set_multiplex(*set) : PAPI_OK;
}

int regions_configure(struct regions *regions)
{
    regions->is_configured = true;
    AUTO_FREE char *variable = strdup(secure_getenv("PAPI_EVENTS") ?: "");
    REQUIRE(variable, PAPI_ENOMEM);
    char *asked_for = trim(variable);
    regions->is_off = strcasecmp(asked_for, "NONE") == 0;
    if (regions->is_off)
        return PAPI_OK;
    regions->multiplexes = text_equal(secure_getenv("PAPI_MULTIPLEX") ?: "", "1");
    clock_gettime(CLOCK_REALTIME_COARSE, &regions->start_time);

    /* The program may change its directory before it exits. */
    const char *parent = secure_getenv("PAPI_OUTPUT_DIRECTORY") ?: "";
    AUTO_FREE char *here = *parent == '/' ? NULL : getcwd(NULL, 0);
    regions->folder = text_format("%s%s%s", here ?: "", here && *parent ? "/" : "", parent);
    REQUIRE(regions->folder, PAPI_ENOMEM);
    char default_events[] = DEFAULT_EVENTS;
    return add_events(regions, *asked_for ? asked_for : default_events, *asked_for);
}
