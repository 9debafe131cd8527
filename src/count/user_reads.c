/* Reads without a system call, which only the measured thread may make. */
#include "count/set.h"
#include "kernel/pmu.h"
#include "kernel/user_counter.h"
#include <sys/mman.h>

bool is_core_event(const struct perf_event_attr *attr)
{
    if (attr->type < PERF_TYPE_MAX)
        return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
               attr->type == PERF_TYPE_RAW;
    struct pmu_text name;
    return pmu_name_of_type(attr->type, &name) && pmu_is_core(name.text);
}

static bool can_be_read_directly(const struct perf_event_attr *attr)
{
#ifdef __x86_64__
    /* Intel's top-down metrics share one register, which only the kernel can take apart. */
    if (attr->type >= PERF_TYPE_RAW && (attr->config & 0x80ff) == 0x8000)
        return false;
#endif
    return HAS_USER_COUNTERS && is_core_event(attr);
}

void user_reads_request(struct perf_event_attr *attr, bool wanted)
{
#ifdef __aarch64__
    const uint64_t user_access = 1 << 1;
    if (can_be_read_directly(attr))
        attr->config1 = (attr->config1 & ~user_access) | (wanted ? user_access : 0);
#else
    (void)attr, (void)wanted;
#endif
}

/* A page that cannot be mapped only means that the group is read by the kernel. */
static bool map_group(struct open_group *group)
{
    for (size_t i = 0; i < group->member_count; i++)
        if (!can_be_read_directly(&group->members[i].counter->placed.spec.attr))
            return false;
    for (size_t i = 0; i < group->member_count; i++) {
        const struct perf_event_mmap_page *page =
            mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, group->members[i].fd, 0);
        if (page == MAP_FAILED)
            return false;
        group->members[i].page = page;
        if (!page->cap_user_rdpmc)
            return false;
    }
    return true;
}

struct pevkit_error *user_reads_map(struct pevkit_set *set)
{
    if (!set->owner->measured_thread)
        return NULL;
    size_t mapped = 0;
    vector_for_each(group, &set->groups) {
        group->has_pages = map_group(group);
        mapped += group->has_pages ? group->member_count : 0;
    }
    if (mapped == set->counters.count && mapped == set->events.count)
        TRY_ALLOC(set->direct = arena_allocate(&set->open_memory, mapped * sizeof *set->direct));
    return NULL;
}

void user_reads_unmap(struct pevkit_set *set)
{
    vector_for_each(group, &set->groups)
        for (size_t i = 0; i < group->member_count; i++)
            if (group->members[i].page)
                munmap((void *)group->members[i].page, (size_t)getpagesize());
}

bool user_reads_sample(struct open_group *group)
{
    struct user_reading reading = {0};
    /* The leader comes last, and gives the times. */
    for (size_t i = group->member_count; i-- > 0;) {
        const struct perf_event_mmap_page *page = group->members[i].page;
        if (!user_counter_read(page, user_counter_spare_bits(page), CPU_INSTRUCTIONS, i == 0,
                               &reading))
            return false;
        group->last[WORD_VALUES + i] = reading.value;
    }
    group->last[WORD_ENABLED] = reading.enabled_ns;
    group->last[WORD_RUNNING] = reading.running_ns;
    return true;
}

void user_reads_update(struct pevkit_set *set)
{
    if (!set->direct)
        return;
    set->owner->direct_thread = set->running ? set->owner->measured_thread : NULL;
    vector_for_each(group, &set->groups)
        for (size_t i = 0; i < group->member_count; i++)
            set->direct[group->members[i].event] = (struct direct_counter){
                .page = group->members[i].page,
                .spare_bits = user_counter_spare_bits(group->members[i].page),
                .is_last = group->members[i].event + 1 == set->events.count,
                .mark = group->mark[WORD_VALUES + i],
                .time_off_counter = group->mark[WORD_ENABLED] - group->mark[WORD_RUNNING],
            };
}

struct pevkit_error *pevkit_set_read_values(struct pevkit_set *set, uint64_t *values)
{
    /* A later thread may get an exited one's pointer, but then the page offers no index. */
    if (UNLIKELY(!HAS_USER_COUNTERS || set->owner->direct_thread != thread_identity()))
        return set_read_values_slowly(set, values);
    const struct direct_counter *counter = set->direct;
    for (uint64_t *value = values;; value++, counter++) {
        struct user_reading reading;
        if (UNLIKELY(!user_counter_read(counter->page, counter->spare_bits, CPU_INSTRUCTIONS, false,
                                        &reading) ||
                     reading.enabled_ns - reading.running_ns != counter->time_off_counter))
            return set_read_values_slowly(set, values);
        *value = reading.value - counter->mark;
        if (counter->is_last)
            return NULL;
    }
}
