#include "session/attach.h"

#include "base/clock.h"
#include "session/inheritance_probe.h"

#define PAUSE_NS (200 * NS_PER_US)
#define LONGEST_CLONE_NS (500 * NS_PER_US) /* in CPU time */
#define SETTLE_LIMIT_NS (50 * NS_PER_MS)
#define PROBE_LIMIT_NS (3 * NS_PER_SECOND)

static void pause_briefly(struct inheritance_probe *probe)
{
    struct timespec length = clock_timespec(PAUSE_NS);
    nanosleep(&length, NULL);
    if (probe)
        inheritance_probe_update(probe);
}

static struct pevkit_error *list_threads(const struct target *target, struct task_ids *tids)
{
    tids->list.count = 0;
    vector_for_each(pid, &target->pids.list)
        TRY(task_list_threads(*pid, tids));
    return NULL;
}

static bool is_busy(pid_t tid, uint64_t *run_time)
{
    struct task_status status;
    return tid != gettid() && task_read_status(tid, &status) && strchr("RD", status.state) &&
           task_read_run_time(tid, run_time);
}

/*
 * A new thread copies its creator's events some time before /proc lists it. This waits until no
 * thread can still be in a clone that it began before we opened its events.
 */
static struct pevkit_error *let_clones_finish(const struct task_ids *opened,
                                              struct inheritance_probe *probe)
{
    struct busy_thread {
        pid_t tid;
        uint64_t run_time;
    };
    AUTO_VECTOR VECTOR(struct busy_thread) busy = {0};
    uint64_t run_time;
    vector_for_each(tid, &opened->list)
        if (is_busy(*tid, &run_time))
            TRY(vector_push(&busy, (struct busy_thread){*tid, run_time}));
    uint64_t deadline = clock_now_ns() + SETTLE_LIMIT_NS;
    vector_for_each(thread, &busy)
        while (clock_now_ns() < deadline && is_busy(thread->tid, &run_time) &&
               run_time - thread->run_time < LONGEST_CLONE_NS)
            pause_briefly(probe);
    return NULL;
}

static struct pevkit_error *open_listed(const struct attachment *attachment, struct task_ids *tids)
{
    TRY(list_threads(attachment->target, tids));
    vector_for_each(tid, &tids->list)
        TRY(attachment->open_thread(attachment->context, *tid));
    return NULL;
}

/* Enough when no thread starts meanwhile, as is usual. */
static struct pevkit_error *attach_plainly(const struct attachment *attachment, bool *exact)
{
    AUTO(task_ids) struct task_ids opened = {0};
    AUTO(task_ids) struct task_ids now = {0};
    TRY(open_listed(attachment, &opened));
    *exact = true;
    if (!attachment->target->inherit)
        return NULL;
    TRY(let_clones_finish(&opened, NULL));
    TRY(list_threads(attachment->target, &now));
    vector_for_each(tid, &now.list)
        *exact &= task_ids_contain(&opened, *tid);
    return NULL;
}

/* One try at attaching with a probe. */
struct attempt {
    const struct attachment *attachment;
    struct inheritance_probe *probe;
    struct task_ids opened;
    uint64_t deadline;
    uint64_t grace_ns; /* how long a thread with only some of the events has to exit */
    bool spoiled;      /* it has to be undone */
};

static void attempt_deinit(struct attempt *attempt)
{
    inheritance_probe_destroy(attempt->probe);
    task_ids_deinit(&attempt->opened);
}

DEFINE_AUTO_VALUE(attempt)

static struct pevkit_error *open_marked(struct attempt *attempt, const struct task_ids *tids)
{
    vector_for_each(tid, &tids->list) {
        inheritance_probe_mark(attempt->probe, *tid, INHERITED_SOME);
        TRY(attempt->attachment->open_thread(attempt->attachment->context, *tid));
        inheritance_probe_mark(attempt->probe, *tid, INHERITED_ALL);
        inheritance_probe_update(attempt->probe);
    }
    TRY(task_ids_add(&attempt->opened, tids->list.items, tids->list.count));
    return let_clones_finish(tids, attempt->probe);
}

/* Waits until the thread has run, since only then does it show what it has. */
static enum inheritance judge_thread(struct attempt *attempt, pid_t tid)
{
    uint64_t grace_end = clock_now_ns() + attempt->grace_ns;
    while (inheritance_probe_result(attempt->probe, tid) != INHERITED_ALL) {
        uint64_t run_time;
        bool has_run = task_read_run_time(tid, &run_time) && run_time > 0;
        bool has_exited = task_has_exited(tid, false);
        inheritance_probe_update(attempt->probe);
        enum inheritance result = inheritance_probe_result(attempt->probe, tid);
        if (result == INHERITED_ALL)
            break;
        if (has_exited || (has_run && result == INHERITED_NONE))
            return INHERITED_NONE;
        uint64_t now = clock_now_ns();
        if (now > attempt->deadline || (has_run && now > grace_end))
            return INHERITED_SOME;
        pause_briefly(NULL);
    }
    return INHERITED_ALL;
}

/* A bare thread that has exited counts too: it may have started another since the listing. */
static struct pevkit_error *find_bare_threads(struct attempt *attempt, struct task_ids *bare)
{
    TRY(list_threads(attempt->attachment->target, bare));
    size_t kept = 0;
    vector_for_each(tid, &bare->list) {
        if (attempt->spoiled || task_ids_contain(&attempt->opened, *tid))
            continue;
        enum inheritance result = judge_thread(attempt, *tid);
        if (result == INHERITED_NONE)
            bare->list.items[kept++] = *tid;
        attempt->spoiled = result == INHERITED_SOME;
    }
    bare->list.count = kept;
    attempt->spoiled |=
        !inheritance_probe_is_reliable(attempt->probe) || clock_now_ns() > attempt->deadline;
    return NULL;
}

static struct pevkit_error *attach_with_probe(struct attempt *attempt)
{
    AUTO(task_ids) struct task_ids bare = {0};
    TRY(list_threads(attempt->attachment->target, &bare));
    while (bare.list.count && !attempt->spoiled) {
        TRY(open_marked(attempt, &bare));
        TRY(find_bare_threads(attempt, &bare));
    }
    return NULL;
}

struct pevkit_error *attach_to_processes(const struct attachment *attachment)
{
    bool exact;
    TRY(attach_plainly(attachment, &exact));
    uint64_t deadline = clock_now_ns() + PROBE_LIMIT_NS;
    for (uint64_t grace_ns = NS_PER_MS; !exact && clock_now_ns() < deadline;
         grace_ns = MINIMUM(2 * grace_ns, SETTLE_LIMIT_NS)) {
        attachment->close_threads(attachment->context);
        AUTO(attempt)
        struct attempt attempt = {attachment, .deadline = deadline, .grace_ns = grace_ns};
        /* The probe needs descriptors and locked memory that the events alone do not. */
        if (error_discard(
                inheritance_probe_create(&attachment->target->online_cpus, &attempt.probe)) ||
            error_discard(attach_with_probe(&attempt)))
            break;
        exact = !attempt.spoiled;
    }
    if (exact)
        return NULL;
    attachment->close_threads(attachment->context);
    TRY(attach_plainly(attachment, &exact));
    return exact ? NULL
                 : notices_add(attachment->notices, PEVKIT_NOTICE_INCOMPLETE,
                               "threads that started during the attach may not be measured");
}
