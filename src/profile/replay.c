#include "profile/replay.h"

#include "base/build_id.h"
#include "base/sized_struct.h"
#include "base/text.h"
#include "kernel/identity.h"
#include <sys/stat.h>

struct pevkit_error *sample_settings_init(struct sample_settings *settings,
                                          const struct pevkit_sample_options *options)
{
    struct pevkit_sample_options known;
    TRY(SIZED_STRUCT_COPY(&known, options));
    settings->no_inline = known.no_inline;
    settings->with_lines = known.with_lines;
    settings->with_timeline = known.with_timeline;
    settings->with_switches = known.with_switches;
    settings->progress = known.progress;
    settings->progress_context = known.progress_context;
    if (known.symfs)
        TRY_ALLOC(settings->symfs = strdup(known.symfs));
    return sample_filter_init(&settings->filter, &known);
}

void sample_settings_deinit(struct sample_settings *settings)
{
    sample_filter_deinit(&settings->filter);
    free(TAKE(settings->symfs));
}

bool replay_can_read_twice(const char *path)
{
    struct stat status;
    return !text_equal(path, "-") && stat(path, &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static bool is_mapping(const struct pevkit_record *record)
{
    return record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
}

static struct pevkit_error *find_span(const struct replay *replay, struct time_range *span)
{
    if (!replay_can_read_twice(replay->path))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "cannot take a share of the time of %s", replay->title),
            "Give the range in seconds, or read a file.");
    AUTO(pevkit_recording) struct pevkit_recording *ahead = NULL;
    TRY(pevkit_recording_open(replay->path, &ahead));
    *span = (struct time_range){UINT64_MAX, 0};
    for (;;) {
        const struct pevkit_record *record;
        TRY(pevkit_recording_next(ahead, &record));
        if (!record)
            return NULL;
        if (record->type == PERF_RECORD_SAMPLE)
            *span = (struct time_range){MINIMUM(span->start, record->time),
                                        MAXIMUM(span->stop, record->time)};
    }
}

struct pevkit_error *replay_open(struct replay *replay, const char *path,
                                 struct sample_settings *settings)
{
    TRY_ALLOC(replay->path = strdup(path));
    TRY_ALLOC(replay->title =
                  text_equal(path, "-") ? strdup("standard input") : text_format("'%s'", path));
    TRY(pevkit_recording_open(path, &replay->recording));
    pevkit_recording_set_progress(replay->recording, settings->progress,
                                  settings->progress_context);
    TRY(tracker_create(pevkit_recording_info(replay->recording)->architecture, false,
                       &replay->tracker));
    tracker_set_origin(replay->tracker, pevkit_recording_info(replay->recording));
    const char *recorder = pevkit_recording_info(replay->recording)->recorder;
    if (!recorder || text_starts_with(recorder, "perf"))
        tracker_trust_kernel_bounds(replay->tracker);
    module_table_allow_fetching(tracker_modules(replay->tracker));
    if (settings->symfs)
        TRY(module_table_set_symfs(tracker_modules(replay->tracker), settings->symfs));
    TRY(site_table_init(&replay->sites, settings->no_inline, settings->with_lines));
    return settings->filter.times_are_shares ? find_span(replay, &settings->filter.span) : NULL;
}

void replay_deinit(struct replay *replay)
{
    site_table_deinit(&replay->sites);
    tracker_destroy(TAKE(replay->tracker));
    pevkit_recording_destroy(TAKE(replay->recording));
    free(TAKE(replay->kernel_anchor_name));
    free(TAKE(replay->path));
    free(TAKE(replay->title));
}

static struct pevkit_error *pass_build_ids(struct replay *replay)
{
    for (const struct recorded_build_id *entry;
         (entry = recording_build_id(replay->recording, replay->build_ids_passed));
         replay->build_ids_passed++)
        TRY(tracker_expect_build_id(replay->tracker, entry->path, &entry->build_id));
    return NULL;
}

/* The kernel's mapping is named after a symbol, whose address is in the place of the offset. */
static struct pevkit_error *pass_kernel(struct replay *replay, const struct pevkit_mapping *mapping)
{
    if (replay->kernel_passed || !text_starts_with(mapping->path, MODULE_KERNEL_PATH))
        return NULL;
    replay->kernel_passed = true;
    const struct pevkit_build_id *build_id = &mapping->build_id;
    const struct recorded_build_id *entry;
    for (size_t i = 0; !build_id->size && (entry = recording_build_id(replay->recording, i)); i++)
        if (text_equal(entry->path, MODULE_KERNEL_PATH))
            build_id = &entry->build_id;
    if (replay->leaves_running_kernel) {
        struct pevkit_build_id running = kernel_build_id();
        replay->kernel_anchor_address = mapping->file_offset;
        if (build_id_equal(build_id, &running)) {
            TRY_ALLOC(replay->kernel_anchor_name =
                          strdup(mapping->path + strlen(MODULE_KERNEL_PATH)));
            return NULL;
        }
    }
    return symbolizer_use_recorded_kernel(replay->sites.symbolizer, build_id,
                                          mapping->path + strlen(MODULE_KERNEL_PATH),
                                          mapping->file_offset);
}

