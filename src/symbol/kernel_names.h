/* The running kernel's functions, read on a thread of their own. */
#pragma once

#include "symbol/symbolizer.h"

struct kernel_names;

MUST_USE struct pevkit_error *kernel_names_create(struct kernel_names **names);
/* Does not wait for the reading to finish. */
void kernel_names_destroy(struct kernel_names *names);

/* For a recording of this kernel, perhaps from a boot that placed `anchor_name` elsewhere. */
MUST_USE struct pevkit_error *kernel_names_anchor(struct kernel_names *names,
                                                  const char *anchor_name, uint64_t anchor_address);

/* Waits for the part of the list that the address is in. Leaves `*symbol` alone if it has none. */
MUST_USE struct pevkit_error *kernel_names_find(struct kernel_names *names, uint64_t address,
                                                struct symbol *symbol);

/* Whether kernel_names_find() would return without waiting. */
bool kernel_names_is_ready(struct kernel_names *names, uint64_t address);

/* As symbolizer_missing_reason(). */
const char *kernel_names_missing_reason(struct kernel_names *names);
