/* Reads a recording, and passes what it says about modules on to a tracker and a site table. */
#pragma once

#include "perfdata/recording.h"
#include "profile/losses.h"
#include "profile/sites.h"

/* How the samples of any recording are chosen and named. */
struct sample_settings {
    struct sample_filter filter;
    char *symfs;
    bool no_inline;
    bool with_lines;
    bool with_timeline;
    bool with_switches;
    pevkit_progress_function *progress;
    void *progress_context;
};

MUST_USE struct pevkit_error *sample_settings_init(struct sample_settings *settings,
                                                   const struct pevkit_sample_options *options);
void sample_settings_deinit(struct sample_settings *settings);

struct replay {
    char *path;
    char *title; /* for messages */
    struct pevkit_recording *recording;
    struct tracker *tracker; /* has observed every record given out */
    struct site_table sites;
    struct losses losses;
    uint64_t sample_count;
    size_t build_ids_passed;
    size_t names_passed;
    bool kernel_passed;
    bool has_read_names_ahead;
    /* Set before opening, if the caller names this machine's kernel; the anchor then says it may.
     */
    bool leaves_running_kernel;
    char *kernel_anchor_name;
    uint64_t kernel_anchor_address;
};

/* A pipe cannot be, even one with a name. */
bool replay_can_read_twice(const char *path);

/* Sets the filter's span, if it needs one. */
MUST_USE struct pevkit_error *replay_open(struct replay *replay, const char *path,
                                          struct sample_settings *settings);
void replay_deinit(struct replay *replay);
DEFINE_AUTO_VALUE(replay)

/* The next record, or NULL at the end. */
MUST_USE struct pevkit_error *replay_next(struct replay *replay,
                                          const struct pevkit_record **record);

/* Passes on the stored names read so far. */
MUST_USE struct pevkit_error *replay_pass_names(struct replay *replay);

/* For naming samples as they are read: gets all the stored names first, unless it is a pipe. */
MUST_USE struct pevkit_error *replay_read_names_ahead(struct replay *replay);

/* Adds what the recording lacks: an end, samples or names. */
MUST_USE struct pevkit_error *replay_explain(struct replay *replay, struct pevkit_notices *notices);

/* The same, without what concerns missing names. */
MUST_USE struct pevkit_error *replay_explain_gaps(struct replay *replay,
                                                  struct pevkit_notices *notices);
