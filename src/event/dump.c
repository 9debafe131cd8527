#include "event/dump.h"

#include "base/file.h"
#include "base/text.h"
#include <fcntl.h>
#include <inttypes.h>

static void append_section(struct buffer *text, const char *name,
                           const struct pevkit_open_attempt *call, int fd)
{
    buffer_append_format(text, "[%s]\nfd=%d\ngroup_fd=%d\ncpu=%d\npid=%d\nflags=%lu\n", name, fd,
                         call->group_fd, call->cpu, call->pid, call->flags);
    const char *key;
    uint64_t value;
    for (size_t i = 0; (key = pevkit_attr_field(call->attr, i, &value)); i++)
        buffer_append_format(text, "%s=%" PRIu64 "\n", key, value);
}

struct pevkit_error *dump_write(const char *folder, const struct pevkit_open_attempt *call, int fd,
                                uint64_t repeat)
{
    AUTO(buffer) struct buffer name = {0};
    buffer_append_format(&name, "event-%u-%" PRIu64 "-%d", call->attr->type,
                         (uint64_t)call->attr->config, fd);
    if (repeat)
        buffer_append_format(&name, ".%" PRIu64, repeat);
    AUTO(buffer) struct buffer text = {0};
    append_section(&text, buffer_text(&name), call, fd);
    AUTO_FREE char *path = text_format("%s/%s", folder, buffer_text(&name));
    TRY_ALLOC(path && !name.failed && !text.failed);
    /* The names can be foreseen, so never write through a link that somebody has left. */
    unlink(path);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return error_system(errno, "cannot create '%s'", path);
    return file_write_all(file, path, text.bytes, text.size);
}
