/* The threads and mappings of the measured processes, as of the last record applied. */
#pragma once

#include "object/address_space.h"

enum exec_stage {
    EXEC_DONE,
    EXEC_LOADING,  /* the kernel is mapping the new image; the registers are still the old one's */
    EXEC_STARTING, /* it is mapped, but not yet known to have run */
};

struct process {
    uint32_t pid;
    size_t thread_count;
    struct address_space *space;
    struct address_space *space_before_exec;
    enum exec_stage exec_stage;
};

struct thread {
    uint32_t serial; /* counted from 0; a reused tid gets a new one */
    bool exited;
    const char *name; /* NULL if unknown; lives as long as the table */
    struct process *process;
};

struct process_table;

/*
 * With `live`, each new module's file is secured from its process when its mapping is applied. The
 * modules may not be used once the process table is destroyed.
 */
MUST_USE struct pevkit_error *process_table_create(struct module_table *modules, bool live,
                                                   struct process_table **table);
void process_table_destroy(struct process_table *table);
DEFINE_AUTO_POINTER(process_table)

/* Applies a name, task or mapping record, and ignores the others. */
MUST_USE struct pevkit_error *process_table_apply(struct process_table *table,
                                                  const struct pevkit_record *record);

/* Finds or adds a thread. It is valid until the next record is applied. */
MUST_USE struct pevkit_error *process_table_thread(struct process_table *table, uint32_t pid,
                                                   uint32_t tid, struct thread **thread);

/* Where the kernel's loaded modules are, if the records said. */
struct address_space *process_table_kernel_space(const struct process_table *table);

/* Whether the records have put the kernel proper there. Always, if it has made code of its own. */
bool process_table_is_in_kernel(const struct process_table *table, uint64_t address);

/* Says that the process has run code of its present image. */
void process_finish_exec(struct process *process);

/*
 * For a sample taken in the kernel: whether its user PC is left over from the image that execve is
 * replacing. If so, *location is the PC's place in that image, as far as it is known.
 */
bool process_is_inside_exec(struct process *process, uint64_t user_pc, struct location *location);
