#include "audit/probes.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* An event that is still open after so many calls is kept, which bounds the slowdown. */
    LONGEST_PROBE_IN_CALLS = 2000
};

/* Using one event of a group uses them all. */
static struct logged_open *group_of(struct logged_open *entry)
{
    return entry->open.leader ? (struct logged_open *)entry->open.leader : entry;
}

static void mark_used(struct probe_finder *finder, struct logged_open *entry)
{
    struct logged_open *group = group_of(entry);
    finder->undecided_count -= group->undecided_count;
    group->undecided_count = 0;
    group->is_used = true;
}

void probe_finder_keep_all(struct probe_finder *finder)
{
    hash_map_for_each(slot, &finder->by_descriptor)
        mark_used(finder, slot->pointer);
    hash_map_deinit(&finder->by_descriptor);
    *finder = (struct probe_finder){0};
}

static void note_use(struct probe_finder *finder, uint64_t fd)
{
    struct logged_open *entry = hash_map_find_pointer(&finder->by_descriptor, (uint32_t)fd);
    if (entry)
        mark_used(finder, entry);
}

static void note_close(struct probe_finder *finder, uint64_t fd)
{
    struct logged_open *entry = hash_map_find_pointer(&finder->by_descriptor, (uint32_t)fd);
    hash_map_remove(&finder->by_descriptor, (uint32_t)fd);
    if (!entry || group_of(entry)->is_used)
        return;
    entry->open.is_probe = true;
    group_of(entry)->undecided_count--;
    finder->undecided_count--;
}

static void note_close_range(struct probe_finder *finder, uint32_t first, uint32_t last)
{
    uint64_t highest = 0;
    hash_map_for_each(slot, &finder->by_descriptor)
        highest = MAXIMUM(highest, slot->key);
    for (uint64_t fd = first; fd <= MINIMUM(highest, last); fd++)
        note_close(finder, fd);
}

/*
 * A measuring tool writes one byte to let its command exec, which enables these. Following the tool
 * any further would make it late: perf stat then loses a short command's exit status.
 */
static void note_go_ahead(struct probe_finder *finder)
{
    hash_map_for_each(slot, &finder->by_descriptor) {
        struct logged_open *entry = slot->pointer;
        const struct pevkit_open_attempt *call = &entry->open.call;
        if (call->attr && call->attr->enable_on_exec && call->pid > 0)
            mark_used(finder, entry);
    }
}

struct pevkit_error *probe_finder_note_open(struct probe_finder *finder, struct logged_open *entry)
{
    const struct pevkit_audited_open *open = &entry->open;
    finder->calls_left = LONGEST_PROBE_IN_CALLS;
    if (open->fd < 0 || group_of(entry)->is_used)
        return NULL;
    TRY(hash_map_put_pointer(&finder->by_descriptor, (uint32_t)open->fd, entry));
    group_of(entry)->undecided_count++;
    finder->undecided_count++;
    /* Such an event does its work without any further call. */
    if (open->call.attr && open->call.attr->sigtrap && !open->call.attr->disabled)
        mark_used(finder, entry);
    return NULL;
}

void probe_finder_note_call(struct probe_finder *finder, const struct __ptrace_syscall_info *call)
{
    const __typeof__(call->entry.args[0]) *arguments = call->entry.args;
    switch (call->entry.nr) {
    case SYS_close:
        note_close(finder, arguments[0]);
        break;
    case SYS_close_range:
        if (!arguments[2])
            note_close_range(finder, (uint32_t)arguments[0], (uint32_t)arguments[1]);
        break;
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        note_use(finder, arguments[0]);
        note_close(finder, arguments[1]);
        break;
    case SYS_ioctl:
        if ((uint32_t)arguments[1] == PERF_EVENT_IOC_SET_OUTPUT)
            note_use(finder, arguments[2]);
        note_use(finder, arguments[0]);
        break;
    case SYS_fcntl:
        if (arguments[1] != F_GETFD && arguments[1] != F_SETFD)
            note_use(finder, arguments[0]);
        break;
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_dup:
        note_use(finder, arguments[0]);
        break;
    case SYS_write:
        if (arguments[0] > STDERR_FILENO && arguments[2] == 1)
            note_go_ahead(finder);
        break;
    case SYS_mmap:
        if (!(arguments[3] & MAP_ANONYMOUS))
            note_use(finder, arguments[4]);
        break;
    case SYS_prctl:
        if (arguments[0] == PR_TASK_PERF_EVENTS_ENABLE)
            probe_finder_keep_all(finder);
        break;
    /* These name descriptors where we do not look. */
    case SYS_bpf:
    case SYS_sendmsg:
    case SYS_io_uring_enter:
        probe_finder_keep_all(finder);
        break;
    default:
        break;
    }
    if (finder->calls_left <= 1)
        probe_finder_keep_all(finder);
    else
        finder->calls_left--;
}
