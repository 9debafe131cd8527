#include "session/spill.h"

#include "base/shared_log.h"
#include "kernel/ring_ordering.h"
#include "record/block.h"
#include <pthread.h>
#include <zstd.h>

enum {
    STRETCH_BYTES = 128 << 10, /* more than any record has */
    /* A fresh page costs more than the sample that fills it, and a burst's stacks are much alike.
     */
    PACKING_LEVEL = -20,
    BYTES_WORTH_A_ROUND = 1 << 20,
    WAKE_UPS_PER_RING = 32,
    FEWEST_SAMPLES_PER_WAKE_UP = 4,
};

/* One is reserved before its stretch is claimed, so a ring's entries are in the ring's order. */
struct entry {
    enum spilled_kind kind;
    uint32_t ring_index;
    uint32_t size;
    uint32_t packed_size; /* 0 if it is kept as it was */
    uint8_t bytes[];
};

struct last_look {
    _Atomic uint64_t head;
    atomic_size_t fill;
};

struct spill {
    struct ring_set *rings;
    const struct record_decoder *decoder;
    struct last_look *looks;
    struct shared_log log;
    pthread_mutex_t round_lock; /* a round must begin after the one before it has ended */
    atomic_size_t bytes_since_round;
    atomic_size_t waiting_rounds;
    atomic_bool has_refused;

    ZSTD_DCtx *unpacker;
    _Alignas(8) uint8_t stretch[STRETCH_BYTES];
};

struct lifter {
    struct spill *spill;
    ZSTD_CCtx *packer;
    _Alignas(8) uint8_t stretch[STRETCH_BYTES];
    uint8_t packed[STRETCH_BYTES];
};

struct pevkit_error *spill_create(struct ring_set *rings, const struct record_decoder *decoder,
                                  size_t capacity, struct spill **spill)
{
    AUTO(spill) struct spill *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    pthread_mutex_init(&created->round_lock, NULL);
    created->rings = rings;
    created->decoder = decoder;
    TRY_ALLOC(created->looks = calloc(rings->list.count, sizeof *created->looks));
    TRY_ALLOC(created->unpacker = ZSTD_createDCtx());
    TRY(shared_log_init(&created->log, capacity, sizeof(struct entry) + STRETCH_BYTES));
    *spill = TAKE(created);
    return NULL;
}

void spill_destroy(struct spill *spill)
{
    if (!spill)
        return;
    shared_log_deinit(&spill->log);
    pthread_mutex_destroy(&spill->round_lock);
    ZSTD_freeDCtx(spill->unpacker);
    free(spill->looks);
    free(spill);
}

size_t spill_watermark(size_t ring_bytes, size_t sample_bytes)
{
    size_t often =
        MAXIMUM(ring_bytes / WAKE_UPS_PER_RING, FEWEST_SAMPLES_PER_WAKE_UP * sample_bytes);
    return MINIMUM(often, ring_bytes / 4);
}

size_t spill_last_fill(const struct spill *spill, size_t ring_index)
{
    return spill->looks[ring_index].fill;
}

/* 0 if they do not pack. */
static size_t pack(struct lifter *lifter, const uint8_t *bytes, size_t size)
{
    size_t packed =
        ZSTD_compressCCtx(lifter->packer, lifter->packed, size, bytes, size, PACKING_LEVEL);
    return ZSTD_isError(packed) ? 0 : packed;
}

struct pevkit_error *lifter_create(struct spill *spill, struct lifter **lifter)
{
    AUTO(lifter) struct lifter *created = malloc(sizeof *created);
    TRY_ALLOC(created);
    created->spill = spill;
    TRY_ALLOC(created->packer = ZSTD_createCCtx());
    /* The packer allocates at its first use. In a burst that could wait for a preempted thread. */
    static uint8_t zeros[STRETCH_BYTES];
    TRY_ALLOC(pack(created, zeros, sizeof zeros));
    *lifter = TAKE(created);
    return NULL;
}

void lifter_destroy(struct lifter *lifter)
{
    if (lifter)
        ZSTD_freeCCtx(lifter->packer);
    free(lifter);
}

struct trimmed {
    size_t from; /* the bytes of the whole records */
    size_t to;
};

static struct trimmed trim_stretch(struct lifter *lifter, size_t size)
{
    struct trimmed trimmed = {0};
    while (size - trimmed.from >= sizeof(struct perf_event_header)) {
        const struct perf_event_header *record = (const void *)(lifter->stretch + trimmed.from);
        if (!record->size || record->size % 8 || record->size > size - trimmed.from)
            break;
        trimmed.from += record->size;
        trimmed.to += record_copy_trimmed(lifter->spill->decoder, record,
                                          lifter->stretch + trimmed.to, size - trimmed.to);
    }
    /* A damaged record goes on as it is, for the reader to report. */
    return trimmed.from ? trimmed : (struct trimmed){size, size};
}

