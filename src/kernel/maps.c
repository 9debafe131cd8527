#include "kernel/maps.h"

#include "base/file.h"
#include "base/text.h"
#include <sys/mman.h>

struct pevkit_error *maps_reader_init(struct maps_reader *reader, pid_t tid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/maps", tid, tid);
    TRY(file_read(path, SIZE_MAX, &reader->text));
    buffer_text(&reader->text);
    return buffer_status(&reader->text);
}

void maps_reader_deinit(struct maps_reader *reader)
{
    buffer_deinit(&reader->text);
    reader->offset = 0;
}

/* Steps over a number and the separator after it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != 0;
    return number;
}

static void restore_line_ends(char *path)
{
    static const char escape[] = "\\012";
    while ((path = strstr(path, escape))) {
        *path++ = '\n';
        const char *rest = path + strlen(escape) - 1;
        memmove(path, rest, strlen(rest) + 1);
    }
}

bool maps_reader_next(struct maps_reader *reader, struct pevkit_mapping *mapping)
{
    if (reader->offset >= reader->text.size)
        return false;
    char *line = (char *)reader->text.bytes + reader->offset;
    size_t length = strcspn(line, "\n");
    line[length] = 0;
    reader->offset += length + 1;

    *mapping = (struct pevkit_mapping){.start = take_number(&line, 16)};
    mapping->length = take_number(&line, 16) - mapping->start;
    if (strnlen(line, 4) < 4)
        return false;
    mapping->protection = (line[0] == 'r' ? PROT_READ : 0) | (line[1] == 'w' ? PROT_WRITE : 0) |
                          (line[2] == 'x' ? PROT_EXEC : 0);
    mapping->flags = line[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    line += 4;
    mapping->file_offset = take_number(&line, 16);
    mapping->device_major = (uint32_t)take_number(&line, 16);
    mapping->device_minor = (uint32_t)take_number(&line, 16);
    mapping->inode = take_number(&line, 10);
    line += strspn(line, " ");
    restore_line_ends(line);
    mapping->path = *line ? line : "//anon";
    return true;
}

/* kallsyms is in address order and slow to read to its end, so this stops at the first code. */
bool maps_find_kernel(struct pevkit_mapping *mapping)
{
    *mapping = (struct pevkit_mapping){.protection = PROT_READ | PROT_EXEC};
    AUTO_FCLOSE FILE *symbols = fopen("/proc/kallsyms", "re");
    for (char line[1024]; symbols && fgets(line, sizeof line, symbols);) {
        uint64_t address = strtoull(line, NULL, 16);
        if (mapping->path && (address != mapping->start || address == 0))
            break;
        bool is_text = text_ends_with(line, " _text\n");
        if (is_text || text_ends_with(line, " _stext\n")) {
            mapping->path = is_text ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext";
            mapping->start = address;
        }
        if (is_text)
            break;
    }
    mapping->file_offset = mapping->start;
    mapping->length = UINT64_MAX - mapping->start;
    return mapping->start != 0;
}
