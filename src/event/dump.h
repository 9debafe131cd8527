/* An opened event as a file in perf's test format. */
#pragma once

#include "base/error.h"
#include <pevkit/event_names.h>

/* Writes FOLDER/event-TYPE-CONFIG-FD, with ".N" after the name for a `repeat` other than 0. */
MUST_USE struct pevkit_error *dump_write(const char *folder, const struct pevkit_open_attempt *call,
                                         int fd, uint64_t repeat);
