/* Reading one recording into a profile, in steps, so that a merge can take turns between them. */
#pragma once

#include "profile/switch_log.h"
#include "profile/wall_builder.h"

struct file_reading {
    struct pevkit_profile *profile;
    struct replay replay;
    struct profile_builder *builder;
    struct wall_builder *wall;
    struct switch_log *switches;
    uint32_t source;
    struct time_range span; /* of the samples */
};

/* Reads every record, and names nothing. */
MUST_USE struct pevkit_error *file_reading_start(struct file_reading *reading,
                                                 struct pevkit_profile *profile, const char *path);

/* Labels the sites' modules as `owner` knows them, which must outlive the reading. */
MUST_USE struct pevkit_error *file_reading_label_modules(struct file_reading *reading,
                                                         struct pevkit_profile *owner);

/* Names the stacks and adds them to the profile. */
MUST_USE struct pevkit_error *file_reading_finish(struct file_reading *reading);

void file_reading_deinit(struct file_reading *reading);
DEFINE_AUTO_VALUE(file_reading)
