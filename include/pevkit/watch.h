/* Who reads, writes or runs a name or an address. */
#pragma once

#include <pevkit/session.h>

struct pevkit_watcher; /* any number of watches on one session */
struct pevkit_watch;   /* owned by its watcher */

/* An instruction that reads and writes is a hit for each of the first three, once. */
enum pevkit_access {
    PEVKIT_ACCESS_READ = 1,
    PEVKIT_ACCESS_WRITE = 2,
    PEVKIT_ACCESS_READ_WRITE = 3,
    PEVKIT_ACCESS_EXECUTE = 4,
};

/* What the debug registers can do by themselves. Watchers build the rest from that. */
struct pevkit_watch_hardware {
    unsigned data_slots;
    unsigned code_slots;
    bool slots_are_shared; /* code and data draw on the same registers */
    size_t longest_range;  /* of one slot, in bytes */
    bool any_bytes;        /* a slot's range need not be an aligned power of two */
    bool read_only;        /* reads can be watched without writes */
};

/* Finds out by trying. Slots that other watches hold on the calling thread are not counted. */
PEVKIT_API struct pevkit_error *pevkit_watch_discover(struct pevkit_watch_hardware *hardware);

struct pevkit_watch_frame {
    const char *function; /* demangled; NULL if unknown */
    const char *file;     /* NULL if unknown */
    uint32_t line;
    const char *module; /* its path; NULL if nothing was mapped */
    uint64_t offset;    /* in the module's file */
    bool inlined;
};

struct pevkit_watch_stack {
    const struct pevkit_watch_frame *frames; /* from the one that made the access; at least one */
    size_t frame_count;
    bool cut; /* it did not reach its root */
    uint64_t hits;
};

struct pevkit_watch_hit {
    struct pevkit_watch *watch;
    uint64_t time; /* CLOCK_MONOTONIC, in nanoseconds */
    uint32_t pid;
    uint32_t tid;
    const char *thread_name; /* NULL if unknown */
    const struct pevkit_watch_stack *stack;
    size_t first_change; /* for pevkit_watch_change() */
    size_t change_count; /* 0 without values, or if they may be another thread's doing */
};

struct pevkit_watcher_options {
    size_t size;
    bool count_only;       /* no sites or stacks */
    bool exclude_user;     /* only accesses made by the kernel, which needs privilege */
    bool values;           /* pause the thread at each hit, for the old and new values */
    const char *condition; /* "new|old OP CONSTANT": only such hits count. It implies values */
    bool stop;             /* end at the first hit, and leave its process stopped there */
    const char *from;      /* set the watches, following any pointers, on reaching this function */
    size_t stack_bytes;    /* copied at a hit that does not pause; the default suits the rings */
    /* Called for each hit by pevkit_watcher_step() and _stop(). The hit lasts until it returns. */
    void (*on_hit)(void *context, const struct pevkit_watch_hit *hit);
    void *context;
    /*
     * The attached processes, such as a forked child, may die with the caller as a command would.
     * Only then can ranges that are too wide for the debug registers be watched in them.
     */
    bool owns_target;
};

/* Creates a watcher for a session that has not started. The session must outlive it. */
PEVKIT_API struct pevkit_error *pevkit_watcher_create(struct pevkit_session *session,
                                                      const struct pevkit_watcher_options *options,
                                                      struct pevkit_watcher **watcher);

/* Removes a watcher's watches from the target, and frees it. */
PEVKIT_API void pevkit_watcher_destroy(struct pevkit_watcher *watcher);

/*
 * Adds a watch on an expression such as "table[3].count", "libfoo.so:name" or "0x601040/8", before
 * the start. `watch` may be NULL.
 */
PEVKIT_API struct pevkit_error *pevkit_watcher_add(struct pevkit_watcher *watcher,
                                                   const char *expression,
                                                   enum pevkit_access access,
                                                   struct pevkit_watch **watch);

/* Adds a watch on bytes of the target's memory, before the start. `watch` may be NULL. */
PEVKIT_API struct pevkit_error *pevkit_watcher_add_range(struct pevkit_watcher *watcher,
                                                         uint64_t address, size_t length,
                                                         enum pevkit_access access,
                                                         struct pevkit_watch **watch);

