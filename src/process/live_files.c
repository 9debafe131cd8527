#include "process/live_files.h"

#include "base/vector.h"
#include "kernel/process_files.h"
#include "kernel/process_owner.h"
#include "kernel/tasks.h"
#include "process/rebuild.h"

enum {
    MOST_ROOTS = 64,     /* each holds a descriptor */
    MOST_RUNTIMES = 128, /* each holds up to two */
    MOST_ATTEMPTS = 16
};

struct known_root {
    struct process_root_id id;
    struct file_root root;
};

struct live_files {
    struct process_root_id own_root;
    struct known_root roots[MOST_ROOTS];
    size_t root_count;
    struct runtime_files *runtimes[MOST_RUNTIMES];
    size_t next_runtime;
    VECTOR(uint8_t) attempts; /* by module id */
};

struct pevkit_error *live_files_create(struct live_files **files)
{
    TRY_ALLOC(*files = calloc(1, sizeof **files));
    (*files)->own_root = process_root_id((uint32_t)getpid());
    return NULL;
}

void live_files_destroy(struct live_files *files)
{
    if (!files)
        return;
    for (size_t i = 0; i < files->root_count; i++)
        close(files->roots[i].root.fd);
    vector_deinit(&files->attempts);
    free(files);
}

static bool same_root(const struct process_root_id *a, const struct process_root_id *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

/*
 * NULL if the process shares our root, or is gone. A root that there is no room to keep goes into
 * `spare`, for the caller to close.
 */
static const struct file_root *root_of(struct live_files *files, uint32_t tid,
                                       struct file_root *spare)
{
    struct process_root_id id = process_root_id(tid);
    if (!id.inode || same_root(&id, &files->own_root))
        return NULL;
    for (size_t i = 0; i < files->root_count; i++)
        if (same_root(&id, &files->roots[i].id))
            return &files->roots[i].root;
    struct file_root root = {.fd = process_open_root(tid), .confined = true};
    if (root.fd < 0)
        return NULL;
    if (files->root_count == MOST_ROOTS) {
        *spare = root;
        return spare;
    }
    files->roots[files->root_count] = (struct known_root){id, root};
    return &files->roots[files->root_count++].root;
}

static bool offer(struct module *module, const struct file_root *below, const char *path,
                  const struct file_root *debug_root)
{
    int fd = file_root_open(below, path);
    return fd >= 0 && module_offer_file(module, fd, debug_root);
}

/* The kernel's links lead to the file itself, even after it has lost its name. */
static bool offer_through_process(struct module *module, const struct pevkit_record *record,
                                  const struct file_root *root)
{
    const struct pevkit_mapping *mapping = &record->mapping;
    struct process_link link = process_mapping_link(record->tid, mapping->start, mapping->length);
    if (offer(module, NULL, link.path, root) ||
        offer(module, NULL, process_program_link(record->tid).path, root))
        return true;
    return process_find_descriptor_link(record->tid, mapping->path, &link) &&
           offer(module, NULL, link.path, root);
}

static void search(struct live_files *files, struct module *module,
                   const struct pevkit_record *record)
{
    struct file_root spare = {.fd = -1};
    const struct file_root *root = root_of(files, record->tid, &spare);
    AUTO_CLOSE int spare_fd = spare.fd;
    const struct file_root *kept_root = spare_fd < 0 ? root : NULL;
    if ((root && offer(module, root, module->path, kept_root)) ||
        offer(module, NULL, module->path, kept_root))
        return;
    /* Nothing could tell the file from the other candidates. */
    if (!module->build_id.size && !record->mapping.inode)
        return;
    if (offer_through_process(module, record, kept_root))
        return;
    /* A process that is already gone may have lived in a container that we know. */
    for (size_t i = 0; !root && i < files->root_count; i++)
        if (offer(module, &files->roots[i].root, module->path, &files->roots[i].root))
            return;
    AUTO(buffer) struct buffer image = {0};
    if (rebuild_mapped_file(record->tid, &record->mapping, &image))
        module_offer_memory(module, image.bytes, image.size, kept_root);
}

struct pevkit_error *live_files_secure(struct live_files *files, struct module *module,
                                       const struct pevkit_record *record)
{
    if (module->kind != MODULE_FILE || module->path[0] != '/' || !module_lacks_object(module))
        return NULL;
    TRY(vector_extend_to(&files->attempts, (size_t)module->id + 1));
    if (files->attempts.items[module->id] < MOST_ATTEMPTS) {
        files->attempts.items[module->id]++;
        search(files, module, record);
    }
    return NULL;
}

static bool holds_descriptors(const struct runtime_files *runtime)
{
    return runtime && (runtime->temporary_folder >= 0 || runtime->dump >= 0);
}

static bool is_in_use(const struct runtime_files *runtime)
{
    return holds_descriptors(runtime) && !task_has_exited((pid_t)runtime->pid, true);
}

/* The places are taken in turn. A running process loses its own only if all the others run too. */
static void make_room_for(struct live_files *files, struct runtime_files *runtime)
{
    if (holds_descriptors(runtime))
        return;
    struct runtime_files **slot = NULL;
    for (size_t i = 0; i <= MOST_RUNTIMES && (!slot || is_in_use(*slot)); i++)
        slot = &files->runtimes[files->next_runtime++ % MOST_RUNTIMES];
    if (*slot)
        runtime_files_release(*slot);
    *slot = runtime;
}

void live_files_secure_runtime(struct live_files *files, struct runtime_files *runtime,
                               const struct pevkit_record *record)
{
    bool is_dump = runtime_is_dump_path(record->mapping.path);
    bool is_new = !runtime->inner_pid;
    if (!is_new && !is_dump)
        return;
    process_read_identity(record->pid, &runtime->owner, &runtime->inner_pid);
    struct file_root spare = {.fd = -1};
    const struct file_root *root = root_of(files, record->tid, &spare);
    if (is_new && runtime->inner_pid && (root || runtime->inner_pid != record->pid)) {
        make_room_for(files, runtime);
        runtime->temporary_folder = file_root_find(root, "/tmp");
    }
    if (is_dump && runtime->dump < 0) {
        make_room_for(files, runtime);
        runtime->dump = file_root_open(root, record->mapping.path);
    }
    close_and_forget(&spare.fd);
}
