/* A recording, through every command that reads one. */
#include "fuzz/targets.h"

#include "cli/sched.h"
#include "cli/sched_history.h"
#include <pevkit.h>

DEFINE_AUTO_POINTER(pevkit_annotation)
DEFINE_AUTO_POINTER(pevkit_profile)
DEFINE_AUTO_POINTER(pevkit_recording)
DEFINE_AUTO_POINTER(pevkit_sched)
DEFINE_AUTO_POINTER(pevkit_script)

static const struct pevkit_sample_options usual = {.size = sizeof usual, .symfs = "binary"};

static const struct pevkit_view_options views[] = {
    {.format = PEVKIT_VIEW_TEXT, .width = 80},
    {.sort = "comm,pid,tid,dso,sym,srcline,rank,host", .tree = PEVKIT_TREE_BOTTOM_UP},
    {.function = "middle"},
    {.weight = PEVKIT_WEIGHT_WALL},
    {.format = PEVKIT_VIEW_JSON},
    {.format = PEVKIT_VIEW_FOLDED, .weight = PEVKIT_WEIGHT_WALL},
    {.format = PEVKIT_VIEW_SVG},
    {.format = PEVKIT_VIEW_HTML},
    {.format = PEVKIT_VIEW_PPROF},
    {.format = PEVKIT_VIEW_FIREFOX},
    {.format = PEVKIT_VIEW_TRACE},
};

static struct pevkit_error *report(const char *path, struct pevkit_view_options view)
{
    struct pevkit_sample_options samples = usual;
    view.size = sizeof view;
    MUST(pevkit_view_prepare(&view, &samples));
    AUTO(pevkit_profile) struct pevkit_profile *profile = NULL;
    MUST(pevkit_profile_create(&samples, &profile));
    TRY(pevkit_profile_add_file(profile, path));
    AUTO_FCLOSE FILE *binary = view.format == PEVKIT_VIEW_PPROF ? fopen("/dev/null", "we") : NULL;
    return pevkit_view_write(profile, &view, binary ?: fuzz_terminal());
}

static struct pevkit_error *merge_and_diff(const char *path)
{
    struct pevkit_sample_options later = usual;
    later.time = "50%-100%";
    AUTO(pevkit_profile) struct pevkit_profile *before = NULL;
    AUTO(pevkit_profile) struct pevkit_profile *after = NULL;
    MUST(pevkit_profile_create(&usual, &before));
    MUST(pevkit_profile_create(&later, &after));
    TRY(pevkit_profile_add_files(before, (const char *[]){path, "recording/chains-6"}, 2, 1));
    TRY(pevkit_profile_add_file(after, path));
    struct pevkit_view_options view = {.size = sizeof view};
    for (; view.format <= PEVKIT_VIEW_JSON; view.format++) {
        TRY(pevkit_view_write(before, &view, fuzz_terminal()));
        TRY(pevkit_diff_write(before, after, &view, fuzz_terminal()));
    }
    view.format = PEVKIT_VIEW_SVG;
    return pevkit_diff_write(before, after, &view, fuzz_terminal());
}

static struct pevkit_error *script(const char *path, bool json, const char *fields)
{
    struct pevkit_script_options options = {sizeof options, &usual, .fields = fields, .json = json};
    AUTO(pevkit_script) struct pevkit_script *opened = NULL;
    TRY(pevkit_script_open(path, &options, &opened));
    return pevkit_script_write(opened, fuzz_terminal());
}

static struct pevkit_error *annotate(const char *path)
{
    struct pevkit_annotation_options options = {sizeof options, &usual};
    AUTO(pevkit_annotation) struct pevkit_annotation *annotation = NULL;
    TRY(pevkit_annotation_create(path, &options, &annotation));
    return pevkit_annotation_write(annotation, fuzz_terminal());
}

static struct pevkit_error *sched(const char *path, bool json, bool with_history)
{
    AUTO(pevkit_recording) struct pevkit_recording *recording = NULL;
    TRY(pevkit_recording_open(path, &recording));
    struct sched_history history = {
        .output.stream = fuzz_terminal(), .json = json, .everyone = true};
    struct pevkit_sched_options options = {
        sizeof options, .visit_run = with_history ? sched_history_print : NULL, &history};
    AUTO(pevkit_sched) struct pevkit_sched *read = NULL;
    struct pevkit_error *error = pevkit_sched_read(recording, &options, &read);
    buffer_deinit(&history.line);
    TRY(error);
    struct sched_view view = {read, fuzz_terminal(), ORDER_ACTIVE, SIZE_MAX};
    if (json)
        return sched_print_json_members(&view, recording);
    TRY(sched_print_findings(&view));
    return sched_print_tables(&view);
}

static struct pevkit_error *read_with(size_t reader, const char *path)
{
    _Static_assert(COUNT_OF(views) + 9 == RECORDING_READERS, "every reader has a number");
    if (reader < COUNT_OF(views))
        return report(path, views[reader]);
    reader -= COUNT_OF(views);
    if (reader < 4)
        return sched(path, reader & 1, reader & 2);
    if (reader < 7)
        return script(path, reader == 5, reader == 6 ? "+addr,+symoff,+srcline" : NULL);
    return reader == 7 ? annotate(path) : merge_and_diff(path);
}

void fuzz_recording(const uint8_t *bytes, size_t size)
{
    if (size == 0)
        return;
    size_t reader = bytes[size - 1] % RECORDING_READERS;
    if (fuzz_fill_folder("threads.data", cursor_over(bytes, size - 1)))
        error_discard(read_with(reader, "threads.data"));
    else
        error_discard(read_with(reader, fuzz_file_of(bytes, size - 1).path));
}
