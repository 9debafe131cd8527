/* The text of a function's lines. The paths come from its debug information, so are untrusted. */
#include "base/file.h"
#include "base/text.h"
#include "export/annotation.h"
#include "object/file_root.h"
#include <sys/stat.h>

enum {
    CONTEXT_LINES = 2,
    LARGEST_SOURCE = 64 << 20
};

/* Below the source folder, tries ever shorter tails of the path. */
static int open_source(const char *folder, const char *path)
{
    for (const char *tail = path; folder && tail; tail = strchr(tail + 1, '/')) {
        AUTO_FREE char *moved = text_format("%s/%s", folder, tail);
        int fd = moved ? file_root_open(NULL, moved) : -1;
        if (fd >= 0)
            return fd;
    }
    return file_root_open(NULL, path);
}

static struct pevkit_error *warn_if_newer(struct pevkit_annotation *annotation, int fd,
                                          const char *path)
{
    const char *binary = annotation->bodies.items[0].module->path;
    struct stat source_status;
    struct stat binary_status;
    if (fstat(fd, &source_status) != 0 || stat(binary, &binary_status) != 0 ||
        source_status.st_mtime <= binary_status.st_mtime)
        return NULL;
    return notices_add(&annotation->notices, PEVKIT_NOTICE_ADVICE,
                       "%s is newer than %s, so its lines may have moved", path, binary);
}

static struct pevkit_error *add_text(struct pevkit_annotation *annotation, const char *file,
                                     uint64_t number, char *text)
{
    text[strcspn(text, "\r")] = 0;
    AUTO(buffer) struct buffer expanded = {0};
    for (; *text; text++)
        do
            buffer_append(&expanded, *text == '\t' ? " " : text, 1);
        while (*text == '\t' && expanded.size % 4);
    uint32_t id;
    TRY(intern(&annotation->lines, line, &id,
               (struct annotated_line){.file = file, .line = number}));
    return string_table_keep(&annotation->strings, buffer_text(&expanded),
                             &annotation->lines.items[id].text);
}

static struct pevkit_error *read_source(struct pevkit_annotation *annotation, const char *file)
{
    AUTO(hash_map) struct hash_map wanted = {0};
    vector_for_each(line, &annotation->lines)
        for (uint64_t i = 0; line->file == file && line->line && i <= 2 * CONTEXT_LINES; i++)
            TRY(hash_map_put(&wanted, line->line + i - CONTEXT_LINES, 1));
    AUTO_CLOSE int fd = open_source(annotation->options.source_folder, file);
    AUTO(buffer) struct buffer contents = {0};
    if (fd < 0)
        return notices_add(&annotation->notices, PEVKIT_NOTICE_MISSING_NAMES,
                           "cannot read the source file %s; --source-folder says where it is",
                           file);
    AUTO(pevkit_error)
    struct pevkit_error *error = file_read_descriptor(fd, file, LARGEST_SOURCE, &contents);
    if (error)
        return notices_add(&annotation->notices, PEVKIT_NOTICE_MISSING_NAMES,
                           "a source file is not shown: %s", pevkit_error_message(error));
    TRY(warn_if_newer(annotation, fd, file));
    buffer_append_zeros(&contents, 1);
    TRY(buffer_status(&contents));
    char *rest = (char *)contents.bytes;
    for (uint64_t number = 1; rest && *rest; number++) {
        char *text = strsep(&rest, "\n");
        if (hash_map_find(&wanted, number))
            TRY(add_text(annotation, file, number, text));
    }
    return NULL;
}

static int compare_places(const void *a, const void *b)
{
    const struct annotated_line *first = a;
    const struct annotated_line *second = b;
    return strcmp(first->file, second->file) ?: COMPARE(first->line, second->line);
}

struct pevkit_error *annotation_read_sources(struct pevkit_annotation *annotation)
{
    AUTO(hash_map) struct hash_map files = {0};
    for (size_t i = 0, count = annotation->lines.count; i < count; i++) {
        const char *file = annotation->lines.items[i].file;
        if (!*file || hash_map_find(&files, (uintptr_t)file))
            continue;
        TRY(hash_map_put(&files, (uintptr_t)file, 1));
        TRY(read_source(annotation, file));
    }
    vector_sort(&annotation->lines, compare_places);
    if (files.count || annotation->bodies.count == 0)
        return NULL;
    annotation->lines.count = 0;
    return notices_add(&annotation->notices, PEVKIT_NOTICE_MISSING_NAMES,
                       "there are no source lines: %s lacks debug information",
                       annotation->bodies.items[0].module->path);
}
