/* The ELF files that a process has loaded, as expressions need them. */
#pragma once

#include "base/vector.h"
#include "expression/expression.h"
#include "process/live_files.h"

/* Keeps each file open across processes and moments. All zeros is empty. */
struct loaded_cache {
    struct module_table *modules;
    struct live_files *files;
};

void loaded_cache_deinit(struct loaded_cache *cache);

struct loaded_list {
    VECTOR(struct loaded_object) objects; /* the program, its libraries, and last any loader */
    uint64_t loader_hook;  /* the function that the loader calls around each change; or 0 */
    uint64_t loader_state; /* its r_debug; or 0 */
    bool has_loader;
};

MUST_USE struct pevkit_error *loaded_list_read(struct loaded_list *list, struct loaded_cache *cache,
                                               pid_t tid);
void loaded_list_deinit(struct loaded_list *list);
DEFINE_AUTO_VALUE(loaded_list)

/* False while the loader is adding or removing libraries. */
bool loader_is_consistent(pid_t tid, uint64_t loader_state);

/* Whether the process may yet load a library, and whether it may run another program. */
bool loaded_list_may_load(const struct loaded_list *list);
bool loaded_list_may_exec(const struct loaded_list *list);
