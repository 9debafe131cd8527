#include "watch/loaded.h"

#include "base/text.h"
#include "kernel/maps.h"
#include "kernel/process_files.h"
#include "kernel/task_traits.h"
#include <link.h>
#include <sys/mman.h>

enum {
    LONGEST_LINK_MAP = 1 << 16 /* the list is the program's own memory, and may be a loop */
};

void loaded_cache_deinit(struct loaded_cache *cache)
{
    module_table_destroy(TAKE(cache->modules));
    live_files_destroy(TAKE(cache->files));
}

void loaded_list_deinit(struct loaded_list *list)
{
    vector_deinit(&list->objects);
}

/* A mapping starts on a page, which may also hold the end of another segment. */
static bool find_bias(struct object *object, const struct pevkit_mapping *mapping, uint64_t *bias)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(object_elf(object), i, &segment); i++) {
        if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X) ||
            segment.p_offset >= mapping->file_offset + mapping->length ||
            segment.p_offset + segment.p_filesz <= mapping->file_offset)
            continue;
        *bias = mapping->start - mapping->file_offset + segment.p_offset - segment.p_vaddr;
        return true;
    }
    return false;
}

static bool find_dynamic_symbol(struct object *object, const char *name, GElf_Sym *symbol)
{
    Elf_Scn *section = object_find_section(object, ".dynsym");
    Elf_Data *data = object_section_data(object, section);
    GElf_Shdr header;
    if (!data || !gelf_getshdr(section, &header))
        return false;
    for (int i = 0; gelf_getsym(data, i, symbol); i++)
        if (text_equal(elf_strptr(object_elf(object), header.sh_link, symbol->st_name) ?: "", name))
            return true;
    return false;
}

static uint64_t exported_address(const struct loaded_object *loaded, const char *name)
{
    GElf_Sym symbol;
    return find_dynamic_symbol(loaded->object, name, &symbol) && symbol.st_shndx != SHN_UNDEF
               ? loaded->bias + symbol.st_value
               : 0;
}

static size_t find_by_bias(const struct loaded_list *list, size_t first, uint64_t bias)
{
    while (first < list->objects.count && list->objects.items[first].bias != bias)
        first++;
    return first;
}

static void swap(struct loaded_list *list, size_t a, size_t b)
{
    struct loaded_object kept = list->objects.items[a];
    list->objects.items[a] = list->objects.items[b];
    list->objects.items[b] = kept;
}

/* The first library that has a name is the one that the loader binds it to. */
static void put_in_load_order(struct loaded_list *list, pid_t tid)
{
    struct r_debug state;
    if (!list->loader_state ||
        !process_read_memory((uint32_t)tid, list->loader_state, &state, sizeof state))
        return;
    struct link_map link = {.l_next = state.r_map};
    for (size_t placed = 1, steps = 0;
         link.l_next && steps < LONGEST_LINK_MAP &&
         process_read_memory((uint32_t)tid, (uintptr_t)link.l_next, &link, sizeof link);
         steps++) {
        size_t index = find_by_bias(list, placed, link.l_addr);
        if (index + 1 < list->objects.count)
            swap(list, placed++, index);
    }
}

static struct pevkit_error *add_mapping(struct loaded_list *list, struct loaded_cache *cache,
                                        const struct pevkit_record *record, uint64_t entry)
{
    const struct pevkit_mapping *mapping = &record->mapping;
    struct module *module;
    TRY(module_table_intern(cache->modules, mapping, record->pid, &module));
    TRY(live_files_secure(cache->files, module, record));
    struct loaded_object loaded = {.path = module->path};
    loaded.object = module->kind == MODULE_FILE ? module_object(module) : NULL;
    bool is_program = entry - mapping->start < mapping->length;
    if (!loaded.object && is_program && module->kind == MODULE_FILE)
        return error_new(PEVKIT_ERROR_NOT_FOUND, "cannot read %s: %s", module->path,
                         module_problem(module));
    if (!loaded.object || !find_bias(loaded.object, mapping, &loaded.bias))
        return NULL;
    size_t index = find_by_bias(list, 0, loaded.bias);
    if (index == list->objects.count)
        TRY(vector_push(&list->objects, loaded));
    if (is_program)
        swap(list, 0, index);
    return NULL;
}

struct pevkit_error *loaded_list_read(struct loaded_list *list, struct loaded_cache *cache,
                                      pid_t tid)
{
    if (!cache->modules)
        TRY(module_table_create(&cache->modules));
    if (!cache->files)
        TRY(live_files_create(&cache->files));
    AUTO(maps_reader) struct maps_reader maps = {0};
    TRY(maps_reader_init(&maps, tid));
    uint64_t entry = task_auxiliary_value(tid, AT_ENTRY);
    struct pevkit_record record = {
        .type = PERF_RECORD_MMAP2, .pid = (uint32_t)tid, .tid = (uint32_t)tid};
    while (maps_reader_next(&maps, &record.mapping))
        if (record.mapping.protection & PROT_EXEC && record.mapping.path[0] == '/')
            TRY(add_mapping(list, cache, &record, entry));

    uint64_t loader_base = task_auxiliary_value(tid, AT_BASE);
    size_t loader = find_by_bias(list, 1, loader_base);
    list->has_loader = loader_base && loader < list->objects.count;
    if (!list->has_loader)
        return NULL;
    swap(list, loader, list->objects.count - 1);
    list->loader_hook = exported_address(&vector_last(&list->objects), "_dl_debug_state");
    list->loader_state = exported_address(&vector_last(&list->objects), "_r_debug");
    put_in_load_order(list, tid);
    return NULL;
}

bool loader_is_consistent(pid_t tid, uint64_t loader_state)
{
    struct r_debug state;
    return !loader_state ||
           !process_read_memory((uint32_t)tid, loader_state, &state, sizeof state) ||
           state.r_state == RT_CONSISTENT;
}

static bool imports_one_of(const struct loaded_list *list, const char *const *names)
{
    GElf_Sym symbol;
    for (; *names; names++)
        vector_for_each(loaded, &list->objects)
            if (find_dynamic_symbol(loaded->object, *names, &symbol) &&
                symbol.st_shndx == SHN_UNDEF)
                return true;
    return false;
}

bool loaded_list_may_load(const struct loaded_list *list)
{
    return imports_one_of(list, (const char *const[]){"dlopen", "dlmopen", NULL});
}

bool loaded_list_may_exec(const struct loaded_list *list)
{
    static const char *const calls[] = {
        "execve",  "execv",  "execvp", "execvpe",     "execl",        "execlp", "execle",
        "fexecve", "system", "popen",  "posix_spawn", "posix_spawnp", NULL};
    return !list->has_loader || imports_one_of(list, calls);
}
