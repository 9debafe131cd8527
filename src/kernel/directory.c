#include "kernel/directory.h"

#include <dirent.h>
#include <fcntl.h>

void name_list_deinit(struct name_list *names)
{
    vector_deinit(&names->list);
    arena_deinit(&names->storage);
}

struct pevkit_error *name_list_add(struct name_list *names, const char *name)
{
    const char *copy = arena_copy(&names->storage, name, strlen(name));
    TRY_ALLOC(copy);
    return vector_push(&names->list, copy);
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

void name_list_sort(struct name_list *names)
{
    vector_sort(&names->list, compare_names);
}

struct pevkit_error *directory_list(int parent, const char *path, struct name_list *names)
{
    AUTO_CLOSE int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return NULL;
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory)
        return error_system(errno, "cannot list '%s'", path);
    take_descriptor(&fd);
    struct pevkit_error *error = NULL;
    for (const struct dirent *entry; !error && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            error = name_list_add(names, entry->d_name);
    closedir(directory);
    name_list_sort(names);
    return error;
}
