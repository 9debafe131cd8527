#include "symbol/symbolizer.h"

#include "base/build_id.h"
#include "base/string_table.h"
#include "base/text.h"
#include "kernel/identity.h"
#include "object/debian_package.h"
#include "symbol/debug_info.h"
#include "symbol/demangle.h"
#include "symbol/elf_symbols.h"
#include "symbol/generated_names.h"
#include "symbol/kernel_names.h"

/* What is known about one file. Each part is read when it is first needed. */
struct file_names {
    struct elf_symbols symbols;
    struct debug_info *debug_info;
    bool has_sought_debug_info;
};

struct symbolizer {
    VECTOR(struct symbol_table) stored; /* by module id */
    struct hash_map files;              /* by the address of the object */
    struct hash_map generated;          /* by pid */
    struct kernel_names *kernel;
    bool is_other_kernel;
    const struct module *over_limit; /* the last whose DWARF was */
    bool has_too_many_ranges;        /* that one */
    struct string_table strings;
    struct source_frames frames;
    struct buffer scratch;
};

struct pevkit_error *symbolizer_create(struct symbolizer **symbolizer)
{
    TRY_ALLOC(*symbolizer = calloc(1, sizeof **symbolizer));
    return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    kernel_names_destroy(symbolizer->kernel);
    vector_for_each(table, &symbolizer->stored)
        symbol_table_deinit(table);
    vector_deinit(&symbolizer->stored);
    hash_map_for_each(entry, &symbolizer->files) {
        AUTO_FREE struct file_names *names = entry->pointer;
        elf_symbols_deinit(&names->symbols);
        debug_info_destroy(names->debug_info);
    }
    hash_map_deinit(&symbolizer->files);
    hash_map_for_each(entry, &symbolizer->generated) {
        generated_names_deinit(entry->pointer);
        free(entry->pointer);
    }
    hash_map_deinit(&symbolizer->generated);
    string_table_deinit(&symbolizer->strings);
    vector_deinit(&symbolizer->frames.list);
    buffer_deinit(&symbolizer->scratch);
    free(symbolizer);
}

static struct pevkit_error *names_of(struct symbolizer *symbolizer, const struct object *object,
                                     struct file_names **names)
{
    *names = hash_map_find_pointer(&symbolizer->files, (uintptr_t)object);
    if (*names)
        return NULL;
    AUTO_FREE struct file_names *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    TRY(hash_map_put_pointer(&symbolizer->files, (uintptr_t)object, created));
    *names = TAKE(created);
    return NULL;
}

static struct pevkit_error *symbols_of(struct symbolizer *symbolizer, struct object *object,
                                       struct elf_symbols **symbols)
{
    struct file_names *names;
    TRY(names_of(symbolizer, object, &names));
    *symbols = &names->symbols;
    return names->symbols.object ? NULL : elf_symbols_read(&names->symbols, object);
}

static struct object *object_of(struct module *module)
{
    bool has_file = module->kind == MODULE_FILE || module->kind == MODULE_VDSO;
    return has_file ? module_object(module) : NULL;
}

static struct pevkit_error *find_in_file(struct symbolizer *symbolizer, struct location location,
                                         struct symbol *symbol)
{
    struct object *object = object_of(location.module);
    uint64_t address;
    if (!object || !object_offset_to_address(object, location.offset, &address))
        return NULL;
    struct elf_symbols *symbols;
    TRY(symbols_of(symbolizer, object, &symbols));
    TRY(elf_symbols_find(symbols, address, symbol));
    if (symbol->name)
        symbol->offset += location.offset - address;
    return NULL;
}

static struct pevkit_error *generated_names_of(struct symbolizer *symbolizer,
                                               struct runtime_files *runtime,
                                               struct generated_names **names)
{
    *names = hash_map_find_pointer(&symbolizer->generated, runtime->pid);
    if (!*names) {
        AUTO_FREE struct generated_names *created = calloc(1, sizeof *created);
        TRY_ALLOC(created);
        created->files = runtime;
        TRY(hash_map_put_pointer(&symbolizer->generated, runtime->pid, created));
        *names = TAKE(created);
    }
    (*names)->is_elsewhere = symbolizer->is_other_kernel;
    return NULL;
}

struct pevkit_error *symbolizer_generated_names(struct symbolizer *symbolizer,
                                                const struct module *module,
                                                struct generated_names **names)
{
    return generated_names_of(symbolizer, module->runtime, names);
}

struct pevkit_error *symbolizer_add_placed(struct symbolizer *symbolizer,
                                           struct runtime_files *runtime, struct placed_code code)
{
    struct generated_names *names;
    TRY(generated_names_of(symbolizer, runtime, &names));
    TRY(string_table_keep(&symbolizer->strings, code.symbol.name, &code.symbol.name));
    return generated_names_add_stored(names, code);
}

