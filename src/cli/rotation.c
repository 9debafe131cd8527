#include "cli/rotation.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/messages.h"
#include <fcntl.h>
#include <signal.h>

#define STAMP_UNIT_NS (10 * NS_PER_MS)

static bool on_signal;
static uint64_t interval_ns;
static uint64_t size_limit;
static uint64_t most_files;

static volatile sig_atomic_t was_signalled;
static bool is_announced;
static uint64_t due_ns;
static uint64_t last_stamp;
static VECTOR(char *) kept_paths; /* oldest first; only with a limit */

/* As in perf, the suffix decides: m is minutes, and M megabytes. */
static struct pevkit_error *store_trigger(const struct option_spec *option, const char *value)
{
    (void)option;
    const char *unit = value && *value ? value + strlen(value) - 1 : "?";
    interval_ns = size_limit = 0;
    on_signal = !value || text_equal(value, "signal");
    if (on_signal || (strchr("BKMG", *unit) && number_parse_size(value, &size_limit) && size_limit))
        return NULL;
    AUTO_FREE char *time = strdup(value);
    TRY_ALLOC(time);
    if (*unit == 'd')
        time[unit - value] = 0;
    if (strchr("smhdn", *unit) &&
        number_parse_duration(time, 24 * (3600 * NS_PER_SECOND), &interval_ns) &&
        interval_ns >= STAMP_UNIT_NS)
        return NULL;
    return error_new(PEVKIT_ERROR_USAGE,
                     "'%s' is not a time from 10ms up (30s, 5m, 1h, 1d), a size (100M) or 'signal'",
                     value);
}

const struct option_group rotation_options = {
    "Continuous profiling",
    OPTIONS({.name = "switch-output",
             .value_name = "TIME|SIZE|signal",
             .help = "finish FILE as FILE.TIMESTAMP and start anew: after a time such as 30s, at a "
                     "size such as 100M, or on SIGUSR2",
             .store = store_trigger,
             .value_optional = true},
            OPTION(0, "switch-max-files", "N", store_positive, &most_files,
                   "keep only the newest N of this run's finished files")),
};

static bool is_asked_for(void)
{
    return on_signal || interval_ns || size_limit;
}

static void note_signal(int signal)
{
    (void)signal;
    was_signalled = true;
}

static bool is_due(void *context, uint64_t file_bytes)
{
    (void)context;
    if (size_limit)
        return file_bytes >= size_limit;
    if (on_signal) {
        bool due = was_signalled;
        if (due)
            was_signalled = false;
        return due;
    }
    uint64_t now = clock_now_ns();
    due_ns = due_ns ?: now + MINIMUM(interval_ns, UINT64_MAX - now);
    if (now < due_ns)
        return false;
    due_ns += (now - due_ns) / interval_ns * interval_ns + interval_ns;
    return true;
}

/* perf's name: the local time, to a hundredth of a second. A name that is taken is passed over. */
static struct pevkit_error *choose_name(const char *path, char **name)
{
    uint64_t now = clock_read_ns(CLOCK_REALTIME) / STAMP_UNIT_NS;
    do {
        last_stamp = MAXIMUM(last_stamp + 1, now);
        time_t seconds = (time_t)(last_stamp / 100);
        struct tm local = {0};
        char date[32] = "";
        localtime_r(&seconds, &local);
        strftime(date, sizeof date, "%Y%m%d%H%M%S", &local);
        free(*name);
        TRY_ALLOC(*name = text_format("%s.%s%02u", path, date, (unsigned)(last_stamp % 100)));
    } while (faccessat(AT_FDCWD, *name, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
    return NULL;
}

static struct pevkit_error *drop_oldest(const char *newest)
{
    TRY(vector_reserve(&kept_paths, kept_paths.count + 1));
    TRY_ALLOC(kept_paths.items[kept_paths.count] = strdup(newest));
    if (++kept_paths.count <= most_files)
        return NULL;
    unlink(kept_paths.items[0]); /* a collector may have taken it already */
    free(kept_paths.items[0]);
    memmove((void *)kept_paths.items, (void *)(kept_paths.items + 1),
            --kept_paths.count * sizeof(char *));
    return NULL;
}

static struct pevkit_error *publish(const struct recording_file *file)
{
    AUTO_FREE char *name = NULL;
    TRY(choose_name(file->final_path, &name));
    if (rename(file->final_path, name) != 0)
        return error_system(errno, "cannot rename '%s' to '%s'", file->final_path, name);
    if (is_announced)
        message_print("finished %s", name);
    return most_files ? drop_oldest(name) : NULL;
}

static struct pevkit_error *next_file(void *context, int *fd)
{
    struct recording_file *file = context;
    TRY(publish(file));
    AUTO_CLOSE int created = open(file->final_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    *fd = fileno(file->stream);
    if (created < 0 || dup3(created, *fd, O_CLOEXEC) < 0)
        return error_system(errno, "cannot create '%s'", file->path);
    return NULL;
}

struct pevkit_error *rotation_prepare(struct recording_file *file,
                                      struct pevkit_capture_options *options, bool announce)
{
    if (!is_asked_for())
        return most_files
                   ? error_new(PEVKIT_ERROR_USAGE, "--switch-max-files needs --switch-output")
                   : NULL;
    if (!file->final_path)
        return error_new(PEVKIT_ERROR_USAGE, "--switch-output needs a regular file, not '%s'",
                         file->path);
    is_announced = announce;
    options->is_file_due = is_due;
    options->next_file = next_file;
    options->file_context = file;
    return NULL;
}

void rotation_listen(void)
{
    if (on_signal)
        sigaction(SIGUSR2, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
                  NULL);
}

struct pevkit_error *rotation_finish(struct recording_file *file)
{
    if (!is_asked_for())
        return NULL;
    TRY(publish(file));
    char *pattern = text_format("%s.*", file->path);
    TRY_ALLOC(pattern);
    free(file->path);
    file->path = pattern;
    return NULL;
}
