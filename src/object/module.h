/* A module is one version of one mapped file, shared by every process that maps it. */
#pragma once

#include "object/object.h"
#include "object/runtime_files.h"

#define MODULE_KERNEL_PATH "[kernel.kallsyms]"

enum module_kind {
    MODULE_FILE,
    MODULE_VDSO,
    MODULE_KERNEL,    /* "[kernel.kallsyms]", or a loaded kernel module such as "[ext4]" */
    MODULE_ANONYMOUS, /* one process's generated code */
};

/* The members never change, so any thread may read them. It lives as long as its table. */
struct module {
    uint32_t id; /* counted from 0 in its table: other layers index their own state by it */
    enum module_kind kind;
    const char *path;
    struct pevkit_build_id build_id; /* as recorded */
    uint32_t pid;                    /* of an anonymous module */
    struct runtime_files *runtime;   /* of the same */
    struct module_file *file;        /* private to object/ */
};

/*
 * A code address that means the same in every process: an offset in the module's file. In kernel
 * and anonymous modules, and where `module` is NULL because nothing was mapped, it is the address.
 */
struct location {
    struct module *module;
    uint64_t offset;
};

/*
 * The module's ELF, opened on first use. NULL if there is none, or if it is not the version that
 * was mapped; module_problem() then says why, as in "its build id differs from the recorded one".
 * The modules that are one file under several paths have one object.
 */
struct object *module_object(struct module *module);
const char *module_problem(const struct module *module);

/* Why debuginfod could not be asked for its files, as a sentence; or NULL. */
const char *module_server_problem(const struct module *module);

/* Whether a file module is still without its ELF. It opens nothing. */
bool module_lacks_object(const struct module *module);

/*
 * These give such a module its ELF, from a live process, and return false if it is another version.
 * The root, which may be NULL, must outlive the module. The descriptor is taken; -1 is a failure
 * with errno set.
 */
bool module_offer_file(struct module *module, int fd, const struct file_root *root);
bool module_offer_memory(struct module *module, const void *bytes, size_t size,
                         const struct file_root *root);

struct module_table;

MUST_USE struct pevkit_error *module_table_create(struct module_table **table);
void module_table_destroy(struct module_table *table);
DEFINE_AUTO_POINTER(module_table)

/* Finds or adds the module behind a mapping of process `pid`. */
MUST_USE struct pevkit_error *module_table_intern(struct module_table *table,
                                                  const struct pevkit_mapping *mapping,
                                                  uint32_t pid, struct module **module);

/* The kernel itself ("[kernel.kallsyms]", with any suffix) or a part, such as "[ext4]". */
MUST_USE struct pevkit_error *module_table_intern_kernel(struct module_table *table,
                                                         const struct pevkit_mapping *mapping,
                                                         struct module **module);

/* Finds or adds the equal of another table's module, and takes on that table's origin. */
MUST_USE struct pevkit_error *module_table_intern_equal(struct module_table *table,
                                                        const struct module *other,
                                                        struct module **module);

/* A mapping, without its addresses, that would give this module. */
struct pevkit_mapping module_as_mapping(const struct module *module);

/* The build id to require of modules added later, if their mappings carry none. */
MUST_USE struct pevkit_error *module_table_expect_build_id(struct module_table *table,
                                                           const char *path,
                                                           const struct pevkit_build_id *build_id);

/* Files are looked for below this folder first, and need no matching inode there. */
MUST_USE struct pevkit_error *module_table_set_symfs(struct module_table *table,
                                                     const char *folder);

/* Where the mappings were made, which decides what to trust for a module without a build id. */
enum module_origin {
    MODULE_ORIGIN_UNKNOWN,       /* files, if their inodes match */
    MODULE_ORIGIN_THIS_KERNEL,   /* those and our own vDSO */
    MODULE_ORIGIN_OTHER_MACHINE, /* only files whose recorded inode and device both match */
};

void module_table_set_origin(struct module_table *table, enum module_origin origin);

/* Lets modules that lack a file or a debug file ask debuginfod, which may take long. */
void module_table_allow_fetching(struct module_table *table);

/* Finds or adds what the anonymous modules of a process share. */
MUST_USE struct pevkit_error *module_table_runtime(struct module_table *table, uint32_t pid,
                                                   struct runtime_files **runtime);

/* NULL past the last. */
struct module *module_table_get(const struct module_table *table, uint32_t id);
