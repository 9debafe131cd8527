/* A symbolizer with one module, which last until the test ends. */
#pragma once

#include "support/shell.h"
#include "symbol/symbolizer.h"

struct lookup {
    struct module_table *table;
    struct symbolizer *symbolizer;
    struct module *module;
};

static inline void lookup_release(void *resource)
{
    struct lookup *lookup = resource;
    symbolizer_destroy(lookup->symbolizer);
    module_table_destroy(lookup->table);
    free(lookup);
}

static inline struct lookup *lookup_mapped(const char *path, uint32_t pid)
{
    struct lookup *lookup = until_test_ends(calloc(1, sizeof *lookup), lookup_release);
    struct pevkit_mapping mapping = {.path = path, .start = UINT64_C(1) << 46};
    assert_ok(module_table_create(&lookup->table));
    assert_ok(symbolizer_create(&lookup->symbolizer));
    module_table_set_origin(lookup->table, MODULE_ORIGIN_THIS_KERNEL);
    assert_ok(text_starts_with(path, "[kernel")
                  ? module_table_intern_kernel(lookup->table, &mapping, &lookup->module)
                  : module_table_intern(lookup->table, &mapping, pid, &lookup->module));
    return lookup;
}

static inline struct lookup *lookup_file(const char *path)
{
    return lookup_mapped(until_test_ends(realpath(path, NULL), free), 1);
}

/* `address` is as nm prints it. */
static inline struct location location_of(const struct lookup *lookup, uint64_t address)
{
    struct location location = {lookup->module, address};
    struct object *object = module_object(lookup->module);
    if (object)
        assert_true(object_address_to_offset(object, address, &location.offset));
    return location;
}

/* "?" if it is unknown. */
static inline const char *name_at(const struct lookup *lookup, uint64_t address)
{
    struct symbol symbol;
    assert_ok(symbolizer_find_symbol(lookup->symbolizer, location_of(lookup, address), &symbol));
    return symbol.name ? symbol.name : "?";
}

static inline const char *reason_of(const struct lookup *lookup)
{
    const char *reason = symbolizer_missing_reason(lookup->symbolizer, lookup->module);
    return reason ? reason : "";
}

static inline uint64_t hexadecimal(const char *text)
{
    char *end;
    uint64_t value = strtoull(text, &end, 16);
    assert_ptr_not_equal(end, text);
    return value;
}

/* `nm_arguments` end with the file. */
static inline uint64_t address_of(const char *nm_arguments, const char *name)
{
    return hexadecimal(shell_ok("nm %s | grep -E ' [^U] %s(@@.*)?$'", nm_arguments, name).out);
}

static inline const char *c_program(void)
{
    return source_path("tests/symbol/programs/inlines.c");
}

static inline const char *system_libc(void)
{
    return strtok(format("%s", shell_ok("gcc -print-file-name=libc.so.6").out), "\n");
}
