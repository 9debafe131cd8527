/* The opens that an audit has seen, named and explained once for all their copies. */
#pragma once

#include "base/arena.h"
#include "base/hash_map.h"
#include "base/notices.h"
#include <linux/seccomp.h>
#include <pevkit/audit.h>

/* A call on its way into the kernel. */
struct open_call {
    pid_t pid;
    pid_t tid;
    struct seccomp_data data;
    struct perf_event_attr attr;
    bool has_attr;
    bool has_newer_fields;
};

/* Call it while the thread is held, since the kernel may write over the attr's size. */
void open_call_read(struct open_call *call, pid_t pid, const struct seccomp_notif *held);

struct logged_open {
    struct pevkit_audited_open open;
    /* For a group's leader, or an event on its own: */
    bool is_used;
    size_t undecided_count; /* its group's descriptors that may yet turn out to be probes */
};

/* All zeros is empty. */
struct open_log {
    VECTOR(struct logged_open *) list;
    struct hash_map originals;     /* by a hash of the call without its CPU */
    struct hash_map by_descriptor; /* the latest, by process and descriptor */
    struct arena storage;
    struct pevkit_notices notices;
    const char *gap; /* why the log is not the whole truth, or NULL */
};

void open_log_deinit(struct open_log *log);

/* `returned` is the descriptor, or minus the errno. The thread must still be stopped. */
MUST_USE struct pevkit_error *open_log_add(struct open_log *log, const struct open_call *call,
                                           int64_t returned, struct logged_open **added);

/* For a call whose thread could not be traced. */
MUST_USE struct pevkit_error *open_log_add_unseen(struct open_log *log,
                                                  const struct open_call *call);

/* Notes that opens are missing or incomplete. */
MUST_USE PRINTF_LIKE(2) struct pevkit_error *open_log_add_gap(struct open_log *log,
                                                              const char *format, ...);

/* Whether dumps and expectations are about it. */
static inline bool open_is_kept(const struct pevkit_audited_open *open)
{
    return open->result == PEVKIT_OPEN_ACCEPTED && !open->is_probe && open->call.attr;
}
