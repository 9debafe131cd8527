#include "base/file.h"

#include "base/text.h"
#include <ctype.h>
#include <fcntl.h>
#include <ftw.h>

enum {
    READ_SIZE = 16 * 1024
};

struct pevkit_error *file_read_descriptor(int fd, const char *name, size_t limit,
                                          struct buffer *contents)
{
    size_t start = contents->size;
    while (buffer_reserve(contents, READ_SIZE)) {
        ssize_t got = TEMP_FAILURE_RETRY(
            read(fd, contents->bytes + contents->size, contents->capacity - contents->size));
        if (got < 0)
            return error_system(errno, "cannot read '%s'", name);
        if (got == 0)
            break;
        contents->size += (size_t)got;
        if (contents->size - start > limit)
            return error_new(PEVKIT_ERROR_LIMIT, "'%s' is larger than the limit of %s", name,
                             text_of_bytes(limit).text);
    }
    return buffer_status(contents);
}

struct pevkit_error *file_read(const char *path, size_t limit, struct buffer *contents)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(errno, "cannot open '%s'", path);
    return file_read_descriptor(fd, path, limit, contents);
}

bool file_read_short(char *text, size_t size, const char *path_format, ...)
{
    AUTO_FREE char *path = TEXT_FORMAT_ARGUMENTS(path_format);
    AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, text, size - 1));
    if (length < 0)
        return false;
    while (length > 0 && isspace((uint8_t)text[length - 1]))
        length--;
    text[length] = 0;
    return true;
}

struct pevkit_error *file_write_all(int fd, const char *name, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0)
            return error_system(errno, "cannot write '%s'", name);
        done += (size_t)written;
    }
    return NULL;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    const int open_folders = 8;
    nftw(path, remove_entry, open_folders, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
