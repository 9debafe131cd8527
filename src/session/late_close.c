#include "session/late_close.h"

#include "base/text.h"
#include "session/event_list.h"
#include <fcntl.h>
#include <sys/wait.h>

enum {
    MOST_KEPT = 64
};

struct kept {
    int fds[MOST_KEPT];
    size_t count;
};

static int compare_descriptors(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

/* Only the scheduler's: a probe of our own must be closed before it can be removed. */
static void find_slow_descriptors(const struct pevkit_event_list *list, struct kept *kept)
{
    vector_for_each(event, &list->events) {
        const struct placed_event *placed = &(*event)->placed;
        const char *system = placed->spec.tracepoint_system;
        if (system && text_equal(system, "sched") && placed->descriptors.count &&
            kept->count < MOST_KEPT - 1)
            kept->fds[kept->count++] = placed->descriptors.items[0].fd;
    }
}

/* In a forked child, so only system calls. */
static _Noreturn void hold_until_released(const struct kept *kept, int release)
{
    unsigned next = 0;
    for (size_t i = 0; i < kept->count; next = (unsigned)kept->fds[i++] + 1)
        if ((unsigned)kept->fds[i] > next && close_range(next, (unsigned)kept->fds[i] - 1, 0) != 0)
            _exit(0);
    if (close_range(next, ~0U, 0) == 0 && chdir("/") == 0 && fork() == 0)
        TEMP_FAILURE_RETRY(read(release, &(char){0}, 1));
    _exit(0);
}

void event_list_destroy_without_waiting(struct pevkit_event_list *list)
{
    struct kept kept = {0};
    if (list)
        find_slow_descriptors(list, &kept);
    int release[2] = {-1, -1};
    if (kept.count && pipe2(release, O_CLOEXEC) == 0) {
        kept.fds[kept.count++] = release[0];
        qsort(kept.fds, kept.count, sizeof *kept.fds, compare_descriptors);
        pid_t child = fork();
        if (child == 0)
            hold_until_released(&kept, release[0]);
        if (child > 0)
            TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    pevkit_event_list_destroy(list);
    close_and_forget(&release[0]);
    close_and_forget(&release[1]);
}
