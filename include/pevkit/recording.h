/* Reading perf.data: pevkit's own recordings and perf's, from a file or a pipe. */
#pragma once

#include <pevkit/record.h>

struct pevkit_recording;

enum pevkit_architecture {
    PEVKIT_ARCHITECTURE_OTHER,
    PEVKIT_ARCHITECTURE_X86_64,
    PEVKIT_ARCHITECTURE_ARM64,
};

/* Where and how a recording was made. A string that the file lacks is NULL. */
struct pevkit_recording_info {
    const char *hostname;
    const char *kernel_release;
    const char *machine; /* as uname -m */
    enum pevkit_architecture architecture;
    const char *command_line;
    const char *recorder; /* the program that wrote it, with its version */
    uint32_t cpu_count;
    uint64_t file_size; /* 0 for a pipe */
    uint64_t bytes_read;
    /* These are known once the recording has been read, and only of pevkit's own. */
    bool has_rank;
    uint32_t rank;     /* among the processes of a parallel job */
    uint64_t start_ns; /* since 1970; 0 if unknown */
    uint64_t end_ns;
    uint64_t series; /* the same in all the files of one rotated capture; else 0 */
};

/* Told now and then how many more bytes have been read, on whichever thread reads them. */
typedef void pevkit_progress_function(void *context, uint64_t more_bytes);

/* Opens a recording; "-" is standard input. */
PEVKIT_API struct pevkit_error *pevkit_recording_open(const char *path,
                                                      struct pevkit_recording **recording);

/* Closes a recording. */
PEVKIT_API void pevkit_recording_destroy(struct pevkit_recording *recording);

/* Sets the function that follows the reading of a recording; NULL sets none. */
PEVKIT_API void pevkit_recording_set_progress(struct pevkit_recording *recording,
                                              pevkit_progress_function *progress, void *context);

/* Returns a recording's description, which lives as long as the recording. */
PEVKIT_API const struct pevkit_recording_info *
pevkit_recording_info(const struct pevkit_recording *recording);

/* Returns one of a recording's events, or NULL past the last. */
PEVKIT_API const struct pevkit_event_info *
pevkit_recording_event(const struct pevkit_recording *recording, size_t index);

/*
 * Gives the next of the kernel's records in time order, or NULL at the end. It is valid until the
 * next call. A truncated file ends after its last whole record, with a notice. A sample always has
 * its event, and its whole call chain if the kernel deferred part of it. One that reads counters
 * comes once for each that has counted, with that count as its period.
 */
PEVKIT_API struct pevkit_error *pevkit_recording_next(struct pevkit_recording *recording,
                                                      const struct pevkit_record **record);

struct pevkit_record_count {
    uint32_t type;
    const char *name; /* such as "SAMPLE"; NULL for an unknown type */
    uint64_t count;
};

/*
 * Returns how many records of one type have been read, the file's own bookkeeping included, or
 * NULL past the last type seen. Types come in ascending order.
 */
PEVKIT_API const struct pevkit_record_count *
pevkit_recording_record_count(const struct pevkit_recording *recording, size_t index);

/* Returns what is wrong with the part of a recording read so far, and its recorder's notices. */
PEVKIT_API const struct pevkit_notices *
pevkit_recording_notices(const struct pevkit_recording *recording);
