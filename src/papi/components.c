/* The two components: perf events, and the description of the machine. */
#include "base/text.h"
#include "papi/eventset.h"

static PAPI_component_info_t components[COMPONENT_COUNT] = {
    [COMPONENT_EVENTS] =
        {.name = "perf_event",
         .short_name = "perf",
         .description = "Linux performance events, through pevkit",
         .version = PEVKIT_VERSION,
         .CmpIdx = COMPONENT_EVENTS,
         .num_mpx_cntrs = MOST_COUNTERS,
         .available_granularities = ALL_GRANULARITIES,
         .pmu_names = {"perf"},
         .hardware_intr = 1,
         .kernel_multiplex = 1,
         .fast_real_timer = 1,
         .attach = 1,
         /* It need not, but programs that are told so lose step with their children. */
         .attach_must_ptrace = 1,
         .cpu = 1,
         .inherit = 1},
    [COMPONENT_DEVICES] = {.name = "sysdetect",
                           .short_name = "sysdetect",
                           .description = "The machine's CPUs, caches and memory",
                           .version = PEVKIT_VERSION,
                           .CmpIdx = COMPONENT_DEVICES},
};

static _Atomic bool is_turned_off[COMPONENT_COUNT];

static bool is_component(int index)
{
    return index >= 0 && index < COMPONENT_COUNT;
}

bool component_is_enabled(int index)
{
    return is_component(index) && !is_turned_off[index];
}

static struct pevkit_error *open_alone(const char *name, struct pevkit_set **set)
{
    struct pevkit_set_options options = {.size = sizeof options, .one_group = true};
    TRY(pevkit_set_create(&options, set));
    return pevkit_set_add(*set, name);
}

int component_available_domains(void)
{
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    bool has_kernel = !error_discard(open_alone("dummy:k", &set));
    return PAPI_DOM_USER | PAPI_DOM_SUPERVISOR | (has_kernel ? PAPI_DOM_KERNEL : 0);
}

/* As many as fit in one group. Branches have no counter of their own, so they are tried first. */
static int count_counters(void)
{
    static const char *const fillers[] = {"branch-misses:u", "instructions:u"};
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        AUTO(pevkit_set) struct pevkit_set *set = NULL;
        if (error_discard(open_alone(fillers[i], &set)))
            continue;
        while (pevkit_set_size(set) < MOST_COUNTERS &&
               !error_discard(pevkit_set_add(set, fillers[i])))
            ;
        return (int)pevkit_set_size(set);
    }
    return 0;
}

int component_counter_count(void)
{
    static _Atomic int count = -1;
    if (count < 0)
        count = count_counters();
    return count;
}

static bool reads_in_user_space(void)
{
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    struct pevkit_reading reading;
    return !error_discard(open_alone("instructions:u", &set)) &&
           !error_discard(pevkit_set_start(set)) &&
           !error_discard(pevkit_set_read(set, &reading)) && reading.user_space;
}

/* This opens every event, so it waits until somebody asks. */
static void describe_events(PAPI_component_info_t *info)
{
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    AUTO(pevkit_error) struct pevkit_error *error = open_alone("dummy:u", &set);
    if (error) {
        info->disabled = PAPI_EPERM;
        SET_TEXT(info->disabled_reason, pevkit_error_message(error));
        return;
    }
    int first;
    native_list(&first, &info->num_native_events);
    info->num_cntrs = component_counter_count();
    for (int code = PAPI_PRESET_MASK; info->num_cntrs && preset_find(code); code++)
        info->num_preset_events += PAPI_query_event(code) == PAPI_OK;
    info->available_domains = component_available_domains();
    info->fast_counter_read = info->num_cntrs && reads_in_user_space();
    info->hardware_intr_sig = SIGRTMIN + 2;
}

const PAPI_component_info_t *PAPI_get_component_info(int cidx)
{
    if (!is_component(cidx))
        return NULL;
    LOCK_UNTIL_RETURN();
    PAPI_component_info_t *info = &components[cidx];
    if (!info->initialized && !info->disabled && cidx == COMPONENT_EVENTS)
        describe_events(info);
    info->initialized = !info->disabled;
    info->default_domain = defaults.domain;
    info->default_granularity = defaults.granularity;
    return info;
}

int PAPI_num_components(void)
{
    return COMPONENT_COUNT;
}

static int component_named(const char *name)
{
    for (int index = 0; name && index < COMPONENT_COUNT; index++)
        if (text_equal(name, components[index].name))
            return index;
    return PAPI_ENOCMP;
}

int PAPI_get_component_index(const char *name)
{
    return name && text_equal(name, "perf_event_uncore") ? COMPONENT_EVENTS : component_named(name);
}

int PAPI_disable_component(int cidx)
{
    REQUIRE(!PAPI_is_initialized(), PAPI_ENOINIT);
    REQUIRE(is_component(cidx), PAPI_ENOCMP);
    is_turned_off[cidx] = true;
    components[cidx].disabled = PAPI_ECMP_DISABLED;
    SET_TEXT(components[cidx].disabled_reason, "The program turned it off");
    return PAPI_OK;
}

int PAPI_disable_component_by_name(const char *name)
{
    return PAPI_disable_component(component_named(name));
}
