/* Options of the library and of event sets. */
#include "papi/eventset.h"

static int check_domain(int *domain)
{
    REQUIRE(*domain >= PAPI_DOM_MIN && *domain <= PAPI_DOM_MAX, PAPI_EINVAL);
    if (*domain == PAPI_DOM_USER)
        return PAPI_OK;
    int available = component_available_domains();
    if (*domain == PAPI_DOM_ALL)
        *domain = available;
    REQUIRE(!(*domain & ~available & PAPI_DOM_KERNEL), PAPI_EPERM);
    REQUIRE(!(*domain & ~available), PAPI_ENOSUPP);
    return PAPI_OK;
}

static int check_granularity(int granularity)
{
    REQUIRE(granularity >= PAPI_GRN_MIN && granularity <= PAPI_GRN_MAX &&
                !(granularity & (granularity - 1)),
            PAPI_EINVAL);
    REQUIRE(granularity & ALL_GRANULARITIES, PAPI_ENOSUPP);
    return PAPI_OK;
}

int PAPI_set_cmp_domain(int domain, int cidx)
{
    REQUIRE_LIBRARY();
    REQUIRE(cidx == COMPONENT_EVENTS, PAPI_ENOCMP);
    CHECK(check_domain(&domain));
    defaults.domain = domain;
    return PAPI_OK;
}

int PAPI_set_domain(int domain)
{
    return PAPI_set_cmp_domain(domain, COMPONENT_EVENTS);
}

int PAPI_set_cmp_granularity(int granularity, int cidx)
{
    REQUIRE_LIBRARY();
    REQUIRE(cidx == COMPONENT_EVENTS, PAPI_ENOCMP);
    CHECK(check_granularity(granularity));
    defaults.granularity = granularity;
    return PAPI_OK;
}

int PAPI_set_granularity(int granularity)
{
    return PAPI_set_cmp_granularity(granularity, COMPONENT_EVENTS);
}

static int change(int option, const PAPI_option_t *value, struct settings *settings)
{
    bool is_attached = settings->tid || settings->cpu != NO_CPU;
    switch (option) {
    case PAPI_DOMAIN:
        settings->domain = value->domain.domain;
        return check_domain(&settings->domain);
    case PAPI_GRANUL:
        settings->granularity = value->granularity.granularity;
        return check_granularity(settings->granularity);
    case PAPI_INHERIT:
        settings->inherits = value->inherit.inherit != PAPI_INHERIT_NONE;
        return PAPI_OK;
    case PAPI_MULTIPLEX:
        REQUIRE(!settings->multiplexes, PAPI_EINVAL);
        settings->multiplexes = true;
        return PAPI_OK;
    case PAPI_ATTACH:
        REQUIRE(!is_attached && value->attach.tid > 0 && value->attach.tid <= INT_MAX, PAPI_EINVAL);
        settings->tid = (pid_t)value->attach.tid;
        return PAPI_OK;
    case PAPI_CPU_ATTACH:
        REQUIRE(!settings->tid && value->cpu.cpu_num <= INT_MAX, PAPI_EINVAL);
        settings->cpu = (int)value->cpu.cpu_num;
        return PAPI_OK;
    default:
        REQUIRE(is_attached, PAPI_EINVAL);
        settings->tid = 0;
        settings->cpu = NO_CPU;
        return PAPI_OK;
    }
}

/* If the kernel refuses the new settings, the old ones stay. */
static int set_in_eventset(int handle, int option, const PAPI_option_t *value)
{
    struct eventset *set;
    CHECK(eventset_find(handle, NEED_COMPONENT | NEED_STOPPED, &set));
    struct settings earlier = set->settings, changed = earlier;
    CHECK(change(option, value, &changed));
    set->settings = changed;
    eventset_unbuild(set);
    int status = eventset_build(set);
    if (status != PAPI_OK)
        set->settings = earlier;
    return status;
}

