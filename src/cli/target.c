#include "cli/target.h"

#include "base/clock.h"
#include <signal.h>

enum {
    SIGNALS_TO_ABANDON = 3, /* timeout(1) alone sends two */
    KEYSTROKE_MEMORY_SECONDS = 3
};

static struct pevkit_target chosen;
static struct id_list pids;
static struct id_list tids;

const struct option_group target_options = {
    "Target",
    OPTIONS(
        OPTION('p', "pid", "PID,...", store_id_list, &pids, "running processes, with all threads"),
        OPTION('t', "tid", "TID,...", store_id_list, &tids, "only these running threads"),
        FLAG('a', "all-cpus", &chosen.all_cpus, "the whole system"),
        OPTION('C', "cpu", "CPUS", store_text, &chosen.cpus, "only these CPUs, as in 0-3,8"),
        OPTION('G', "cgroup", "CGROUP", store_text, &chosen.cgroup, "the tasks of this cgroup"),
        FLAG('i', "no-inherit", &chosen.no_inherit, "leave out threads and children started later"),
        OPTION(0, "duration", "TIME", store_seconds, &chosen.duration_ns,
               "stop after this long, as in 10 or 200ms")),
};

struct pevkit_error *target_from_options(char **command, struct pevkit_target *target)
{
    *target = chosen;
    target->size = sizeof *target;
    target->command = command[0] ? command : NULL;
    target->pids = pids.list.items;
    target->pid_count = pids.list.count;
    target->tids = tids.list.items;
    target->tid_count = tids.list.count;
    if (target->command || target->pid_count || target->tid_count || target->all_cpus ||
        target->cpus || target->cgroup)
        return NULL;
    return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "there is nothing to measure"),
                             "Give a command after --, or -p PID, -t TID, -a, -C CPUS or "
                             "-G CGROUP.");
}

static struct pevkit_session *current_session;
static struct sigaction original_actions[NSIG];
static volatile sig_atomic_t last_signal;
static int signal_count;
static uint64_t last_signal_ns;

/* The terminal signals its whole foreground group, but a hang-up only the session's leader. */
static bool command_has_it_too(int signal, pid_t command)
{
    return getpgid(command) == getpgrp() && !(signal == SIGHUP && getsid(0) == getpid());
}

/* An interactive command may take Ctrl-C all day; only a quick run of them is meant for us. */
static int count_signal(bool from_terminal)
{
    uint64_t now = clock_now_ns();
    if (from_terminal && now - last_signal_ns > KEYSTROKE_MEMORY_SECONDS * NS_PER_SECOND)
        signal_count = 0;
    last_signal_ns = now;
    return ++signal_count;
}

static void pass_signal_on(int signal, bool from_terminal)
{
    static const char leaving[] = "pevkit: the command has not ended; leaving it to run\n";
    pid_t command = pevkit_session_command_pid(current_session);
    last_signal = signal;
    int count = count_signal(from_terminal);
    if (count > SIGNALS_TO_ABANDON) {
        sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(signal);
    } else if (count == SIGNALS_TO_ABANDON && command) {
        pevkit_session_abandon(current_session, signal);
        TEMP_FAILURE_RETRY(write(STDERR_FILENO, leaving, sizeof leaving - 1));
    } else if (from_terminal && command_has_it_too(signal, command)) {
        pevkit_session_interrupt(current_session, 0);
    } else {
        /* A script's background job, and so our command, starts with SIGINT ignored. */
        bool ignored = original_actions[signal].sa_handler == SIG_IGN;
        pevkit_session_interrupt(current_session, ignored ? SIGTERM : signal);
    }
}

static void on_signal(int signal, siginfo_t *details, void *context)
{
    (void)context;
    int saved_errno = errno;
    bool from_terminal = details->si_code == SI_KERNEL;
    if (!from_terminal || original_actions[signal].sa_handler != SIG_IGN)
        pass_signal_on(signal, from_terminal);
    errno = saved_errno;
}

static const int changed_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ, SIGCHLD};

static struct sigaction action_for(int signal)
{
    /* A failed write must be an error that we report, and nohup must keep working. */
    if (signal == SIGPIPE || signal == SIGXFSZ ||
        (signal == SIGHUP && original_actions[signal].sa_handler == SIG_IGN))
        return (struct sigaction){.sa_handler = SIG_IGN};
    /* If it stayed ignored, the kernel would discard the command's exit status. */
    if (signal == SIGCHLD)
        return (struct sigaction){.sa_handler = SIG_DFL};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    return action;
}

void signals_pass_to(struct pevkit_session *session)
{
    current_session = session;
    signal_count = 0;
    for (size_t i = 0; i < COUNT_OF(changed_signals); i++) {
        int signal = changed_signals[i];
        sigaction(signal, NULL, &original_actions[signal]);
        struct sigaction action = action_for(signal);
        sigaction(signal, &action, NULL);
    }
}

void signals_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(changed_signals); i++)
        sigaction(changed_signals[i], &original_actions[changed_signals[i]], NULL);
}

struct pevkit_error *interruptible_session_init(struct interruptible_session *holder,
                                                const struct pevkit_target *target)
{
    /* The fork comes first, so that the command gets the dispositions that we were given. */
    TRY(pevkit_session_create(target, &holder->session));
    signals_pass_to(holder->session);
    return NULL;
}

void interruptible_session_deinit(struct interruptible_session *holder)
{
    if (!holder->session)
        return;
    signals_restore();
    pevkit_session_destroy(TAKE(holder->session));
}

int interruptible_session_signal(void)
{
    return last_signal;
}

struct pevkit_error *unless_interrupted(struct pevkit_error *error)
{
    if (!last_signal)
        return error;
    pevkit_error_destroy(error);
    return error_system(EINTR, "the measurement did not begin");
}
