#include "profile/wall_ledger.h"

#include "base/text.h"

enum {
    /* Classes are powers of 4 ns. From 17 ms on, one wait is not a fair sample of another. */
    FIRST_UNSHARED_CLASS = 12
};

void wall_ledger_deinit(struct wall_ledger *ledger)
{
    interned_deinit(&ledger->pieces);
    interned_deinit(&ledger->pools);
}

struct pevkit_error *wall_ledger_add(struct wall_ledger *ledger, uint32_t thread_serial,
                                     enum wall_kind kind, uint64_t length_ns,
                                     struct wall_piece piece, uint32_t *id)
{
    int length_class = kind == WALL_RUNNING ? 0 : (63 - __builtin_clzll(length_ns | 1)) / 2;
    TRY(intern(&ledger->pools, length_class, &piece.pool,
               (struct wall_pool){.thread_serial = thread_serial,
                                  .kind = (uint16_t)kind,
                                  .length_class = (uint16_t)length_class}));
    struct wall_pool *pool = &ledger->pools.items[piece.pool];
    struct tally tally = piece.tally;
    tally_add(piece.has_stack ? &pool->with_stacks : &pool->without, tally);
    piece.tally = (struct tally){0};
    TRY(intern(&ledger->pieces, has_stack, id, piece));
    tally_add(&ledger->pieces.items[*id].tally, tally);
    return NULL;
}

/* The part of `total` that lies between two running sums out of `whole`; the parts add up. */
static uint64_t share(uint64_t total, uint64_t from, uint64_t to, uint64_t whole)
{
    if (!whole)
        return 0;
    return (uint64_t)((unsigned __int128)total * to / whole -
                      (unsigned __int128)total * from / whole);
}

static struct tally take_share(struct wall_pool *pool, struct tally total, struct tally part)
{
    struct tally from = pool->shared_so_far;
    tally_add(&pool->shared_so_far, part);
    struct tally to = pool->shared_so_far;
    return (struct tally){share(total.samples, from.samples, to.samples, pool->with_stacks.samples),
                          share(total.weight, from.weight, to.weight, pool->with_stacks.weight)};
}

/* The tracepoint's own frames are no part of the wait. */
static uint32_t without_tracing(const struct pevkit_profile *profile, uint32_t node)
{
    for (; profile->nodes.items[node].parent != NO_ID; node = profile->nodes.items[node].parent) {
        const struct profile_function *function =
            &profile->functions.items[profile_node_frame(profile, node)->function];
        if (function->kind != FUNCTION_KERNEL || !function->name ||
            !text_ends_with(function->name, "_sched_switch"))
            break;
    }
    return node;
}

static const char *stand_in_for_stack(enum wall_kind kind)
{
    switch (kind) {
    case WALL_STARTING:
        return STARTING_FRAME_NAME;
    case WALL_STOPPED_BY_US:
        return STOPPED_FRAME_NAME;
    case WALL_UNACCOUNTED:
        return UNACCOUNTED_FRAME_NAME;
    default:
        return NO_STACK_FRAME_NAME;
    }
}

static struct pevkit_error *name_piece(struct wall_ledger *ledger, struct wall_piece *piece,
                                       enum wall_kind kind, enum stack_end *end)
{
    struct pevkit_profile *profile = ledger->profile;
    uint32_t *node = &piece->named_node;
    TRY(profile_builder_name(ledger->builder, &piece->stack, node, end));
    if (*node == NO_ID)
        return NULL;
    if (piece->has_stack) {
        *node = without_tracing(profile, *node);
    } else {
        *node = NO_ID;
        TRY(profile_descend_synthetic(profile, stand_in_for_stack(kind), node));
    }
    if (kind == WALL_RUNNING || kind == WALL_UNACCOUNTED)
        return NULL;
    if (kind == WALL_OVER_QUOTA)
        TRY(profile_descend_synthetic(profile, QUOTA_FRAME_NAME, node));
    return profile_descend_synthetic(
        profile, kind == WALL_BLOCKED ? BLOCKED_FRAME_NAME : RUNNABLE_FRAME_NAME, node);
}

