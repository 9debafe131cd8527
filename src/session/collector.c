#include "session/collector.h"

#include "base/thread.h"
#include "record/encoder.h"
#include "record/order.h"

#define ORDER_WINDOW_BYTES ((size_t)1 << 30)

/* Everything in a block starts with a tag. */
struct tag {
    enum {
        TAG_RECORD,
        TAG_NEXT_BLOCK,
        TAG_ROUND_END,
        TAG_RELEASE_ALL
    } kind;
    uint32_t cpu;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
};

struct loss_account {
    uint64_t reported; /* in all the LOST records passed on */
    size_t last_batch; /* the bytes that the ring last held */
    uint64_t ahead;    /* the part of that which the kernel has yet to report itself */
};

struct collector {
    const struct record_decoder *decoder;
    struct record_pool *pool;
    atomic_size_t finished_rounds; /* publishes the blocks' contents to the reader */
    atomic_size_t filled_blocks;

    /* The draining end. */
    pthread_mutex_t drain_lock;
    struct ring_set *rings;
    struct loss_account *accounts;
    struct record_block *filling;
    size_t kept_bytes;
    struct ring_scratch scratch;

    /* With a spill, a round reaches the blocks only when the reader has come to it. */
    struct spill *spill;
    struct lifter *lifter;
    VECTOR(struct ring_loss) flushed; /* of each flush that the reader has yet to reach */

    /* The reading end, which holds a reference to each block from `reading` on. */
    struct record_order *order;
    struct record_block *reading;
    size_t reading_offset;
    size_t taken_rounds;
};

DEFINE_AUTO_POINTER(collector)

struct pevkit_error *collector_create(struct ring_set *rings, struct spill *spill,
                                      const struct record_decoder *decoder,
                                      struct collector **collector)
{
    AUTO(collector) struct collector *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    thread_init_urgent_lock(&created->drain_lock);
    created->rings = rings;
    created->decoder = decoder;
    TRY_ALLOC(created->accounts = calloc(rings->list.count, sizeof *created->accounts));
    TRY(record_pool_create(&created->pool));
    TRY(record_order_create(ORDER_WINDOW_BYTES, &created->order));
    TRY(record_pool_take(created->pool, &created->filling));
    created->reading = created->filling;
    created->spill = spill;
    if (spill)
        TRY(lifter_create(spill, &created->lifter));
    *collector = TAKE(created);
    return NULL;
}

static void leave_block(struct collector *collector)
{
    struct record_block *left = collector->reading;
    collector->reading = left->next;
    collector->reading_offset = 0;
    collector->filled_blocks--;
    record_block_release(left);
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    record_order_destroy(collector->order);
    while (collector->reading)
        leave_block(collector);
    record_pool_destroy(collector->pool);
    pthread_mutex_destroy(&collector->drain_lock);
    lifter_destroy(collector->lifter);
    vector_deinit(&collector->flushed);
    free(collector->accounts);
    free(collector);
}

static void put_tag(struct record_block *block, struct tag tag)
{
    memcpy(block->bytes + block->size, &tag, sizeof tag);
    block->size += sizeof tag;
}

static struct pevkit_error *start_next_block(struct collector *collector)
{
    struct record_block *full = collector->filling;
    TRY(record_pool_take(collector->pool, &full->next));
    if (full->size < RECORD_BLOCK_SIZE)
        put_tag(full, (struct tag){.kind = TAG_NEXT_BLOCK});
    collector->filling = full->next;
    collector->filled_blocks++;
    return NULL;
}

static struct pevkit_error *append_record(struct collector *collector, int cpu,
                                          const struct perf_event_header *record)
{
    for (;;) {
        struct record_block *block = collector->filling;
        size_t start = block->size;
        if (start < RECORD_BLOCK_SIZE) {
            put_tag(block, (struct tag){TAG_RECORD, (uint32_t)cpu});
            if (LIKELY(record_block_copy(block, collector->decoder, record))) {
                collector->kept_bytes += block->size - start;
                return NULL;
            }
            block->size = start;
        }
        TRY(start_next_block(collector));
    }
}

