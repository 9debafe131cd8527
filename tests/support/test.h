/* What every test program includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/json.h"
#include "base/text.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/*
 * Each test runs in an empty folder of its own that any user may write to. `pevkit` and the
 * workloads are on PATH. An argument to the program selects tests by pattern.
 */
#define CASE(name) cmocka_unit_test_setup_teardown(name, test_set_up, test_tear_down)
#define TEST_MAIN(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        test_begin_program(argc, argv);                                                            \
        return cmocka_run_group_tests(tests, NULL, NULL) != 0;                                     \
    }

void test_begin_program(int argc, char **argv);
int test_set_up(void **state);
int test_tear_down(void **state);

/* Frees `resource` with `release` when the test ends, and returns it. */
void *until_test_ends(void *resource, void (*release)(void *));

/* A string that lasts until the test ends. */
#define format(...) ((char *)until_test_ends(text_format(__VA_ARGS__), free))

#define skip_because(...)                                                                          \
    do {                                                                                           \
        print_message("skipped: %s\n", format(__VA_ARGS__));                                       \
        skip();                                                                                    \
    } while (0)

void skip_if_sanitized(const char *reason);
void skip_unless_root(void);
void skip_unless_installed(const char *program);
/* For tests that change a sysctl or copy stacks system-wide. */
void skip_unless_in_guest(void);
/* Sets /proc/sys/PATH until the test ends. Skips the test outside a guest. */
void set_sysctl_in_guest(const char *path, long value);

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        struct pevkit_error *failure_ = (call);                                                    \
        if (failure_)                                                                              \
            fail_msg("%s: %s", #call, pevkit_error_message(failure_));                             \
    } while (0)

/* The call fails with this kind, and its message or remedy contains the text. */
#define assert_fails(call, kind, text) assert_fails_at((call), (kind), (text), __FILE__, __LINE__)
#define assert_contains(text, part) assert_contains_at((text), (part), true, __FILE__, __LINE__)
#define assert_lacks(text, part) assert_contains_at((text), (part), false, __FILE__, __LINE__)

void assert_fails_at(struct pevkit_error *error, enum pevkit_error_kind kind, const char *text,
                     const char *file, int line);
void assert_contains_at(const char *text, const char *part, bool wanted, const char *file,
                        int line);

/* A seeded generator for property tests. */
uint64_t random_next(uint64_t *seed);

/* These paths last until the test ends. The last skips the test if the public file is absent. */
const char *workload_path(const char *name);
const char *source_path(const char *relative_path);
const char *public_recording_path(const char *name);

const char *read_text_file(const char *path);
void write_text_file(const char *path, const char *text);

/* Released when the test ends. Fails the test on bad JSON. */
json_t *parse_json(const char *text);
