#include "symbol/jit_dump.h"

#include "base/cursor.h"

enum {
    DUMP_MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    FLAG_PROCESSOR_TIME = 1,
    RECORD_HEADER_SIZE = 16,
    RECORD_LOAD = 0,
    RECORD_MOVE = 1,
    BLOCK_SIZE = 128 * 1024,
    LONGEST_RECORD_START = 64 * 1024 /* what is read of a record: its name, not all its code */
};

void jit_dump_deinit(struct jit_dump *dump)
{
    code_history_deinit(&dump->history);
    hash_map_deinit(&dump->names_by_code_index);
    arena_deinit(&dump->names);
}

static struct pevkit_error *place(struct jit_dump *dump, uint64_t time, struct symbol symbol)
{
    uint64_t since = dump->lacks_times ? PLACED_AT_UNKNOWN_TIME : MAXIMUM(time, 1);
    return vector_push(&dump->history.list, (struct placed_code){symbol, since});
}

static struct pevkit_error *read_load(struct jit_dump *dump, uint64_t time, struct cursor body)
{
    struct symbol symbol;
    symbol.offset = cursor_u64(&body);
    symbol.size = cursor_u64(&body);
    uint64_t code_index = cursor_u64(&body);
    const char *name = cursor_string(&body);
    char *copy = arena_copy(&dump->names, name, strlen(name));
    TRY_ALLOC(symbol.name = copy);
    TRY(hash_map_put_pointer(&dump->names_by_code_index, code_index, copy));
    return place(dump, time, symbol);
}

static struct pevkit_error *read_move(struct jit_dump *dump, uint64_t time, struct cursor body)
{
    uint64_t from = cursor_u64(&body);
    uint64_t to = cursor_u64(&body);
    uint64_t size = cursor_u64(&body);
    const char *name = hash_map_find_pointer(&dump->names_by_code_index, cursor_u64(&body));
    if (body.overrun)
        return NULL;
    TRY(place(dump, time, (struct symbol){"", from, size}));
    return place(dump, time, (struct symbol){name ?: "", to, size});
}

static struct cursor read_block(int fd, uint64_t offset, void *block, size_t size)
{
    ssize_t got = pread(fd, block, size, (off_t)offset);
    return cursor_over(block, (size_t)MAXIMUM(got, 0));
}

static void read_header(struct jit_dump *dump, int fd)
{
    uint8_t bytes[HEADER_SIZE];
    struct cursor header = read_block(fd, 0, bytes, sizeof bytes);
    uint32_t magic = cursor_u32(&header);
    cursor_u32(&header); /* the version */
    uint32_t size = cursor_u32(&header);
    cursor_take(&header, 3 * sizeof(uint32_t) + sizeof(uint64_t)); /* machine, padding, pid, time */
    dump->lacks_times = cursor_u64(&header) & FLAG_PROCESSOR_TIME;
    if (header.overrun)
        dump->problem = "Its jitdump is empty: the runtime did not get to write it out.";
    else if (magic != DUMP_MAGIC || size < HEADER_SIZE)
        dump->problem = "Its jitdump is of another format or byte order.";
    else
        dump->read_size = size;
}

/* Reads the records whose names lie in the block. */
static struct pevkit_error *read_records(struct jit_dump *dump, struct cursor block,
                                         uint64_t file_size)
{
    for (;;) {
        uint32_t kind = cursor_u32(&block);
        uint32_t size = cursor_u32(&block);
        uint64_t time = cursor_u64(&block);
        if (block.overrun || size < RECORD_HEADER_SIZE || dump->read_size + size > file_size)
            return NULL;
        struct cursor ahead = block;
        struct cursor body =
            cursor_split(&ahead, MINIMUM(size, LONGEST_RECORD_START) - RECORD_HEADER_SIZE);
        if (body.overrun)
            return NULL;
        cursor_take(&body, 2 * sizeof(uint32_t) + sizeof(uint64_t)); /* pid, tid, an address */
        if (kind == RECORD_LOAD)
            TRY(read_load(dump, time, body));
        else if (kind == RECORD_MOVE)
            TRY(read_move(dump, time, body));
        dump->read_size += size;
        cursor_take(&block, size - RECORD_HEADER_SIZE);
    }
}

struct pevkit_error *jit_dump_update(struct jit_dump *dump, struct runtime_files *files)
{
    struct runtime_file file = runtime_files_open_dump(files);
    AUTO_CLOSE int fd = file.fd;
    dump->problem = file.problem;
    if (fd >= 0 && dump->read_size == 0)
        read_header(dump, fd);
    uint64_t file_size = (uint64_t)file.status.st_size;
    if (fd < 0 || dump->problem || dump->read_size >= file_size)
        return NULL;
    AUTO_FREE void *block = malloc(BLOCK_SIZE);
    TRY_ALLOC(block);
    for (uint64_t start = 0; start != dump->read_size;) {
        start = dump->read_size;
        TRY(read_records(dump, read_block(fd, start, block, BLOCK_SIZE), file_size));
    }
    return NULL;
}
