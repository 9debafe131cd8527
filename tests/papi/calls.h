/* What the tests that call libpapi share. */
#pragma once

#include "support/known_work.h"
#include "support/shell.h"
#include <papi.h>
#include <sys/wait.h>

#define assert_papi(call) assert_int_equal((call), PAPI_OK)

/* The work took `count` events, and the calls around it a few more. */
#define assert_about(value, count) assert_in_range((value), (count), (count) + (count) / 4 + 100)

static inline void shut_down(void *unused)
{
    (void)unused;
    PAPI_shutdown();
}

static inline void start_library(void)
{
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    until_test_ends("", shut_down);
}

#define SET_OF(...) set_of((const char *const[]){__VA_ARGS__, NULL})

static inline int set_of(const char *const *names)
{
    start_library();
    int set = PAPI_NULL;
    assert_papi(PAPI_create_eventset(&set));
    for (; *names; names++)
        assert_papi(PAPI_add_named_event(set, *names));
    return set;
}

static inline int code_of(const char *name)
{
    int code = 0;
    assert_papi(PAPI_event_name_to_code(name, &code));
    return code;
}

static inline void count_faults(int set, size_t pages, long long *values)
{
    assert_papi(PAPI_start(set));
    fault_pages(pages);
    assert_papi(PAPI_stop(set, values));
}

static inline void assert_child_succeeds(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* A failed assertion aborts the child, where it would otherwise go on to the next test. */
static inline void run_in_child(void (*body)(int set), int set)
{
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        body(set);
        _exit(0);
    }
    assert_child_succeeds(child);
}
