/* What the library reads from a recording beyond <pevkit/recording.h>. */
#pragma once

#include "base/error.h"
#include "perfdata/stored_name.h"
#include <pevkit/recording.h>

DEFINE_AUTO_POINTER(pevkit_recording)

/*
 * The stored names read so far, or NULL past the last. A name may come later in the file than the
 * first sample that needs it. Its strings live as long as the recording.
 */
const struct stored_name *recording_stored_name(const struct pevkit_recording *recording,
                                                size_t index);

/* The first words of the recorder's command line, and then NULL; NULL if the file has none. */
const char *const *recording_command_words(const struct pevkit_recording *recording);

/* An entry of perf's build-id table, for mapping records that carry no build id themselves. */
struct recorded_build_id {
    const char *path;
    struct pevkit_build_id build_id;
};

const struct recorded_build_id *recording_build_id(const struct pevkit_recording *recording,
                                                   size_t index);
