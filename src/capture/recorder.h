/* Turns live records into a recording: stack copies become call chains, and names go with them. */
#pragma once

#include "perfdata/writer.h"
#include "profile/tracker.h"
#include <pevkit/capture.h>

struct recorder;

struct recorder_setup {
    int fd;
    const char *name;
    bool as_pipe;
    bool raw_stacks;
    bool scheduling;               /* samples have no stacks or addresses to name */
    struct perfdata_header header; /* with the attrs as they were opened */
};

MUST_USE struct pevkit_error *recorder_create(const struct recorder_setup *setup,
                                              struct recorder **recorder);
void recorder_destroy(struct recorder *recorder);
DEFINE_AUTO_POINTER(recorder)

/*
 * Takes records in time order. Each one's event has its index in the header's events. One that
 * pevkit made needs no `bytes`.
 */
MUST_USE struct pevkit_error *recorder_add(struct recorder *recorder,
                                           const struct pevkit_record *record);

/* For a record that has no stack, and says nothing of names or mappings. */
MUST_USE struct pevkit_error *recorder_add_unchanged(struct recorder *recorder,
                                                     const struct pevkit_record *record);

/* Takes a sample whose stack the caller has found. Its modules must outlive the recorder. */
MUST_USE struct pevkit_error *recorder_add_stack(struct recorder *recorder,
                                                 const struct pevkit_record *record,
                                                 const struct sample_stack *stack);

/* Flushes if enough time has passed. Call it several times a second, so that a kill loses little.
 */
MUST_USE struct pevkit_error *recorder_checkpoint(struct recorder *recorder);

/* With switch records, says how long the last waits went on. */
MUST_USE struct pevkit_error *recorder_mark_end(struct recorder *recorder, uint64_t time);

/* `notices` are the header's, which may have grown. */
MUST_USE struct pevkit_error *recorder_finish(struct recorder *recorder,
                                              const struct pevkit_notices *notices);

/* After recorder_finish(): goes on in a file that stands alone. */
MUST_USE struct pevkit_error *recorder_continue_in(struct recorder *recorder, int fd);

/* What the present file holds beyond its header. */
uint64_t recorder_file_bytes(const struct recorder *recorder);

const struct pevkit_capture_totals *recorder_totals(const struct recorder *recorder);