/* After a flush and a new start, the kernel reports a loss that we have reported already. */
static struct pevkit_error *append_kernel_loss(struct collector *collector, size_t ring_index,
                                               const struct perf_event_header *record)
{
    struct loss_account *account = &collector->accounts[ring_index];
    AUTO_FREE struct lost_record *lost = malloc(record->size);
    TRY_ALLOC(lost);
    memcpy(lost, record, record->size);
    uint64_t known = MINIMUM(lost->count, account->ahead);
    account->ahead -= known;
    lost->count -= known;
    account->reported += lost->count;
    int cpu = collector->rings->list.items[ring_index].cpu;
    return lost->count ? append_record(collector, cpu, &lost->header) : NULL;
}

static struct pevkit_error *append_batch(struct collector *collector, size_t ring_index,
                                         struct ring *ring)
{
    int cpu = collector->rings->list.items[ring_index].cpu;
    for (const struct perf_event_header *record; (record = ring_peek(ring, &collector->scratch));
         ring_advance(ring, record)) {
        ring_prefetch_after(ring, record);
        TRY(record->type == PERF_RECORD_LOST ? append_kernel_loss(collector, ring_index, record)
                                             : append_record(collector, cpu, record));
    }
    if (ring->tail != ring->head)
        return error_new(PEVKIT_ERROR_FORMAT, "the ring of CPU %d holds a damaged record", cpu);
    return NULL;
}

static struct pevkit_error *drain_ring(struct collector *collector, size_t ring_index)
{
    struct ring *ring = &collector->rings->list.items[ring_index].ring;
    size_t batch = ring_begin(ring);
    if (batch == 0)
        return NULL;
    collector->accounts[ring_index].last_batch = batch;
    struct pevkit_error *error = append_batch(collector, ring_index, ring);
    ring_end(ring);
    return error;
}

static struct pevkit_error *append_final_loss(struct collector *collector, size_t ring_index,
                                              const struct ring_loss *loss)
{
    struct loss_account *account = &collector->accounts[ring_index];
    if (loss->count <= account->reported)
        return NULL;
    int cpu = collector->rings->list.items[ring_index].cpu;
    struct pevkit_record record = {
        .type = PERF_RECORD_LOST,
        .event = loss->event,
        .id = loss->id,
        .time = loss->time,
        .pid = PEVKIT_UNKNOWN_ID,
        .tid = PEVKIT_UNKNOWN_ID,
        .cpu = (uint32_t)cpu,
        .lost.count = loss->count - account->reported,
    };
    AUTO(buffer) struct buffer encoded = {0};
    TRY(record_encode(loss->event->attr, &record, &encoded));
    account->ahead += record.lost.count;
    account->reported = loss->count;
    return append_record(collector, cpu, (const void *)encoded.bytes);
}

static struct pevkit_error *end_round(struct collector *collector, const struct ring_loss *losses)
{
    for (size_t i = 0; losses && i < collector->rings->list.count; i++)
        TRY(append_final_loss(collector, i, &losses[i]));
    if (collector->filling->size == RECORD_BLOCK_SIZE)
        TRY(start_next_block(collector));
    put_tag(collector->filling, (struct tag){.kind = losses ? TAG_RELEASE_ALL : TAG_ROUND_END});
    collector->finished_rounds++;
    return NULL;
}

static struct pevkit_error *end_flushed_round(struct collector *collector)
{
    struct ring_loss *losses = collector->flushed.items;
    TRY(end_round(collector, losses));
    collector->flushed.count -= collector->rings->list.count;
    memmove(losses, losses + collector->rings->list.count,
            collector->flushed.count * sizeof *losses);
    return NULL;
}

static struct pevkit_error *take_from_spill(struct collector *collector)
{
    struct spilled next;
    TRY(spill_next(collector->spill, &next));
    switch (next.kind) {
    case SPILLED_RECORDS:
        return append_batch(collector, next.ring_index, &next.records);
    case SPILLED_ROUND_END:
        return end_round(collector, NULL);
    case SPILLED_LAST_ROUND_END:
        return end_flushed_round(collector);
    default:
        return NULL;
    }
}

static struct pevkit_error *make_spilled_round(struct collector *collector,
                                               const struct ring_loss *losses)
{
    for (size_t i = 0; losses && i < collector->rings->list.count; i++)
        TRY(vector_push(&collector->flushed, losses[i]));
    enum spilled_kind end = losses ? SPILLED_LAST_ROUND_END : SPILLED_ROUND_END;
    /* Running events could refill the rings for as long as room is made for them. */
    while (!lifter_make_round(collector->lifter, end) &&
           (losses || !spill_has_rounds(collector->spill)))
        TRY(take_from_spill(collector));
    return NULL;
}

