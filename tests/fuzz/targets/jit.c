/* A runtime's list of generated code, read once when half written and again when whole. */
#include "fuzz/targets.h"

#include "base/file.h"
#include "symbol/symbolizer.h"
#include <fcntl.h>

static struct pevkit_error *name_code(struct symbolizer *symbolizer, struct module *module,
                                      uint64_t first)
{
    for (uint64_t address = first; address < 0x1400; address += 0x80) {
        struct symbol symbol;
        TRY(symbolizer_find_symbol(symbolizer, (struct location){module, address}, &symbol));
        if (symbol.name && address - symbol.offset >= symbol.size)
            abort();
        text_print(fuzz_terminal(), symbol.name ?: "");
    }
    return NULL;
}

void fuzz_jit(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *path = text_format("/tmp/perf-%d.map", getpid());
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    AUTO(module_table) struct module_table *table = NULL;
    AUTO(symbolizer) struct symbolizer *symbolizer = NULL;
    struct module *module;
    MUST(module_table_create(&table));
    MUST(symbolizer_create(&symbolizer));
    module_table_set_origin(table, MODULE_ORIGIN_THIS_KERNEL);
    MUST(module_table_intern(table, &(struct pevkit_mapping){.path = "//anon"}, (uint32_t)getpid(),
                             &module));
    MUST(file_write_all(fd, path, bytes, size / 2));
    error_discard(name_code(symbolizer, module, 0x1000));
    MUST(file_write_all(fd, path, bytes + size / 2, size - size / 2));
    error_discard(name_code(symbolizer, module, 0x1008));
    unlink(path);
}
