/* Wide watches through the library, on a forked child, with known counts. */
#include "check/suite.h"

#include <pevkit.h>
#include <poll.h>
#include <sys/socket.h>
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

struct watching {
    struct pevkit_session *session;
    struct pevkit_watcher *watcher;
};

static struct watching start_watching(pid_t child, const void *address, const struct trial *trial)
{
    struct pevkit_target target = {sizeof target, .pids = &child, .pid_count = 1};
    struct pevkit_watcher_options options = {sizeof options, .count_only = true,
                                             .exclude_user = trial->exclude_user,
                                             .owns_target = true};
    struct watching watching;
    assert_ok(pevkit_session_create(&target, &watching.session));
    assert_ok(pevkit_watcher_create(watching.session, &options, &watching.watcher));
    assert_ok(
        pevkit_watcher_add_range(watching.watcher, (uintptr_t)address, WIDTH, trial->access, NULL));
    assert_ok(pevkit_watcher_start(watching.watcher));
    return watching;
}

static struct pevkit_watch_result stop_watching(struct watching watching)
{
    assert_ok(pevkit_watcher_stop(watching.watcher));
    struct pevkit_watch_result result =
        *pevkit_watch_result(pevkit_watcher_get(watching.watcher, 0));
    pevkit_watcher_destroy(watching.watcher);
    pevkit_session_destroy(watching.session);
    return result;
}

static void collect(pid_t child, const int gate[2])
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    close(gate[0]);
    close(gate[1]);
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
    struct watching watching = start_watching(child, (const char *)cells + trial.offset, &trial);
    assert_int_equal(write(gate[1], "", 1), 1);
    for (bool more = true; more;)
        assert_ok(pevkit_watcher_step(watching.watcher, &more));
    struct pevkit_watch_result result = stop_watching(watching);
    collect(child, gate);
    assert_true(result.is_built);
    assert_int_equal(result.hits_at_most, result.hits);
    assert_int_equal(result.unguarded_ns, 0);
    return result.hits;
}

TEST(range_counts_reads_writes_and_both)
{
    assert_checks_pass("watch.range");
}

TEST(range_counts_each_cell_of_a_short_walk)
{
    for (int access = PEVKIT_ACCESS_READ; access <= PEVKIT_ACCESS_READ_WRITE; access++)
        assert_int_equal(count_hits((struct trial){.access = access, .repeats = 2 * CELLS}),
                         (access == PEVKIT_ACCESS_READ_WRITE ? 4 : 2) * CELLS);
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

/* The child blocks in poll(2) on a guarded array, and is let go there. */
TEST(a_blocked_call_outlives_the_watch)
{
    static struct pollfd polled[WIDTH / sizeof(struct pollfd)];
    int gate[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, gate), 0);
    pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        polled[0] = (struct pollfd){gate[0], POLLIN, 0};
        _exit(read(gate[0], &(char){0}, 1) != 1 || write(gate[0], "", 1) != 1 ||
              poll(polled, 1, -1) != 1 || polled[0].revents != POLLIN);
    }
    struct watching watching =
        start_watching(child, polled, &(struct trial){.access = PEVKIT_ACCESS_WRITE});
    assert_int_equal(write(gate[1], "", 1), 1);
    assert_int_equal(read(gate[1], &(char){0}, 1), 1);
    shell_ok("until grep -q 'State:.S' /proc/%d/status; do :; done", child);
    stop_watching(watching);
    assert_int_equal(write(gate[1], "", 1), 1);
    collect(child, gate);
}

TEST_MAIN(CASE(a_blocked_call_outlives_the_watch), CASE(range_counts_reads_writes_and_both),
          CASE(range_counts_each_cell_of_a_short_walk),
          CASE(range_counts_nothing_with_user_mode_excluded),
          CASE(range_unaligned_reaches_past_the_next_boundary))