static struct pevkit_error *make_round(struct collector *collector, const struct ring_loss *losses)
{
    if (collector->spill)
        return make_spilled_round(collector, losses);
    for (size_t i = 0; i < collector->rings->list.count; i++)
        TRY(drain_ring(collector, i));
    return end_round(collector, losses);
}

static struct pevkit_error *make_round_locked(struct collector *collector,
                                              const struct ring_loss *losses, size_t *kept)
{
    pthread_mutex_lock(&collector->drain_lock);
    collector->kept_bytes = 0;
    struct pevkit_error *error = make_round(collector, losses);
    *kept = collector->kept_bytes;
    pthread_mutex_unlock(&collector->drain_lock);
    return error;
}

struct pevkit_error *collector_drain(struct collector *collector, size_t *kept)
{
    return make_round_locked(collector, NULL, kept);
}

struct pevkit_error *collector_flush(struct collector *collector, const struct ring_loss *losses)
{
    return make_round_locked(collector, losses, &(size_t){0});
}

bool collector_ended_full(struct collector *collector, size_t record_size)
{
    bool full = false;
    pthread_mutex_lock(&collector->drain_lock);
    for (size_t i = 0; i < collector->rings->list.count; i++) {
        size_t batch = collector->spill ? spill_last_fill(collector->spill, i)
                                        : collector->accounts[i].last_batch;
        full |= batch && batch + record_size > collector->rings->list.items[i].ring.size;
    }
    pthread_mutex_unlock(&collector->drain_lock);
    return full;
}

size_t collector_backlog(const struct collector *collector)
{
    return collector->filled_blocks * RECORD_BLOCK_SIZE;
}

static bool blocks_hold_a_round(const struct collector *collector)
{
    return collector->taken_rounds != collector->finished_rounds;
}

bool collector_has_rounds(const struct collector *collector)
{
    const struct spill *spill = collector->spill;
    return blocks_hold_a_round(collector) ||
           (spill && (spill_has_rounds(spill) || spill_has_refused(spill)));
}

static struct pevkit_error *unpack_round(struct collector *collector)
{
    pthread_mutex_lock(&collector->drain_lock);
    struct pevkit_error *error =
        spill_has_rounds(collector->spill) ? NULL : make_round(collector, NULL);
    while (!error && !blocks_hold_a_round(collector))
        error = take_from_spill(collector);
    pthread_mutex_unlock(&collector->drain_lock);
    return error;
}

static struct tag tag_at(const void *position)
{
    struct tag tag;
    memcpy(&tag, position, sizeof tag);
    return tag;
}

static struct pevkit_error *take_round(struct collector *collector)
{
    for (;;) {
        const uint8_t *position = collector->reading->bytes + collector->reading_offset;
        struct tag tag = collector->reading_offset < RECORD_BLOCK_SIZE
                             ? tag_at(position)
                             : (struct tag){.kind = TAG_NEXT_BLOCK};
        if (tag.kind == TAG_NEXT_BLOCK) {
            leave_block(collector);
        } else if (tag.kind == TAG_RECORD) {
            const struct perf_event_header *record = (const void *)(position + sizeof tag);
            TRY(record_order_add(collector->order, collector->reading, record,
                                 record_time(collector->decoder, record)));
            collector->reading_offset += sizeof tag + ALIGN_UP((size_t)record->size, 8);
        } else {
            (tag.kind == TAG_ROUND_END ? record_order_end_round
                                       : record_order_release_all)(collector->order);
            collector->reading_offset += sizeof tag;
            collector->taken_rounds++;
            return NULL;
        }
    }
}

struct pevkit_error *collector_next(struct collector *collector,
                                    const struct perf_event_header **bytes, uint32_t *cpu)
{
    while (!(*bytes = record_order_next(collector->order))) {
        if (!collector_has_rounds(collector))
            return NULL;
        if (!blocks_hold_a_round(collector))
            TRY(unpack_round(collector));
        TRY(take_round(collector));
    }
    *cpu = tag_at((const uint8_t *)*bytes - sizeof(struct tag)).cpu;
    return NULL;
}
