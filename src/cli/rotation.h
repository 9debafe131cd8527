/* `record --switch-output`: when to start a new file, and what to call the finished ones. */
#pragma once

#include "cli/options.h"
#include "cli/recording_file.h"
#include <pevkit/capture.h>

extern const struct option_group rotation_options;

/* Makes the capture rotate `file`, if the options ask for that. */
MUST_USE struct pevkit_error *rotation_prepare(struct recording_file *file,
                                               struct pevkit_capture_options *options,
                                               bool announce);

/* Takes the signal, if that is the trigger. After the fork, so that the command keeps its own. */
void rotation_listen(void);

/* Names the last file like the others. `file->path` becomes the pattern that matches them all. */
MUST_USE struct pevkit_error *rotation_finish(struct recording_file *file);
