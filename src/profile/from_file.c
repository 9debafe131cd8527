#include "profile/from_file.h"

#include "base/build_id.h"
#include "base/text.h"
#include "profile/subject.h"

enum {
    MOST_NAMED_TASKS = 3
};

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

static struct pevkit_error *name_process(struct file_reading *reading, uint32_t pid,
                                         const char **name)
{
    struct thread_identity leader;
    TRY(tracker_thread(reading->replay.tracker, pid, pid, &leader));
    return profile_keep(reading->profile, leader.name, name);
}

/* A process's first thread may have no samples, and then the profile would not know its name. */
static struct pevkit_error *name_processes(struct file_reading *reading)
{
    struct profile_thread *threads = reading->profile->threads.items;
    for (size_t i = reading->profile->threads.count; i-- && threads[i].source == reading->source;)
        TRY(name_process(reading, threads[i].pid, &threads[i].process_name));
    return NULL;
}

static const char *last_name_of_thread(const struct file_reading *reading, uint32_t tid)
{
    const struct profile_thread *threads = reading->profile->threads.items;
    for (size_t i = reading->profile->threads.count; i-- && threads[i].source == reading->source;)
        if (threads[i].tid == tid)
            return threads[i].name;
    return NULL;
}

/* Such as "redis (process 12), process 13", or only their number if they are many. */
static struct pevkit_error *describe_tasks(struct file_reading *reading,
                                           const struct subject_tasks *tasks, bool are_processes,
                                           struct buffer *title)
{
    const char *kind = are_processes ? "process" : "thread";
    size_t count = tasks->ids.count;
    if (count > MOST_NAMED_TASKS) {
        buffer_append_format(title, "%s%zu %s", title->size ? ", " : "", count,
                             are_processes ? "processes" : "threads");
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t id = tasks->ids.items[i];
        const char *name = last_name_of_thread(reading, id);
        if (are_processes)
            TRY(name_process(reading, id, &name));
        buffer_append_text(title, title->size ? ", " : "");
        if (name)
            buffer_append_format(title, "%s (%s %u)", name, kind, id);
        else
            buffer_append_format(title, "%s %u", kind, id);
    }
    return NULL;
}

static struct pevkit_error *describe(struct file_reading *reading, const struct subject *subject,
                                     struct buffer *title)
{
    for (const char *const *word = subject->command; word && *word; word++)
        buffer_append_format(title, "%s%s", title->size ? " " : "", *word);
    TRY(describe_tasks(reading, &subject->processes, true, title));
    TRY(describe_tasks(reading, &subject->threads, false, title));
    if (!title->size && (subject->cgroup || subject->user))
        buffer_append_format(title, "%s %s", subject->cgroup ? "cgroup" : "user",
                             subject->cgroup ?: subject->user);
    if (subject->cpus)
        buffer_append_format(title, "%sCPU%s %s", title->size ? " on " : "",
                             strpbrk(subject->cpus, ",-") ? "s" : "", subject->cpus);
    if (!title->size)
        buffer_append_text(title,
                           subject->is_whole_system ? "the whole system" : reading->replay.path);
    return buffer_status(title);
}

static struct pevkit_error *add_origin(struct file_reading *reading)
{
    struct pevkit_profile *profile = reading->profile;
    const struct pevkit_recording *recording = reading->replay.recording;
    const struct pevkit_recording_info *info = pevkit_recording_info(recording);
    AUTO(subject) struct subject subject = {0};
    TRY(subject_init(&subject, recording_command_words(recording),
                     text_starts_with(info->recorder ?: "", "pevkit")));
    AUTO(buffer) struct buffer description = {0};
    TRY(describe(reading, &subject, &description));
    const char *title;
    TRY(profile_keep(profile, buffer_text(&description), &title));
    TRY(vector_push(&profile->titles, title));

    struct profile_origin origin = {.rank = info->has_rank ? info->rank : NO_ID,
                                    .start_ns = info->start_ns,
                                    .series = info->series,
                                    .duration_ns = info->end_ns > info->start_ns
                                                       ? info->end_ns - info->start_ns
                                                       : reading->span.stop - reading->span.start};
    TRY(profile_keep(profile, info->hostname, &origin.host));
    if (subject.command)
        TRY(profile_keep(profile, module_short_name(*subject.command), &origin.program));
    else if (subject.processes.ids.count == 1 && !subject.threads.ids.count)
        TRY(name_process(reading, subject.processes.ids.items[0], &origin.program));
    return profile_set_origin(profile, reading->source, origin);
}

struct pevkit_error *file_reading_finish(struct file_reading *reading)
{
    struct pevkit_profile *profile = reading->profile;
    TRY(profile_builder_flush(reading->builder));
    TRY(wall_builder_finish(reading->wall));
    TRY(name_processes(reading));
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
