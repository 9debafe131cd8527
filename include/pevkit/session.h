/* What is measured, from its launch or attachment to its end. */
#pragma once

#include <pevkit/error.h>
#include <sys/resource.h>
#include <sys/types.h>

struct pevkit_session;

/*
 * With processes, threads or CPUs as well as a command, those are measured for as long as the
 * command runs. `cpus` beside processes, threads or neither follows perf's -C. A target with
 * nothing set is the calling thread.
 */
struct pevkit_target {
    size_t size;
    char *const *command; /* NULL-terminated, found through PATH */
    const pid_t *pids;    /* processes, with all their threads */
    size_t pid_count;
    const pid_t *tids; /* threads alone, without those that they start */
    size_t tid_count;
    bool all_cpus;
    const char *cpus;      /* a list such as "0-3,8" */
    const char *cgroup;    /* a path below the cgroup root */
    bool no_inherit;       /* leave out threads and processes that start later */
    bool stdout_to_stderr; /* for the command */
    uint64_t duration_ns;  /* from the start; 0 for no limit */
};

struct pevkit_command_end {
    int exit_status;     /* 128+N after signal N; 0 with no command, or if `duration_ns` ended it */
    int signal;          /* the signal that killed the command, or 0 */
    uint64_t elapsed_ns; /* from the start to the end of the session */
    struct rusage usage; /* of the command and the children that it waited for */
    uint64_t peak_bytes; /* resident in the largest of those processes; 0 if no command ended */
    bool peak_is_bound;  /* it may be the caller's own, from before the exec: the true peak is no
                            higher */
};

/*
 * Checks the target and prepares to measure it. A command is forked now, with the caller's signal
 * mask, dispositions and limits as they stand, and waits before its exec.
 */
PEVKIT_API struct pevkit_error *pevkit_session_create(const struct pevkit_target *target,
                                                      struct pevkit_session **session);

/* Frees a session. A command that never started is removed; one that did runs on. */
PEVKIT_API void pevkit_session_destroy(struct pevkit_session *session);

/* Returns the pid of the session's command, or 0. */
PEVKIT_API pid_t pevkit_session_command_pid(const struct pevkit_session *session);

/* Lets the command exec, and starts the clock. Open the events first. */
PEVKIT_API struct pevkit_error *pevkit_session_start(struct pevkit_session *session);

/* Returns a descriptor that polls readable when pevkit_session_has_ended() may have changed. */
PEVKIT_API int pevkit_session_fd(const struct pevkit_session *session);

/*
 * Says, without waiting, whether the measurement is over: the command has exited, or else all the
 * attached tasks have, or the duration has passed, or the session was interrupted.
 */
PEVKIT_API bool pevkit_session_has_ended(struct pevkit_session *session);

/*
 * Passes on a signal that asked the caller to stop. With a command, `signal` is sent to it (0 when
 * it has it already, as after Ctrl-C) and the session ends when the command does. Without one, the
 * session ends now. Safe in a signal handler and from any thread.
 */
PEVKIT_API void pevkit_session_interrupt(struct pevkit_session *session, int signal);

/*
 * Ends the session now and stops waiting for the command, which runs on. The exit status will be
 * that of `signal`. Safe in a signal handler and from any thread.
 */
PEVKIT_API void pevkit_session_abandon(struct pevkit_session *session, int signal);

/*
 * Waits for the session to end and collects the command, which gets SIGTERM if it has outlasted
 * the duration.
 */
PEVKIT_API struct pevkit_error *pevkit_session_finish(struct pevkit_session *session,
                                                      struct pevkit_command_end *end);

#define PEVKIT_THREAD_NAME_SIZE 64

/* Gives a running thread's name, which may hold any bytes. Returns false if there is no such
 * thread. */
PEVKIT_API bool pevkit_thread_name(pid_t tid, char name[PEVKIT_THREAD_NAME_SIZE]);
