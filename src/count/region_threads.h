/* The process's register of threads that have regions, kept right across their exits and forks. */
#pragma once

#include "count/region_tree.h"
#include "count/set.h"
#include <pthread.h>

struct region_thread {
    pid_t tid;
    pthread_mutex_t lock; /* over the tree, which another thread may be summarising */
    struct region_tree tree;
    struct region_node *innermost;
    struct pevkit_set *set; /* NULL after the thread's exit, and after a fork until it is needed */
    struct pevkit_reading *now;
    struct region_thread *next;
};

/* NULL until the thread's first region. The model keeps the lookup to one instruction. */
extern __thread __attribute__((tls_model("initial-exec"))) struct region_thread *own_region_thread;

/* Makes sure that `own_region_thread` exists and has a running set. */
MUST_USE struct pevkit_error *region_thread_prepare(void);

/* Appends the summary to the file that PEVKIT_REGIONS_OUTPUT names, if it does. */
void region_summary_at_exit(void);
