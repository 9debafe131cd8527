#include "cli/recording_file.h"

#include "base/text.h"
#include "cli/launcher.h"
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/utsname.h>

static struct pevkit_error *append_rank(struct buffer *path)
{
    struct launcher_place place = launcher_place();
    if (place.has_rank) {
        buffer_append_format(path, "%" PRIu32, place.rank);
        return NULL;
    }
    return error_with_remedy(
        error_new(PEVKIT_ERROR_USAGE, "the file name has %%r, but no launcher has set a rank"),
        "Start pevkit under mpirun or srun, or use %%h and %%p.");
}

/* As when a wrapper script has put it there. Of ranks that share a name, only one can say so. */
static bool last_number_is(const char *path, uint32_t rank)
{
    const char *start = path + strlen(path);
    while (start > path && !isdigit((uint8_t)start[-1]))
        start--;
    while (start > path && isdigit((uint8_t)start[-1]))
        start--;
    return isdigit((uint8_t)*start) && strtoull(start, NULL, 10) == rank;
}

/* Whether other ranks would write the same regular file. */
static bool is_shared_with_ranks(const char *pattern, const char *path, struct launcher_place place)
{
    struct stat status;
    if (!place.has_company || text_equal(path, "-") || text_starts_with(path, "/dev/std") ||
        text_starts_with(path, "/dev/fd/") ||
        (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return false;
    return !last_number_is(pattern, place.rank);
}

struct pevkit_error *expand_path_pattern(const char *pattern, char **path)
{
    AUTO(buffer) struct buffer expanded = {0};
    struct utsname system;
    uname(&system);
    bool is_our_own = false;
    for (const char *next = pattern; *next; next++) {
        bool is_field = next[0] == '%' && next[1] && strchr("hpr%", next[1]);
        next += is_field;
        is_our_own |= is_field && (*next == 'r' || *next == 'p');
        if (!is_field || *next == '%')
            buffer_append(&expanded, next, 1);
        else if (*next == 'h')
            buffer_append_text(&expanded, system.nodename);
        else if (*next == 'p')
            buffer_append_format(&expanded, "%d", getpid());
        else
            TRY(append_rank(&expanded));
    }
    const char *text = buffer_text(&expanded);
    TRY(buffer_status(&expanded));
    struct launcher_place place = launcher_place();
    if (is_our_own || !is_shared_with_ranks(pattern, text, place)) {
        TRY_ALLOC(*path = strdup(text));
        return NULL;
    }
    /* A browser goes by the extension. */
    int stem = (int)(strlen(text) - (text_ends_with(text, ".html") ? strlen(".html") : 0));
    TRY_ALLOC(*path = text_format("%.*s.%" PRIu32 "%s", stem, text, place.rank, text + stem));
    return NULL;
}

static struct pevkit_error *use_stdout(struct recording_file *file)
{
    if (isatty(STDOUT_FILENO))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_USAGE, "will not write a recording to a terminal"),
            "Pipe it to 'pevkit report -i -', or name a file.");
    file->is_stdout = true;
    file->stream = stdout;
    return NULL;
}

/* As for /dev/stdout. A device is left out, so that /dev/null takes both streams. */
static bool is_our_stdout(const struct stat *status)
{
    struct stat ours;
    return fstat(STDOUT_FILENO, &ours) == 0 && !S_ISCHR(ours.st_mode) &&
           ours.st_dev == status->st_dev && ours.st_ino == status->st_ino;
}

/* A process has one temporary file at a time. */
static const char *_Atomic path_to_remove;

static void remove_and_die(int signal)
{
    const char *path = path_to_remove;
    if (path)
        unlink(path);
    raise(signal);
}

/* Outside a session these signals end pevkit, and must not leave the file behind. */
static int create_temporary(char *path)
{
    static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    struct sigaction action = {.sa_handler = remove_and_die, .sa_flags = (int)SA_RESETHAND};
    sigfillset(&action.sa_mask);
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, &mask);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction present;
        if (sigaction(fatal_signals[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &action, NULL);
    }
    int fd = mkostemp(path, O_CLOEXEC);
    path_to_remove = fd < 0 ? NULL : path;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return fd;
}

static void forget_temporary(struct recording_file *file)
{
    if (path_to_remove == file->temporary_path)
        path_to_remove = NULL;
    free(TAKE(file->temporary_path));
}

/* Where a link to a missing file leads. Making that file lets the kernel judge the link. */
static char *resolve_new_file(const char *path)
{
    if (readlink(path, &(char){0}, 1) < 0)
        return strdup(path);
    AUTO_CLOSE int trial = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    char *resolved = trial < 0 ? NULL : realpath(path, NULL);
    if (resolved)
        unlink(resolved);
    return resolved;
}

static struct pevkit_error *create_beside(struct recording_file *file, bool exists)
{
    file->final_path = exists ? realpath(file->path, NULL) : resolve_new_file(file->path);
    if (!file->final_path)
        return error_system(errno, "cannot resolve '%s'", file->path);
    AUTO_FREE char *temporary_path = text_format("%s.XXXXXX", file->final_path);
    TRY_ALLOC(temporary_path);
    int fd = create_temporary(temporary_path);
    if (fd < 0)
        return error_with_remedy(error_system(errno, "cannot create '%s'", file->path),
                                 "Name another place with -o FILE.");
    file->temporary_path = TAKE(temporary_path);
    TRY_ALLOC(file->stream = fdopen(fd, "w"));
    return NULL;
}

struct pevkit_error *recording_file_create(struct recording_file *file, const char *pattern)
{
    if (!*pattern)
        return error_new(PEVKIT_ERROR_USAGE, "the recording's file name is empty");
    TRY(expand_path_pattern(pattern, &file->path));
    struct stat status;
    bool exists = stat(file->path, &status) == 0;
    if (text_equal(pattern, "-") || (exists && is_our_stdout(&status)))
        return use_stdout(file);
    if (exists ? S_ISREG(status.st_mode) : errno == ENOENT)
        return create_beside(file, exists);
    file->stream = fopen(file->path, "we");
    return file->stream ? NULL : error_system(errno, "cannot write to '%s'", file->path);
}

struct pevkit_error *recording_file_commit(struct recording_file *file)
{
    if (!file->temporary_path)
        return NULL;
    AUTO_FREE char *old_path = text_format("%s.old", file->final_path);
    TRY_ALLOC(old_path);
    struct stat status;
    if (lstat(file->final_path, &status) == 0 && S_ISREG(status.st_mode) &&
        rename(file->final_path, old_path) != 0)
        return error_system(errno, "cannot keep '%s' as '%s'", file->final_path, old_path);
    if (rename(file->temporary_path, file->final_path) != 0)
        return error_system(errno, "cannot create '%s'", file->path);
    forget_temporary(file);
    return NULL;
}

void recording_file_deinit(struct recording_file *file)
{
    if (file->temporary_path)
        unlink(file->temporary_path);
    if (!file->is_stdout)
        fclose_and_forget(&file->stream);
    forget_temporary(file);
    free(file->final_path);
    free(file->path);
}