static struct pevkit_error *add_wait(struct wall_ledger *ledger, const struct wall_piece *piece,
                                     struct tally tally, bool is_estimate)
{
    struct wall_profile *wall = &ledger->profile->wall;
    if (piece->named_node == NO_ID || !tally.weight)
        return NULL;
    struct wall_wait wait = {.thread = piece->stack.thread,
                             .node = piece->named_node,
                             .sleep = piece->sleep,
                             .is_estimate = is_estimate};
    TRY(profile_keep(ledger->profile, piece->waker, &wait.waker));
    uint32_t id;
    TRY(intern(&wall->waits, is_estimate, &id, wait));
    wall->waits.items[id].count += ledger->counts_waits ? tally.samples : 0;
    wall->waits.items[id].time_ns += tally.weight;
    return NULL;
}

/* Time in a kernel that was not sampled must not be put down to the user code around it. */
static struct tally split_running(const struct wall_ledger *ledger, struct wall_pool *pool,
                                  const struct wall_piece *piece)
{
    uint64_t sampled = pool->with_stacks.weight;
    uint64_t ran = pool->without.weight;
    uint64_t explained = ledger->samples_all_running && sampled ? ran : MINIMUM(ran, sampled);
    if (!piece->has_stack)
        return (struct tally){1, share(ran - explained, 0, piece->tally.weight, ran)};
    return (struct tally){piece->tally.samples,
                          take_share(pool, (struct tally){0, explained}, piece->tally).weight};
}

static struct pevkit_error *split_wait(struct wall_ledger *ledger, struct wall_pool *pool,
                                       const struct wall_piece *piece, struct tally *tally)
{
    *tally = piece->tally;
    if (!pool->with_stacks.weight || pool->length_class >= FIRST_UNSHARED_CLASS)
        return NULL;
    if (!piece->has_stack) {
        if (ledger->samples_all_waits)
            *tally = (struct tally){0};
        return NULL;
    }
    struct tally more = take_share(pool, pool->without, piece->tally);
    if (!ledger->samples_all_waits)
        return add_wait(ledger, piece, more, true);
    tally_add(tally, more);
    ledger->shared_wait_ns += more.weight;
    return NULL;
}

static struct pevkit_error *close_piece(struct wall_ledger *ledger, uint32_t event_id,
                                        struct wall_piece *piece)
{
    struct pevkit_profile *profile = ledger->profile;
    struct wall_pool *pool = &ledger->pools.items[piece->pool];
    enum stack_end end;
    TRY(name_piece(ledger, piece, pool->kind, &end));
    struct tally tally;
    if (pool->kind == WALL_RUNNING)
        tally = split_running(ledger, pool, piece);
    else
        TRY(split_wait(ledger, pool, piece, &tally));
    piece->entry = NO_ID;
    tally.samples = tally.weight ? tally.samples : 0;
    tally_add(&profile->events.items[event_id].all, tally);
    if (piece->named_node == NO_ID || (!tally.weight && !profile->settings.with_timeline))
        return NULL;
    if (pool->kind != WALL_RUNNING && pool->kind != WALL_UNACCOUNTED)
        TRY(add_wait(ledger, piece, tally, false));
    struct profile_entry entry = {event_id, piece->stack.thread, piece->named_node, tally};
    return profile_builder_add_named(ledger->builder, entry, end, &piece->entry);
}

struct pevkit_error *wall_ledger_close(struct wall_ledger *ledger)
{
    uint32_t event;
    TRY(profile_add_event(ledger->profile, WALL_EVENT_NAME, true, &event));
    ledger->profile->events.items[event].is_wall = true;
    vector_for_each(piece, &ledger->pieces)
        TRY(close_piece(ledger, event, piece));
    return NULL;
}
