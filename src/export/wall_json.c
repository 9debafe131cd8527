#include "export/wall_sites.h"

static json_t *json_thread_time(const struct thread_time *time)
{
    const uint64_t *ns = time->time_ns;
    return json_pack("{so so so so so so}", "name", json_text(time->name), "threads",
                     json_count(time->thread_count), "running_ns", json_count(ns[SCHEDULE_RUNNING]),
                     "runnable_ns", json_count(ns[SCHEDULE_RUNNABLE]), "blocked_ns",
                     json_count(ns[SCHEDULE_BLOCKED]), "unaccounted_ns",
                     json_count(ns[SCHEDULE_UNKNOWN]));
}

static struct pevkit_error *add_site(const struct view *view, const struct wait_site *site,
                                     json_t *waits)
{
    static const char *const sleeps[SLEEP_KIND_COUNT] = {[SLEEP_INTERRUPTIBLE] = "interruptible",
                                                         [SLEEP_UNINTERRUPTIBLE] =
                                                             "uninterruptible",
                                                         [SLEEP_STOPPED] = "stopped",
                                                         [SLEEP_IDLE] = "idle"};
    json_t *object = json_pack(
        "{ss s[] so so sb sb so so so so}", "state",
        site->state == SCHEDULE_BLOCKED ? "blocked" : "runnable", "functions", "time_ns",
        json_count(site->time_ns), "count", site->count ? json_count(site->count) : json_null(),
        "over_quota", (int)site->is_over_quota, "estimate", (int)site->is_estimate, "thread",
        json_text(site->thread_name), "sleep", json_text(sleeps[site->sleep]), "kernel_function",
        json_text(site->kernel_function), "waker", json_text(site->waker));
    TRY(json_push(waits, object));
    for (size_t i = 0; i < SITE_FRAMES && site->functions[i] != NO_ID; i++) {
        const char *label;
        TRY(profile_function_label(view->profile, site->functions[i], &label));
        TRY(json_push(json_object_get(object, "functions"), json_text(label)));
    }
    return NULL;
}

struct pevkit_error *wall_json_add(const struct view *view, json_t *document)
{
    AUTO(thread_times) struct thread_times times = {0};
    AUTO(wait_sites) struct wait_sites sites = {0};
    TRY(thread_times_build(&times, view));
    TRY(wait_sites_build(&sites, view->profile));
    json_t *wall =
        json_pack("{so so s[] s[]}", "elapsed_ns", json_count(view->profile->wall.elapsed_ns),
                  "total", json_thread_time(&times.all), "threads", "waits");
    if (json_object_set_new(document, "wall", wall) != 0)
        return error_no_memory();
    vector_for_each(time, &times.list)
        TRY(json_push(json_object_get(wall, "threads"), json_thread_time(time)));
    vector_for_each(site, &sites.list)
        TRY(add_site(view, site, json_object_get(wall, "waits")));
    return NULL;
}
