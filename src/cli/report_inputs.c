#include "cli/report_inputs.h"

#include "base/text.h"
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

void report_inputs_deinit(struct report_inputs *inputs)
{
    vector_deinit(&inputs->paths.list);
    string_table_deinit(&inputs->storage);
}

/* `perf record --threads` writes a folder that is one recording. */
static bool is_perfs_folder(const char *path)
{
    AUTO_FREE char *header = text_format("%s/data", path);
    struct stat status;
    return header && stat(header, &status) == 0 && S_ISREG(status.st_mode);
}

/* One that is damaged or cannot be opened counts too, so that no rank is left out unnoticed. */
static bool is_recording(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return is_perfs_folder(path);
    char magic[sizeof "PERFILE2"] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || read(fd, magic, sizeof magic - 1) < 0 || text_equal(magic, "PERFILE2"))
        return true;
    const char *extension = strstr(basename(path), ".data");
    return extension &&
           !extension[strlen(".data") + strspn(extension + strlen(".data"), ".0123456789")];
}

static struct pevkit_error *add_path(struct report_inputs *inputs, const char *path)
{
    TRY(string_table_keep(&inputs->storage, path, &path));
    return vector_push(&inputs->paths.list, path);
}

static struct pevkit_error *add_entry(struct report_inputs *inputs, const char *folder,
                                      const char *name)
{
    if (name[0] == '.' || text_ends_with(name, ".old"))
        return NULL;
    AUTO_FREE char *path =
        text_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
    TRY_ALLOC(path);
    return is_recording(path) ? add_path(inputs, path) : NULL;
}

struct pevkit_error *report_inputs_add(struct report_inputs *inputs, const char *path)
{
    struct stat status;
    if (text_equal(path, "-") || stat(path, &status) != 0 || !S_ISDIR(status.st_mode) ||
        is_perfs_folder(path))
        return add_path(inputs, path);
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0)
        return error_system(errno, "cannot list '%s'", path);
    size_t before = inputs->paths.list.count;
    struct pevkit_error *error = NULL;
    for (int i = 0; i < count; i++) {
        error = error ?: add_entry(inputs, path, entries[i]->d_name);
        free(entries[i]);
    }
    if (error || inputs->paths.list.count > before)
        return error;
    return error_new(PEVKIT_ERROR_NOT_FOUND, "the directory '%s' holds no recording", path);
}
