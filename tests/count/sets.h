/* What the tests of event sets share. */
#pragma once

#include "support/known_work.h"
#include "support/shell.h"
#include <pevkit.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

/* Faults that the test's own code may add to those of fault_pages(). */
enum {
    STRAY_FAULTS = 60
};

static inline void release_set(void *set)
{
    pevkit_set_destroy(set);
}

static inline struct pevkit_set *new_set(struct pevkit_set_options options)
{
    struct pevkit_set *set;
    options.size = sizeof options;
    assert_ok(pevkit_set_create(&options, &set));
    return until_test_ends(set, release_set);
}

/* Skips the test if the machine or the user cannot count them; any other error fails it. */
static inline struct pevkit_set *add_or_skip(struct pevkit_set *set, const char *names)
{
    struct pevkit_error *error = pevkit_set_add(set, names);
    if (!error)
        return set;
    const char *message = format("%s", pevkit_error_message(error));
    enum pevkit_error_kind kind = pevkit_error_kind(error);
    pevkit_error_destroy(error);
    if (kind == PEVKIT_ERROR_UNSUPPORTED || kind == PEVKIT_ERROR_PERMISSION)
        skip_because("%s", message);
    fail_msg("%s", message);
    return NULL;
}

static inline struct pevkit_set *set_of(const char *names)
{
    return add_or_skip(new_set((struct pevkit_set_options){0}), names);
}

static inline void attach_to_process(struct pevkit_set *set, pid_t pid)
{
    struct pevkit_target target = {.size = sizeof target, .pids = &pid, .pid_count = 1};
    assert_ok(pevkit_set_attach(set, &target));
}

/* Forks a child that stops, and once continued runs `work` and exits with 0. */
static inline pid_t stopped_child(void (*work)(uint64_t), uint64_t amount)
{
    pid_t child = fork();
    if (child == 0) {
        raise(SIGSTOP);
        work(amount);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, WUNTRACED), child);
    return child;
}

static inline void assert_exits_with_0(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static inline void run_to_its_end(pid_t stopped)
{
    assert_int_equal(kill(stopped, SIGCONT), 0);
    assert_exits_with_0(stopped);
}

#define assert_exact(reading, least, most)                                                         \
    do {                                                                                           \
        assert_int_equal((reading).state, PEVKIT_EXACT);                                           \
        assert_in_range((reading).value, (least), (most));                                         \
    } while (0)
