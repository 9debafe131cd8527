#include "kernel/task_traits.h"

#include "base/file.h"

enum {
    LARGEST_FILE = 1 << 20
};

static void read_task_file(pid_t tid, const char *name, struct buffer *contents)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", tid, name);
    if (error_discard(file_read(path, LARGEST_FILE, contents)))
        contents->size = 0;
}

uint64_t task_auxiliary_value(pid_t tid, uint64_t type)
{
    AUTO(buffer) struct buffer contents = {0};
    read_task_file(tid, "auxv", &contents);
    uint64_t pair[2];
    for (size_t offset = 0; offset + sizeof pair <= contents.size; offset += sizeof pair) {
        memcpy(pair, contents.bytes + offset, sizeof pair);
        if (pair[0] == type)
            return pair[1];
    }
    return 0;
}

static uint64_t mask_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 16) : 0;
}

struct task_signals task_read_signals(pid_t tid)
{
    AUTO(buffer) struct buffer contents = {0};
    read_task_file(tid, "status", &contents);
    const char *text = buffer_text(&contents);
    return (struct task_signals){mask_after(text, "\nSigBlk:"), mask_after(text, "\nSigCgt:")};
}
