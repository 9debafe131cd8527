/* The library's watches, which it builds from other means where the hardware lacks one. */
#include "check/kit.h"
#include <pevkit/watch.h>

enum {
    RANGE = 512,
    LARGEST_PAGE = 65536
};

/* On pages of its own, so that a watch built from page protection traps on nothing else. */
static _Alignas(LARGEST_PAGE) volatile uint8_t memory[LARGEST_PAGE];

struct wanted {
    size_t offset;
    size_t length;
    enum pevkit_access access;
    uint64_t hits;
};

struct watching {
    struct pevkit_session *session;
    struct pevkit_watcher *watcher;
    const struct wanted *wanted;
};

struct scope {
    bool system_wide;
    bool exclude_user;
    pid_t child; /* or 0 for the caller */
};

static struct watching start_watching(const struct wanted *wanted, size_t count, struct scope scope)
{
    struct watching watching = {.wanted = wanted};
    struct pevkit_target target = {.size = sizeof target,
                                   .all_cpus = scope.system_wide,
                                   .pids = &scope.child,
                                   .pid_count = scope.child != 0};
    struct pevkit_watcher_options options = {.size = sizeof options,
                                             .count_only = true,
                                             .exclude_user = scope.exclude_user,
                                             .owns_target = scope.child != 0};
    need_perf_events();
    expect_ok(pevkit_session_create(&target, &watching.session));
    expect_ok(pevkit_watcher_create(watching.session, &options, &watching.watcher));
    for (size_t i = 0; i < count; i++)
        expect_ok(pevkit_watcher_add_range(watching.watcher, (uintptr_t)&memory[wanted[i].offset],
                                           wanted[i].length, wanted[i].access, NULL));
    expect_ok(pevkit_watcher_start(watching.watcher));
    return watching;
}

static void expect_wanted_hits(struct watching watching)
{
    static const char *const kinds[] = {"", "read-only", "write-only", "read-write"};
    expect_ok(pevkit_watcher_stop(watching.watcher));
    const struct pevkit_watch *watch;
    for (size_t i = 0; (watch = pevkit_watcher_get(watching.watcher, i)); i++) {
        const struct pevkit_watch_result *result = pevkit_watch_result(watch);
        const struct wanted *wanted = &watching.wanted[i];
        if (result->unset)
            skip("%s", pevkit_error_message(result->unset));
        if (result->is_built)
            note("the library built the %s watch from %s", kinds[wanted->access], result->method);
        char what[32];
        snprintf(what, sizeof what, "%s hits", kinds[wanted->access]);
        expect_equal(what, result->hits, wanted->hits);
        expect_equal("their upper bound", result->hits_at_most, wanted->hits);
        expect_equal("nanoseconds unwatched", result->unguarded_ns, 0);
    }
    pevkit_watcher_destroy(watching.watcher);
    pevkit_session_destroy(watching.session);
}

/* One load and one store, at any alignment. */
#define LOAD_AND_STORE(type, offset)                                                               \
    do {                                                                                           \
        typedef type __attribute__((aligned(1), may_alias)) unaligned;                             \
        volatile unaligned *place = (volatile unaligned *)&memory[offset];                         \
        type value = *place;                                                                       \
        __asm__ volatile("" : "+r"(value));                                                        \
        *place = value;                                                                            \
    } while (0)

static bool may_watch_the_kernel(void)
{
    return !in_all_permitted_modes(DUMMY())->exclude_kernel;
}

/* Loads and stores an int so many times, going round the `length` bytes from `offset`. */
static struct {
    size_t offset;
    size_t length;
    uint64_t turns;
    int gate[2];
} walk;

static void do_walk(void)
{
    for (size_t i = 0; i < walk.turns; i++)
        LOAD_AND_STORE(int, walk.offset + i * sizeof(int) % walk.length);
}

static void walk_when_let_go(void)
{
    need("wait for the watch", read(walk.gate[0], &(char){0}, 1));
    do_walk();
}

static void expect_own_walk_counted(struct wanted wanted, bool exclude_user)
{
    struct watching watching =
        start_watching(&wanted, 1, (struct scope){.exclude_user = exclude_user});
    do_walk();
    expect_wanted_hits(watching);
}

/* A wide watch may need page protection, which a process cannot set on itself. */
static void expect_childs_walk_counted(struct wanted wanted, bool exclude_user)
{
    stay_on_this_cpu(); /* each hit is then a switch there and back, with no other CPU to wake */
    need("make a pipe", pipe(walk.gate));
    pid_t child = start_child(walk_when_let_go);
    struct watching watching =
        start_watching(&wanted, 1, (struct scope){.exclude_user = exclude_user, .child = child});
    need("let the child go", write(walk.gate[1], "", 1));
    for (bool more = true; more;)
        expect_ok(pevkit_watcher_step(watching.watcher, &more));
    expect_wanted_hits(watching);
    run_to_end(child);
}

static void expect_each_kind_counted(size_t length, void (*expect_counted)(struct wanted, bool))
{
    walk.length = length;
    walk.turns = 9900 + clock_now_ns() / NS_PER_US % 100;
    for (int access = PEVKIT_ACCESS_READ; access <= PEVKIT_ACCESS_READ_WRITE; access++) {
        uint64_t hits = access == PEVKIT_ACCESS_READ_WRITE ? 2 * walk.turns : walk.turns;
        expect_counted((struct wanted){0, length, (enum pevkit_access)access, hits}, false);
    }
    if (!may_watch_the_kernel()) {
        note("not judged with user mode excluded, which needs privilege");
        return;
    }
    /* Page protection traps whether or not a hit counts, so go round a range only once. */
    if (length == RANGE)
        walk.turns = RANGE / sizeof(int);
    for (int access = PEVKIT_ACCESS_READ; access <= PEVKIT_ACCESS_READ_WRITE; access++)
        expect_counted((struct wanted){0, length, (enum pevkit_access)access, 0}, true);
}

