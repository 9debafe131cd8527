/* Writes compressed perf.data that perf reads too, and that is whole after every flush. */
#pragma once

#include "base/error.h"
#include "perfdata/stored_name.h"

struct perfdata_writer;

struct perfdata_header {
    const struct pevkit_event_info *events; /* with the attrs that the records will follow */
    size_t event_count;
    char *const *command_line;            /* NULL-terminated, or NULL */
    const struct pevkit_notices *notices; /* repeated to whoever reads the file; may be NULL */
    bool has_rank;
    uint32_t rank;
    uint64_t series; /* as in struct pevkit_recording_info */
};

/*
 * Borrows `fd`, which `name` describes in messages. A regular file gets the file layout, unless
 * `as_pipe` is set; anything else gets the pipe layout.
 */
MUST_USE struct pevkit_error *perfdata_writer_create(int fd, const char *name, bool as_pipe,
                                                     const struct perfdata_header *header,
                                                     struct perfdata_writer **writer);
void perfdata_writer_destroy(struct perfdata_writer *writer);
DEFINE_AUTO_POINTER(perfdata_writer)

/* Takes whole records, in time order, and flushes by itself when a batch is full. */
MUST_USE struct pevkit_error *perfdata_writer_add_records(struct perfdata_writer *writer,
                                                          const void *records, size_t size);
MUST_USE struct pevkit_error *perfdata_writer_add_name(struct perfdata_writer *writer,
                                                       const struct stored_name *name);
MUST_USE struct pevkit_error *perfdata_writer_add_notice(struct perfdata_writer *writer,
                                                         const struct pevkit_notice *notice);

/* Makes all that was added readable, even if this process is then killed. */
MUST_USE struct pevkit_error *perfdata_writer_flush(struct perfdata_writer *writer);

/* Flushes and marks the recording as complete; readers warn about one that is not. */
MUST_USE struct pevkit_error *perfdata_writer_finish(struct perfdata_writer *writer);

uint64_t perfdata_writer_bytes_written(const struct perfdata_writer *writer);
