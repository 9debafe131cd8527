/* Feeds a profile the wall time of a recording that has it, beside its samples. */
#pragma once

#include "profile/builder.h"

struct wall_builder;

MUST_USE struct pevkit_error *wall_builder_create(struct pevkit_profile *profile,
                                                  struct profile_builder *builder,
                                                  struct replay *replay,
                                                  struct wall_builder **wall);
void wall_builder_destroy(struct wall_builder *wall);
DEFINE_AUTO_POINTER(wall_builder)

/* Takes every record. `*is_spent` says that a sample serves wall time alone. */
MUST_USE struct pevkit_error *wall_builder_add(struct wall_builder *wall,
                                               const struct pevkit_record *record, bool *is_spent);

/* Once the stored names have been passed on. */
MUST_USE struct pevkit_error *wall_builder_finish(struct wall_builder *wall);
