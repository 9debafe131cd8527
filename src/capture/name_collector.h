/* Stores in a recording, once each, the name of every function that its stacks pass through. */
#pragma once

#include "perfdata/writer.h"
#include "profile/tracker.h"

struct name_collector;

/* With `kernel_sampled`, the kernel's symbols start loading now. */
MUST_USE struct pevkit_error *name_collector_create(bool kernel_sampled,
                                                    struct name_collector **collector);
/* Before the tracker whose stacks it saw. */
void name_collector_destroy(struct name_collector *collector);

MUST_USE struct pevkit_error *name_collector_add_stack(struct name_collector *collector,
                                                       const struct sample_stack *stack,
                                                       struct perfdata_writer *writer);

/* Stores the names that were put off: looked up together, they find the tables in the cache. */
MUST_USE struct pevkit_error *name_collector_complete(struct name_collector *collector,
                                                      struct perfdata_writer *writer);

/* For a new file, which needs its names again. */
void name_collector_forget(struct name_collector *collector);

MUST_USE struct pevkit_error *name_collector_note_exit(struct name_collector *collector,
                                                       uint32_t pid);

/* Completes the names, and stores those of generated code. */
MUST_USE struct pevkit_error *name_collector_finish(struct name_collector *collector,
                                                    struct perfdata_writer *writer);
