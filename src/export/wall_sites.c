#include "export/wall_sites.h"

#include "base/text.h"

enum trait {
    TRAIT_THREAD_NAME,
    TRAIT_WAKER,
    TRAIT_KERNEL_FUNCTION,
    TRAIT_SLEEP,
};

/* The time that a site has with one value of a trait. */
struct vote {
    const char *text;
    uint32_t sleep;
    uint32_t trait;
    uint32_t site;
    uint64_t time_ns;
};

struct ballot {
    INTERNED(struct vote) votes;
};

static void ballot_deinit(struct ballot *ballot)
{
    interned_deinit(&ballot->votes);
}
DEFINE_AUTO_VALUE(ballot)

void wait_sites_deinit(struct wait_sites *sites)
{
    interned_deinit(&sites->list);
}

static struct pevkit_error *cast_vote(struct ballot *ballot, struct vote vote, uint64_t time_ns)
{
    uint32_t id;
    TRY(intern(&ballot->votes, site, &id, vote));
    ballot->votes.items[id].time_ns += time_ns;
    return NULL;
}

/* The C library's layers between a call and its system call say nothing about the cause. */
static bool is_plumbing(const struct pevkit_profile *profile, uint32_t node)
{
    uint32_t caller = profile->nodes.items[node].parent;
    if (caller == NO_ID)
        return false;
    const char *module =
        profile->functions.items[profile_node_frame(profile, node)->function].module;
    const char *callers =
        profile->functions.items[profile_node_frame(profile, caller)->function].module;
    return module && module == callers && text_starts_with(module_short_name(module), "libc.so");
}

/* Gives the kernel's function that chose to sleep, in `*kernel_function`. */
static struct wait_site site_of(const struct pevkit_profile *profile, const struct wall_wait *wait,
                                const char **kernel_function)
{
    struct wait_site site = {.state = wall_node_state(profile, wait->node),
                             .is_estimate = wait->is_estimate};
    uint32_t node = profile->nodes.items[wait->node].parent;
    site.is_over_quota = wall_node_is(profile, node, QUOTA_FRAME_NAME);
    if (site.is_over_quota)
        node = profile->nodes.items[node].parent;
    size_t count = 0;
    *kernel_function = NULL;
    for (; node != NO_ID && count < SITE_FRAMES; node = profile->nodes.items[node].parent) {
        uint32_t id = profile_node_frame(profile, node)->function;
        const struct profile_function *function = &profile->functions.items[id];
        if (count && site.functions[count - 1] == id)
            continue; /* a function that calls itself is shown once, as in the trees */
        if (function->kind != FUNCTION_KERNEL && (count || !is_plumbing(profile, node)))
            site.functions[count++] = id;
        else if (function->kind == FUNCTION_KERNEL && !*kernel_function && function->name &&
                 !strstr(function->name, "schedule") && !strstr(function->name, "_wait_for_") &&
                 !text_starts_with(function->name, "wait_for_"))
            *kernel_function = function->name;
    }
    while (count < SITE_FRAMES)
        site.functions[count++] = NO_ID;
    return site;
}

static void elect(struct wait_sites *sites, const struct ballot *ballot)
{
    vector_for_each(vote, &ballot->votes) {
        struct wait_site *site = &sites->list.items[vote->site];
        if (vote->time_ns <= site->time_ns / 2)
            continue;
        if (vote->trait == TRAIT_THREAD_NAME)
            site->thread_name = vote->text;
        else if (vote->trait == TRAIT_WAKER)
            site->waker = vote->text;
        else if (vote->trait == TRAIT_KERNEL_FUNCTION)
            site->kernel_function = vote->text;
        else
            site->sleep = vote->sleep;
    }
}

static int compare_sites(const void *a, const void *b)
{
    return COMPARE(((const struct wait_site *)b)->time_ns, ((const struct wait_site *)a)->time_ns);
}

struct pevkit_error *wait_sites_build(struct wait_sites *sites,
                                      const struct pevkit_profile *profile)
{
    AUTO(ballot) struct ballot ballot = {0};
    vector_for_each(wait, &profile->wall.waits) {
        const char *kernel_function;
        uint32_t id;
        TRY(intern(&sites->list, is_estimate, &id, site_of(profile, wait, &kernel_function)));
        sites->list.items[id].time_ns += wait->time_ns;
        sites->list.items[id].count += wait->count;
        const struct vote votes[] = {
            {profile->threads.items[wait->thread].name, 0, TRAIT_THREAD_NAME, id, 0},
            {wait->waker, 0, TRAIT_WAKER, id, 0},
            {kernel_function, 0, TRAIT_KERNEL_FUNCTION, id, 0},
            {NULL, wait->sleep, TRAIT_SLEEP, id, 0}};
        for (size_t i = 0; i < COUNT_OF(votes); i++)
            TRY(cast_vote(&ballot, votes[i], wait->time_ns));
    }
    elect(sites, &ballot);
    vector_sort(&sites->list, compare_sites);
    return NULL;
}

void thread_times_deinit(struct thread_times *times)
{
    interned_deinit(&times->list);
}

static int compare_threads(const void *a, const void *b)
{
    const uint64_t *first = ((const struct thread_time *)a)->time_ns;
    const uint64_t *second = ((const struct thread_time *)b)->time_ns;
    return COMPARE(second[SCHEDULE_RUNNING] + second[SCHEDULE_RUNNABLE],
                   first[SCHEDULE_RUNNING] + first[SCHEDULE_RUNNABLE]);
}

/* Gives each thread the id of the name that it had for longest; the map is by source and serial. */
static struct pevkit_error *find_main_names(const struct view *view, struct hash_map *main_names)
{
    const struct pevkit_profile *profile = view->profile;
    AUTO_VECTOR VECTOR(uint64_t) times = {0};
    TRY(vector_extend_to(&times, profile->threads.count));
    view_for_each_entry(entry, view) {
        const struct profile_thread *thread = &profile->threads.items[entry->thread];
        uint64_t key = hash_key_pair(thread->source, thread->serial);
        const struct hash_entry *best = hash_map_find(main_names, key);
        times.items[entry->thread] += entry->tally.weight;
        if (!best || times.items[entry->thread] > times.items[best->value])
            TRY(hash_map_put(main_names, key, entry->thread));
    }
    return NULL;
}

struct pevkit_error *thread_times_build(struct thread_times *times, const struct view *view)
{
    const struct pevkit_profile *profile = view->profile;
    AUTO(hash_map) struct hash_map main_names = {0};
    AUTO(hash_map) struct hash_map counted = {0};
    TRY(find_main_names(view, &main_names));
    view_for_each_entry(entry, view) {
        const struct profile_thread *thread = &profile->threads.items[entry->thread];
        uint64_t named =
            hash_map_find(&main_names, hash_key_pair(thread->source, thread->serial))->value;
        uint32_t id;
        TRY(intern(&times->list, name, &id,
                   (struct thread_time){.name = profile->threads.items[named].name}));
        enum schedule_state state = wall_node_state(profile, entry->node);
        times->list.items[id].time_ns[state] += entry->tally.weight;
        times->all.time_ns[state] += entry->tally.weight;
        times->list.items[id].thread_count += !hash_map_find(&counted, named);
        TRY(hash_map_put(&counted, named, 1));
    }
    times->all.thread_count = counted.count;
    vector_sort(&times->list, compare_threads);
    return NULL;
}
