/* Follows records in time order, live or from a file, and gives each sample its thread and stack.
 */
#pragma once

#include "symbol/symbolizer.h"
#include "unwind/unwinder.h"

struct tracker;

/* `live` means that the processes are running here, so a deleted binary can be got from them. */
MUST_USE struct pevkit_error *tracker_create(enum pevkit_architecture architecture, bool live,
                                             struct tracker **tracker);
void tracker_destroy(struct tracker *tracker);
DEFINE_AUTO_POINTER(tracker)

struct module_table *tracker_modules(const struct tracker *tracker);
struct process_table *tracker_processes(const struct tracker *tracker);

/* Says where a recording was made, which decides whether files without a build id are trusted. */
void tracker_set_origin(struct tracker *tracker, const struct pevkit_recording_info *info);

/* From now on, frames in generated code stand for what this symbolizer says was there then. */
void tracker_date_generated_code(struct tracker *tracker, struct symbolizer *symbolizer);

/* Says that the records map all of the kernel's code, so that other addresses have no module. */
void tracker_trust_kernel_bounds(struct tracker *tracker);

/* The build id to require of a path whose mapping records carry none. */
MUST_USE struct pevkit_error *tracker_expect_build_id(struct tracker *tracker, const char *path,
                                                      const struct pevkit_build_id *build_id);

/* Applies a name, task or mapping record, and ignores the others. */
MUST_USE struct pevkit_error *tracker_observe(struct tracker *tracker,
                                              const struct pevkit_record *record);

struct thread_identity {
    uint32_t serial; /* counted from 0; a reused tid gets a new one */
    uint32_t pid;
    uint32_t tid;
    const char *name; /* now: NULL if unknown; lives as long as the tracker */
};

MUST_USE struct pevkit_error *tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid,
                                             struct thread_identity *thread);

enum stack_end {
    STACK_WHOLE,
    STACK_CUT,
    STACK_UNJUDGED,     /* a walk by the kernel, which does not say whether it reached the root */
    STACK_NOT_RECORDED, /* the one frame is the sample's IP */
};

/* Innermost first, so the kernel's frames lead. Valid until the tracker is next used. */
struct sample_stack {
    const struct stack_frame *frames;
    size_t count;
    size_t kernel_count;
    enum stack_end end;
};

/* From the sample's raw stack if it has one, else its call chain (record/callchain.h), else its IP.
 */
MUST_USE struct pevkit_error *tracker_sample_stack(struct tracker *tracker,
                                                   const struct pevkit_record *sample,
                                                   struct sample_stack *stack);
