#include "profile/absorb.h"

struct new_ids {
    VECTOR(uint32_t) by_old;
};

struct absorber {
    struct pevkit_profile *whole;
    const struct pevkit_profile *part;
    struct new_ids events, threads, functions, frames, nodes;
};

static void absorber_deinit(struct absorber *absorber)
{
    vector_deinit(&absorber->events.by_old);
    vector_deinit(&absorber->threads.by_old);
    vector_deinit(&absorber->functions.by_old);
    vector_deinit(&absorber->frames.by_old);
    vector_deinit(&absorber->nodes.by_old);
}
DEFINE_AUTO_VALUE(absorber)

static uint32_t new_id(const struct new_ids *ids, uint32_t old)
{
    return old < ids->by_old.count ? ids->by_old.items[old] : NO_ID;
}

static struct pevkit_error *add_events(struct absorber *absorber)
{
    vector_for_each(event, &absorber->part->events) {
        uint32_t id;
        TRY(profile_add_event(absorber->whole, event->name, event->weighs_time, &id));
        TRY(vector_push(&absorber->events.by_old, id));
        struct profile_event *sum = &absorber->whole->events.items[id];
        sum->is_wall |= event->is_wall;
        tally_add(&sum->all, event->all);
        tally_add(&sum->kept, event->kept);
        sum->cut_samples += event->cut_samples;
        sum->samples_with_stacks += event->samples_with_stacks;
    }
    return NULL;
}

static struct pevkit_error *add_sources(struct absorber *absorber)
{
    struct pevkit_profile *whole = absorber->whole;
    const struct pevkit_profile *part = absorber->part;
    vector_for_each(old, &part->threads) {
        struct profile_thread thread = *old;
        thread.source += whole->source_count;
        uint32_t id;
        TRY(profile_keep(whole, old->name, &thread.name));
        TRY(profile_keep(whole, old->process_name, &thread.process_name));
        TRY(intern(&whole->threads, serial, &id, thread));
        TRY(vector_push(&absorber->threads.by_old, id));
    }
    for (uint32_t source = 0; source < part->source_count; source++) {
        struct profile_origin origin = profile_origin_of(part, source);
        TRY(profile_keep(whole, origin.host, &origin.host));
        TRY(profile_keep(whole, origin.program, &origin.program));
        TRY(profile_set_origin(whole, whole->source_count++, origin));
    }
    vector_for_each(title, &part->titles) {
        const char *copy;
        TRY(profile_keep(whole, *title, &copy));
        TRY(vector_push(&whole->titles, copy));
    }
    whole->lost += part->lost;
    whole->throttles += part->throttles;
    return NULL;
}

static struct pevkit_error *add_frames(struct absorber *absorber)
{
    struct pevkit_profile *whole = absorber->whole;
    uint32_t id;
    vector_for_each(old, &absorber->part->functions) {
        struct profile_function function = *old;
        function.label = NULL;
        TRY(profile_keep(whole, old->name, &function.name));
        TRY(profile_keep(whole, old->module, &function.module));
        TRY(intern(&whole->functions, kind, &id, function));
        TRY(vector_push(&absorber->functions.by_old, id));
    }
    vector_for_each(old, &absorber->part->frames) {
        struct profile_frame frame = *old;
        frame.function = new_id(&absorber->functions, old->function);
        frame.host = new_id(&absorber->functions, old->host);
        TRY(profile_keep(whole, old->file, &frame.file));
        TRY(intern(&whole->frames, host, &id, frame));
        TRY(vector_push(&absorber->frames.by_old, id));
    }
    return NULL;
}

static struct pevkit_error *add_stacks(struct absorber *absorber)
{
    struct pevkit_profile *whole = absorber->whole;
    uint32_t first_entry = (uint32_t)whole->entries.count;
    if (absorber->part->entries.count >= NO_ID - first_entry)
        return error_new(PEVKIT_ERROR_LIMIT, "a profile holds at most 4 billion distinct stacks");
    vector_for_each(node, &absorber->part->nodes) {
        uint32_t id = new_id(&absorber->nodes, node->parent);
        TRY(profile_descend(whole, new_id(&absorber->frames, node->frame), &id));
        TRY(vector_push(&absorber->nodes.by_old, id));
    }
    vector_for_each(old, &absorber->part->entries) {
        struct profile_entry entry = {new_id(&absorber->events, old->event),
                                      new_id(&absorber->threads, old->thread),
                                      new_id(&absorber->nodes, old->node), old->tally};
        TRY(vector_push(&whole->entries, entry));
    }
    vector_for_each(moment, &absorber->part->timeline) {
        TRY(vector_push(&whole->timeline, *moment));
        vector_last(&whole->timeline).entry = first_entry + moment->entry;
    }
    return NULL;
}

static struct pevkit_error *add_wall_time(struct absorber *absorber)
{
    struct wall_profile *whole = &absorber->whole->wall;
    const struct wall_profile *part = &absorber->part->wall;
    whole->was_asked_for |= part->was_asked_for;
    whole->was_left_out |= part->was_left_out;
    whole->elapsed_ns += part->elapsed_ns;
    vector_for_each(old, &part->waits) {
        struct wall_wait wait = *old;
        wait.thread = new_id(&absorber->threads, old->thread);
        wait.node = new_id(&absorber->nodes, old->node);
        uint32_t id;
        TRY(profile_keep(absorber->whole, old->waker, &wait.waker));
        TRY(intern(&whole->waits, is_estimate, &id, wait));
    }
    vector_for_each(interval, &part->intervals) {
        TRY(vector_push(&whole->intervals, *interval));
        vector_last(&whole->intervals).thread = new_id(&absorber->threads, interval->thread);
    }
    return NULL;
}

/* The part's threads are new to the whole, so nothing will look its entries up again. */
struct pevkit_error *profile_absorb(struct pevkit_profile *whole, const struct pevkit_profile *part)
{
    AUTO(absorber) struct absorber absorber = {.whole = whole, .part = part};
    TRY(add_events(&absorber));
    TRY(add_sources(&absorber));
    TRY(add_frames(&absorber));
    TRY(add_stacks(&absorber));
    return add_wall_time(&absorber);
}