static int set_timer_period(int ns)
{
    REQUIRE(ns >= 0, PAPI_EINVAL);
    defaults.timer.ns = ns ?: defaults.timer.ns;
    return PAPI_OK;
}

int PAPI_set_opt(int option, PAPI_option_t *ptr)
{
    REQUIRE(ptr, PAPI_EINVAL);
    if (option == PAPI_DEBUG) {
        CHECK(PAPI_set_debug(ptr->debug.level));
        debug_setting.handler = ptr->debug.handler;
        return PAPI_OK;
    }
    REQUIRE_LIBRARY();
    switch (option) {
    case PAPI_DOMAIN:
        return set_in_eventset(ptr->domain.eventset, option, ptr);
    case PAPI_GRANUL:
        return set_in_eventset(ptr->granularity.eventset, option, ptr);
    case PAPI_INHERIT:
        return set_in_eventset(ptr->inherit.eventset, option, ptr);
    case PAPI_MULTIPLEX:
        return set_in_eventset(ptr->multiplex.eventset, option, ptr);
    case PAPI_CPU_ATTACH:
        return set_in_eventset(ptr->cpu.eventset, option, ptr);
    case PAPI_ATTACH:
    case PAPI_DETACH:
        return set_in_eventset(ptr->attach.eventset, option, ptr);
    case PAPI_DEFDOM:
        return PAPI_set_cmp_domain(ptr->defdomain.domain, ptr->defdomain.def_cidx);
    case PAPI_DEFGRN:
        return PAPI_set_cmp_granularity(ptr->defgranularity.granularity,
                                        ptr->defgranularity.def_cidx);
    case PAPI_DEF_MPX_NS:
        return set_timer_period(ptr->multiplex.ns);
    case PAPI_DEF_ITIMER:
        defaults.timer.itimer_num = ptr->itimer.itimer_num;
        defaults.timer.itimer_sig = ptr->itimer.itimer_sig;
        return set_timer_period(ptr->itimer.ns);
    case PAPI_DEF_ITIMER_NS:
        return set_timer_period(ptr->itimer.ns);
    case PAPI_DATA_ADDRESS:
    case PAPI_INSTR_ADDRESS:
    case PAPI_USER_EVENTS_FILE:
        return status_fail(PAPI_ENOSUPP);
    default:
        return status_fail(PAPI_EINVAL);
    }
}

static int get_from_eventset(int handle, int option, PAPI_option_t *value)
{
    struct eventset *set;
    CHECK(eventset_find(handle, NEED_NOTHING, &set));
    const struct settings *settings = &set->settings;
    switch (option) {
    case PAPI_DOMAIN:
        value->domain.domain = settings->domain ?: defaults.domain;
        return PAPI_OK;
    case PAPI_GRANUL:
        value->granularity.granularity = settings->granularity ?: defaults.granularity;
        return PAPI_OK;
    case PAPI_INHERIT:
        value->inherit.inherit = settings->inherits ? PAPI_INHERIT_ALL : PAPI_INHERIT_NONE;
        return PAPI_OK;
    case PAPI_MULTIPLEX:
        value->multiplex.ns = defaults.timer.ns;
        value->multiplex.flags = PAPI_MULTIPLEX_DEFAULT;
        return settings->multiplexes;
    case PAPI_CPU_ATTACH:
        value->cpu.cpu_num = (unsigned)MAXIMUM(settings->cpu, 0);
        return settings->cpu != NO_CPU;
    default:
        value->attach.tid = (unsigned long)settings->tid;
        return settings->tid != 0;
    }
}

