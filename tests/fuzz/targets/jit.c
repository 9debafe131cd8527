/* A perf map or a jitdump, read once when half written and again when whole. */
#include "fuzz/targets.h"

#include "base/file.h"
#include "symbol/symbolizer.h"
#include <fcntl.h>

static struct pevkit_error *name_code(struct symbolizer *symbolizer, struct module *module,
                                      uint64_t first, bool with_times)
{
    for (uint64_t address = first; address < 0x1400; address += 0x80) {
        struct location location = {module, address};
        struct symbol symbol;
        if (with_times)
            TRY(symbolizer_date(symbolizer, (first << 8) + address, &location));
        TRY(symbolizer_find_symbol(symbolizer, location, &symbol));
        if (symbol.name && location.offset - symbol.offset >= symbol.size)
            abort();
        text_print(fuzz_terminal(), symbol.name ?: "");
    }
    text_print(fuzz_terminal(), symbolizer_missing_reason(symbolizer, module) ?: "");
    return NULL;
}

/* The same file serves as both. */
void fuzz_jit(const uint8_t *bytes, size_t size)
{
    uint32_t pid = (uint32_t)getpid();
    AUTO_FREE char *path = text_format("perf-%u.map", pid);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    AUTO(module_table) struct module_table *table = NULL;
    AUTO(symbolizer) struct symbolizer *symbolizer = NULL;
    struct module *module;
    MUST(module_table_create(&table));
    MUST(symbolizer_create(&symbolizer));
    module_table_set_origin(table, MODULE_ORIGIN_THIS_KERNEL);
    MUST(module_table_intern(table, &(struct pevkit_mapping){.path = "//anon"}, pid, &module));
    module->runtime->inner_pid = pid;
    module->runtime->temporary_folder = open(".", O_PATH | O_CLOEXEC);
    module->runtime->dump_path = strdup(path);
    MUST(file_write_all(fd, path, bytes, size / 2));
    error_discard(name_code(symbolizer, module, 0x1000, size % 2));
    MUST(file_write_all(fd, path, bytes + size / 2, size - size / 2));
    error_discard(name_code(symbolizer, module, 0x1008, size % 2));
    unlink(path);
}