CHECK("watch.count", "N loads and stores of an int count N, N or 2N, and 0 without user mode.")
{
    expect_each_kind_counted(sizeof(int), expect_own_walk_counted);
}

CHECK("watch.range", "Under one watch, a walk over 512 aligned bytes counts as one int does.")
{
    expect_each_kind_counted(RANGE, expect_childs_walk_counted);
}

CHECK("watch.range-unaligned", "A 512-byte watch that crosses a 512-byte boundary sees past it.")
{
    walk.offset = RANGE;
    walk.length = sizeof(int);
    walk.turns = 1;
    expect_childs_walk_counted((struct wanted){8, RANGE, PEVKIT_ACCESS_READ_WRITE, 2}, false);
}

CHECK("watch.overlap",
      "A watch on bytes 2 to 5 counts an access once if it overlaps them, else not.")
{
    static const struct {
        size_t offset;
        size_t size;
        uint64_t hits;
    } cases[] = {{0, 2, 0}, {1, 2, 2}, {5, 2, 2}, {6, 2, 0}, {0, 8, 2}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct wanted wanted = {2, 4, PEVKIT_ACCESS_READ_WRITE, cases[i].hits};
        struct watching watching = start_watching(&wanted, 1, (struct scope){0});
        if (cases[i].size == 2)
            LOAD_AND_STORE(uint16_t, cases[i].offset);
        else
            LOAD_AND_STORE(uint64_t, cases[i].offset);
        expect_wanted_hits(watching);
    }
}

enum pair {
    SAME_ADDRESS = 1 << 0,
    READ_AND_WRITE = 1 << 1,
    SYSTEM_WIDE = 1 << 2
};

static void expect_pair_counted(unsigned pair)
{
    const size_t other = 64;
    bool split = pair & READ_AND_WRITE;
    struct wanted wanted[] = {
        {0, sizeof(int), split ? PEVKIT_ACCESS_READ : PEVKIT_ACCESS_READ_WRITE, split ? 1 : 2},
        {pair & SAME_ADDRESS ? 0 : other, sizeof(int),
         split ? PEVKIT_ACCESS_WRITE : PEVKIT_ACCESS_READ_WRITE, split ? 1 : 2}};
    move_to_cpu(nth_cpu(0));
    struct watching watching =
        start_watching(wanted, 2, (struct scope){.system_wide = pair & SYSTEM_WIDE});
    LOAD_AND_STORE(int, 0);
    move_to_cpu(nth_cpu(nth_cpu(1) >= 0));
    LOAD_AND_STORE(int, other);
    expect_wanted_hits(watching);
}

CHECK("watch.pair.same.both.process", "Two read-write watches on one int count 2 and 2.")
{
    expect_pair_counted(SAME_ADDRESS);
}

CHECK("watch.pair.same.split.process", "A read and a write watch on one int count 1 and 1.")
{
    expect_pair_counted(SAME_ADDRESS | READ_AND_WRITE);
}

CHECK("watch.pair.different.both.process", "Read-write watches on two ints count 2 and 2.")
{
    expect_pair_counted(0);
}

CHECK("watch.pair.different.split.process", "A read and a write watch on two ints count 1 and 1.")
{
    expect_pair_counted(READ_AND_WRITE);
}

/* These take every task's debug registers, and the other checks have the same addresses. */
CHECK_ALONE("watch.pair.same.both.system",
            "On all CPUs, read-write watches on one int sum to 2 and 2.")
{
    expect_pair_counted(SYSTEM_WIDE | SAME_ADDRESS);
}

CHECK_ALONE("watch.pair.same.split.system",
            "On all CPUs, a read and a write watch on one int sum to 1 and 1.")
{
    expect_pair_counted(SYSTEM_WIDE | SAME_ADDRESS | READ_AND_WRITE);
}

CHECK_ALONE("watch.pair.different.both.system",
            "On all CPUs, read-write watches on two ints sum to 2 and 2.")
{
    expect_pair_counted(SYSTEM_WIDE);
}

CHECK_ALONE("watch.pair.different.split.system",
            "On all CPUs, a read and a write watch on two ints sum to 1 and 1.")
{
    expect_pair_counted(SYSTEM_WIDE | READ_AND_WRITE);
}

static bool kernel_takes(struct perf_event_attr *attr)
{
    AUTO_CLOSE int fd = try_open(attr, 0, -1, -1, 0);
    return fd >= 0;
}

CHECK_ALONE("watch.slots",
            "The slots, range and kinds that the library discovers are the kernel's, "
            "which refuses one watch more.")
{
    struct pevkit_watch_hardware found;
    close(open_event(WATCHPOINT(W, memory, 8)));
    expect_ok(pevkit_watch_discover(&found));
    note("%u slots of up to %zu bytes, %s read-only watches", found.data_slots, found.longest_range,
         found.read_only ? "with" : "without");
    expect_equal("whether a read-only watch opens", kernel_takes(WATCHPOINT(R, memory, 8)),
                 found.read_only);
    expect_equal("whether the longest range opens",
                 kernel_takes(WATCHPOINT(W, memory, found.longest_range)), true);
    for (size_t i = 0; i < found.data_slots; i++)
        expect_success("a watch in a free slot",
                       try_open(WATCHPOINT(W, &memory[8 * i], 8), 0, -1, -1, 0));
    expect_refused(WATCHPOINT(W, &memory[RANGE], 8), ENOSPC);
}
