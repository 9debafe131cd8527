#include "object/debian_package.h"

#include "base/file.h"
#include "base/text.h"
#include <glob.h>

enum {
    LARGEST_LIST = 16 << 20,
    COMPARED_LETTERS = 4
};

static bool lists(const char *list_path, const char *path)
{
    AUTO(buffer) struct buffer list = {0};
    /* Where /lib is a link to /usr/lib, a package may know the file by either name. */
    AUTO_FREE char *line = text_format("%s\n", path + strlen("/usr"));
    return line && !error_discard(file_read(list_path, LARGEST_LIST, &list)) &&
           strstr(buffer_text(&list), line);
}

static char *debug_package_of(const char *list_path)
{
    const char *name = basename(list_path);
    size_t length = MINIMUM(strcspn(name, ":"), strlen(name) - strlen(".list"));
    if (text_starts_with(name, "python3."))
        return text_format("%.*s-dbg", (int)MINIMUM(length, strcspn(name, "-")), name);
    return text_format("%.*s-%s", (int)length, name,
                       text_starts_with(name, "libc6:") ? "dbg" : "dbgsym");
}

char *debian_debug_package(const char *path)
{
    const char *name = basename(path);
    size_t letters = MINIMUM(strspn(name, "abcdefghijklmnopqrstuvwxyz"), COMPARED_LETTERS);
    AUTO_FREE char *pattern = text_format("/var/lib/dpkg/info/%.*s*.list", (int)letters, name);
    glob_t found;
    if (!letters || !text_starts_with(path, "/usr/") || !pattern ||
        glob(pattern, 0, NULL, &found) != 0)
        return NULL;
    char *package = NULL;
    for (size_t i = 0; !package && i < found.gl_pathc; i++)
        if (lists(found.gl_pathv[i], path))
            package = debug_package_of(found.gl_pathv[i]);
    globfree(&found);
    return package;
}
