/* The kernel's names, from a made-up /proc/kallsyms and a made-up cache. */
#include "fuzz/targets.h"

#include "base/buffer.h"
#include "kernel/kallsyms.h"
#include "symbol/kernel_names.h"
#include <sys/stat.h>

static const char usual_listing[] = "1000 T _stext\n1100 D jiffies\n";
static struct cursor listing = {(const uint8_t *)usual_listing, sizeof usual_listing - 1, false};

/* The linker gives every target this in place of kallsyms_open(). */
struct pevkit_error *open_listing(struct kallsyms *kallsyms) __asm__("__wrap_kallsyms_open");

struct pevkit_error *open_listing(struct kallsyms *kallsyms)
{
    *kallsyms =
        (struct kallsyms){.stream = fmemopen((void *)listing.position, listing.remaining, "r")};
    return kallsyms->stream ? NULL : error_no_memory();
}

static struct pevkit_error *name_code(uint64_t shift)
{
    struct kernel_names *names;
    MUST(kernel_names_create(&names));
    if (shift)
        MUST(kernel_names_anchor(names, "_stext", 0x1000 + shift));
    struct pevkit_error *error = NULL;
    for (uint64_t address = 0xf00 + shift; address < 0x2400 + shift && !error; address += 0x80) {
        struct symbol symbol = {0};
        error = kernel_names_find(names, address, &symbol);
        if (!kernel_names_is_ready(names, address) ||
            (symbol.name && address - symbol.offset >= symbol.size))
            abort();
        text_print(fuzz_terminal(), symbol.name ?: "");
    }
    text_print(fuzz_terminal(), kernel_names_missing_reason(names) ?: "");
    kernel_names_destroy(names);
    return error;
}

/* With this boot's id and the true size, which no mutation would find. */
static void write_cache(const char *path, struct cursor body)
{
    struct boot_id boot;
    AUTO(buffer) struct buffer cache = {0};
    if (!kallsyms_boot_id(&boot))
        return;
    buffer_append(&cache, &boot, sizeof boot);
    buffer_append_u64(&cache, sizeof boot + sizeof(uint64_t) + body.remaining);
    buffer_append(&cache, body.position, body.remaining);
    fuzz_write(path, cursor_over(cache.bytes, cache.size));
}

void fuzz_kernel_names(const uint8_t *bytes, size_t size)
{
    AUTO_FREE char *folder = text_format("pevkit-%u", geteuid());
    AUTO_FREE char *path = text_format("%s/kernel-symbols-1", folder);
    const char *earlier = getenv("TMPDIR");
    AUTO_FREE char *temporary_folder = earlier ? strdup(earlier) : NULL;
    struct cursor usual = listing;
    struct cursor input = cursor_over(bytes, size);
    listing = fuzz_take_file(&input);
    setenv("TMPDIR", ".", 1);
    mkdir(folder, 0700);
    if (input.remaining)
        write_cache(path, input);
    error_discard(name_code(0));
    error_discard(name_code(0x10000)); /* from the cache that the first has left */
    unlink(path);
    listing = usual;
    if (temporary_folder)
        setenv("TMPDIR", temporary_folder, 1);
    else
        unsetenv("TMPDIR");
}
