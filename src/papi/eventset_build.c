/* From an event set's members and settings to a pevkit set. */
#include "base/text.h"
#include "papi/eventset.h"
#include <sched.h>

static uint64_t modes_of(int domain)
{
    return (domain & PAPI_DOM_USER ? PEVKIT_MODE_USER : 0U) |
           (domain & PAPI_DOM_KERNEL ? PEVKIT_MODE_KERNEL : 0U) |
           (domain & PAPI_DOM_SUPERVISOR ? PEVKIT_MODE_HYPERVISOR : 0U);
}

static int attach(const struct eventset *set)
{
    const struct settings *settings = &set->settings;
    struct named_cpu named =
        set->members.count ? set->members.items[0].cpu : (struct named_cpu){.number = NO_CPU};
    int cpu = named.number != NO_CPU ? named.number : settings->cpu;
    if (cpu == NO_CPU && settings->granularity == PAPI_GRN_SYS)
        cpu = sched_getcpu();

    struct pevkit_target target = {.no_inherit = !settings->inherits};
    pid_t task = settings->tid;
    if (named.is_whole || settings->cpu != NO_CPU ||
        (settings->granularity & (PAPI_GRN_SYS | PAPI_GRN_SYS_CPU))) {
        target = (struct pevkit_target){.all_cpus = true};
    } else if (settings->granularity == PAPI_GRN_PROC ||
               (settings->inherits && (task || cpu != NO_CPU))) {
        task = task ?: getpid();
        target.pids = &task;
        target.pid_count = 1;
    } else if (task || cpu != NO_CPU) {
        task = task ?: gettid();
        target.tids = &task;
        target.tid_count = 1;
    } else if (!settings->inherits) {
        return PAPI_OK;
    }
    return counters_attach(set->counters, target, cpu);
}

/* Derived events share counters. Two plain ones do not, since each may have its own threshold. */
static bool find_shared(const struct eventset *set, const struct member *member, const char *name,
                        size_t *counter)
{
    bool found = false;
    for (const struct member *other = set->members.items; other != member; other++)
        for (size_t i = 0; other->formula.terms[i].name; i++) {
            if (!text_equal(other->formula.terms[i].name, name))
                continue;
            if (!formula_is_derived(&member->formula) && !formula_is_derived(&other->formula))
                return false;
            *counter = other->counters[i];
            found = true;
        }
    return found;
}

static int add_terms(struct eventset *set, struct member *member)
{
    for (size_t i = 0; member->formula.terms[i].name; i++) {
        const char *name = member->formula.terms[i].name;
        if (find_shared(set, member, name, &member->counters[i]))
            continue;
        member->counters[i] = pevkit_set_size(set->counters);
        REQUIRE(member->counters[i] < MOST_COUNTERS, PAPI_ECOUNT);
        CHECK(counter_add(set->counters, name));
    }
    return PAPI_OK;
}

/* Children that are born between now and the start are counted too, as under PAPI. */
static int open_for_heirs(const struct eventset *set)
{
    return set->settings.inherits && set->members.count ? status_of(pevkit_set_open(set->counters))
                                                        : PAPI_OK;
}

static int build(struct eventset *set)
{
    struct pevkit_set_options options = {.size = sizeof options,
                                         .one_group = !set->settings.multiplexes,
                                         .modes = modes_of(set->settings.domain)};
    CHECK(status_of(pevkit_set_create(&options, &set->counters)));
    CHECK(attach(set));
    vector_for_each(member, &set->members)
        CHECK(add_terms(set, member));
    CHECK(triggers_build(set));
    return open_for_heirs(set);
}

int eventset_build(struct eventset *set)
{
    if (set->counters && !set->is_stale)
        return PAPI_OK;
    eventset_unbuild(set);
    int status = build(set);
    if (status != PAPI_OK)
        eventset_unbuild(set);
    return status;
}

int eventset_build_last(struct eventset *set)
{
    size_t earlier = pevkit_set_size(set->counters);
    set->direct = NULL;
    set->has_counts = false;
    int status = add_terms(set, &vector_last(&set->members));
    if (status == PAPI_OK)
        status = open_for_heirs(set);
    if (status != PAPI_OK && (pevkit_set_size(set->counters) != earlier || set->settings.inherits))
        eventset_unbuild(set);
    return status;
}

void eventset_unbuild(struct eventset *set)
{
    set->direct = NULL;
    set->has_counts = set->is_stale = false;
    pevkit_set_destroy(TAKE(set->poll_timer));
    pevkit_set_destroy(TAKE(set->counters));
}