static struct entry *reserve(struct spill *spill, size_t bytes)
{
    struct entry *entry = shared_log_reserve(&spill->log, sizeof *entry + bytes);
    if (!entry)
        spill->has_refused = true;
    return entry;
}

/* False if there is no room. Another lifter may be quicker, and then its stretch counts. */
static bool lift_stretch(struct lifter *lifter, size_t ring_index, uint64_t tail, uint64_t head)
{
    const struct ring *ring = &lifter->spill->rings->list.items[ring_index].ring;
    size_t copied = MINIMUM(head - tail, STRETCH_BYTES);
    ring_copy_out(ring, tail, copied, lifter->stretch);
    /* Once the tail has moved, the kernel may have written over what was being copied. */
    if (!ring_move_tail(ring->page, tail, tail))
        return true;
    struct trimmed trimmed = trim_stretch(lifter, copied);
    size_t size = trimmed.to;
    size_t packed = pack(lifter, lifter->stretch, size);
    struct entry *entry = reserve(lifter->spill, packed ?: size);
    if (!entry)
        return false;
    *entry =
        (struct entry){SPILLED_NOTHING, (uint32_t)ring_index, (uint32_t)size, (uint32_t)packed};
    if (ring_move_tail(ring->page, tail, tail + trimmed.from)) {
        entry->kind = SPILLED_RECORDS;
        memcpy(entry->bytes, packed ? lifter->packed : lifter->stretch, packed ?: size);
        lifter->spill->bytes_since_round += trimmed.from;
    }
    shared_log_publish(entry);
    return true;
}

/* Only what is there at the start: chasing one ring's head would leave the others to fill. */
static bool lift_ring(struct lifter *lifter, size_t ring_index)
{
    const struct perf_event_mmap_page *page =
        lifter->spill->rings->list.items[ring_index].ring.page;
    struct last_look *look = &lifter->spill->looks[ring_index];
    uint64_t tail = ring_load_tail(page);
    uint64_t head = ring_load_head(page);
    if (atomic_exchange(&look->head, head) != head)
        look->fill = head - tail;
    for (; tail < head; tail = ring_load_tail(page))
        if (!lift_stretch(lifter, ring_index, tail, head))
            return false;
    return true;
}

static bool make_round(struct lifter *lifter, enum spilled_kind end)
{
    struct spill *spill = lifter->spill;
    spill->has_refused = false;
    for (size_t i = 0; i < spill->rings->list.count; i++)
        if (!lift_ring(lifter, i))
            return false;
    struct entry *entry = reserve(spill, 0);
    if (!entry)
        return false;
    entry->kind = end;
    spill->bytes_since_round = 0;
    spill->waiting_rounds++;
    shared_log_publish(entry);
    return true;
}

bool lifter_answer(struct lifter *lifter, size_t ring_index)
{
    struct spill *spill = lifter->spill;
    if (!lift_ring(lifter, ring_index))
        return true;
    if (spill->bytes_since_round < BYTES_WORTH_A_ROUND ||
        pthread_mutex_trylock(&spill->round_lock) != 0)
        return false;
    make_round(lifter, SPILLED_ROUND_END);
    pthread_mutex_unlock(&spill->round_lock);
    return true;
}

bool lifter_make_round(struct lifter *lifter, enum spilled_kind end)
{
    pthread_mutex_lock(&lifter->spill->round_lock);
    bool is_made = make_round(lifter, end);
    pthread_mutex_unlock(&lifter->spill->round_lock);
    return is_made;
}

bool spill_has_rounds(const struct spill *spill)
{
    return spill->waiting_rounds > 0;
}

bool spill_has_refused(const struct spill *spill)
{
    return spill->has_refused;
}

static struct pevkit_error *unpack(struct spill *spill, const struct entry *entry)
{
    if (!entry->packed_size)
        memcpy(spill->stretch, entry->bytes, entry->size);
    else if (ZSTD_decompressDCtx(spill->unpacker, spill->stretch, STRETCH_BYTES, entry->bytes,
                                 entry->packed_size) != entry->size)
        return error_new(PEVKIT_ERROR_FORMAT, "cannot unpack records that were set aside");
    return NULL;
}

struct pevkit_error *spill_next(struct spill *spill, struct spilled *next)
{
    *next = (struct spilled){.kind = SPILLED_NOTHING};
    const struct entry *entry = shared_log_peek(&spill->log);
    if (!entry)
        return NULL;
    if (entry->kind == SPILLED_RECORDS)
        TRY(unpack(spill, entry));
    else if (entry->kind != SPILLED_NOTHING)
        spill->waiting_rounds--;
    *next = (struct spilled){entry->kind,
                             entry->ring_index,
                             {.data = spill->stretch, .size = STRETCH_BYTES, .head = entry->size}};
    shared_log_pop(&spill->log);
    return NULL;
}