static int fill_option(int option, PAPI_option_t *value, int component)
{
    REQUIRE(value, PAPI_EINVAL);
    switch (option) {
    case PAPI_DOMAIN:
        return get_from_eventset(value->domain.eventset, option, value);
    case PAPI_GRANUL:
        return get_from_eventset(value->granularity.eventset, option, value);
    case PAPI_INHERIT:
        return get_from_eventset(value->inherit.eventset, option, value);
    case PAPI_MULTIPLEX:
        return get_from_eventset(value->multiplex.eventset, option, value);
    case PAPI_CPU_ATTACH:
        return get_from_eventset(value->cpu.eventset, option, value);
    case PAPI_ATTACH:
    case PAPI_DETACH:
        return get_from_eventset(value->attach.eventset, option, value);
    case PAPI_DEBUG:
        value->debug = debug_setting;
        return PAPI_OK;
    case PAPI_DEF_MPX_NS:
        value->multiplex.ns = defaults.timer.ns;
        return PAPI_OK;
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS:
        value->itimer = defaults.timer;
        return PAPI_OK;
    case PAPI_PRELOAD:
        value->preload = (PAPI_preload_info_t){"LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':'};
        return PAPI_OK;
    case PAPI_HWINFO:
        value->hw_info = (PAPI_hw_info_t *)PAPI_get_hardware_info();
        return PAPI_OK;
    case PAPI_EXEINFO:
        value->exe_info = (PAPI_exe_info_t *)PAPI_get_executable_info();
        return PAPI_OK;
    case PAPI_SHLIBINFO:
        value->shlib_info = (PAPI_shlib_info_t *)PAPI_get_shared_lib_info();
        return value->shlib_info ? PAPI_OK : PAPI_ENOMEM;
    case PAPI_COMPONENTINFO:
        value->cmp_info = (PAPI_component_info_t *)PAPI_get_component_info(component);
        return PAPI_OK;
    default:
        return status_fail(PAPI_EINVAL);
    }
}

int PAPI_get_cmp_opt(int option, PAPI_option_t *ptr, int cidx)
{
    if (option == PAPI_LIB_VERSION)
        return PAPI_VERSION;
    REQUIRE(option == PAPI_DEBUG || PAPI_is_initialized(), PAPI_ENOINIT);
    REQUIRE(cidx >= 0 && cidx < COMPONENT_COUNT, PAPI_ECMP);
    switch (option) {
    case PAPI_MAX_HWCTRS:
        return cidx == COMPONENT_EVENTS ? component_counter_count() : 0;
    case PAPI_MAX_MPX_CTRS:
        return cidx == COMPONENT_EVENTS ? MOST_COUNTERS : 0;
    case PAPI_DEFDOM:
        return defaults.domain;
    case PAPI_DEFGRN:
        return defaults.granularity;
    case PAPI_CLOCKRATE:
        return PAPI_get_hardware_info()->cpu_max_mhz;
    case PAPI_MAX_CPUS:
        return PAPI_get_hardware_info()->totalcpus;
    default:
        return fill_option(option, ptr, cidx);
    }
}

int PAPI_get_opt(int option, PAPI_option_t *ptr)
{
    return PAPI_get_cmp_opt(option, ptr, COMPONENT_EVENTS);
}

int PAPI_num_cmp_hwctrs(int cidx)
{
    return PAPI_get_cmp_opt(PAPI_MAX_HWCTRS, NULL, cidx);
}

int PAPI_num_hwctrs(void)
{
    return PAPI_num_cmp_hwctrs(COMPONENT_EVENTS);
}

int PAPI_attach(int EventSet, unsigned long tid)
{
    return PAPI_set_opt(PAPI_ATTACH, &(PAPI_option_t){.attach = {EventSet, tid}});
}

int PAPI_detach(int EventSet)
{
    return PAPI_set_opt(PAPI_DETACH, &(PAPI_option_t){.attach.eventset = EventSet});
}

/* The kernel does the multiplexing, so there is nothing to prepare. */
int PAPI_multiplex_init(void)
{
    return PAPI_OK;
}

int PAPI_set_multiplex(int EventSet)
{
    return PAPI_set_opt(PAPI_MULTIPLEX, &(PAPI_option_t){.multiplex.eventset = EventSet});
}

int PAPI_get_multiplex(int EventSet)
{
    return PAPI_get_opt(PAPI_MULTIPLEX, &(PAPI_option_t){.multiplex.eventset = EventSet});
}
