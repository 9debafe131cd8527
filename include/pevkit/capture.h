/* Writing recordings, with stacks unwound on the way. */
#pragma once

#include <pevkit/session.h>

struct pevkit_capture;

enum pevkit_stack_method {
    PEVKIT_STACKS_UNWOUND,        /* by unwind tables, while recording */
    PEVKIT_STACKS_FRAME_POINTERS, /* the kernel's own walk */
    PEVKIT_STACKS_NONE,
};

/* The samples a second that a capture takes unless told otherwise. */
#define PEVKIT_DEFAULT_FREQUENCY 999

/* As `frequency`: the most that the kernel allows. */
#define PEVKIT_HIGHEST_FREQUENCY UINT64_MAX

struct pevkit_capture_options {
    size_t size;
    const char *const *events; /* each in perf's syntax; with none, cycles or else cpu-clock */
    size_t event_count;
    uint64_t frequency; /* samples a second */
    uint64_t period;    /* or else, events between samples */
    size_t ring_bytes;  /* for each CPU; the default suits the locked-memory limit */
    uint64_t delay_ns;  /* from the start to the first sample */
    enum pevkit_stack_method stacks;
    size_t stack_bytes;        /* copied for each sample; the default suits the ring and the rate */
    bool raw_stacks;           /* store those bytes, and leave the unwinding to the reader */
    char *const *command_line; /* for the file's header: NULL-terminated, or NULL */
    /* Record switches and wake-ups for pevkit_sched_read(). The sampling options do not apply. */
    bool scheduling;
    /* Let a short-lived detached process close the scheduler's tracepoints, which is slow. */
    bool close_in_background;
    bool wall; /* also record when and where each thread waits; this takes no events or delay */
    bool has_rank;
    uint32_t rank; /* among the processes of a parallel job; the recording carries it */
    /*
     * For a series of files that each stand alone, set both. The first is asked many times a
     * second. When it says so, the file is completed, and the second gives the next, which stays
     * the caller's.
     */
    bool (*is_file_due)(void *context, uint64_t file_bytes);
    struct pevkit_error *(*next_file)(void *context, int *fd);
    void *file_context;
};

struct pevkit_capture_totals {
    uint64_t samples;
    uint64_t cut_stacks; /* among the stacks that pevkit unwound */
    uint64_t lost_records;
    uint64_t throttles; /* times that the kernel paused an event for sampling too fast */
    uint64_t bytes_written;
};

/* Opens the events on a session that has not started. The session must outlive the capture. */
PEVKIT_API struct pevkit_error *pevkit_capture_create(struct pevkit_session *session,
                                                      const struct pevkit_capture_options *options,
                                                      struct pevkit_capture **capture);

/* Closes a capture's events and frees it. */
PEVKIT_API void pevkit_capture_destroy(struct pevkit_capture *capture);

/*
 * Writes the recording's header to `fd`, which stays the caller's, and starts the session. `name`
 * describes the file in messages. With `as_pipe`, a regular file too is written without seeking.
 */
PEVKIT_API struct pevkit_error *pevkit_capture_start(struct pevkit_capture *capture, int fd,
                                                     const char *name, bool as_pipe);

/*
 * Records until the session ends, and completes the file. After a failure the events are off, the
 * target runs on, and what was written still reads. Meanwhile the calling thread moves between
 * the CPUs that it may use, and its niceness is 20 lower if the user may do that.
 */
PEVKIT_API struct pevkit_error *pevkit_capture_run(struct pevkit_capture *capture);

/* Returns what a capture has recorded. The totals live as long as the capture. */
PEVKIT_API const struct pevkit_capture_totals *
pevkit_capture_totals(const struct pevkit_capture *capture);

/* Returns the fallbacks that a capture took. The recording carries them too. */
PEVKIT_API const struct pevkit_notices *
pevkit_capture_notices(const struct pevkit_capture *capture);
