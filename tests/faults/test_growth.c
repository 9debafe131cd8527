/* What a recorder keeps must not grow with the processes and threads that have come and gone. */
#include "support/test.h"

#include "base/notices.h"
#include "capture/made_event.h"
#include "capture/recorder.h"
#include "capture/wait_catcher.h"
#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
size_t __sanitizer_get_current_allocated_bytes(void);
#endif

static size_t heap_in_use(void)
{
#ifdef __SANITIZE_ADDRESS__
    return __sanitizer_get_current_allocated_bytes();
#else
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#endif
}

enum {
    FIRST_PID = 5000000, /* beyond any real one */
    CODE = 0x400000
};

static void live_and_die(struct recorder *recorder, const struct made_event *event, uint32_t pid,
                         const char *program)
{
    const uint64_t chain[] = {PERF_CONTEXT_USER, CODE + 0x1100 + pid % 64, CODE + 0x1200};
    struct pevkit_record records[] = {
        {.type = PERF_RECORD_FORK, .task = {.parent_pid = FIRST_PID, .parent_tid = FIRST_PID}},
        {.type = PERF_RECORD_COMM, .comm = {.name = "short", .exec = true}},
        {.type = PERF_RECORD_MMAP2,
         .mapping = {.path = program, .start = CODE, .length = 0x4000, .protection = PROT_EXEC}},
        {.type = PERF_RECORD_FORK, .tid = 1, .task = {.parent_pid = pid, .parent_tid = pid}},
        {.type = PERF_RECORD_SAMPLE,
         .tid = 1,
         .sample = {.ip = chain[1], .callchain = chain, .callchain_length = COUNT_OF(chain)}},
        {.type = PERF_RECORD_EXIT, .tid = 1},
        {.type = PERF_RECORD_EXIT},
    };
    for (struct pevkit_record *record = records; record < records + COUNT_OF(records); record++) {
        record->misc = PERF_RECORD_MISC_USER;
        record->event = &event->info;
        record->time = record->pid = pid;
        record->tid += pid;
        assert_ok(recorder_add(recorder, record));
    }
}

TEST(a_recorder_stays_flat_through_many_short_processes)
{
    struct made_event event;
    made_event_init(&event, "made", 0, PERF_COUNT_SW_CPU_CLOCK, 0);
    AUTO_CLOSE int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    struct recorder_setup setup = {.fd = sink,
                                   .name = "sink",
                                   .header = {.events = &event.info,
                                              .event_count = 1,
                                              .notices = &(struct pevkit_notices){0}}};
    AUTO(recorder) struct recorder *recorder = NULL;
    assert_ok(recorder_create(&setup, &recorder));
    const char *program = workload_path("two_phases");
    const uint32_t round = 20000;
    size_t warm = 0;
    for (uint32_t i = 1; i <= 4 * round; i++) {
        live_and_die(recorder, &event, FIRST_PID + 2 * i, program);
        if (i == round)
            warm = heap_in_use();
    }
    assert_int_equal(recorder_totals(recorder)->samples, 4 * round);
    /* Less than a byte for each later process. */
    assert_in_range(heap_in_use(), 1, warm + round);
}

/* Recording all CPUs shows a task's last switch, which comes after its exit. */
TEST(a_switch_after_an_exit_does_not_revive_the_thread)
{
    struct wait_catcher *catcher;
    assert_ok(wait_catcher_create(0, 4096, 0, &catcher));
    const struct pevkit_record records[] = {
        {.type = PERF_RECORD_SWITCH_CPU_WIDE, .tid = FIRST_PID, .time = 1},
        {.type = PERF_RECORD_EXIT, .tid = FIRST_PID, .time = 2},
        {.type = PERF_RECORD_SWITCH_CPU_WIDE,
         .tid = FIRST_PID,
         .time = 3,
         .context_switch.out = true},
    };
    for (size_t i = 0; i < COUNT_OF(records); i++)
        assert_ok(wait_catcher_observe(catcher, &records[i]));
    assert_ok(wait_catcher_look(catcher, &(struct pevkit_notices){0}));
    assert_false(wait_catcher_knows(catcher, FIRST_PID));
    wait_catcher_destroy(catcher);
}

TEST_MAIN(CASE(a_switch_after_an_exit_does_not_revive_the_thread),
          CASE(a_recorder_stays_flat_through_many_short_processes))
