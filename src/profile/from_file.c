/* Reading a recording into a profile. */
#include "profile/switch_log.h"
#include "profile/wall_builder.h"

static struct pevkit_error *add_samples(struct profile_builder *builder, struct wall_builder *wall,
                                        struct switch_log *switches, struct replay *replay)
{
    for (;;) {
        const struct pevkit_record *record;
        TRY(replay_next(replay, &record));
        if (!record)
            return NULL;
        TRY(switch_log_add(switches, record));
        bool is_spent;
        TRY(wall_builder_add(wall, record, &is_spent));
        if (record->type == PERF_RECORD_SAMPLE && !is_spent && !switch_log_owns(switches, record))
            TRY(profile_builder_add_sample(builder, record));
    }
}

/* The measured command, if the recorder's command line shows where it starts. */
static const char *title_of(const struct replay *replay)
{
    const char *line = pevkit_recording_info(replay->recording)->command_line;
    const char *dashes = line ? strstr(line, " -- ") : NULL;
    return dashes ? dashes + strlen(" -- ") : replay->path;
}

struct pevkit_error *pevkit_profile_add_file(struct pevkit_profile *profile, const char *path)
{
    AUTO(replay) struct replay replay = {0};
    TRY(replay_open(&replay, path, &profile->settings));
    AUTO(profile_builder) struct profile_builder *builder = NULL;
    TRY(profile_builder_create(profile, replay.tracker, &replay.sites, &builder));
    AUTO(wall_builder) struct wall_builder *wall = NULL;
    TRY(wall_builder_create(profile, builder, &replay, &wall));
    AUTO(switch_log) struct switch_log *switches = NULL;
    TRY(switch_log_create(profile, &replay, &switches));
    TRY(add_samples(builder, wall, switches, &replay));
    TRY(switch_log_finish(switches, builder));
    TRY(replay_pass_names(&replay));
    TRY(profile_builder_flush(builder));
    TRY(wall_builder_finish(wall));

    const char *title;
    TRY(profile_keep(profile, title_of(&replay), &title));
    TRY(vector_push(&profile->titles, title));
    profile->lost += losses_count(&replay.losses);
    profile->throttles += replay.losses.throttles;
    return replay_explain(&replay, &profile->notices);
}
