#include "perfdata/container.h"

#include "base/file.h"
#include "base/text.h"
#include "perfdata/feature_reader.h"
#include "perfdata/input_limits.h"
#include <byteswap.h>
#include <fcntl.h>
#include <sys/stat.h>

#define HOW_TO_RECORD "Give a file that `pevkit record` or `perf record` wrote."

struct opened_file {
    int fd;
    uint64_t size;
};

void container_deinit(struct container *container)
{
    vector_for_each(part, &container->parts)
        close(part->fd);
    vector_deinit(&container->parts);
}

static struct pevkit_error *not_a_recording(const char *cause)
{
    return error_with_remedy(error_new(PEVKIT_ERROR_FORMAT, "%s", cause), HOW_TO_RECORD);
}

static struct pevkit_error *damaged_header(void)
{
    return error_with_remedy(error_new(PEVKIT_ERROR_FORMAT, "its header is damaged or cut short"),
                             "Copy or record it again.");
}

static struct pevkit_error *cannot_open(int errnum)
{
    char scratch[128];
    enum pevkit_error_kind kind = errnum == EACCES ? PEVKIT_ERROR_PERMISSION : PEVKIT_ERROR_SYSTEM;
    struct pevkit_error *error = error_with_errno(
        error_new(kind, "%s", strerror_r(errnum, scratch, sizeof scratch)), errnum);
    if (errnum == ENOENT)
        return error_with_remedy(error, "Make a recording with `pevkit record COMMAND`, or name "
                                        "one that exists.");
    if (errnum == EACCES)
        return error_with_remedy(error, "A recording is private to the user who made it. Read it "
                                        "as that user, or change its owner with chown.");
    return error;
}

static bool lies_within(struct opened_file file, struct file_section section)
{
    return section.offset <= file.size && section.size <= file.size - section.offset;
}

static bool read_at(struct opened_file file, uint64_t offset, void *bytes, size_t size)
{
    return lies_within(file, (struct file_section){offset, size}) &&
           TEMP_FAILURE_RETRY(pread(file.fd, bytes, size, (off_t)offset)) == (ssize_t)size;
}

static struct pevkit_error *read_section(struct opened_file file, struct file_section section,
                                         struct buffer *storage, struct cursor *contents)
{
    *contents = (struct cursor){0};
    if (section.size == 0)
        return NULL;
    if (!lies_within(file, section))
        return damaged_header();
    if (section.size > SECTION_BYTE_LIMIT)
        return error_new(PEVKIT_ERROR_LIMIT, "a part of its header is over the limit of %s",
                         text_of_bytes(SECTION_BYTE_LIMIT).text);
    TRY_ALLOC(buffer_reserve(storage, section.size));
    if (!read_at(file, section.offset, storage->bytes, section.size))
        return damaged_header();
    *contents = cursor_over(storage->bytes, section.size);
    return NULL;
}

static struct pevkit_error *read_events(struct opened_file file, const struct file_header *header,
                                        struct description *description)
{
    if (header->attr_entry_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
        header->attr_entry_size > ATTR_ENTRY_LIMIT)
        return damaged_header();
    AUTO(buffer) struct buffer entry_storage = {0};
    AUTO(buffer) struct buffer id_storage = {0};
    struct cursor entries;
    TRY(read_section(file, header->attrs, &entry_storage, &entries));
    while (entries.remaining >= header->attr_entry_size) {
        struct file_section id_section;
        struct cursor attr = cursor_split(&entries, header->attr_entry_size - sizeof id_section);
        cursor_copy(&entries, &id_section, sizeof id_section);
        struct cursor ids;
        TRY(read_section(file, id_section, &id_storage, &ids));
        TRY(description_add_event(description, attr, ids));
    }
    return NULL;
}

static bool has_feature(const struct file_header *header, unsigned feature)
{
    return header->features[feature / 64] >> feature % 64 & 1;
}