struct pevkit_error *symbolizer_date(struct symbolizer *symbolizer, uint64_t time,
                                     struct location *location)
{
    struct generated_names *names;
    TRY(symbolizer_generated_names(symbolizer, location->module, &names));
    return generated_names_date(names, time, &location->offset);
}

/* In Go, main.cold is a function of its own. */
static struct pevkit_error *name_piece_after_whole(struct symbolizer *symbolizer,
                                                   struct module *module, struct symbol *symbol)
{
    size_t length = symbol->name ? whole_function_length(symbol->name) : 0;
    if (!length || !symbol->name[length] ||
        (object_of(module) && object_find_section(object_of(module), ".go.buildinfo")))
        return NULL;
    AUTO_FREE char *whole = strndup(symbol->name, length);
    TRY_ALLOC(whole);
    return string_table_keep(&symbolizer->strings, whole, &symbol->name);
}

struct pevkit_error *symbolizer_find_symbol(struct symbolizer *symbolizer, struct location location,
                                            struct symbol *symbol)
{
    *symbol = (struct symbol){0};
    if (!location.module)
        return NULL;
    TRY(symbolizer_find_stored(symbolizer, location, symbol));
    if (symbol->name)
        return NULL;
    if (location.module->kind == MODULE_ANONYMOUS) {
        struct generated_names *generated;
        TRY(symbolizer_generated_names(symbolizer, location.module, &generated));
        return generated_names_find(generated, location.offset, symbol);
    }
    if (location.module->kind == MODULE_KERNEL && symbolizer->kernel &&
        !symbolizer->is_other_kernel)
        TRY(kernel_names_find(symbolizer->kernel, location.offset, symbol));
    else
        TRY(find_in_file(symbolizer, location, symbol));
    return name_piece_after_whole(symbolizer, location.module, symbol);
}

bool symbolizer_is_ready(struct symbolizer *symbolizer, struct location location)
{
    return !location.module || location.module->kind != MODULE_KERNEL || !symbolizer->kernel ||
           kernel_names_is_ready(symbolizer->kernel, location.offset);
}

struct pevkit_error *symbolizer_add_stored(struct symbolizer *symbolizer, struct module *module,
                                           const struct symbol *symbol)
{
    if (!symbol->name || !*symbol->name)
        return NULL;
    struct symbol copy = *symbol;
    TRY(vector_extend_to(&symbolizer->stored, (size_t)module->id + 1));
    TRY(string_table_keep(&symbolizer->strings, symbol->name, &copy.name));
    return symbol_table_add(&symbolizer->stored.items[module->id], copy);
}

struct pevkit_error *symbolizer_find_stored(struct symbolizer *symbolizer, struct location location,
                                            struct symbol *symbol)
{
    struct symbol *stored = NULL;
    uint32_t id = location.module->id;
    if (id < symbolizer->stored.count)
        TRY(symbol_table_find(&symbolizer->stored.items[id], location.offset, &stored));
    *symbol = stored ? *stored : (struct symbol){0};
    return NULL;
}

struct pevkit_error *symbolizer_use_running_kernel(struct symbolizer *symbolizer)
{
    return symbolizer->kernel ? NULL : kernel_names_create(&symbolizer->kernel);
}

struct pevkit_error *symbolizer_use_recorded_kernel(struct symbolizer *symbolizer,
                                                    const struct pevkit_build_id *build_id,
                                                    const char *anchor_name,
                                                    uint64_t anchor_address)
{
    struct pevkit_build_id running = kernel_build_id();
    if (!build_id || build_id->size == 0)
        return NULL;
    symbolizer->is_other_kernel = !build_id_equal(build_id, &running);
    if (symbolizer->is_other_kernel)
        return NULL;
    if (!symbolizer->kernel)
        TRY(kernel_names_create(&symbolizer->kernel));
    return kernel_names_anchor(symbolizer->kernel, anchor_name ? anchor_name : "", anchor_address);
}

static struct pevkit_error *open_debug_info(struct file_names *names, struct object *object)
{
    if (names->has_sought_debug_info)
        return NULL;
    names->has_sought_debug_info = true;
    return object_dwarf(object) ? debug_info_create(object, &names->debug_info) : NULL;
}

static struct pevkit_error *find_in_debug_info(struct symbolizer *symbolizer,
                                               struct location location, bool with_lines)
{
    struct object *object = location.module ? object_of(location.module) : NULL;
    uint64_t address;
    if (!object || !object_offset_to_address(object, location.offset, &address))
        return NULL;
    struct file_names *names;
    TRY(names_of(symbolizer, object, &names));
    TRY(open_debug_info(names, object));
    if (names->debug_info)
        TRY(debug_info_find(names->debug_info, address, with_lines, &symbolizer->frames));
    if (object_is_over_limit(object) || debug_info_is_over_limit(names->debug_info)) {
        symbolizer->over_limit = location.module;
        symbolizer->has_too_many_ranges = debug_info_is_over_limit(names->debug_info);
    }
    return NULL;
}

