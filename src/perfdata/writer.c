#include "perfdata/writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "perfdata/preamble.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <zstd.h>

enum {
    BATCH_SIZE = 1 << 20,
    SMALLEST_SLICE_SIZE = 512
};

struct perfdata_writer {
    int fd;
    char *name;
    bool as_pipe;
    bool failed; /* the compressor is then ahead of the file, so nothing more may be written */
    bool has_rank;
    uint32_t rank;
    uint64_t series;
    uint64_t start_ns;
    uint64_t data_offset;
    uint64_t bytes_written;
    uint64_t record_bytes_compressed;
    ZSTD_CCtx *compressor; /* one stream for the whole file: stacks repeat from batch to batch */
    struct buffer records;
    struct buffer notes; /* kept apart from the records, since like compresses with like */
    struct buffer output;
    struct buffer feature_table; /* empty in the pipe layout */
};

void perfdata_writer_destroy(struct perfdata_writer *writer)
{
    if (!writer)
        return;
    ZSTD_freeCCtx(writer->compressor);
    buffer_deinit(&writer->records);
    buffer_deinit(&writer->notes);
    buffer_deinit(&writer->output);
    buffer_deinit(&writer->feature_table);
    free(writer->name);
    free(writer);
}

static struct pevkit_error *explain_write_failure(struct pevkit_error *error)
{
    switch (pevkit_error_errno(error)) {
    case EPIPE:
        return error_with_remedy(error, "The program that was reading the recording has ended.");
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return error_with_remedy(error, "What was recorded until now is kept and can be read. Make "
                                        "room, or record to another disk with -o.");
    default:
        return error;
    }
}

/* A closed pipe or a file size limit must be an error, and not a signal that ends the program. */
static struct pevkit_error *write_without_signals(struct perfdata_writer *writer)
{
    sigset_t fatal;
    sigset_t before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    struct pevkit_error *error =
        file_write_all(writer->fd, writer->name, writer->output.bytes, writer->output.size);
    if (error)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error ? explain_write_failure(error) : NULL;
}

/*
 * Readers look for the feature table just past the data. So each batch ends with a record that
 * holds the table, and the data's size, written last, ends inside it. The next batch leaves it be.
 */
static struct pevkit_error *commit_output(struct perfdata_writer *writer)
{
    uint64_t data_end =
        writer->bytes_written + writer->output.size + sizeof(struct perf_event_header);
    buffer_append(&writer->output, writer->feature_table.bytes, writer->feature_table.size);
    TRY(buffer_status(&writer->output));
    TRY(write_without_signals(writer));
    writer->bytes_written += writer->output.size;
    writer->output.size = 0;
    if (writer->as_pipe)
        return NULL;
    uint64_t data_size = data_end - writer->data_offset;
    if (pwrite(writer->fd, &data_size, sizeof data_size, offsetof(struct file_header, data.size)) <
        0)
        return explain_write_failure(error_system(errno, "cannot write '%s'", writer->name));
    return NULL;
}

static bool suits_file_layout(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && lseek(fd, 0, SEEK_CUR) == 0 &&
           !(fcntl(fd, F_GETFL) & O_APPEND);
}

static void add_origin(struct perfdata_writer *writer, uint64_t end_ns)
{
    size_t start = note_begin(&writer->notes, NOTE_ORIGIN);
    buffer_append_u64(&writer->notes, writer->start_ns);
    buffer_append_u64(&writer->notes, end_ns);
    buffer_append_u32(&writer->notes, writer->rank);
    buffer_append_u32(&writer->notes, writer->has_rank);
    buffer_append_u64(&writer->notes, writer->series);
    record_end(&writer->notes, start);
}