/* Ours has a copy of the table after its first note, which outlasts any truncation. 0 if none. */
static uint64_t find_feature_table(struct opened_file file, const struct file_header *header)
{
    struct {
        struct note_header begin;
        struct perf_event_header table;
    } first;
    uint64_t data_end =
        lies_within(file, header->data) ? header->data.offset + header->data.size : file.size;
    bool has_copy = read_at(file, header->data.offset, &first, sizeof first) &&
                    memcmp(first.begin.magic, NOTE_MAGIC, sizeof first.begin.magic) == 0 &&
                    first.table.type == TOOL_FINISHED_INIT;
    if (has_copy &&
        (header->data.size == 0 || data_end + first.table.size > file.size + sizeof first.table))
        return header->data.offset + sizeof first;
    return header->data.size ? data_end : 0;
}

static struct pevkit_error *read_features(struct opened_file file, const struct file_header *header,
                                          struct description *description)
{
    AUTO(buffer) struct buffer storage = {0};
    uint64_t entry = find_feature_table(file, header);
    for (unsigned feature = 0; entry && feature < FEATURE_COUNT; feature++) {
        if (!has_feature(header, feature))
            continue;
        struct file_section section;
        if (!read_at(file, entry, &section, sizeof section) || !lies_within(file, section))
            return notices_add(&description->notices, PEVKIT_NOTICE_INCOMPLETE,
                               "the end of the recording is missing, so its build ids, event "
                               "names or machine may be unknown");
        entry += sizeof section;
        if (!feature_is_used(feature))
            continue;
        struct cursor body;
        TRY(read_section(file, section, &storage, &body));
        TRY(feature_read(description, feature, body));
    }
    return NULL;
}

static struct pevkit_error *read_file_layout(struct container *container, struct opened_file file,
                                             uint64_t header_size, bool in_directory,
                                             struct description *description)
{
    struct file_header header = {0};
    if (header_size < offsetof(struct file_header, features) ||
        !read_at(file, 0, &header, MINIMUM(header_size, sizeof header)))
        return damaged_header();
    /* A file that ends before its first record is truncated like any other. */
    header.data.offset = MINIMUM(header.data.offset, file.size);
    if (has_feature(&header, FEATURE_DIRECTORY) && !in_directory)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_FORMAT, "it is one part of a `perf record --threads` recording"),
            "Name the directory that holds it.");
    TRY(read_events(file, &header, description));
    TRY(read_features(file, &header, description));
    container->is_unfinished = header.data.size == 0;
    container->has_known_size = !container->is_unfinished;
    container->parts.items[0].offset = header.data.offset;
    container->parts.items[0].size =
        container->has_known_size ? header.data.size : file.size - header.data.offset;
    return NULL;
}

static struct pevkit_error *check_start(const struct file_start *start, size_t size)
{
    if (start->magic == bswap_64(FILE_MAGIC))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED, "it was recorded on a %s-endian machine",
                      __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? "little" : "big"),
            "pevkit reads only this machine's byte order. Read it there, or with perf.");
    if (memcmp(start, "PERFFILE", sizeof start->magic) == 0)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED, "it has the format of perf 3.3 and older"),
            "Read it with perf.");
    if (start->magic != FILE_MAGIC)
        return not_a_recording("it is not a recording (it does not start with PERFILE2)");
    return size == sizeof *start ? NULL : damaged_header();
}

static struct pevkit_error *read_start(const struct input_range *part, struct file_start *start,
                                       bool *is_empty)
{
    size_t size = 0;
    for (ssize_t got = 1; got > 0 && size < sizeof *start; size += (size_t)got) {
        char *rest = (char *)start + size;
        got = TEMP_FAILURE_RETRY(part->seekable
                                     ? pread(part->fd, rest, sizeof *start - size, (off_t)size)
                                     : read(part->fd, rest, sizeof *start - size));
        if (got < 0)
            return cannot_open(errno);
    }
    *is_empty = size == 0;
    return *is_empty ? NULL : check_start(start, size);
}

