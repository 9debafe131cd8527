/*
 * Follows every thread of a session's command or attached processes under ptrace, on a thread of
 * its own. Signals, job control, exec and exit pass through unless the client steps in. Attaching
 * stops nothing, and the death of this process only detaches, unless tracer_tie() says otherwise.
 */
#pragma once

#include "base/vector.h"
#include "kernel/tracee.h"
#include <pevkit/session.h>

struct tracer;

struct traced_process {
    pid_t pid;
    VECTOR(struct traced_thread *) threads;
    bool leaving;
    void *state; /* the client's */
};

struct traced_thread {
    pid_t tid;
    struct traced_process *process;
    struct tracee_stop stop; /* its latest; set `stop.signal` to 0 to keep a signal from it */
    enum tracee_pace pace;   /* how it is resumed; a new thread takes its creator's */
    bool is_stopped;         /* so that the calls of kernel/tracee.h work on it */
    bool held;               /* if the client sets this, it stays stopped until tracer_resume() */
    bool tied;
    uint64_t clone_count; /* such a stop gives no TRACER_STOPPED, yet uses up an interruption */
    bool is_bystander;    /* outside the target, and followed only for `whole_processes` */
    bool awaits_exec;     /* it is the command, and still runs our own code */
    void *state;          /* the client's */
};

enum tracer_event_kind {
    TRACER_NEW,      /* stopped, as is `creator`; or running, without one, if it was seized */
    TRACER_ATTACHED, /* every first thread has had its TRACER_NEW; there is no `thread` */
    TRACER_STOPPED,  /* see thread->stop: a signal, group stop, interruption, call or exec */
    TRACER_LEAVING,  /* stopped, and about to be detached: undo any change. It may come again */
    TRACER_TICK,     /* the client's `tick_ns` has passed; there is no `thread` */
    TRACER_GONE,     /* free the thread's state, and the process's if this is its only thread */
};

struct tracer_event {
    enum tracer_event_kind kind;
    struct traced_thread *thread;
    struct traced_thread *creator;
};

struct tracer_client {
    /* Runs on the tracer's thread. After an error the tracer leaves, and still sends events. */
    struct pevkit_error *(*handle)(void *context, struct tracer *tracer,
                                   const struct tracer_event *event);
    void *context;
    bool follow_new;      /* threads and processes that start later */
    bool whole_processes; /* every other thread that shares a target's memory, as a bystander */
    unsigned options;     /* more PTRACE_O_*, such as PTRACE_O_TRACESECCOMP */
    uint64_t tick_ns;     /* between ticks, or 0 for none */
};

/*
 * Returns once TRACER_ATTACHED has been handled. For a command, call it before the session starts.
 * Call tracer_stop() before pevkit_session_finish().
 */
MUST_USE struct pevkit_error *tracer_start(struct pevkit_session *session,
                                           const struct tracer_client *client,
                                           struct tracer **tracer);

/* Whether it has left, after an error or because nothing remains to follow. */
bool tracer_has_ended(const struct tracer *tracer);

/* Once it has ended: whether tracer_stop() will give an error. */
bool tracer_has_failed(const struct tracer *tracer);

/* Leaves the target, waits for the tracer's thread, and gives the first error that it met. */
MUST_USE struct pevkit_error *tracer_stop(struct tracer *tracer);
void tracer_destroy(struct tracer *tracer);
DEFINE_AUTO_POINTER(tracer)

/* The rest are for the client's `handle`. */

/* Lets a held thread go on. */
void tracer_resume(struct tracer *tracer, struct traced_thread *thread);

/*
 * Waits for a thread that the client has itself resumed or interrupted, while the stops of others
 * queue up. A signal, group stop, interruption or call becomes thread->stop. Anything else gives
 * false, and is handled in its turn.
 */
MUST_USE bool tracer_await(struct tracer *tracer, struct traced_thread *thread);

/* Has the stop that tracer_await() gave sent again, as an event. */
void tracer_put_back(struct tracer *tracer, struct traced_thread *thread);

/*
 * Makes a stopped thread, and those that it starts, die with this process, for a client that has
 * changed it in a way that it would not survive alone. Only tied threads are sure to get
 * TRACER_LEAVING at the end, since stopping the others could make a call of theirs fail.
 */
void tracer_tie(struct tracer *tracer, struct traced_thread *thread);
void tracer_untie(struct tracer *tracer, struct traced_thread *thread);

/* Detaches from each thread of a process at its next stop, which this brings about. */
void tracer_release(struct tracer *tracer, struct traced_process *process);

/* Leaves everything, as tracer_stop() would. */
void tracer_leave(struct tracer *tracer);