struct pevkit_error *symbolizer_explain_limits(const struct symbolizer *symbolizer,
                                               struct pevkit_notices *notices)
{
    const struct module *module = symbolizer->over_limit;
    if (!module)
        return NULL;
    return notices_add(notices, PEVKIT_NOTICE_MISSING_NAMES,
                       "inlined frames and lines are missing in %s: its DWARF %s", module->path,
                       symbolizer->has_too_many_ranges
                           ? "is over the limit of a million address ranges plus one for each byte"
                           : "unpacks to over the limit of 64 MB plus 64 times the file's size");
}

struct pevkit_error *symbolizer_find_source(struct symbolizer *symbolizer, struct location location,
                                            bool with_lines, const struct source_frame **frames,
                                            size_t *count)
{
    struct source_frames *found = &symbolizer->frames;
    found->list.count = 0;
    TRY(find_in_debug_info(symbolizer, location, with_lines));
    TRY(vector_extend_to(&found->list, 1));
    /* The symbol's name, so that a function is called the same with and without inlines. */
    struct symbol symbol;
    TRY(symbolizer_find_symbol(symbolizer, location, &symbol));
    if (symbol.name)
        vector_last(&found->list).function = symbol.name;
    *frames = found->list.items;
    *count = found->list.count;
    return NULL;
}

struct pevkit_error *symbolizer_demangle(struct symbolizer *symbolizer, const char *name,
                                         const char **readable)
{
    *readable = name;
    if (!name)
        return NULL;
    symbolizer->scratch.size = 0;
    demangle(name, &symbolizer->scratch);
    const char *text = buffer_text(&symbolizer->scratch);
    TRY(buffer_status(&symbolizer->scratch));
    if (!*text || text_equal(text, name))
        return NULL;
    return string_table_keep(&symbolizer->strings, text, readable);
}

static const char *server_advice(const struct module *module)
{
    if (!module->build_id.size)
        return "";
    if (!debug_server_is_configured())
        return "A server in DEBUGINFOD_URLS may have it.";
    return module_server_problem(module) ?: "The servers of DEBUGINFOD_URLS did not have it.";
}

/* Takes the text. */
static const char *keep_reason(struct symbolizer *symbolizer, const struct module *module,
                               char *text)
{
    AUTO_FREE char *start = text;
    const char *advice = server_advice(module);
    AUTO_FREE char *whole = start ? text_format("%s%s%s", start, *advice ? " " : "", advice) : NULL;
    const char *kept = NULL;
    if (whole)
        error_discard(string_table_keep(&symbolizer->strings, whole, &kept));
    return kept;
}

static const char *missing_file_reason(struct symbolizer *symbolizer, struct module *module)
{
    return keep_reason(
        symbolizer, module,
        text_format("The file cannot be used: %s. Give the recorded one with --symfs.",
                    module_problem(module) ?: "it was not found"));
}

static const char *stripped_reason(struct symbolizer *symbolizer, struct module *module)
{
    AUTO_FREE char *package = debian_debug_package(module->path);
    return keep_reason(symbolizer, module,
                       text_format("It is stripped: install %s.", package ?: "its debug file"));
}

static const char *missing_kernel_reason(struct symbolizer *symbolizer)
{
    if (symbolizer->is_other_kernel)
        return "The recording was made on another kernel. Report on a machine that runs it.";
    return symbolizer->kernel ? kernel_names_missing_reason(symbolizer->kernel)
                              : "The recording does not say which kernel it was made on. "
                                "'perf record --buildid-mmap' says it in a pipe too.";
}

static const char *missing_jit_reason(struct symbolizer *symbolizer, const struct module *module)
{
    struct generated_names *names;
    return error_discard(symbolizer_generated_names(symbolizer, module, &names))
               ? NULL
               : generated_names_missing_reason(names);
}

const char *symbolizer_missing_reason(struct symbolizer *symbolizer, struct module *module)
{
    if (!module)
        return NULL;
    if (module->kind == MODULE_KERNEL)
        return missing_kernel_reason(symbolizer);
    if (module->kind == MODULE_ANONYMOUS)
        return missing_jit_reason(symbolizer, module);
    struct object *object = module_object(module);
    if (!object)
        return missing_file_reason(symbolizer, module);
    struct elf_symbols *symbols = NULL;
    if (error_discard(symbols_of(symbolizer, object, &symbols)) || symbols->has_local_names)
        return NULL;
    return stripped_reason(symbolizer, module);
}