/* The file layout describes its records after them, so one that comes by pipe is saved first. */
static struct pevkit_error *save_pipe(struct input_range *part, const struct file_start *start,
                                      uint64_t *size)
{
    static const char name[] = "a temporary copy";
    AUTO_FCLOSE FILE *temporary = tmpfile();
    AUTO_CLOSE int copy = temporary ? fcntl(fileno(temporary), F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0)
        return error_system(errno, "cannot make %s", name);
    AUTO_FREE char *chunk = malloc(RECORD_BLOCK_SIZE);
    TRY_ALLOC(chunk);
    memcpy(chunk, start, sizeof *start);
    for (ssize_t got = sizeof *start; got != 0;
         got = TEMP_FAILURE_RETRY(read(part->fd, chunk, RECORD_BLOCK_SIZE))) {
        if (got < 0)
            return cannot_open(errno);
        TRY(file_write_all(copy, name, chunk, (size_t)got));
        *size += (uint64_t)got;
    }
    close(part->fd);
    part->fd = take_descriptor(&copy);
    part->seekable = true;
    return NULL;
}

/* Takes over the descriptor. `size` is 0 for a pipe. */
static struct pevkit_error *add_part(struct container *container, int *fd, uint64_t *size)
{
    struct stat status;
    if (fstat(*fd, &status) < 0)
        return cannot_open(errno);
    bool seekable = S_ISREG(status.st_mode);
    *size = seekable ? (uint64_t)status.st_size : 0;
    TRY(vector_push(&container->parts,
                    (struct input_range){
                        .fd = *fd, .seekable = seekable, .size = seekable ? *size : UINT64_MAX}));
    take_descriptor(fd);
    return NULL;
}

static struct pevkit_error *open_first_part(struct container *container, int *fd, bool in_directory,
                                            struct description *description)
{
    uint64_t *size = &description->info.file_size;
    TRY(add_part(container, fd, size));
    struct input_range *part = &container->parts.items[0];
    struct file_start start = {0};
    TRY(read_start(part, &start, &container->is_empty));
    if (container->is_empty) {
        part->size = 0;
        return NULL;
    }
    if (start.header_size == sizeof start) {
        part->offset = sizeof start;
        part->size -= sizeof start;
        return NULL;
    }
    if (!part->seekable)
        TRY(save_pipe(part, &start, size));
    return read_file_layout(container, (struct opened_file){part->fd, *size}, start.header_size,
                            in_directory, description);
}

/* Only regular files, since whoever made the directory chose what is in it. Sets errno. */
static int open_member(int directory, const char *name)
{
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    errno = ENOENT;
    if (!S_ISREG(status.st_mode))
        return -1;
    return openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static struct pevkit_error *open_directory(struct container *container, int directory,
                                           struct description *description)
{
    AUTO_CLOSE int first = open_member(directory, "data");
    if (first < 0)
        return errno == ENOENT ? not_a_recording("it is a directory") : cannot_open(errno);
    TRY(open_first_part(container, &first, true, description));
    for (int i = 0; i <= DIRECTORY_FILE_LIMIT; i++) {
        char name[32];
        snprintf(name, sizeof name, "data.%d", i);
        AUTO_CLOSE int fd = open_member(directory, name);
        if (fd < 0)
            return errno == ENOENT ? NULL : error_system(errno, "cannot open its file %s", name);
        uint64_t size;
        TRY(add_part(container, &fd, &size));
        description->info.file_size += size;
    }
    return error_new(PEVKIT_ERROR_LIMIT, "it has more than the limit of %d files",
                     DIRECTORY_FILE_LIMIT);
}

struct pevkit_error *container_open(struct container *container, const char *path,
                                    struct description *description)
{
    AUTO_CLOSE int fd = text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                              : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return cannot_open(errno);
    if (S_ISDIR(status.st_mode))
        return open_directory(container, fd, description);
    if (S_ISCHR(status.st_mode) && isatty(fd))
        return not_a_recording("it is a terminal");
    return open_first_part(container, &fd, false, description);
}