/*
 * Has the hits written to `fd` too, as a recording with an event for each watch. Call it before the
 * start. `fd`, `name`, which is for messages, and `command_line`, which may be NULL, are borrowed.
 */
PEVKIT_API void pevkit_watcher_record(struct pevkit_watcher *watcher, int fd, const char *name,
                                      char *const *command_line);

/*
 * Sets the watches and starts the session. A command's watches are set as it loads, so an error in
 * them comes from a later call, and ends the command if none of its code has run yet.
 */
PEVKIT_API struct pevkit_error *pevkit_watcher_start(struct pevkit_watcher *watcher);

/*
 * Waits a moment for hits and takes them in. Call it until `*more` is false. A caller that watches
 * itself need not call it at all.
 */
PEVKIT_API struct pevkit_error *pevkit_watcher_step(struct pevkit_watcher *watcher, bool *more);

/*
 * Removes the watches, takes in the last hits and completes any recording. Call it before
 * pevkit_session_finish(), after an error too.
 */
PEVKIT_API struct pevkit_error *pevkit_watcher_stop(struct pevkit_watcher *watcher);

/* Returns the process that the `stop` option has left stopped, or 0. */
PEVKIT_API pid_t pevkit_watcher_stopped_process(const struct pevkit_watcher *watcher);

/* Returns what a watcher built from other means, could not see, or is waiting for. */
PEVKIT_API const struct pevkit_notices *
pevkit_watcher_notices(const struct pevkit_watcher *watcher);

/* Returns the watch at a place in the order of adding, or NULL past the last. */
PEVKIT_API struct pevkit_watch *pevkit_watcher_get(const struct pevkit_watcher *watcher,
                                                   size_t index);

/* Returns one of the last few hits, counting back from the latest, or NULL. Only after the stop. */
PEVKIT_API const struct pevkit_watch_hit *
pevkit_watcher_last_hit(const struct pevkit_watcher *watcher, size_t age);

/* Returns the text that a watch was added with. */
PEVKIT_API const char *pevkit_watch_expression(const struct pevkit_watch *watch);

/* A line of code that made hits. */
struct pevkit_watch_site {
    const struct pevkit_watch_frame *frame;
    uint64_t hits;
    const struct pevkit_watch_stack *stacks; /* most hits first */
    size_t stack_count;
};

struct pevkit_watch_result {
    enum pevkit_access access;
    const struct pevkit_error *unset; /* why the watch was never set, so that it has no counts */
    uint64_t address;                 /* where it was first set */
    uint64_t length;
    const char *type;      /* NULL without DWARF */
    const char *method;    /* such as "2 debug registers" */
    bool is_built;         /* from several registers or other means, not one native slot */
    bool sees_kernel;      /* accesses that system calls make are counted */
    uint64_t hits;         /* exact, unless `hits_at_most` is larger */
    uint64_t hits_at_most; /* the other bound; UINT64_MAX if any number may be missing */
    uint64_t lost;         /* samples that have no site */
    uint64_t hits_without_values;
    const struct pevkit_watch_site *sites; /* most hits first */
    size_t site_count;
    size_t change_count;
    uint64_t unguarded_ns; /* how long guarded pages lay open, so that hits may be missing */
};

/* Returns what a watch found, once its watcher has stopped. It lives as long as the watcher. */
PEVKIT_API const struct pevkit_watch_result *pevkit_watch_result(const struct pevkit_watch *watch);

/* What one hit did to a watched value, or to one element or member of it. */
struct pevkit_watch_change {
    uint32_t tid;
    const struct pevkit_watch_frame *frame;
    const char *part; /* such as "[3].count"; "" for the whole */
    const char *old_value;
    const char *new_value;
};

/* Gives a change, in the order of the hits, as text or as JSON. It is valid until the next call. */
PEVKIT_API struct pevkit_error *pevkit_watch_change(struct pevkit_watch *watch, size_t index,
                                                    bool as_json,
                                                    struct pevkit_watch_change *change);
