/*
 * The high-level regions. PAPI's report has a record for each entry, from which its tools take
 * counts and medians, so these cannot be pevkit's own regions, which keep only sums.
 */
#pragma once

#include "base/string_table.h"
#include "papi/status.h"
#include <pthread.h>
#include <time.h>

/* The values of a record or a read: these two, then each event's. */
enum {
    VALUE_CYCLES,
    VALUE_REAL_NS,
    VALUE_EVENTS
};

enum {
    NO_RECORD = -1
};

/* One entry of a region, or one PAPI_hl_read() inside an entry. */
struct region_record {
    uint32_t name;
    int32_t parent;       /* the enclosing entry's number, or NO_RECORD */
    int32_t next_read;    /* the first of an entry's reads, or the read after this one */
    uint32_t number : 31; /* among the thread's entries */
    bool is_finished : 1; /* an entry that has ended */
    long long values[];   /* those at the beginning, until it is finished */
};

struct open_region {
    int32_t record;
    int32_t last_read; /* or the record itself */
};

struct region_thread {
    struct region_thread *next;
    pthread_mutex_t lock; /* against the report, which another thread's exit() may write */
    struct string_table names;
    VECTOR(struct open_region) open;
    VECTOR(char *) blocks; /* of records */
    int32_t record_count;
    uint32_t entry_count;
};

struct region_event {
    char *name;
    int code;
    bool is_instant; /* the report gives its value at the end, not the difference */
};

struct regions {
    bool is_configured;
    bool is_off;
    bool multiplexes;
    VECTOR(struct region_event) events;
    struct region_thread *threads;
    char *folder;
    struct timespec start_time;
};

enum {
    RECORDS_IN_BLOCK = 1024
};

static inline size_t region_record_size(const struct regions *regions)
{
    return sizeof(struct region_record) +
           (VALUE_EVENTS + regions->events.count) * sizeof(long long);
}

static inline struct region_record *
region_record_at(const struct regions *regions, const struct region_thread *thread, int32_t index)
{
    return (struct region_record *)(thread->blocks.items[index / RECORDS_IN_BLOCK] +
                                    (size_t)(index % RECORDS_IN_BLOCK) *
                                        region_record_size(regions));
}

/* Reads the environment, and keeps the events that can be counted together. */
int regions_configure(struct regions *regions);

/* Creates an empty set with the regions' options. */
int regions_create_set(const struct regions *regions, int *set);

MUST_USE struct pevkit_error *regions_write_report(const struct regions *regions);

void regions_after_fork(void);
