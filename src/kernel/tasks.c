#include "kernel/tasks.h"

#include "base/file.h"
#include "base/number.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/syscall.h>

enum {
    PIDFD_OF_THREAD = O_EXCL, /* Linux 6.9's PIDFD_THREAD */
    PATH_SIZE = 64
};

void task_ids_deinit(struct task_ids *ids)
{
    vector_deinit(&ids->list);
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

static void sort_without_repeats(struct task_ids *ids)
{
    vector_sort(&ids->list, compare_ids);
    size_t kept = 0;
    vector_for_each(id, &ids->list)
        if (kept == 0 || *id != ids->list.items[kept - 1])
            ids->list.items[kept++] = *id;
    ids->list.count = kept;
}

struct pevkit_error *task_ids_add(struct task_ids *ids, const pid_t *more, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(vector_push(&ids->list, more[i]));
    sort_without_repeats(ids);
    return NULL;
}

bool task_ids_contain(const struct task_ids *ids, pid_t id)
{
    return ids->list.count &&
           bsearch(&id, ids->list.items, ids->list.count, sizeof id, compare_ids);
}

static struct pevkit_error *add_numbered_entries(const char *path, struct task_ids *ids)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno == ENOENT || errno == ESRCH ? NULL
                                                 : error_system(errno, "cannot open '%s'", path);
    struct pevkit_error *error = NULL;
    for (const struct dirent *entry; !error && (entry = readdir(folder));) {
        uint64_t id;
        if (number_parse(entry->d_name, &id))
            error = vector_push(&ids->list, (pid_t)id);
    }
    closedir(folder);
    sort_without_repeats(ids);
    return error;
}

struct pevkit_error *task_list_processes(struct task_ids *pids)
{
    return add_numbered_entries("/proc", pids);
}

struct pevkit_error *task_list_threads(pid_t pid, struct task_ids *tids)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    /* The kernel skips live threads when the one that it has just listed exits. */
    TRY(add_numbered_entries(path, tids));
    return add_numbered_entries(path, tids);
}

struct pevkit_error *task_list_family(pid_t pid, struct task_ids *pids)
{
    AUTO_VECTOR VECTOR(pid_t) family = {0};
    TRY(vector_push(&family, pid));
    for (size_t i = 0; i < family.count; i++) {
        AUTO(task_ids) struct task_ids threads = {0};
        TRY(task_list_threads(family.items[i], &threads));
        vector_for_each(tid, &threads.list) {
            char path[PATH_SIZE];
            snprintf(path, sizeof path, "/proc/%d/task/%d/children", *tid, *tid);
            AUTO(buffer) struct buffer children = {0};
            if (error_discard(file_read(path, SIZE_MAX, &children)))
                continue;
            char *rest = (char *)buffer_text(&children);
            for (long child; (child = strtol(rest, &rest, 10)) > 0;)
                TRY(vector_push(&family, (pid_t)child));
        }
    }
    return task_ids_add(pids, family.items, family.count);
}

bool task_read_status(pid_t tid, struct task_status *status)
{
    enum {
        FIELDS_FROM_STATE_TO_THREAD_COUNT = 17
    };
    char text[1024];
    if (!file_read_short(text, sizeof text, "/proc/%d/task/%d/stat", tid, tid))
        return false;
    /* The name may hold any character, so only the last bracket ends it. */
    const char *name = strchr(text, '(');
    const char *name_end = strrchr(text, ')');
    if (!name || !name_end || !name_end[1])
        return false;
    snprintf(status->name, sizeof status->name, "%.*s", (int)(name_end - name - 1), name + 1);
    const char *field = name_end + 2;
    status->state = *field;
    for (int i = 0; field && i < FIELDS_FROM_STATE_TO_THREAD_COUNT; i++)
        field = strchr(field + 1, ' ');
    status->thread_count = field ? strtol(field, NULL, 10) : 0;
    return true;
}

bool task_read_process(pid_t tid, pid_t *pid)
{
    static const char label[] = "\nTgid:";
    char text[512];
    const char *line =
        file_read_short(text, sizeof text, "/proc/%d/status", tid) ? strstr(text, label) : NULL;
    *pid = line ? (pid_t)strtol(line + strlen(label), NULL, 10) : 0;
    return *pid > 0;
}

bool task_read_run_time(pid_t tid, uint64_t *nanoseconds)
{
    char text[96];
    if (!file_read_short(text, sizeof text, "/proc/%d/task/%d/schedstat", tid, tid))
        return false;
    *nanoseconds = strtoull(text, NULL, 10);
    return true;
}

bool task_has_exited(pid_t id, bool whole_process)
{
    struct task_status status;
    if (!task_read_status(id, &status))
        return errno == ENOENT || errno == ESRCH;
    return (status.state == 'Z' || status.state == 'X') &&
           (!whole_process || status.thread_count <= 1);
}

int task_open_exit_descriptor(pid_t id, bool whole_process)
{
    /* A main thread's descriptor stays silent until the other threads have exited too. */
    pid_t pid;
    if (!whole_process && (!task_read_process(id, &pid) || pid == id))
        return -1;
    return (int)syscall(SYS_pidfd_open, id, whole_process ? 0 : PIDFD_OF_THREAD);
}
