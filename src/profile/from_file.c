#include "profile/from_file.h"

#include "base/build_id.h"
#include "base/text.h"

static struct pevkit_error *add_samples(struct file_reading *reading)
{
    for (;;) {
        const struct pevkit_record *record;
        TRY(replay_next(&reading->replay, &record));
        if (!record)
            return NULL;
        TRY(switch_log_add(reading->switches, record));
        bool is_spent;
        TRY(wall_builder_add(reading->wall, record, &is_spent));
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        reading->span = (struct time_range){reading->span.start ?: record->time,
                                            MAXIMUM(reading->span.stop, record->time)};
        if (!is_spent && !switch_log_owns(reading->switches, record))
            TRY(profile_builder_add_sample(reading->builder, record));
    }
}

struct pevkit_error *file_reading_start(struct file_reading *reading,
                                        struct pevkit_profile *profile, const char *path)
{
    struct replay *replay = &reading->replay;
    reading->profile = profile;
    reading->source = profile->source_count;
    TRY(replay_open(replay, path, &profile->settings));
    TRY(profile_builder_create(profile, replay->tracker, &replay->sites, &reading->builder));
    TRY(wall_builder_create(profile, reading->builder, replay, &reading->wall));
    TRY(switch_log_create(profile, replay, &reading->switches));
    TRY(add_samples(reading));
    TRY(switch_log_finish(reading->switches, reading->builder));
    return replay_pass_names(replay);
}

void file_reading_deinit(struct file_reading *reading)
{
    switch_log_destroy(TAKE(reading->switches));
    wall_builder_destroy(TAKE(reading->wall));
    profile_builder_destroy(TAKE(reading->builder));
    replay_deinit(&reading->replay);
}

/* Another build at a path that is taken gets a label of its own. */
static struct pevkit_error *add_build(struct pevkit_profile *profile, struct profile_module build,
                                      uint32_t *id)
{
    TRY(intern(&profile->modules, label, id, build));
    if (profile->modules.items[*id].build_id == build.build_id)
        return NULL;
    for (int digits = 8;; digits *= 2) {
        AUTO_FREE char *label =
            text_format("%s@%.*s", build.path, digits, *build.build_id ? build.build_id : "no-id");
        TRY_ALLOC(label);
        TRY(profile_keep(profile, label, &build.label));
        TRY(intern(&profile->modules, label, id, build));
        if (profile->modules.items[*id].build_id == build.build_id ||
            (size_t)digits >= strlen(build.build_id))
            return NULL;
    }
}

static struct pevkit_error *label_module(struct pevkit_profile *profile,
                                         const struct module *module, const char **label)
{
    struct profile_module build;
    TRY(profile_keep(profile, module->path, &build.path));
    TRY(profile_keep(profile, build_id_text(&module->build_id).text, &build.build_id));
    *label = build.label = build.path;
    uint32_t id;
    /* The kernel is one module, even if the hosts run several. */
    if (module->kind != MODULE_FILE) {
        TRY(intern(&profile->modules, label, &id, build));
        if (profile->modules.items[id].build_id == build.build_id)
            return NULL;
        return profile_keep(profile, "", &profile->modules.items[id].build_id);
    }
    *label = hash_map_find_pointer(&profile->modules_by_build, (uintptr_t)build.build_id);
    if (*label)
        return NULL;
    TRY(add_build(profile, build, &id));
    *label = profile->modules.items[id].label;
    if (!module->build_id.size)
        return NULL;
    return hash_map_put_pointer(&profile->modules_by_build, (uintptr_t)build.build_id,
                                (void *)*label);
}

struct pevkit_error *file_reading_label_modules(struct file_reading *reading,
                                                struct pevkit_profile *owner)
{
    AUTO_VECTOR VECTOR(const char *) labels = {0};
    vector_for_each(site, &reading->replay.sites.sites) {
        const struct module *module = site->location.module;
        if (!module)
            continue;
        TRY(vector_extend_to(&labels, (size_t)module->id + 1));
        if (!labels.items[module->id])
            TRY(label_module(owner, module, &labels.items[module->id]));
        site->module_label = labels.items[module->id];
    }
    return NULL;
}

/* The measured command, if the recorder's command line shows where it starts. */
static const char *command_of(const struct pevkit_recording_info *info)
{
    const char *dashes = info->command_line ? strstr(info->command_line, " -- ") : NULL;
    return dashes ? dashes + strlen(" -- ") : NULL;
}

static struct pevkit_error *add_origin(struct file_reading *reading)
{
    struct pevkit_profile *profile = reading->profile;
    const struct pevkit_recording_info *info = pevkit_recording_info(reading->replay.recording);
    const char *command = command_of(info);
    const char *title;
    TRY(profile_keep(profile, command ?: reading->replay.path, &title));
    TRY(vector_push(&profile->titles, title));

    struct profile_origin origin = {.rank = info->has_rank ? info->rank : NO_ID,
                                    .start_ns = info->start_ns,
                                    .series = info->series,
                                    .duration_ns = info->end_ns > info->start_ns
                                                       ? info->end_ns - info->start_ns
                                                       : reading->span.stop - reading->span.start};
    TRY(profile_keep(profile, info->hostname, &origin.host));
    if (command) {
        AUTO_FREE char *word = strndup(command, strcspn(command, " "));
        TRY_ALLOC(word);
        TRY(profile_keep(profile, module_short_name(word), &origin.program));
    }
    return profile_set_origin(profile, reading->source, origin);
}

struct pevkit_error *file_reading_finish(struct file_reading *reading)
{
    struct pevkit_profile *profile = reading->profile;
    TRY(profile_builder_flush(reading->builder));
    TRY(wall_builder_finish(reading->wall));
    TRY(add_origin(reading));
    profile->lost += losses_count(&reading->replay.losses);
    profile->throttles += reading->replay.losses.throttles;
    return replay_explain(&reading->replay, &profile->notices);
}

struct pevkit_error *pevkit_profile_add_file(struct pevkit_profile *profile, const char *path)
{
    AUTO(file_reading) struct file_reading reading = {0};
    TRY(file_reading_start(&reading, profile, path));
    TRY(file_reading_label_modules(&reading, profile));
    return file_reading_finish(&reading);
}