/* What was where at which time must be known before the samples, and a pipe says so after them. */
static struct pevkit_error *prepare_for_jitdump(struct replay *replay)
{
    if (replay_can_read_twice(replay->path))
        tracker_date_generated_code(replay->tracker, replay->sites.symbolizer);
    return replay_read_names_ahead(replay);
}

struct pevkit_error *replay_next(struct replay *replay, const struct pevkit_record **next)
{
    TRY(pevkit_recording_next(replay->recording, next));
    const struct pevkit_record *record = *next;
    if (!record)
        return NULL;
    if (record->type == PERF_RECORD_SAMPLE) {
        replay->sample_count++;
        return NULL;
    }
    if (is_mapping(record)) {
        TRY(pass_build_ids(replay));
        TRY(pass_kernel(replay, &record->mapping));
        if (runtime_is_dump_path(record->mapping.path))
            TRY(prepare_for_jitdump(replay));
    }
    losses_observe(&replay->losses, record);
    return tracker_observe(replay->tracker, record);
}

/* NULL if the name could belong to several versions of a file without a build id. */
static struct pevkit_error *find_owner(struct module_table *modules,
                                       const struct stored_name *stored, struct module **owner)
{
    const struct pevkit_mapping mapping = {.path = stored->module_path,
                                           .build_id = stored->build_id};
    if (stored->build_id.size && (mapping.path[0] == '/' || text_equal(mapping.path, "[vdso]")))
        return module_table_intern(modules, &mapping, 0, owner);
    size_t count = 0;
    struct module *module;
    for (uint32_t id = 0; (module = module_table_get(modules, id)); id++)
        if (text_equal(module->path, mapping.path) &&
            (!module->build_id.size || module->kind == MODULE_KERNEL) && count++ == 0)
            *owner = module;
    if (count == 0 && mapping.path[0] == '[' && !text_equal(mapping.path, "[vdso]"))
        return module_table_intern_kernel(modules, &mapping, owner);
    if (count != 1)
        *owner = NULL;
    return NULL;
}

static struct pevkit_error *pass_generated_name(struct replay *replay,
                                                const struct stored_name *stored)
{
    struct runtime_files *runtime;
    TRY(module_table_runtime(tracker_modules(replay->tracker), stored->pid, &runtime));
    return symbolizer_add_placed(
        replay->sites.symbolizer, runtime,
        (struct placed_code){{stored->name, stored->offset, stored->size}, stored->since});
}

static struct pevkit_error *pass_names_of(struct replay *replay,
                                          const struct pevkit_recording *recording)
{
    size_t earlier = replay->names_passed;
    AUTO(hash_map) struct hash_map owners = {0};
    for (const struct stored_name *stored;
         (stored = recording_stored_name(recording, replay->names_passed));
         replay->names_passed++) {
        if (!stored->module_path) {
            TRY(pass_generated_name(replay, stored));
            continue;
        }
        uint64_t key = hash_u64(hash_bytes(stored->module_path, strlen(stored->module_path))) ^
                       hash_bytes(stored->build_id.bytes, stored->build_id.size);
        struct module *owner = hash_map_find_pointer(&owners, key);
        if (!hash_map_find(&owners, key)) {
            TRY(find_owner(tracker_modules(replay->tracker), stored, &owner));
            TRY(hash_map_put_pointer(&owners, key, owner));
        }
        if (owner)
            TRY(symbolizer_add_stored(
                replay->sites.symbolizer, owner,
                &(struct symbol){stored->name, stored->offset, stored->size}));
    }
    if (replay->names_passed > earlier)
        site_table_forget_failures(&replay->sites);
    return NULL;
}

struct pevkit_error *replay_pass_names(struct replay *replay)
{
    return pass_names_of(replay, replay->recording);
}

struct pevkit_error *replay_read_names_ahead(struct replay *replay)
{
    const char *recorder = pevkit_recording_info(replay->recording)->recorder;
    if (replay->has_read_names_ahead || !replay_can_read_twice(replay->path) || !recorder ||
        !strstr(recorder, "pevkit"))
        return NULL;
    replay->has_read_names_ahead = true;
    AUTO(pevkit_recording) struct pevkit_recording *ahead = NULL;
    TRY(pevkit_recording_open(replay->path, &ahead));
    TRY(pass_build_ids(replay));
    for (;;) {
        const struct pevkit_record *record;
        TRY(pevkit_recording_next(ahead, &record));
        if (!record)
            return pass_names_of(replay, ahead);
        /* A name needs its module to be known. */
        if (is_mapping(record) && !(record->misc & PERF_RECORD_MISC_MMAP_DATA) &&
            (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
            TRY(module_table_intern(tracker_modules(replay->tracker), &record->mapping, record->pid,
                                    &(struct module *){NULL}));
    }
}

struct pevkit_error *replay_explain_gaps(struct replay *replay, struct pevkit_notices *notices)
{
    TRY(notices_add_all(notices, pevkit_recording_notices(replay->recording)));
    if (replay->sample_count == 0)
        TRY(notices_add(notices, PEVKIT_NOTICE_INCOMPLETE, "%s holds no samples", replay->title));
    return losses_explain(&replay->losses, replay->title, notices);
}

struct pevkit_error *replay_explain(struct replay *replay, struct pevkit_notices *notices)
{
    TRY(replay_explain_gaps(replay, notices));
    return site_table_explain_missing(&replay->sites, notices);
}
