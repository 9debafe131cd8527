#include "symbol/kernel_cache.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "kernel/kallsyms.h"
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

static const char file_name[] = "kernel-symbols-1";
static const char draft_name[] = "kernel-symbols.new";

enum {
    LARGEST_FILE = 64 * 1024 * 1024
};

/* Each symbol follows as a 32-bit start, a 32-bit size and a name. */
struct header {
    struct boot_id boot;
    uint64_t file_size;
    uint64_t code_size;
    uint64_t symbol_count;
};

static bool is_private(int fd, struct stat *status)
{
    return fd >= 0 && fstat(fd, status) == 0 && status->st_uid == geteuid() &&
           (status->st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

/* Not under the home folder, which machines may share and which under sudo may be another's. */
static int open_folder(bool may_create)
{
    const char *parent = secure_getenv("TMPDIR");
    AUTO_FREE char *path =
        text_format("%s/pevkit-%u", parent && *parent ? parent : "/tmp", geteuid());
    if (!path || (may_create && mkdir(path, S_IRWXU) != 0 && errno != EEXIST))
        return -1;
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    return is_private(folder, &status) ? take_descriptor(&folder) : -1;
}

static struct cursor read_cache(struct arena *storage)
{
    AUTO_CLOSE int folder = open_folder(false);
    AUTO_CLOSE int fd = openat(folder, file_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (!is_private(fd, &status) || status.st_size > LARGEST_FILE)
        return cursor_over(NULL, 0);
    void *bytes = arena_allocate(storage, (size_t)status.st_size);
    ssize_t size = bytes ? read(fd, bytes, (size_t)status.st_size) : 0;
    return cursor_over(bytes, size > 0 ? (size_t)size : 0);
}

struct pevkit_error *kernel_cache_load(struct kernel_part *part, uint64_t base)
{
    struct cursor cursor = read_cache(&part->names);
    size_t file_size = cursor.remaining;
    struct header header;
    struct boot_id boot;
    cursor_copy(&cursor, &header, sizeof header);
    if (header.file_size != file_size || header.symbol_count > file_size ||
        !kallsyms_boot_id(&boot) || memcmp(&header.boot, &boot, sizeof boot) != 0)
        return NULL;
    TRY(vector_reserve(&part->table.symbols, header.symbol_count));
    for (size_t i = 0; i < header.symbol_count; i++) {
        struct symbol symbol = {.offset = base + cursor_u32(&cursor)};
        symbol.size = cursor_u32(&cursor);
        symbol.name = cursor_string(&cursor);
        TRY(symbol_table_add(&part->table, symbol));
    }
    if (cursor.overrun || cursor.remaining > 0)
        symbol_table_deinit(&part->table);
    else
        part->end = base + header.code_size;
    return NULL;
}

void kernel_cache_save(const struct kernel_part *part, uint64_t base)
{
    struct header header = {.code_size = part->end - base,
                            .symbol_count = part->table.symbols.count};
    AUTO_CLOSE int folder = open_folder(true);
    if (folder < 0 || header.code_size > UINT32_MAX || !kallsyms_boot_id(&header.boot) ||
        flock(folder, LOCK_EX | LOCK_NB) != 0)
        return;
    AUTO(buffer) struct buffer contents = {0};
    buffer_append_zeros(&contents, sizeof header);
    vector_for_each(symbol, &part->table.symbols) {
        buffer_append_u32(&contents, (uint32_t)(symbol->offset - base));
        buffer_append_u32(&contents, (uint32_t)symbol->size);
        buffer_append(&contents, symbol->name, strlen(symbol->name) + 1);
    }
    if (contents.failed)
        return;
    header.file_size = contents.size;
    memcpy(contents.bytes, &header, sizeof header);

    unlinkat(folder, draft_name, 0);
    AUTO_CLOSE int fd =
        openat(folder, draft_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 || error_discard(file_write_all(fd, draft_name, contents.bytes, contents.size)) ||
        renameat(folder, draft_name, folder, file_name) != 0)
        unlinkat(folder, draft_name, 0);
}
