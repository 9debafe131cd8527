#include "object/module_file.h"

#include "base/build_id.h"
#include "base/string_table.h"
#include "base/text.h"
#include <fcntl.h>

struct module_entry {
    struct module module;
    struct module_file file;
};

struct module_table {
    struct module_search search;
    VECTOR(struct module *) modules;
    struct hash_map modules_by_hash;
    struct string_table paths;
    struct hash_map expected_build_ids; /* by the address of the interned path */
    struct hash_map runtimes;           /* by pid */
    struct arena storage;
};

struct pevkit_error *module_table_create(struct module_table **table)
{
    TRY_ALLOC(*table = calloc(1, sizeof **table));
    (*table)->search.symfs.fd = -1;
    (*table)->search.server.is_forbidden = true;
    return NULL;
}

void module_table_destroy(struct module_table *table)
{
    if (!table)
        return;
    vector_for_each(module, &table->modules)
        pevkit_error_destroy((*module)->file->problem);
    object_pool_deinit(&table->search.objects);
    hash_map_for_each(entry, &table->runtimes) {
        struct runtime_files *runtime = entry->pointer;
        runtime_files_release(runtime);
        free(runtime->dump_path);
    }
    hash_map_deinit(&table->runtimes);
    vector_deinit(&table->modules);
    hash_map_deinit(&table->modules_by_hash);
    hash_map_deinit(&table->expected_build_ids);
    string_table_deinit(&table->paths);
    arena_deinit(&table->storage);
    close_and_forget(&table->search.symfs.fd);
    free(table);
}

struct module *module_table_get(const struct module_table *table, uint32_t id)
{
    return id < table->modules.count ? table->modules.items[id] : NULL;
}

struct pevkit_error *module_table_set_symfs(struct module_table *table, const char *folder)
{
    int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_system(errno, "cannot use '%s' as the root of the recorded files", folder);
    close_and_forget(&table->search.symfs.fd);
    table->search.symfs = (struct file_root){fd, .confined = true};
    return NULL;
}

void module_table_set_origin(struct module_table *table, enum module_origin origin)
{
    table->search.origin = origin;
}

void module_table_allow_fetching(struct module_table *table)
{
    table->search.server.is_forbidden = false;
}

struct pevkit_error *module_table_runtime(struct module_table *table, uint32_t pid,
                                          struct runtime_files **runtime)
{
    *runtime = hash_map_find_pointer(&table->runtimes, pid);
    if (*runtime)
        return NULL;
    TRY_ALLOC(*runtime = arena_allocate(&table->storage, sizeof **runtime));
    **runtime = (struct runtime_files){.pid = pid, .temporary_folder = -1, .dump = -1};
    return hash_map_put_pointer(&table->runtimes, pid, *runtime);
}

struct pevkit_error *module_table_expect_build_id(struct module_table *table, const char *path,
                                                  const struct pevkit_build_id *build_id)
{
    TRY(string_table_keep(&table->paths, path, &path));
    struct pevkit_build_id *copy = arena_copy(&table->storage, build_id, sizeof *build_id);
    TRY_ALLOC(copy);
    return hash_map_put_pointer(&table->expected_build_ids, (uintptr_t)path, copy);
}

static struct pevkit_error *find_or_add(struct module_table *table, const char *path,
                                        const struct module_version *version,
                                        struct module **module)
{
    TRY(string_table_keep(&table->paths, path, &path));
    uint64_t hash = hash_bytes(version, sizeof *version) ^ hash_u64((uintptr_t)path);
    for (; (*module = hash_map_find_pointer(&table->modules_by_hash, hash)); hash++)
        if ((*module)->path == path &&
            memcmp(&(*module)->file->version, version, sizeof *version) == 0)
            return NULL;

    struct module_entry *entry = arena_allocate(&table->storage, sizeof *entry);
    TRY_ALLOC(entry);
    entry->file = (struct module_file){.search = &table->search, .version = *version};
    entry->module = (struct module){.id = (uint32_t)table->modules.count,
                                    .kind = version->kind,
                                    .path = path,
                                    .build_id = version->build_id,
                                    .pid = version->pid,
                                    .file = &entry->file};
    if (version->kind == MODULE_ANONYMOUS)
        TRY(module_table_runtime(table, version->pid, &entry->module.runtime));
    *module = &entry->module;
    TRY(vector_push(&table->modules, *module));
    return hash_map_put_pointer(&table->modules_by_hash, hash, *module);
}

