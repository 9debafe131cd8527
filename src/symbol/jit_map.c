#include "symbol/jit_map.h"

#include "base/hash_map.h"
#include "base/text.h"
#include "kernel/process_owner.h"
#include <ctype.h>

enum {
    LONGEST_LINE = 64 * 1024,
    TAIL_SIZE = 256
};

void jit_map_deinit(struct jit_map *map)
{
    symbol_table_deinit(&map->table);
    arena_deinit(&map->names);
}

static bool read_hexadecimal(char **text, uint64_t *value)
{
    char *start = *text + strspn(*text, " \t");
    errno = 0;
    *value = strtoull(start, text, 16);
    return isxdigit((uint8_t)*start) && errno == 0 && isblank((uint8_t) * *text);
}

/* Lines of any other form are passed over: threads that write at once sometimes garble one. */
static struct pevkit_error *add_line(struct jit_map *map, char *line)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (text_starts_with(line, byte_order_mark))
        line += strlen(byte_order_mark);
    struct symbol symbol;
    if (!read_hexadecimal(&line, &symbol.offset) || !read_hexadecimal(&line, &symbol.size))
        return NULL;
    line += strspn(line, " \t");
    size_t length = strlen(line);
    while (length > 0 && isspace((uint8_t)line[length - 1]))
        length--;
    if (length == 0)
        return NULL;
    TRY_ALLOC(symbol.name = arena_copy(&map->names, line, length));
    return symbol_table_add(&map->table, symbol);
}

static struct pevkit_error *read_lines(struct jit_map *map, int fd, const struct stat *status,
                                       uint32_t pid)
{
    AUTO_FREE char *block = malloc(LONGEST_LINE + 1);
    TRY_ALLOC(block);
    while (map->read_size < (uint64_t)status->st_size) {
        ssize_t got = pread(fd, block, LONGEST_LINE, (off_t)map->read_size);
        if (got <= 0)
            break;
        char *end = block + got;
        for (char *at = block; (at = memchr(at, '\r', (size_t)(end - at)));)
            *at = '\n';
        if (got < LONGEST_LINE && end[-1] != '\n' && !process_is_owned_by(pid, status->st_uid))
            *end++ = '\n';
        char *line = block;
        for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line)));
             line = newline + 1) {
            *newline = 0;
            TRY(add_line(map, line));
        }
        if (line == block && got < LONGEST_LINE)
            break;
        map->read_size += (uint64_t)(line == block ? got : MINIMUM(line - block, got));
    }
    return NULL;
}

static uint64_t hash_tail(int fd, uint64_t end)
{
    char tail[TAIL_SIZE];
    size_t size = MINIMUM(end, sizeof tail);
    return pread(fd, tail, size, (off_t)(end - size)) == (ssize_t)size ? hash_bytes(tail, size) : 0;
}

struct pevkit_error *jit_map_update(struct jit_map *map, struct runtime_files *files)
{
    struct runtime_file file = runtime_files_open_map(files);
    AUTO_CLOSE int fd = file.fd;
    map->problem = file.problem;
    if (fd < 0)
        return NULL;
    if (hash_tail(fd, map->read_size) != map->tail_hash) {
        symbol_table_deinit(&map->table);
        map->read_size = 0;
    }
    TRY(read_lines(map, fd, &file.status, files->pid));
    map->tail_hash = hash_tail(fd, map->read_size);
    return NULL;
}
