/* Finds the file behind a module, and makes sure that it is the version that was mapped. */
#include "object/module_file.h"

#include "base/build_id.h"
#include "base/text.h"
#include "object/debug_file.h"
#include <link.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#define DELETED_SUFFIX " (deleted)"

static struct pevkit_error *mismatch(const char *reason)
{
    return error_new(PEVKIT_ERROR_FORMAT, "%s", reason);
}

/* Keeps the first problem, unless that was only a missing file. */
static bool succeeded(struct module *module, struct pevkit_error *error)
{
    struct pevkit_error **problem = &module->file->problem;
    if (error && *problem && pevkit_error_errno(*problem) != ENOENT) {
        pevkit_error_destroy(error);
        return false;
    }
    pevkit_error_destroy(*problem);
    *problem = error;
    return !error;
}

/* The path as it was before the file was deleted, for free(). */
static char *original_path(const struct module *module)
{
    size_t length = strlen(module->path);
    if (text_ends_with(module->path, DELETED_SUFFIX))
        length -= strlen(DELETED_SUFFIX);
    return strndup(module->path, length);
}

/* A rebuilt file often gets its old inode number back, but with a new generation. */
static bool generation_differs(int fd, uint64_t recorded)
{
    long generation = 0;
    return recorded && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
           (uint32_t)generation != (uint32_t)recorded;
}

/* On btrfs and overlayfs a mapping's device is not the one that stat gives, so it rarely counts. */
static struct pevkit_error *check_inode(const struct module_file *file, int fd,
                                        const struct stat *status)
{
    const struct module_version *version = &file->version;
    if (file->search->origin == MODULE_ORIGIN_OTHER_MACHINE &&
        (!version->inode ||
         status->st_dev != makedev(version->device_major, version->device_minor)))
        return mismatch("it was recorded on another machine, without a build id");
    if (version->inode &&
        (version->inode != status->st_ino || generation_differs(fd, version->inode_generation)))
        return mismatch("it is not the file that was mapped");
    return NULL;
}

static bool has_other_build_id(const struct module *module, const struct object *object)
{
    return module->build_id.size && !build_id_equal(&module->build_id, object_build_id(object));
}

/* Takes the object. `identity` is NULL unless it is a file's. */
static struct pevkit_error *adopt(struct module *module, struct object *taken,
                                  const struct file_root *root,
                                  const struct file_identity *identity)
{
    AUTO(object) struct object *object = taken;
    if (has_other_build_id(module, object))
        return mismatch("its build id differs from the recorded one");
    object_set_root(object, root);
    object_set_server(object, &module->file->search->server);
    TRY(object_pool_add(&module->file->search->objects, TAKE(object), identity));
    module->file->object = taken;
    return NULL;
}

static struct pevkit_error *adopt_file(struct module *module, int fd, const struct file_root *root)
{
    AUTO_CLOSE int owned = fd;
    if (fd < 0)
        return errno == ENODEV ? mismatch("it is not an ordinary file")
                               : error_system(errno, "it cannot be opened");
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(errno, "it cannot be read");
    if (!module->build_id.size && root != &module->file->search->symfs)
        TRY(check_inode(module->file, fd, &status));
    struct file_identity identity = file_identity_of(&status, root);
    struct object *object = object_pool_find(&module->file->search->objects, &identity);
    if (object && !has_other_build_id(module, object)) {
        module->file->object = object;
        return NULL;
    }
    AUTO_FREE char *path = original_path(module);
    TRY_ALLOC(path);
    TRY(object_open(take_descriptor(&owned), path, &object));
    return adopt(module, object, root, &identity);
}

static struct pevkit_error *adopt_memory(struct module *module, const void *bytes, size_t size,
                                         const struct file_root *root)
{
    AUTO_FREE char *path = original_path(module);
    TRY_ALLOC(path);
    struct object *object;
    TRY(object_from_memory(bytes, size, path, &object));
    return adopt(module, object, root, NULL);
}

bool module_offer_file(struct module *module, int fd, const struct file_root *root)
{
    return succeeded(module, adopt_file(module, fd, root));
}

bool module_offer_memory(struct module *module, const void *bytes, size_t size,
                         const struct file_root *root)
{
    return succeeded(module, adopt_memory(module, bytes, size, root));
}

static bool try_path(struct module *module, const struct file_root *root, const char *path)
{
    return module_offer_file(module, file_root_open(root, path), root);
}

static bool try_cache(struct module *module, const char *name)
{
    AUTO_FREE char *path = debug_file_cache_path(&module->build_id, name);
    int fd = path ? file_root_open(NULL, path) : -1;
    return fd >= 0 && module_offer_file(module, fd, NULL);
}

static void try_server(struct module *module)
{
    int fd =
        debug_server_fetch(&module->file->search->server, SERVED_EXECUTABLE, &module->build_id);
    if (fd >= 0)
        module_offer_file(module, fd, NULL);
}

static struct pevkit_error *adopt_own_vdso(struct module *module)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes it as a number */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (module->file->version.is_32_bit)
        return mismatch("it belongs to a 32-bit process");
    if (!header ||
        (!module->build_id.size && module->file->search->origin != MODULE_ORIGIN_THIS_KERNEL))
        return mismatch("it is not known to be this kernel's");
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    return adopt_memory(module, header, size, NULL);
}

static void search_for_file(struct module *module)
{
    const struct file_root *symfs = &module->file->search->symfs;
    AUTO_FREE char *path = original_path(module);
    if (!path || path[0] != '/') {
        succeeded(module, path ? mismatch("it has no file") : error_no_memory());
        return;
    }
    if (symfs->fd >= 0 && try_path(module, symfs, path))
        return;
    /* Whatever has a deleted file's name now is another file, unless its build id is the same. */
    if (!module->build_id.size && !text_equal(path, module->path))
        succeeded(module, mismatch("it was deleted"));
    else if (!try_path(module, NULL, path) && !try_cache(module, "elf"))
        try_server(module);
    if (module->file->object && symfs->fd >= 0)
        object_set_root(module->file->object, symfs);
}

bool module_lacks_object(const struct module *module)
{
    return (module->kind == MODULE_FILE || module->kind == MODULE_VDSO) && !module->file->object;
}

struct object *module_object(struct module *module)
{
    struct module_file *file = module->file;
    if (file->searched || !module_lacks_object(module))
        return file->object;
    file->searched = true;
    if (module->kind == MODULE_FILE)
        search_for_file(module);
    else if (!succeeded(module, adopt_own_vdso(module)))
        try_cache(module, "vdso");
    return file->object;
}

const char *module_problem(const struct module *module)
{
    const struct module_file *file = module->file;
    if (file->object && object_has_changed(file->object))
        return "it was changed while it was being read";
    return file->problem ? pevkit_error_message(file->problem) : NULL;
}

const char *module_server_problem(const struct module *module)
{
    return module->file->search->server.problem;
}
