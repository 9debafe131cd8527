#include "record/block.h"

#include "base/thread.h"

/* Blocks beyond this many go back to the system, so that a burst leaves nothing behind. */
enum {
    SPARE_BLOCK_LIMIT = 64
};

struct record_pool {
    pthread_mutex_t lock;
    struct record_block *spare; /* newest first, since that one is still in the cache */
    size_t spare_count;
};

static void free_block(struct record_block *block)
{
    vector_deinit(&block->records);
    free(block);
}

struct pevkit_error *record_pool_create(struct record_pool **pool)
{
    TRY_ALLOC(*pool = calloc(1, sizeof **pool));
    thread_init_urgent_lock(&(*pool)->lock);
    return NULL;
}

void record_pool_destroy(struct record_pool *pool)
{
    if (!pool)
        return;
    while (pool->spare) {
        struct record_block *block = pool->spare;
        pool->spare = block->next;
        free_block(block);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

struct pevkit_error *record_pool_take(struct record_pool *pool, struct record_block **block)
{
    pthread_mutex_lock(&pool->lock);
    struct record_block *taken = pool->spare;
    if (taken) {
        pool->spare = taken->next;
        pool->spare_count--;
    }
    pthread_mutex_unlock(&pool->lock);

    if (!taken) {
        TRY_ALLOC(taken = malloc(sizeof *taken));
        memset(taken, 0, offsetof(struct record_block, bytes));
        taken->pool = pool;
    }
    taken->size = 0;
    taken->next = NULL;
    taken->records.count = 0;
    taken->waiting_runs = 0;
    atomic_store_explicit(&taken->references, 1, memory_order_relaxed);
    *block = taken;
    return NULL;
}

void record_block_release(struct record_block *block)
{
    if (!block || atomic_fetch_sub_explicit(&block->references, 1, memory_order_acq_rel) > 1)
        return;
    struct record_pool *pool = block->pool;
    pthread_mutex_lock(&pool->lock);
    bool kept = pool->spare_count < SPARE_BLOCK_LIMIT;
    if (kept) {
        block->next = pool->spare;
        pool->spare = block;
        pool->spare_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    if (!kept)
        free_block(block);
}

/* The part of a sample's user stack that the kernel did not fill, as offsets into the record. */
struct stack_gap {
    size_t size_field;
    size_t start;
    size_t length;
};

static struct stack_gap find_stack_gap(const struct record_decoder *decoder,
                                       const struct perf_event_header *bytes)
{
    enum {
        SMALLEST_WORTH_TRIMMING = 512
    };
    struct pevkit_record record;
    if (bytes->type != PERF_RECORD_SAMPLE || bytes->size < SMALLEST_WORTH_TRIMMING ||
        error_discard(record_decode(decoder, bytes, &record)) || !record.sample.user_stack)
        return (struct stack_gap){0};

    size_t stack = (size_t)((const uint8_t *)record.sample.user_stack - (const uint8_t *)bytes);
    uint64_t reserved;
    memcpy(&reserved, (const uint8_t *)bytes + stack - sizeof reserved, sizeof reserved);
    /* A size of 0 would mean that no count of valid bytes follows. */
    size_t kept = MAXIMUM(ALIGN_UP(record.sample.user_stack_size, 8), 8);
    if (kept >= reserved)
        return (struct stack_gap){0};
    return (struct stack_gap){stack - sizeof reserved, stack + kept, reserved - kept};
}

size_t record_copy_trimmed(const struct record_decoder *decoder,
                           const struct perf_event_header *bytes, uint8_t *copy, size_t room)
{
    struct stack_gap gap = find_stack_gap(decoder, bytes);
    size_t size = bytes->size - gap.length;
    if (ALIGN_UP(size, 8) > room)
        return 0;

    memmove(copy, bytes, gap.start);
    memmove(copy + gap.start, (const uint8_t *)bytes + gap.start + gap.length, size - gap.start);
    if (gap.length) {
        uint64_t kept = gap.start - gap.size_field - sizeof kept;
        memcpy(copy + gap.size_field, &kept, sizeof kept);
        ((struct perf_event_header *)copy)->size = (uint16_t)size;
    }
    return ALIGN_UP(size, 8);
}

const struct perf_event_header *record_block_copy(struct record_block *block,
                                                  const struct record_decoder *decoder,
                                                  const struct perf_event_header *bytes)
{
    uint8_t *copy = block->bytes + block->size;
    size_t size = record_copy_trimmed(decoder, bytes, copy, RECORD_BLOCK_SIZE - block->size);
    block->size += size;
    return size ? (const struct perf_event_header *)copy : NULL;
}
