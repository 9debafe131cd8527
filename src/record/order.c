/* Each ring's records are nearly sorted already, so the order merges sorted runs in a heap. */
#include "record/order.h"

/* Records [next, end) of one block, whose times never fall. */
struct run {
    uint64_t time; /* of the next record */
    uint64_t sequence;
    struct record_block *block;
    uint32_t next;
    uint32_t end;
};

struct record_order {
    VECTOR(struct run) heap; /* always with room for the growing run */
    struct run growing;      /* not yet in the heap; none if it has no block */
    uint64_t run_count;
    struct record_block *spent; /* holds the record last given out */
    size_t waiting_blocks;
    size_t block_limit;
    uint64_t newest_added;
    uint64_t newest_of_last_round;
    uint64_t released_until;
    uint64_t newest_given;
    uint64_t late_count;
};

struct pevkit_error *record_order_create(size_t window_bytes, struct record_order **order)
{
    TRY_ALLOC(*order = calloc(1, sizeof **order));
    (*order)->block_limit = window_bytes / RECORD_BLOCK_SIZE;
    return NULL;
}

void record_order_destroy(struct record_order *order)
{
    if (!order)
        return;
    vector_for_each(run, &order->heap)
        record_block_release(run->block);
    record_block_release(order->growing.block);
    record_block_release(order->spent);
    vector_deinit(&order->heap);
    free(order);
}

static bool comes_before(const struct run *a, const struct run *b)
{
    return a->time != b->time ? a->time < b->time : a->sequence < b->sequence;
}

static void close_growing_run(struct record_order *order)
{
    if (!order->growing.block)
        return;
    struct run *heap = order->heap.items;
    size_t place = order->heap.count++;
    for (; place > 0 && comes_before(&order->growing, &heap[(place - 1) / 2]);
         place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = order->growing;
    order->growing.block = NULL;
}

static void sink_first_run(struct record_order *order)
{
    struct run *heap = order->heap.items;
    struct run sinking = heap[0];
    size_t place = 0;
    for (size_t child = 1; child < order->heap.count; child = 2 * place + 1) {
        if (child + 1 < order->heap.count && comes_before(&heap[child + 1], &heap[child]))
            child++;
        if (!comes_before(&heap[child], &sinking))
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = sinking;
}

static struct pevkit_error *start_run(struct record_order *order, struct record_block *block,
                                      uint64_t time)
{
    close_growing_run(order);
    TRY(vector_reserve(&order->heap, order->heap.count + 1));
    uint32_t first = (uint32_t)block->records.count;
    order->growing =
        (struct run){time, order->run_count++, record_block_retain(block), first, first};
    if (block->waiting_runs++ == 0)
        order->waiting_blocks++;
    return NULL;
}

struct pevkit_error *record_order_add(struct record_order *order, struct record_block *block,
                                      const struct perf_event_header *bytes, uint64_t time)
{
    TRY(vector_reserve(&block->records, block->records.count + 1));
    if (order->growing.block != block || time < vector_last(&block->records).time)
        TRY(start_run(order, block, time));
    block->records.items[block->records.count++] = (struct timed_record){time, bytes};
    order->growing.end++;
    order->newest_added = MAXIMUM(order->newest_added, time);
    return NULL;
}

void record_order_end_round(struct record_order *order)
{
    order->released_until = order->newest_of_last_round;
    order->newest_of_last_round = order->newest_added;
}

void record_order_release_all(struct record_order *order)
{
    order->released_until = order->newest_of_last_round = order->newest_added;
}

const struct perf_event_header *record_order_next(struct record_order *order)
{
    if (order->spent)
        record_block_release(TAKE(order->spent));
    /* A reader that asks after each record that it adds must not cut the runs to that length. */
    if (order->growing.time <= order->released_until || record_order_is_full(order))
        close_growing_run(order);
    struct run *first = order->heap.items;
    if (order->heap.count == 0 ||
        (first->time > order->released_until && !record_order_is_full(order)))
        return NULL;

    if (first->time >= order->newest_given)
        order->newest_given = first->time;
    else if (first->time != 0)
        order->late_count++;

    const struct timed_record *records = first->block->records.items;
    const struct perf_event_header *bytes = records[first->next++].bytes;
    if (first->next < first->end) {
        first->time = records[first->next].time;
    } else {
        order->spent = first->block;
        if (--first->block->waiting_runs == 0)
            order->waiting_blocks--;
        *first = order->heap.items[--order->heap.count];
    }
    if (order->heap.count > 1)
        sink_first_run(order);
    return bytes;
}

bool record_order_is_full(const struct record_order *order)
{
    return order->waiting_blocks > order->block_limit;
}

uint64_t record_order_late_count(const struct record_order *order)
{
    return order->late_count;
}
