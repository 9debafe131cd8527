/* The running kernel's symbols, a line at a time: it takes tens of milliseconds to print them. */
#pragma once

#include "base/error.h"
#include <stdint.h>

struct kallsyms_entry {
    uint64_t address; /* 0 if the kernel hides addresses from this user */
    char type;        /* as nm prints it */
    const char *name;
    const char *owner; /* "[xfs]" or "[bpf]"; "" in the kernel itself */
};

struct kallsyms {
    FILE *stream;
    char *line;
    size_t capacity;
    char block[4096]; /* the most that the kernel gives at once; stdio would ask for 1,024 */
};

MUST_USE struct pevkit_error *kallsyms_open(struct kallsyms *kallsyms);
void kallsyms_deinit(struct kallsyms *kallsyms);
DEFINE_AUTO_VALUE(kallsyms)

/* The kernel's own come first, by address. The strings last until the next call. */
bool kallsyms_next(struct kallsyms *kallsyms, struct kallsyms_entry *entry);

/* A text that no other boot of any machine has. */
struct boot_id {
    char text[40];
};

MUST_USE bool kallsyms_boot_id(struct boot_id *id);