/* The mapping's own build id, or else the one expected of `path`. */
static struct pevkit_error *choose_build_id(struct module_table *table, const char *path,
                                            const struct pevkit_mapping *mapping,
                                            struct module_version *version)
{
    const struct pevkit_build_id *chosen = &mapping->build_id;
    if (!chosen->size && table->expected_build_ids.count) {
        TRY(string_table_keep(&table->paths, path, &path));
        chosen = hash_map_find_pointer(&table->expected_build_ids, (uintptr_t)path);
    }
    if (chosen)
        version->build_id = build_id_from_bytes(chosen->bytes, chosen->size);
    return NULL;
}

/* "/lib/modules/6.1/kernel/snd-pcm.ko.xz" is "[snd_pcm]", as the kernel and perf call it. */
static char *kernel_part_name(const char *path)
{
    const char *file_name = basename(path);
    const char *extension = strstr(file_name, ".ko");
    if (!extension)
        return strdup(path);
    char *name = text_format("[%.*s]", (int)(extension - file_name), file_name);
    for (char *dash = name; dash && (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

struct pevkit_error *module_table_intern_kernel(struct module_table *table,
                                                const struct pevkit_mapping *mapping,
                                                struct module **module)
{
    const char *path =
        text_starts_with(mapping->path, MODULE_KERNEL_PATH) ? MODULE_KERNEL_PATH : mapping->path;
    AUTO_FREE char *name = kernel_part_name(path);
    TRY_ALLOC(name);
    /* One kernel runs at a time, so the name alone tells its parts apart. */
    TRY(find_or_add(table, name, &(struct module_version){.kind = MODULE_KERNEL}, module));
    struct module_version recorded = {0};
    TRY(choose_build_id(table, path, mapping, &recorded));
    if (!(*module)->build_id.size && recorded.build_id.size)
        (*module)->build_id = recorded.build_id;
    return NULL;
}

static bool is_anonymous(const char *path)
{
    /* The memfd files are those through which .NET and Android map generated code twice. */
    static const char *const prefixes[] = {"//anon", "/dev/zero",   "/anon_hugepage",
                                           "/SYSV",  "[heap]",      "[stack",
                                           "[anon",  "/memfd:jit-", "/memfd:doublemapper"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (text_starts_with(path, prefixes[i]))
            return true;
    return path[0] == 0;
}

struct pevkit_error *module_table_intern(struct module_table *table,
                                         const struct pevkit_mapping *mapping, uint32_t pid,
                                         struct module **module)
{
    const char *path = mapping->path;
    if (text_starts_with(path, MODULE_KERNEL_PATH))
        return module_table_intern_kernel(table, mapping, module);
    if (is_anonymous(path))
        return find_or_add(table, path,
                           &(struct module_version){.kind = MODULE_ANONYMOUS, .pid = pid}, module);

    struct module_version version = {.kind = MODULE_FILE};
    if (text_equal(path, "[vdso]")) {
        version.kind = MODULE_VDSO;
        version.is_32_bit = mapping->start && mapping->start <= UINT32_MAX;
    }
    TRY(choose_build_id(table, version.is_32_bit ? "[vdso32]" : path, mapping, &version));
    if (!version.build_id.size) {
        version.inode = mapping->inode;
        version.inode_generation = mapping->inode_generation;
        version.device_major = mapping->device_major;
        version.device_minor = mapping->device_minor;
    }
    return find_or_add(table, path, &version, module);
}

struct pevkit_error *module_table_intern_equal(struct module_table *table,
                                               const struct module *other, struct module **module)
{
    struct module_version version = other->file->version;
    table->search.origin = other->file->search->origin;
    if (!version.build_id.size)
        version.origin = (uint8_t)table->search.origin;
    return find_or_add(table, other->path, &version, module);
}

struct pevkit_mapping module_as_mapping(const struct module *module)
{
    const struct module_version *version = &module->file->version;
    return (struct pevkit_mapping){.path = module->path,
                                   .build_id = module->build_id,
                                   .device_major = version->device_major,
                                   .device_minor = version->device_minor,
                                   .inode = version->inode,
                                   .inode_generation = version->inode_generation};
}
