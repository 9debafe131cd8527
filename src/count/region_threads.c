#include "count/region_threads.h"

#include <pevkit/regions.h>

#define DEFAULT_EVENTS "task-clock,page-faults,cycles,instructions"

enum {
    EXITED_THREADS_KEPT = 1024
};

__thread struct region_thread *own_region_thread;

static struct {
    pthread_mutex_t lock; /* taken before any thread's */
    char *configured_events;
    /* Set by the first region. */
    VECTOR(char *) event_names;
    VECTOR(enum scaling) scalings;
    VECTOR(bool) user_only;
    pthread_key_t exit_key;
    struct region_thread *first;
    struct region_thread **end;
    size_t exited_count;
    struct region_thread *exited_sum;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER, .end = &process.first};

static void lock_process(void)
{
    pthread_mutex_lock(&process.lock);
}

static void unlock_process(void)
{
    pthread_mutex_unlock(&process.lock);
}

static struct pevkit_error *add_thread(pid_t tid, struct region_thread **thread)
{
    size_t event_count = process.event_names.count;
    struct region_thread *added = calloc(1, sizeof *added + event_count * sizeof *added->now);
    TRY_ALLOC(added);
    *added = (struct region_thread){.tid = tid,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .tree.event_count = event_count,
                                    .innermost = &added->tree.root,
                                    .now = (struct pevkit_reading *)(added + 1)};
    *thread = *process.end = added;
    process.end = &added->next;
    return NULL;
}

static void remove_thread(struct region_thread **link)
{
    struct region_thread *thread = *link;
    *link = thread->next;
    if (!*link)
        process.end = link;
    pevkit_set_destroy(thread->set);
    region_tree_deinit(&thread->tree);
    free(thread);
}

static struct pevkit_error *fold_into_exited_sum(struct region_thread *thread)
{
    if (!process.exited_sum)
        TRY(add_thread(0, &process.exited_sum));
    TRY(region_tree_merge(&process.exited_sum->tree, &thread->tree));
    struct region_thread **link = &process.first;
    while (*link != thread)
        link = &(*link)->next;
    remove_thread(link);
    return NULL;
}

static void on_thread_exit(void *value)
{
    struct region_thread *thread = value;
    own_region_thread = NULL;
    lock_process();
    pevkit_set_destroy(TAKE(thread->set));
    if (++process.exited_count > EXITED_THREADS_KEPT)
        error_discard(fold_into_exited_sum(thread));
    unlock_process();
}

/* The forking thread keeps its open regions, so that it can end them, but none of their totals. */
static void after_fork_in_child(void)
{
    struct region_thread *own = own_region_thread;
    for (struct region_thread **link = &process.first; *link;)
        if (*link == own)
            link = &own->next;
        else
            remove_thread(link);
    process.exited_count = 0;
    process.exited_sum = NULL;
    if (own) {
        own->tid = gettid();
        pevkit_set_destroy(TAKE(own->set));
        for (struct region_node *node = &own->tree.root; (node = region_tree_next(node));) {
            node->entries = node->real_ns = node->entered_ns = 0;
            memset(node->totals, 0, own->tree.event_count * sizeof *node->totals);
        }
    }
    unlock_process();
}

/* Not at the first region: another thread could fork while that one holds the lock. */
__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(lock_process, unlock_process, after_fork_in_child);
}

static struct pevkit_error *describe_events(const struct pevkit_set *set)
{
    TRY(vector_reserve(&process.event_names, set->events.count));
    TRY(vector_reserve(&process.scalings, set->events.count));
    TRY(vector_reserve(&process.user_only, set->events.count));
    for (size_t i = 0; i < set->events.count; i++) {
        process.user_only.items[i] = set->events.items[i].description.user_only;
        TRY_ALLOC(process.event_names.items[i] = strdup(set->events.items[i].description.name));
        process.scalings.items[i] = set->events.items[i].scaling;
    }
    int failure = pthread_key_create(&process.exit_key, on_thread_exit);
    if (failure || atexit(region_summary_at_exit) != 0)
        return error_system(failure ? failure : ENOMEM, "cannot prepare for regions");
    process.event_names.count = process.scalings.count = set->events.count;
    return NULL;
}

static struct pevkit_error *start_set(const char *events, struct pevkit_set **set)
{
    struct pevkit_set_options options = {.size = sizeof options, .keep_unsupported = true};
    TRY(pevkit_set_create(&options, set));
    TRY(pevkit_set_add(*set, events));
    return pevkit_set_start(*set);
}

static struct pevkit_error *prepare_locked(void)
{
    const char *events = secure_getenv("PEVKIT_REGIONS_EVENTS");
    if (!events || !*events)
        events = process.configured_events ? process.configured_events : DEFAULT_EVENTS;
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    TRY(start_set(events, &set));
    if (process.event_names.count == 0)
        TRY(describe_events(set));
    if (set->events.count != process.event_names.count)
        return error_new(PEVKIT_ERROR_USAGE, "the regions' events changed after the first region");
    if (!own_region_thread) {
        TRY(add_thread(gettid(), &own_region_thread));
        pthread_setspecific(process.exit_key, own_region_thread);
    }
    own_region_thread->set = TAKE(set);
    return NULL;
}

struct pevkit_error *region_thread_prepare(void)
{
    lock_process();
    struct pevkit_error *error = prepare_locked();
    unlock_process();
    return error;
}

static struct pevkit_error *configure_locked(const char *events)
{
    if (process.event_names.count)
        return error_new(PEVKIT_ERROR_USAGE,
                         "the regions' events are chosen before the first region");
    AUTO(event_specs) struct event_specs specs = {0};
    TRY(event_parse(events, &specs));
    free(process.configured_events);
    TRY_ALLOC(process.configured_events = strdup(events));
    return NULL;
}

struct pevkit_error *pevkit_regions_configure(const char *events)
{
    lock_process();
    struct pevkit_error *error = configure_locked(events);
    unlock_process();
    return error;
}

struct visitor {
    struct pevkit_error *(*visit)(const struct pevkit_region *region, void *argument);
    void *argument;
};

static struct pevkit_error *visit_thread(const struct region_thread *thread, struct visitor visitor)
{
    size_t event_count = thread->tree.event_count;
    AUTO_FREE struct pevkit_reading *readings = calloc(event_count, sizeof *readings);
    TRY_ALLOC(readings);
    for (const struct region_node *node = &thread->tree.root; (node = region_tree_next(node));) {
        for (size_t i = 0; i < event_count; i++) {
            readings[i] = node->totals[i];
            reading_settle(&readings[i], process.scalings.items[i]);
        }
        struct pevkit_region region = {
            .tid = thread->tid,
            .name = node->name,
            .depth = node->depth - 1,
            .entries = node->entries,
            .real_ns = node->real_ns,
            .event_count = event_count,
            .event_names = (const char *const *)process.event_names.items,
            .readings = readings,
            .user_only = process.user_only.items,
        };
        TRY(visitor.visit(&region, visitor.argument));
    }
    return NULL;
}

struct pevkit_error *pevkit_regions_visit(
    struct pevkit_error *(*visit)(const struct pevkit_region *region, void *argument),
    void *argument)
{
    struct pevkit_error *error = NULL;
    lock_process();
    for (struct region_thread *thread = process.first; thread && !error; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        error = visit_thread(thread, (struct visitor){visit, argument});
        pthread_mutex_unlock(&thread->lock);
    }
    unlock_process();
    return error;
}
