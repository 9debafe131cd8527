/* A program watches its own memory through the library, with known counts. */
#include "check/suite.h"

#include <pevkit.h>

struct wanted {
    volatile void *address;
    size_t length;
    enum pevkit_access access;
    uint64_t hits;
};

struct setting {
    struct pevkit_target target;
    struct pevkit_watcher_options options;
};

static const struct setting counting = {.options.count_only = true};

static void destroy_session(void *session)
{
    pevkit_session_destroy(session);
}

static struct pevkit_watcher *running;

static void destroy_running(void *unused)
{
    (void)unused;
    pevkit_watcher_destroy(TAKE(running));
}

static struct pevkit_error *start(struct setting setting, const struct wanted *wanted, size_t count)
{
    struct pevkit_session *session;
    setting.target.size = sizeof setting.target;
    setting.options.size = sizeof setting.options;
    destroy_running(NULL);
    assert_ok(pevkit_session_create(&setting.target, &session));
    until_test_ends(session, destroy_session);
    until_test_ends(&running, destroy_running);
    AUTO(pevkit_error)
    struct pevkit_error *error = pevkit_watcher_create(session, &setting.options, &running);
    if (error)
        skip_because("%s", pevkit_error_message(error));
    for (size_t i = 0; i < count; i++)
        assert_ok(pevkit_watcher_add_range(running, (uintptr_t)wanted[i].address, wanted[i].length,
                                           wanted[i].access, NULL));
    return pevkit_watcher_start(running);
}

static void start_or_skip(struct setting setting, const struct wanted *wanted, size_t count)
{
    struct pevkit_error *error = start(setting, wanted, count);
    if (!error)
        return;
    until_test_ends(error, (void (*)(void *))pevkit_error_destroy);
    if (pevkit_error_kind(error) == PEVKIT_ERROR_PERMISSION)
        skip_because("%s", pevkit_error_message(error));
    fail_msg("%s", pevkit_error_message(error));
}

static void stop_and_compare(const struct wanted *wanted, size_t count)
{
    assert_ok(pevkit_watcher_stop(running));
    for (size_t i = 0; i < count; i++) {
        const struct pevkit_watch_result *result =
            pevkit_watch_result(pevkit_watcher_get(running, i));
        assert_int_equal(result->hits, wanted[i].hits);
        assert_int_equal(result->hits_at_most, wanted[i].hits);
    }
}

/* Whatever the alignment, and as two instructions. */
#define LOAD_AND_STORE(type, address)                                                              \
    do {                                                                                           \
        typedef volatile type __attribute__((aligned(1), may_alias)) unaligned;                    \
        type loaded = *(unaligned *)(address);                                                     \
        __asm__ volatile("" : "+r"(loaded));                                                       \
        *(unaligned *)(address) = loaded;                                                          \
    } while (0)

static _Alignas(16) volatile uint8_t block[32];

TEST(count_reads_writes_and_both)
{
    assert_checks_pass("watch.count");
}

TEST(overlap_counts_an_access_once)
{
    assert_checks_pass("watch.overlap");
}

TEST(random_ranges_see_the_accesses_that_touch_them)
{
    uint64_t seed = 4;
    for (int round = 0; round < 12; round++) {
        size_t offset = 4 + random_next(&seed) % 8;
        size_t length = 1 + random_next(&seed) % 6;
        struct wanted wanted = {block + offset, length, PEVKIT_ACCESS_READ_WRITE, 0};
        start_or_skip(counting, &wanted, 1);
        for (int i = 0; i < 100; i++) {
            size_t start = random_next(&seed) % 10 * 2;
            LOAD_AND_STORE(uint16_t, block + start);
            wanted.hits += start < offset + length && offset < start + 2 ? 2 : 0;
        }
        stop_and_compare(&wanted, 1);
    }
}

TEST(pairs_on_the_process)
{
    assert_checks_pass("'watch.pair.*.process'");
}

TEST(pairs_system_wide)
{
    assert_checks_pass("'watch.pair.*.system'");
}

TEST(slots_are_discovered_and_one_too_many_is_refused)
{
    struct pevkit_watch_hardware hardware;
    AUTO(pevkit_error) struct pevkit_error *error = pevkit_watch_discover(&hardware);
    if (error)
        skip_because("%s", pevkit_error_message(error));
#ifdef __x86_64__
    assert_int_equal(hardware.data_slots, 4);
    assert_true(hardware.slots_are_shared && !hardware.read_only && !hardware.any_bytes);
#else
    assert_true(!hardware.slots_are_shared && hardware.read_only && hardware.any_bytes);
#endif
    assert_true(hardware.longest_range >= 8);
    struct wanted wanted[COUNT_OF(block)];
    for (size_t i = 0; i <= hardware.data_slots; i++)
        wanted[i] = (struct wanted){block + i, 1, PEVKIT_ACCESS_WRITE, 0};
    assert_ok(start(counting, wanted, hardware.data_slots));
    stop_and_compare(wanted, hardware.data_slots);
    assert_fails(start(counting, wanted, hardware.data_slots + 1), PEVKIT_ERROR_LIMIT,
                 format("all %u debug registers are in use", hardware.data_slots));
}

TEST(a_built_watch_says_so_and_names_its_own_caller)
{
    struct wanted wanted = {block + 6, 4, PEVKIT_ACCESS_WRITE, 1};
    start_or_skip((struct setting){0}, &wanted, 1);
    LOAD_AND_STORE(uint32_t, block + 6);
    stop_and_compare(&wanted, 1);
    const struct pevkit_watch_result *result = pevkit_watch_result(pevkit_watcher_get(running, 0));
    assert_true(result->is_built);
    assert_contains(pevkit_notices_get(pevkit_watcher_notices(running), 0)->text,
                    "with 2 debug registers");
    assert_string_equal(result->sites->frame->function, __func__);
}

TEST_MAIN(CASE(count_reads_writes_and_both), CASE(overlap_counts_an_access_once),
          CASE(random_ranges_see_the_accesses_that_touch_them), CASE(pairs_on_the_process),
          CASE(pairs_system_wide), CASE(slots_are_discovered_and_one_too_many_is_refused),
          CASE(a_built_watch_says_so_and_names_its_own_caller))
