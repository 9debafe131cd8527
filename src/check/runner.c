/* Gives each check a process group and a time limit, and clears away whatever it leaves. */
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "check/kit/verdict.h"
#include "kernel/scratch_cgroup.h"
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    MOST_JOBS = 64
};

/* How long a killed check may take to go, before we leave it stuck in the kernel. */
#define GRACE_NS (5 * NS_PER_SECOND)

struct job {
    struct check_result *result; /* NULL while the place is free */
    pid_t pid;
    uint64_t started;
    uint64_t deadline;
    bool killed;
    struct verdict verdict;
};

struct runner {
    struct job *jobs; /* in memory shared with the checks */
    size_t capacity;
    size_t running;
    uint64_t time_limit_ns;
    sigset_t awaited;
    int ending_signal;
};

static struct pevkit_error *start_job(struct runner *runner, struct check_result *result)
{
    struct job *job = runner->jobs;
    while (job->result)
        job++;
    uint64_t now = clock_now_ns();
    *job = (struct job){.started = now, .deadline = now + runner->time_limit_ns};
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid < 0)
        return error_system(errno, "cannot start the check '%s'", result->check->id);
    if (pid == 0) {
        setpgid(0, 0);
        die_with(parent);
        verdict_reach(result->check, &job->verdict);
    }
    setpgid(pid, pid);
    job->pid = pid;
    job->result = result;
    runner->running++;
    return NULL;
}

/* Gives `failure` as the verdict, unless the check reached one. */
static void kill_job(struct job *job, const char *failure)
{
    kill(-job->pid, SIGKILL);
    job->killed = true;
    job->deadline = clock_now_ns() + GRACE_NS;
    if (__atomic_exchange_n(&job->verdict.reached, true, __ATOMIC_SEQ_CST))
        return;
    job->verdict.status = CHECK_FAIL;
    snprintf(job->verdict.detail, sizeof job->verdict.detail, "%s", failure);
}

static void finish_job(struct runner *runner, struct job *job)
{
    if (job->verdict.made_cgroup)
        scratch_cgroup_remove(job->pid);
    if (*job->verdict.made_folder)
        file_remove_tree(job->verdict.made_folder);
    struct check_result *result = TAKE(job->result);
    enum check_status status = job->verdict.status;
    if (result->runs[status]++ == 0 && status >= result->status) {
        result->status = status;
        memcpy(result->detail, job->verdict.detail, sizeof result->detail - 1);
    }
    result->elapsed_ns += clock_now_ns() - job->started;
    runner->running--;
}

static void kill_if_over(struct runner *runner, struct job *job)
{
    char failure[96];
    siginfo_t end = {0};
    /* Not reaped yet, so that the group's id cannot pass to a stranger before the kill. */
    waitid(P_PID, (id_t)job->pid, &end, WEXITED | WNOHANG | WNOWAIT);
    if (end.si_pid && end.si_code == CLD_EXITED)
        snprintf(failure, sizeof failure, "exited with %d before its verdict", end.si_status);
    else if (end.si_pid)
        snprintf(failure, sizeof failure, "killed by a signal: %s", strsignal(end.si_status));
    else if (runner->ending_signal || clock_now_ns() >= job->deadline)
        snprintf(failure, sizeof failure, "timed out: expected an end within %s, observed none",
                 text_of_duration(runner->time_limit_ns).text);
    else
        return;
    kill_job(job, failure);
}

static void tend_job(struct runner *runner, struct job *job)
{
    if (!job->killed)
        kill_if_over(runner, job);
    if (!job->killed)
        return;
    pid_t reaped;
    while ((reaped = waitpid(-job->pid, NULL, WNOHANG | __WALL)) > 0)
        continue;
    if (reaped == 0 && clock_now_ns() < job->deadline)
        return;
    if (reaped == 0) {
        job->verdict.status = CHECK_FAIL;
        snprintf(job->verdict.detail, sizeof job->verdict.detail,
                 "timed out: process group %d is stuck in the kernel", job->pid);
    }
    finish_job(runner, job);
}

static void wait_until_at_most(struct runner *runner, size_t running)
{
    while (runner->running > running) {
        uint64_t deadline = UINT64_MAX;
        for (size_t i = 0; i < runner->capacity; i++)
            if (runner->jobs[i].result)
                deadline = MINIMUM(deadline, runner->jobs[i].deadline);
        uint64_t now = clock_now_ns();
        struct timespec wait = clock_timespec(deadline > now ? deadline - now : 0);
        int received = sigtimedwait(&runner->awaited, NULL, &wait);
        if (received > 0 && received != SIGCHLD)
            runner->ending_signal = received;
        for (size_t i = 0; i < runner->capacity; i++)
            if (runner->jobs[i].result)
                tend_job(runner, &runner->jobs[i]);
    }
}

static struct pevkit_error *run_some(struct runner *runner, struct check_results *results,
                                     bool alone)
{
    struct pevkit_error *error = NULL;
    vector_for_each(result, &results->list) {
        if (result->check->alone != alone || error || runner->ending_signal)
            continue;
        error = start_job(runner, result);
        wait_until_at_most(runner, alone ? 0 : runner->capacity - 1);
    }
    wait_until_at_most(runner, 0);
    return error;
}

static void choose_awaited_signals(sigset_t *awaited)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigemptyset(awaited);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(awaited, endings[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigaddset(awaited, SIGCHLD);
}

struct pevkit_error *check_run(struct check_results *results, size_t jobs, uint64_t time_limit_ns)
{
    struct runner runner = {.capacity = MINIMUM(jobs, MOST_JOBS),
                            .time_limit_ns = MINIMUM(time_limit_ns, UINT64_MAX / 4)};
    size_t size = runner.capacity * sizeof *runner.jobs;
    runner.jobs = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (runner.jobs == MAP_FAILED)
        return error_no_memory();
    /* A check's orphans come to us, so that we can wait until they have gone. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    sigset_t before;
    choose_awaited_signals(&runner.awaited);
    sigprocmask(SIG_BLOCK, &runner.awaited, &before);
    struct pevkit_error *error = run_some(&runner, results, false);
    if (!error)
        error = run_some(&runner, results, true);
    munmap(runner.jobs, size);
    if (runner.ending_signal) {
        sigdelset(&before, runner.ending_signal);
        raise(runner.ending_signal);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}
