/* Keeps every thread's intervals for a trace, from any recording that has switches. */
#pragma once

#include "profile/builder.h"

struct switch_log;

/* Gives NULL, which the other calls accept, unless the profile is `with_switches`. */
MUST_USE struct pevkit_error *switch_log_create(struct pevkit_profile *profile,
                                                struct replay *replay, struct switch_log **log);
void switch_log_destroy(struct switch_log *log);
DEFINE_AUTO_POINTER(switch_log)

/* Takes every record. */
MUST_USE struct pevkit_error *switch_log_add(struct switch_log *log,
                                             const struct pevkit_record *record);

/* Whether a sample is the scheduler's, and so is drawn as a switch and not as a stack. */
bool switch_log_owns(const struct switch_log *log, const struct pevkit_record *sample);

/* Moves the intervals into the profile. */
MUST_USE struct pevkit_error *switch_log_finish(struct switch_log *log,
                                                struct profile_builder *builder);
