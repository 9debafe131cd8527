/* Wide watches through the library, on a forked child, with known counts. */
#include "support/shell.h"

#include <pevkit.h>
#include <sys/wait.h>

enum {
    WIDTH = 512,
    CELLS = WIDTH / sizeof(int)
};

static _Alignas(WIDTH) volatile int cells[2 * CELLS];

struct trial {
    size_t offset;
    enum pevkit_access access;
    bool exclude_user;
    size_t first_cell;
    uint64_t repeats;
};

static void load_and_store(const struct trial *trial)
{
    for (uint64_t i = 0; i < trial->repeats; i++) {
        volatile int *cell = &cells[trial->first_cell + i % CELLS];
        int loaded = *cell;
        __asm__ volatile("" : "+r"(loaded));
        *cell = loaded;
    }
}

static uint64_t count_hits(struct trial trial)
{
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &(char){0}, 1) == 1)
            load_and_store(&trial);
        _exit(0);
    }
    struct pevkit_target target = {sizeof target, .pids = &child, .pid_count = 1};
    struct pevkit_watcher_options options = {sizeof options, .count_only = true,
                                             .exclude_user = trial.exclude_user,
                                             .owns_target = true};
    struct pevkit_session *session;
    struct pevkit_watcher *watcher;
    struct pevkit_watch *watch;
    assert_ok(pevkit_session_create(&target, &session));
    assert_ok(pevkit_watcher_create(session, &options, &watcher));
    assert_ok(pevkit_watcher_add_range(watcher, (uintptr_t)cells + trial.offset, WIDTH,
                                       trial.access, &watch));
    assert_ok(pevkit_watcher_start(watcher));
    assert_int_equal(write(gate[1], "", 1), 1);
    for (bool more = true; more;)
        assert_ok(pevkit_watcher_step(watcher, &more));
    assert_ok(pevkit_watcher_stop(watcher));
    struct pevkit_watch_result result = *pevkit_watch_result(watch);
    pevkit_watcher_destroy(watcher);
    pevkit_session_destroy(session);
    close(gate[0]);
    close(gate[1]);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(result.is_built);
    assert_int_equal(result.hits_at_most, result.hits);
    assert_int_equal(result.unguarded_ns, 0);
    return result.hits;
}

TEST(range_counts_reads_writes_and_both)
{
    uint64_t seed = (uint64_t)getpid();
    for (int access = PEVKIT_ACCESS_READ; access <= PEVKIT_ACCESS_READ_WRITE; access++) {
        uint64_t repeats = 10000 - 1 - random_next(&seed) % 100;
        assert_int_equal(count_hits((struct trial){.access = access, .repeats = repeats}),
                         repeats * (access == PEVKIT_ACCESS_READ_WRITE ? 2 : 1));
    }
}

TEST(range_counts_nothing_with_user_mode_excluded)
{
    for (int access = PEVKIT_ACCESS_READ; access <= PEVKIT_ACCESS_READ_WRITE; access++)
        assert_int_equal(
            count_hits((struct trial){.access = access, .exclude_user = true, .repeats = CELLS}),
            0);
}

TEST(range_unaligned_reaches_past_the_next_boundary)
{
    struct trial trial = {8, PEVKIT_ACCESS_READ_WRITE, .first_cell = CELLS, .repeats = 1};
    assert_int_equal(count_hits(trial), 2);
    trial.first_cell = CELLS + 2;
    assert_int_equal(count_hits(trial), 0);
    trial.first_cell = 1;
    assert_int_equal(count_hits(trial), 0);
}

TEST_MAIN(CASE(range_counts_reads_writes_and_both),
          CASE(range_counts_nothing_with_user_mode_excluded),
          CASE(range_unaligned_reaches_past_the_next_boundary))
