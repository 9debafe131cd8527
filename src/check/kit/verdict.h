/*
 * Defining a check and reaching its verdict. A check has a process to itself and ends at its first
 * broken expectation, so it frees nothing. One that returns has passed.
 */
#pragma once

#include "check/check.h"
#include <limits.h>
#include <sys/types.h>

#define CHECK(id, rule) DEFINE_CHECK(__LINE__, id, rule, false)
/* For a check that would disturb others, or be disturbed by them. */
#define CHECK_ALONE(id, rule) DEFINE_CHECK(__LINE__, id, rule, true)

#define DEFINE_CHECK(line, id, rule, alone) DEFINE_CHECK_AT(line, id, rule, alone)
#define DEFINE_CHECK_AT(line, id, rule, alone)                                                     \
    static void check_at_line_##line(void);                                                        \
    __attribute__((used,                                                                           \
                   section("pevkit_checks"))) static const struct check *const entry_##line =      \
        &(const struct check){id, rule, check_at_line_##line, alone};                              \
    static void check_at_line_##line(void)

/* Shared by a check, its children and the runner. The first to reach it decides. */
struct verdict {
    bool reached;
    bool made_cgroup;
    char made_folder[PATH_MAX];
    enum check_status status;
    char detail[CHECK_DETAIL_SIZE];
};

extern struct verdict *current_verdict;

/* Runs the check in the calling process, and exits. */
_Noreturn void verdict_reach(const struct check *check, struct verdict *verdict);

/* Has the calling process killed when its parent ends. */
void die_with(pid_t parent);

_Noreturn PRINTF_LIKE(1) void fail(const char *format, ...);
_Noreturn PRINTF_LIKE(1) void skip(const char *format, ...);

/* Adds to the detail of a pass or a failure. */
PRINTF_LIKE(1) void note(const char *format, ...);

void expect_between(const char *what, uint64_t observed, uint64_t least, uint64_t most);
void expect_equal(const char *what, uint64_t observed, uint64_t expected);
void expect_at_least(const char *what, uint64_t observed, uint64_t least);
void expect_near(const char *what, uint64_t observed, uint64_t expected, unsigned percent);
void expect_text(const char *what, const char *observed, const char *expected);

/* `result` is from a call that sets errno and returns a negative number. */
void expect_errno(const char *what, long result, int expected);
long expect_success(const char *what, long result);

/* For a call that only sets the scene, whose failure is no fault of perf events: a skip. */
long need(const char *what, long result);

/* For the library's calls. A missing feature or privilege is a skip; any other error fails. */
void expect_ok(struct pevkit_error *error);

/*
 * For a check that compares times, which a hypervisor can spoil by stealing the CPU. What follows
 * runs in a new process, and again if it fails, up to ten times. Call it first.
 */
void tolerate_stolen_time(void);

/* On an older kernel, a refusal from now on is a skip. A backport is checked like any other. */
void since_linux(unsigned major, unsigned minor);

/* Skips if errno means that the kernel predates what since_linux() named. */
void skip_if_too_old(void);
