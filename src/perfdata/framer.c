#include "perfdata/framer.h"

enum {
    HEADER_SIZE = sizeof(struct perf_event_header)
};

void framer_deinit(struct framer *framer)
{
    record_block_release(TAKE(framer->block));
    record_block_release(TAKE(framer->copies));
}

void framer_feed(struct framer *framer, struct record_block *block, size_t offset)
{
    record_block_retain(block);
    record_block_release(framer->block);
    framer->block = block;
    framer->unread = cursor_over(block->bytes + offset, block->size - offset);
}

const struct perf_event_header *framer_unfinished(const struct framer *framer)
{
    if (framer->copied < HEADER_SIZE)
        return NULL;
    return (const void *)(framer->copies->bytes + framer->copies->size);
}

/* Says whether the copy has reached that size. */
static bool copy_until(struct framer *framer, size_t size)
{
    if (framer->copied < size) {
        size_t step = MINIMUM(size - framer->copied, framer->unread.remaining);
        cursor_copy(&framer->unread, framer->copies->bytes + framer->copies->size + framer->copied,
                    step);
        framer->copied += step;
    }
    return framer->copied >= size;
}

static struct pevkit_error *copy_record(struct framer *framer, struct framed_record *record)
{
    if (!framer->copies || RECORD_BLOCK_SIZE - framer->copies->size < RECORD_SIZE_LIMIT) {
        record_block_release(TAKE(framer->copies));
        TRY(record_pool_take(framer->pool, &framer->copies));
    }
    if (!copy_until(framer, HEADER_SIZE))
        return NULL;
    const struct perf_event_header *header = framer_unfinished(framer);
    framer->damaged = header->size < HEADER_SIZE;
    if (framer->damaged || !copy_until(framer, header->size))
        return NULL;
    *record = (struct framed_record){header, framer->copies};
    framer->copies->size += ALIGN_UP(framer->copied, 8);
    framer->copied = 0;
    return NULL;
}

struct pevkit_error *framer_next(struct framer *framer, struct framed_record *record)
{
    struct cursor *unread = &framer->unread;
    record->bytes = NULL;
    if (unread->remaining == 0)
        return NULL;
    if (framer->copied || (uintptr_t)unread->position % 8 || unread->remaining < HEADER_SIZE)
        return copy_record(framer, record);
    const struct perf_event_header *header = (const void *)unread->position;
    if (header->size < HEADER_SIZE || header->size > unread->remaining)
        return copy_record(framer, record);
    *record = (struct framed_record){cursor_take(unread, header->size), framer->block};
    return NULL;
}