struct pevkit_error *perfdata_writer_create(int fd, const char *name, bool as_pipe,
                                            const struct perfdata_header *header,
                                            struct perfdata_writer **writer)
{
    AUTO(perfdata_writer) struct perfdata_writer *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->fd = fd;
    created->as_pipe = as_pipe || !suits_file_layout(fd);
    TRY_ALLOC(created->name = strdup(name));
    TRY_ALLOC(created->compressor = ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(created->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);

    if (created->as_pipe)
        preamble_for_pipe(header, &created->output);
    else
        preamble_for_file(header, &created->output, &created->feature_table);
    TRY(buffer_status(&created->feature_table));
    created->data_offset = created->output.size;
    record_end(&created->output, note_begin(&created->output, NOTE_BEGIN));
    TRY(commit_output(created));

    created->has_rank = header->has_rank;
    created->rank = header->rank;
    created->series = header->series;
    created->start_ns = clock_read_ns(CLOCK_REALTIME);
    add_origin(created, 0);
    const struct pevkit_notice *notice;
    for (size_t i = 0; header->notices && (notice = pevkit_notices_get(header->notices, i)); i++)
        TRY(perfdata_writer_add_notice(created, notice));
    *writer = TAKE(created);
    return NULL;
}

/* perf fails on a compressed record that unpacks to nothing, so each holds whole zstd blocks. */
static struct pevkit_error *compress_slice(struct perfdata_writer *writer, const void *bytes,
                                           size_t size)
{
    struct buffer *output = &writer->output;
    struct perf_event_header header = {.type = TOOL_COMPRESSED};
    TRY_ALLOC(buffer_reserve(output, UINT16_MAX));
    ZSTD_inBuffer from = {bytes, size, 0};
    ZSTD_outBuffer to = {output->bytes + output->size, UINT16_MAX, sizeof header};
    size_t unwritten = ZSTD_compressStream2(writer->compressor, &to, &from, ZSTD_e_flush);
    if (unwritten != 0)
        return error_new(PEVKIT_ERROR_SYSTEM, "cannot compress '%s': %s", writer->name,
                         ZSTD_getErrorName(unwritten));
    header.size = (uint16_t)to.pos;
    memcpy(to.dst, &header, sizeof header);
    output->size += to.pos;
    return NULL;
}

/*
 * A slice that has lost its end cannot be unpacked at all. So the records' slices start small, and
 * each is at most a quarter of those before it.
 */
static size_t take_slice(struct perfdata_writer *writer, const struct buffer *plain, size_t done)
{
    size_t size = MINIMUM(plain->size - done, COMPRESSED_SLICE_SIZE);
    if (plain != &writer->records)
        return size;
    uint64_t largest = MAXIMUM(writer->record_bytes_compressed / 4, SMALLEST_SLICE_SIZE);
    size = MINIMUM(size, largest);
    writer->record_bytes_compressed += size;
    return size;
}

static struct pevkit_error *compress_all(struct perfdata_writer *writer, struct buffer *plain)
{
    TRY(buffer_status(plain));
    for (size_t done = 0, size; done < plain->size; done += size) {
        size = take_slice(writer, plain, done);
        TRY(compress_slice(writer, plain->bytes + done, size));
    }
    plain->size = 0;
    return NULL;
}

static struct pevkit_error *write_batch(struct perfdata_writer *writer, bool is_last)
{
    if (writer->failed)
        return error_new(PEVKIT_ERROR_SYSTEM, "cannot write '%s' after an earlier failure",
                         writer->name);
    writer->failed = true;
    TRY(compress_all(writer, &writer->notes));
    TRY(compress_all(writer, &writer->records));
    if (writer->output.size > 0)
        record_end(&writer->output, record_begin(&writer->output, TOOL_FINISHED_ROUND));
    if (is_last)
        record_end(&writer->output, note_begin(&writer->output, NOTE_END));
    if (writer->output.size > 0)
        TRY(commit_output(writer));
    writer->failed = false;
    return NULL;
}

static struct pevkit_error *flush_if_full(struct perfdata_writer *writer,
                                          const struct buffer *grown)
{
    return grown->size >= BATCH_SIZE ? write_batch(writer, false) : buffer_status(grown);
}

struct pevkit_error *perfdata_writer_add_records(struct perfdata_writer *writer,
                                                 const void *records, size_t size)
{
    buffer_append(&writer->records, records, size);
    return flush_if_full(writer, &writer->records);
}

struct pevkit_error *perfdata_writer_add_name(struct perfdata_writer *writer,
                                              const struct stored_name *name)
{
    struct pevkit_build_id build_id = {.size = name->build_id.size};
    memcpy(build_id.bytes, name->build_id.bytes, build_id.size);
    struct buffer *notes = &writer->notes;
    size_t start = note_begin(notes, name->module_path ? NOTE_NAME : NOTE_GENERATED_NAME);
    if (name->module_path) {
        buffer_append(notes, &build_id, sizeof build_id);
        buffer_append(notes, name->module_path, strlen(name->module_path) + 1);
    } else {
        buffer_append_u32(notes, name->pid);
        buffer_append_u64(notes, name->since);
    }
    buffer_append_u64(notes, name->offset);
    buffer_append_u64(notes, name->size);
    buffer_append(notes, name->name, strlen(name->name) + 1);
    record_end(notes, start);
    return flush_if_full(writer, notes);
}

struct pevkit_error *perfdata_writer_add_notice(struct perfdata_writer *writer,
                                                const struct pevkit_notice *notice)
{
    size_t start = note_begin(&writer->notes, NOTE_NOTICE);
    buffer_append_u32(&writer->notes, notice->kind);
    buffer_append(&writer->notes, notice->text, strlen(notice->text) + 1);
    record_end(&writer->notes, start);
    return flush_if_full(writer, &writer->notes);
}

struct pevkit_error *perfdata_writer_flush(struct perfdata_writer *writer)
{
    return write_batch(writer, false);
}

struct pevkit_error *perfdata_writer_finish(struct perfdata_writer *writer)
{
    add_origin(writer, clock_read_ns(CLOCK_REALTIME));
    return write_batch(writer, true);
}

uint64_t perfdata_writer_bytes_written(const struct perfdata_writer *writer)
{
    return writer->bytes_written;
}
