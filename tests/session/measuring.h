/* What the tests of sessions and event lists share. Everything lasts until the test ends. */
#pragma once

#include "base/clock.h"
#include "support/shell.h"
#include <pevkit.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#define COMMAND(...) ((char *const[]){__VA_ARGS__, NULL})
#define TARGET(...) (&(struct pevkit_target){.size = sizeof(struct pevkit_target), __VA_ARGS__})
#define OPEN_OPTIONS(...)                                                                          \
    (&(struct pevkit_open_options){.size = sizeof(struct pevkit_open_options), __VA_ARGS__})

static inline void release_session(void *session)
{
    pevkit_session_destroy(session);
}

static inline void release_list(void *list)
{
    pevkit_event_list_destroy(list);
}

static inline struct pevkit_session *new_session(const struct pevkit_target *target)
{
    struct pevkit_session *session;
    assert_ok(pevkit_session_create(target, &session));
    return until_test_ends(session, release_session);
}

static inline struct pevkit_event_list *new_list(const char *names)
{
    struct pevkit_event_list *list;
    assert_ok(pevkit_event_list_create(&list));
    until_test_ends(list, release_list);
    assert_ok(pevkit_event_list_add(list, names, NULL));
    return list;
}

static inline struct perf_event_attr *attr_at(struct pevkit_event_list *list, size_t index)
{
    return pevkit_event_attr(pevkit_event_list_get(list, index));
}

/* A list that samples every page fault, with its address. */
static inline struct pevkit_event_list *new_fault_list(void)
{
    struct pevkit_event_list *list = new_list("page-faults:u");
    attr_at(list, 0)->sample_type |= PERF_SAMPLE_ADDR;
    attr_at(list, 0)->sample_period = 1;
    return list;
}

static inline void open_or_skip(struct pevkit_event_list *list, struct pevkit_session *session,
                                const struct pevkit_open_options *options)
{
    AUTO(pevkit_error) struct pevkit_error *error = pevkit_event_list_open(list, session, options);
    if (!error)
        return;
    const char *message = format("%s", pevkit_error_message(error));
    enum pevkit_error_kind kind = pevkit_error_kind(error);
    pevkit_error_destroy(TAKE(error));
    if (kind == PEVKIT_ERROR_PERMISSION || kind == PEVKIT_ERROR_UNSUPPORTED)
        skip_because("%s", message);
    fail_msg("%s", message);
}

/* For tests that give up their privilege in a child, which cannot skip. */
static inline void skip_unless_paranoid_2(void)
{
    if (!text_equal(read_text_file("/proc/sys/kernel/perf_event_paranoid"), "2\n"))
        skip_because("this needs kernel.perf_event_paranoid at 2");
    struct pevkit_session *session = new_session(TARGET(.no_inherit = true));
    open_or_skip(new_list("dummy:u"), session, NULL);
}

static inline void start_list(struct pevkit_event_list *list, struct pevkit_session *session,
                              const struct pevkit_open_options *options, size_t ring_bytes)
{
    open_or_skip(list, session, options);
    assert_ok(pevkit_event_list_map(list, ring_bytes));
    assert_ok(pevkit_event_list_enable(list));
}

static inline const struct pevkit_record *next_record(struct pevkit_event_list *list)
{
    const struct pevkit_record *record;
    assert_ok(pevkit_event_list_next(list, &record));
    return record;
}

static inline size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* Pages that fault once each when touched. */
static inline char *fresh_pages(size_t count)
{
    char *pages =
        mmap(NULL, count * page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    madvise(pages, count * page_size(), MADV_NOHUGEPAGE);
    return pages;
}

static inline void touch_pages(volatile char *pages, size_t count)
{
    size_t step = page_size();
    for (size_t i = 0; i < count; i++)
        pages[i * step] = 1;
}

/* Which of `count` pages a sample's fault was in, or SIZE_MAX. */
static inline size_t faulted_page(const struct pevkit_record *record, const char *pages,
                                  size_t count)
{
    if (record->type != PERF_RECORD_SAMPLE)
        return SIZE_MAX;
    uint64_t page = (record->sample.address - (uintptr_t)pages) / page_size();
    return page < count ? page : SIZE_MAX;
}

static inline void run_on_cpu(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

static inline void restore_affinity(void *allowed)
{
    sched_setaffinity(0, sizeof(cpu_set_t), allowed);
    free(allowed);
}

/* The first and last CPU that the test may use. Its affinity is restored when it ends. */
static inline void find_usable_cpus(int cpus[static 2])
{
    cpu_set_t *allowed = malloc(sizeof *allowed);
    assert_int_equal(sched_getaffinity(0, sizeof *allowed, allowed), 0);
    until_test_ends(allowed, restore_affinity);
    cpus[0] = -1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, allowed)) {
            cpus[0] = cpus[0] < 0 ? cpu : cpus[0];
            cpus[1] = cpu;
        }
    }
}

static inline void assert_child_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}
