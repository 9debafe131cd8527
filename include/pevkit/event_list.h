/* Any number of sampling events over a session's threads and CPUs, read as one ordered stream. */
#pragma once

#include <pevkit/record.h>
#include <pevkit/session.h>

struct pevkit_event_list;
struct pevkit_event; /* owned by its list */

enum pevkit_event_flag {
    PEVKIT_EVENT_SYSTEM_WIDE = 1 << 0, /* every task on the session's CPUs, whatever the target */
    PEVKIT_EVENT_IMMEDIATE = 1 << 1,   /* enabled when opened, not with the list */
    PEVKIT_EVENT_CARRIER = 1 << 2,     /* alone carries name, task and mapping records */
    PEVKIT_EVENT_MANUAL = 1 << 3,      /* enabled only by pevkit_event_enable() */
    PEVKIT_EVENT_NO_MAPPINGS = 1 << 4, /* as the carrier, leaves out the mapping records */
};

/* Creates an empty list. */
PEVKIT_API struct pevkit_error *pevkit_event_list_create(struct pevkit_event_list **list);

/* Closes a list's events and rings, and frees it. */
PEVKIT_API void pevkit_event_list_destroy(struct pevkit_event_list *list);

/*
 * Appends the events that `names` describes, in perf's syntax. If `first` is not NULL it receives
 * the first of them.
 */
PEVKIT_API struct pevkit_error *pevkit_event_list_add(struct pevkit_event_list *list,
                                                      const char *names,
                                                      struct pevkit_event **first);

/* Appends one event from an attr of the caller's own. `event` may be NULL. */
PEVKIT_API struct pevkit_error *pevkit_event_list_add_attr(struct pevkit_event_list *list,
                                                           const char *name,
                                                           const struct perf_event_attr *attr,
                                                           struct pevkit_event **event);

/* Returns the event at a place in the list, or NULL past the last. */
PEVKIT_API struct pevkit_event *pevkit_event_list_get(const struct pevkit_event_list *list,
                                                      size_t index);

/* Moves an event, with the rest of its group, to a place in a list that is not yet open. */
PEVKIT_API struct pevkit_error *pevkit_event_list_move(struct pevkit_event_list *list,
                                                       struct pevkit_event *event, size_t index);

/* Returns an event's attr, which may be changed until the list is opened. */
PEVKIT_API struct perf_event_attr *pevkit_event_attr(struct pevkit_event *event);

/* Returns the description that an event's records point to. Its ids are set by the open. */
PEVKIT_API const struct pevkit_event_info *pevkit_event_info(const struct pevkit_event *event);

/*
 * Sets an event's PEVKIT_EVENT_* flags, before the list is opened. With no carrier marked, the
 * first event is the carrier.
 */
PEVKIT_API void pevkit_event_set_flags(struct pevkit_event *event, unsigned flags);

struct pevkit_open_options {
    size_t size;
    uint64_t frequency;       /* for events with no rate of their own; the default is 999 Hz, */
    uint64_t period;          /* or every hit of a tracepoint or watchpoint */
    bool enable_on_exec;      /* events on the session's command start when it execs */
    bool drain_in_background; /* a thread empties the rings, so a slow reader loses nothing */
};

/*
 * Opens every event on the session's target, disabled unless it is immediate. Each gets the sample
 * fields that ordering and decoding need. Each fallback leaves a notice. The session must outlive
 * the list.
 */
PEVKIT_API struct pevkit_error *pevkit_event_list_open(struct pevkit_event_list *list,
                                                       struct pevkit_session *session,
                                                       const struct pevkit_open_options *options);

/*
 * Maps one ring for each CPU, which all the events share. With `ring_bytes` 0, the size suits the
 * events and the locked-memory limit. Any other size is rounded up to a power of two pages.
 */
PEVKIT_API struct pevkit_error *pevkit_event_list_map(struct pevkit_event_list *list,
                                                      size_t ring_bytes);

/*
 * Enables every event that is not immediate, manual or waiting for the exec. The first call also
 * queues records for the threads and mappings that existed before the carrier started.
 */
PEVKIT_API struct pevkit_error *pevkit_event_list_enable(struct pevkit_event_list *list);

/* Disables every event. */
PEVKIT_API struct pevkit_error *pevkit_event_list_disable(struct pevkit_event_list *list);

/* Enables one event on all its threads and CPUs. */
PEVKIT_API struct pevkit_error *pevkit_event_enable(struct pevkit_event *event);

/* Disables one event on all its threads and CPUs. */
PEVKIT_API struct pevkit_error *pevkit_event_disable(struct pevkit_event *event);

/* Gives what an event has counted on all its threads and CPUs, without scaling. */
PEVKIT_API struct pevkit_error *pevkit_event_read(const struct pevkit_event *event,
                                                  uint64_t *count);

/*
 * Waits until a ring needs reading, the session may have ended, or `timeout_ms` has passed (-1 for
 * no limit). A reader that takes all it can after each wait gets a record within two timeouts.
 */
PEVKIT_API struct pevkit_error *pevkit_event_list_wait(struct pevkit_event_list *list,
                                                       int timeout_ms);

/*
 * Releases every record that has been written so far, without waiting. If the background threads
 * have run out of room, those that are still in the rings come later.
 */
PEVKIT_API struct pevkit_error *pevkit_event_list_catch_up(struct pevkit_event_list *list);

/*
 * Gives the next record in time order, or NULL when no more can be released yet. Once the list is
 * disabled, all the rest are released, with a LOST record for any loss not yet reported. A record
 * is valid until this is next called on the list.
 */
PEVKIT_API struct pevkit_error *pevkit_event_list_next(struct pevkit_event_list *list,
                                                       const struct pevkit_record **record);

/* Returns the fallbacks that the list has taken. Enabling and disabling it may add some. */
PEVKIT_API const struct pevkit_notices *
pevkit_event_list_notices(const struct pevkit_event_list *list);
