/* Entering and leaving regions. */
#include "base/clock.h"
#include "base/text.h"
#include "count/region_threads.h"
#include <pevkit/regions.h>

struct pevkit_error *pevkit_region_begin(const char *name)
{
    if (UNLIKELY(!own_region_thread || !own_region_thread->set))
        TRY(region_thread_prepare());
    struct region_thread *thread = own_region_thread;
    struct region_node *node = thread->innermost->recent_child;
    if (!node || !text_equal(node->name, name)) {
        pthread_mutex_lock(&thread->lock);
        struct pevkit_error *error =
            region_tree_child(&thread->tree, thread->innermost, name, &node);
        pthread_mutex_unlock(&thread->lock);
        TRY(error);
    }
    node->entered_ns = clock_now_ns();
    thread->innermost = node;
    return pevkit_set_read(thread->set, node->at_entry);
}

static struct pevkit_error *not_innermost(const struct region_node *innermost, const char *name)
{
    if (!innermost || innermost->depth == 0)
        return error_new(PEVKIT_ERROR_USAGE, "cannot end region '%s': this thread is in none",
                         name);
    return error_new(PEVKIT_ERROR_USAGE, "cannot end region '%s': this thread's innermost is '%s'",
                     name, innermost->name);
}

static void add_entry(struct region_node *node, const struct pevkit_reading *now,
                      size_t event_count)
{
    node->entries++;
    node->real_ns += clock_now_ns() - node->entered_ns;
    for (size_t i = 0; i < event_count; i++) {
        const struct pevkit_reading *start = &node->at_entry[i];
        node->totals[i].enabled_ns += time_since(now[i].enabled_ns, start->enabled_ns);
        if (now[i].state == PEVKIT_NOT_COUNTED)
            continue;
        node->totals[i].raw += now[i].raw - start->raw;
        node->totals[i].running_ns += time_since(now[i].running_ns, start->running_ns);
    }
}

struct pevkit_error *pevkit_region_end(const char *name)
{
    struct region_thread *thread = own_region_thread;
    struct region_node *node = thread ? thread->innermost : NULL;
    if (UNLIKELY(!node || node->depth == 0 || !text_equal(node->name, name)))
        return not_innermost(node, name);
    thread->innermost = node->parent;
    if (UNLIKELY(!node->entered_ns))
        return NULL; /* it was entered before a fork, and counts for the parent */
    TRY(pevkit_set_read(thread->set, thread->now));
    pthread_mutex_lock(&thread->lock);
    add_entry(node, thread->now, thread->tree.event_count);
    pthread_mutex_unlock(&thread->lock);
    return NULL;
}
