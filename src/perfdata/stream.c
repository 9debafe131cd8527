#include "perfdata/stream.h"

#include "perfdata/format.h"
#include "perfdata/input_limits.h"
#include <zstd.h>
#include <zstd_errors.h>

struct stream {
    struct input input;
    struct framer outer;
    uint64_t bytes_fed;
    enum stream_ending ending;
    bool ended;

    /* All compressed records form one zstd stream, and a record may span several of them. */
    ZSTD_DCtx *decompressor;
    bool unpacking;
    ZSTD_inBuffer packed; /* in the outer framer's last record */
    bool decompressor_has_more;
    struct record_block *unpacked;
    uint64_t bytes_unpacked;
    uint64_t free_bytes; /* this part's share of UNPACK_FREE_BYTES */
    struct framer inner;
};

struct pevkit_error *stream_create(struct input_range range, struct record_pool *pool,
                                   size_t part_count, struct stream **stream)
{
    TRY_ALLOC(*stream = calloc(1, sizeof **stream));
    (*stream)->outer.pool = (*stream)->inner.pool = pool;
    (*stream)->free_bytes = UNPACK_FREE_BYTES / part_count;
    input_init(&(*stream)->input, range, pool);
    return NULL;
}

void stream_destroy(struct stream *stream)
{
    if (!stream)
        return;
    input_deinit(&stream->input);
    framer_deinit(&stream->outer);
    framer_deinit(&stream->inner);
    record_block_release(stream->unpacked);
    ZSTD_freeDCtx(stream->decompressor);
    free(stream);
}

static void end_stream(struct stream *stream, enum stream_ending ending)
{
    stream->ended = true;
    stream->ending = ending;
}

static struct pevkit_error *read_more(struct stream *stream)
{
    struct record_block *block;
    size_t offset;
    TRY(input_next(&stream->input, &block, &offset));
    if (block) {
        stream->bytes_fed += block->size - offset;
        framer_feed(&stream->outer, block, offset);
        record_block_release(block);
        return NULL;
    }
    /* Our own data ends inside the record that holds the feature table. */
    const struct perf_event_header *last = framer_unfinished(&stream->outer);
    bool whole = stream->outer.copied == 0 || (last && last->type == TOOL_FINISHED_INIT);
    end_stream(stream, whole && stream->inner.copied == 0 ? STREAM_WHOLE : STREAM_CUT);
    return NULL;
}

static struct pevkit_error *unpack_more(struct stream *stream)
{
    if (stream->packed.pos == stream->packed.size && !stream->decompressor_has_more) {
        stream->unpacking = false;
        return NULL;
    }
    if (!stream->unpacked || stream->unpacked->size == RECORD_BLOCK_SIZE) {
        record_block_release(TAKE(stream->unpacked));
        TRY(record_pool_take(stream->inner.pool, &stream->unpacked));
        /* Starting as far in as the unfinished record has come keeps the later ones aligned. */
        stream->unpacked->size = stream->inner.copied % 8;
    }
    size_t start = stream->unpacked->size;
    ZSTD_outBuffer to = {stream->unpacked->bytes, RECORD_BLOCK_SIZE, start};
    size_t status = ZSTD_decompressStream(stream->decompressor, &to, &stream->packed);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return error_no_memory();
    if (ZSTD_isError(status)) {
        end_stream(stream, STREAM_DAMAGED);
        return NULL;
    }
    stream->decompressor_has_more = to.pos == to.size;
    stream->unpacked->size = to.pos;
    framer_feed(&stream->inner, stream->unpacked, start);
    stream->bytes_unpacked += to.pos - start;
    if (stream->bytes_unpacked >
        stream->free_bytes + UNPACK_RATIO_LIMIT * stream_bytes_read(stream))
        return error_new(PEVKIT_ERROR_LIMIT,
                         "it unpacks to more than the limit of %d times its size",
                         UNPACK_RATIO_LIMIT);
    return NULL;
}

static struct pevkit_error *begin_unpacking(struct stream *stream,
                                            const struct perf_event_header *bytes)
{
    struct cursor body = cursor_over(bytes + 1, bytes->size - sizeof *bytes);
    if (bytes->type == TOOL_COMPRESSED2)
        body = cursor_split(&body, cursor_u64(&body));
    if (body.overrun)
        end_stream(stream, STREAM_DAMAGED);
    if (!stream->decompressor)
        TRY_ALLOC(stream->decompressor = ZSTD_createDCtx());
    stream->packed = (ZSTD_inBuffer){body.position, body.remaining, 0};
    stream->unpacking = true;
    return NULL;
}

static struct framer *current_framer(struct stream *stream)
{
    return stream->unpacking ? &stream->inner : &stream->outer;
}

struct pevkit_error *stream_next(struct stream *stream, struct framed_record *record)
{
    record->bytes = NULL;
    while (!stream->ended) {
        struct framer *framer = current_framer(stream);
        TRY(framer_next(framer, record));
        if (record->bytes) {
            uint32_t type = record->bytes->type;
            if (!stream->unpacking && (type == TOOL_COMPRESSED || type == TOOL_COMPRESSED2))
                TRY(begin_unpacking(stream, record->bytes));
            break;
        }
        if (framer->damaged)
            end_stream(stream, STREAM_DAMAGED);
        else
            TRY(stream->unpacking ? unpack_more(stream) : read_more(stream));
    }
    return NULL;
}

struct pevkit_error *stream_take_payload(struct stream *stream, uint64_t size, struct buffer *kept)
{
    while (size > 0 && !stream->ended) {
        struct cursor *unread = &current_framer(stream)->unread;
        size_t step = MINIMUM(size, unread->remaining);
        if (step == 0) {
            TRY(stream->unpacking ? unpack_more(stream) : read_more(stream));
            continue;
        }
        const void *bytes = cursor_take(unread, step);
        if (kept)
            buffer_append(kept, bytes, step);
        size -= step;
    }
    if (size > 0 && stream->ending == STREAM_WHOLE)
        stream->ending = STREAM_CUT;
    return kept ? buffer_status(kept) : NULL;
}

enum stream_ending stream_ending(const struct stream *stream)
{
    return stream->ending;
}

uint64_t stream_bytes_read(const struct stream *stream)
{
    return stream->bytes_fed - stream->outer.unread.remaining;
}
