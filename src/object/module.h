/* A module is one version of one mapped file, shared by every process that maps it. */
#pragma once

#include "object/object.h"

enum module_kind {
    MODULE_FILE,
    MODULE_VDSO,
    MODULE_KERNEL,    /* "[kernel.kallsyms]", which covers loaded kernel modules too */
    MODULE_ANONYMOUS, /* one process's generated code */
};

/* The members never change, so any thread may read them. It lives as long as its table. */
struct module {
    uint32_t id; /* counted from 0 in its table: other layers index their own state by it */
    enum module_kind kind;
    const char *path;
    struct pevkit_build_id build_id; /* as recorded */
    uint32_t pid;                    /* of an anonymous module */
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
 */
struct object *module_object(struct module *module);
const char *module_problem(const struct module *module);

struct module_table;

MUST_USE struct pevkit_error *module_table_create(struct module_table **table);
void module_table_destroy(struct module_table *table);
DEFINE_AUTO_POINTER(module_table)

/* Finds or adds the module behind a mapping of process `pid`. */
MUST_USE struct pevkit_error *module_table_intern(struct module_table *table,
                                                  const struct pevkit_mapping *mapping,
                                                  uint32_t pid, struct module **module);

/* NULL past the last. */
struct module *module_table_get(const struct module_table *table, uint32_t id);
