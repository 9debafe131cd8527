/* All that a recording says besides the kernel's records: events, host, build ids and names. */
#pragma once

#include "base/cursor.h"
#include "base/notices.h"
#include "base/string_table.h"
#include "perfdata/format.h"
#include "perfdata/recording.h"
#include "record/decoder.h"

struct recorded_event {
    struct pevkit_event_info info;
    struct perf_event_attr attr;
    VECTOR(uint64_t) ids;
    bool is_named_by_file;
};

/* All zeros, with a decoder, is empty. What it points to stays where it is until the end. */
struct description {
    struct pevkit_recording_info info;
    const char **command_words; /* see recording_command_words() */
    struct record_decoder *decoder;
    VECTOR(struct recorded_event *) events;
    VECTOR(const char *) event_names; /* by position; a pipe may give them before the events */
    struct hash_map tracepoints;      /* id to struct recorded_tracepoint */
    VECTOR(struct recorded_build_id *) build_ids;
    VECTOR(struct stored_name *) names;
    struct pevkit_notices notices;
    bool is_ours;
    bool is_complete; /* known only for ours */
    size_t id_count;
    size_t stored_notice_count;
    size_t bytes_kept;
    struct string_table module_paths;
    struct arena storage;
};

void description_deinit(struct description *description);

/* Counts memory that the input made us keep, and fails past the limit. */
MUST_USE struct pevkit_error *description_charge(struct description *description, size_t size);
/* Zeroed memory that lives as long as the description, and is charged to it. */
MUST_USE struct pevkit_error *description_allocate(struct description *description, size_t size,
                                                   void *pointer_to_set);
/* Keeps the text up to its first NUL, or all of it if it has none. */
MUST_USE struct pevkit_error *description_keep_text(struct description *description,
                                                    struct cursor text, const char **kept);

/* Keeps a copy, with `text` as its name. */
MUST_USE struct pevkit_error *description_add_name(struct description *description,
                                                   struct stored_name name, struct cursor text);

/* `attr` may be shorter or longer than ours. */
MUST_USE struct pevkit_error *description_add_event(struct description *description,
                                                    struct cursor attr, struct cursor ids);
MUST_USE struct pevkit_error *description_add_ids(struct description *description,
                                                  uint64_t event_index, struct cursor ids);
MUST_USE struct pevkit_error *description_add_tracing_data(struct description *description,
                                                           struct cursor data);

/* Gives events their names and formats, from all that has been read so far. */
MUST_USE struct pevkit_error *description_complete_events(struct description *description);
