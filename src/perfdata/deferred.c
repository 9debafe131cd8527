#include "perfdata/deferred.h"

#include "perfdata/input_limits.h"
#include "record/layout.h"

struct user_chain {
    uint64_t cookie;
    size_t waiting_samples;
    bool has_come;
    VECTOR(uint64_t) frames;
};

struct held_record {
    struct held_record *next;
    struct user_chain *chain; /* NULL if it waits only for its turn */
    size_t size;
    uint64_t words[];
};

static void release_chain(struct deferred_queue *queue, struct user_chain *chain)
{
    if (!chain || --chain->waiting_samples > 0)
        return;
    hash_map_remove(&queue->chains, chain->cookie);
    queue->held_bytes -= chain->frames.count * sizeof(uint64_t);
    vector_deinit(&chain->frames);
    free(chain);
}

static void drop_given(struct deferred_queue *queue)
{
    if (!queue->given)
        return;
    queue->held_bytes -= queue->given->size;
    release_chain(queue, queue->given->chain);
    free(TAKE(queue->given));
}

static void advance(struct deferred_queue *queue)
{
    drop_given(queue);
    queue->given = queue->oldest;
    queue->oldest = queue->oldest->next;
}

void deferred_queue_deinit(struct deferred_queue *queue)
{
    while (queue->oldest)
        advance(queue);
    drop_given(queue);
    hash_map_deinit(&queue->chains);
    vector_deinit(&queue->joined);
}

static bool awaits_chain(const struct pevkit_record *record)
{
    const struct pevkit_sample *sample = &record->sample;
    return record->type == PERF_RECORD_SAMPLE && sample->callchain_length >= 2 &&
           sample->callchain[sample->callchain_length - 2] == CONTEXT_USER_DEFERRED;
}

bool deferred_queue_wants(const struct deferred_queue *queue, const struct pevkit_record *record)
{
    return queue->oldest || record->type == RECORD_CALLCHAIN_DEFERRED || awaits_chain(record);
}

static struct pevkit_error *accept_chain(struct deferred_queue *queue,
                                         const struct pevkit_record *record)
{
    struct user_chain *chain = hash_map_find_pointer(&queue->chains, record->deferred.cookie);
    if (!chain || chain->has_come)
        return NULL;
    chain->has_come = true;
    for (size_t i = 0; i < record->deferred.callchain_length; i++) {
        if (i == 0 && record->deferred.callchain[0] == PERF_CONTEXT_USER)
            continue;
        TRY(vector_push(&chain->frames, record->deferred.callchain[i]));
        queue->held_bytes += sizeof(uint64_t);
    }
    return NULL;
}

static struct pevkit_error *await_chain(struct deferred_queue *queue, uint64_t cookie,
                                        struct user_chain **chain)
{
    *chain = hash_map_find_pointer(&queue->chains, cookie);
    if (!*chain) {
        AUTO_FREE struct user_chain *created = calloc(1, sizeof *created);
        TRY_ALLOC(created);
        created->cookie = cookie;
        TRY(hash_map_put_pointer(&queue->chains, cookie, created));
        *chain = TAKE(created);
    }
    (*chain)->waiting_samples++;
    return NULL;
}

struct pevkit_error *deferred_queue_add(struct deferred_queue *queue,
                                        const struct pevkit_record *record)
{
    if (record->type == RECORD_CALLCHAIN_DEFERRED)
        return accept_chain(queue, record);
    size_t size = sizeof(struct held_record) + record->bytes->size;
    struct held_record *held = malloc(size);
    TRY_ALLOC(held);
    *held = (struct held_record){.size = size};
    memcpy(held->words, record->bytes, record->bytes->size);
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = held;
    queue->newest = held;
    queue->held_bytes += size;
    if (!awaits_chain(record))
        return NULL;
    uint64_t cookie = record->sample.callchain[record->sample.callchain_length - 1];
    return await_chain(queue, cookie, &held->chain);
}

/* With no user frames the chain ends in the marker, which is how a cut stack ends. */
static struct pevkit_error *join(struct deferred_queue *queue, const struct user_chain *chain,
                                 struct pevkit_sample *sample)
{
    size_t kernel_length = sample->callchain_length - 2;
    size_t length = kernel_length + 1 + chain->frames.count;
    TRY(vector_reserve(&queue->joined, length));
    uint64_t *joined = queue->joined.items;
    memcpy(joined, sample->callchain, kernel_length * sizeof *joined);
    joined[kernel_length] = PERF_CONTEXT_USER;
    for (size_t i = 0; i < chain->frames.count; i++)
        joined[kernel_length + 1 + i] = chain->frames.items[i];
    sample->callchain = joined;
    sample->callchain_length = length;
    return NULL;
}

struct pevkit_error *deferred_queue_next(struct deferred_queue *queue,
                                         const struct record_decoder *decoder, bool at_end,
                                         struct pevkit_record *record, bool *found)
{
    drop_given(queue);
    const struct held_record *held = queue->oldest;
    *found = held && (!held->chain || held->chain->has_come || at_end ||
                      queue->held_bytes > DEFERRED_WINDOW_BYTES);
    if (!*found)
        return NULL;
    advance(queue);
    TRY(record_decode(decoder, (const struct perf_event_header *)held->words, record));
    return held->chain && awaits_chain(record) ? join(queue, held->chain, &record->sample) : NULL;
}
