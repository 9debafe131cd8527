/* Named stacks with their weights, built from recordings. <pevkit/view.h> shows them. */
#pragma once

#include <pevkit/recording.h>
#include <sys/types.h>

struct pevkit_profile;

/* Which samples to keep and how to name their frames. An empty list keeps everything. */
struct pevkit_sample_options {
    size_t size;
    const pid_t *pids;
    size_t pid_count;
    const pid_t *tids;
    size_t tid_count;
    const char *const *thread_names;
    size_t thread_name_count;
    const char *const *modules; /* of the innermost frame: a path, or its last part */
    size_t module_count;
    const char *const *functions; /* at the sampled instruction, inlined or not */
    size_t function_count;
    /*
     * Ranges with spaces or, for percentages, commas between them: "START,STOP" in the recording's
     * seconds, where either may be left out; "0%-10%"; or "10%/2" for the second tenth.
     */
    const char *time;
    const char *symfs;                  /* a folder to look for modules in first */
    bool no_inline;                     /* leave out inlined frames, so that no DWARF is read */
    bool with_lines;                    /* find each frame's file and line */
    bool with_timeline;                 /* keep each sample's time, at 32 bytes a sample */
    bool with_switches;                 /* keep each turn and wait of every thread */
    pevkit_progress_function *progress; /* may be NULL */
    void *progress_context;
};

/* Creates an empty profile. The options are copied, and may be NULL. */
PEVKIT_API struct pevkit_error *pevkit_profile_create(const struct pevkit_sample_options *options,
                                                      struct pevkit_profile **profile);

/* Frees a profile. */
PEVKIT_API void pevkit_profile_destroy(struct pevkit_profile *profile);

/*
 * Reads a recording into a profile; "-" is standard input. Recordings merge, event by event. Memory
 * grows with the number of distinct stacks, not with the recording's length.
 */
PEVKIT_API struct pevkit_error *pevkit_profile_add_file(struct pevkit_profile *profile,
                                                        const char *path);

/*
 * Reads many recordings into a profile, on so many threads; 0 means one for each usable CPU. Files
 * with one build id are one module, whose names are read once. The result depends on the order of
 * the paths, but not on the threads. The error is that of the first unreadable recording.
 */
PEVKIT_API struct pevkit_error *pevkit_profile_add_files(struct pevkit_profile *profile,
                                                         const char *const *paths, size_t count,
                                                         size_t threads);

/* Returns what a profile lacks, such as lost samples or names, and what its views left out. */
PEVKIT_API const struct pevkit_notices *
pevkit_profile_notices(const struct pevkit_profile *profile);
