/* Bursts of samples with stacks, for a user who may not have a real-time thread. */
#include "session/event_list.h"
#include "session/measuring.h"
#include <pthread.h>

enum {
    STACK_BYTES = 8192,
    SMALL_SPILL = 2 << 20,
    RING_BYTES = 1 << 20
};

static void restore_policy(void *unused)
{
    (void)unused;
    sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
}

/* A thread of another policy is never made real-time, so root gets a crew too. */
static struct pevkit_event_list *open_bursty_list(void)
{
    assert_int_equal(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), 0);
    until_test_ends(&errno, restore_policy);
    struct pevkit_session *session = new_session(NULL);
    struct pevkit_event_list *list = new_fault_list();
    struct perf_event_attr *attr = attr_at(list, 0);
    attr->sample_type |= PERF_SAMPLE_STACK_USER;
    attr->sample_stack_user = STACK_BYTES;
    open_or_skip(list, session, OPEN_OPTIONS(.drain_in_background = true));
    if (!(attr_at(list, 0)->read_format & PERF_FORMAT_LOST))
        skip_because("this kernel does not count lost records");
    return list;
}

struct toucher {
    char *pages;
    size_t count;
    uint64_t mapped_at; /* something else may have been at that address before */
    pthread_t thread;
    size_t next_page; /* the reader's */
};

static struct toucher new_toucher(size_t count)
{
    char *pages = fresh_pages(count);
    return (struct toucher){.pages = pages, .count = count, .mapped_at = clock_now_ns()};
}

/* Each fault's stack says which page it was for, amid bytes that do not pack. */
__attribute__((noinline, no_sanitize("address"))) static void *touch_with_marks(void *argument)
{
    const struct toucher *toucher = argument;
    volatile uint64_t marks[STACK_BYTES / 16];
    uint64_t seed = (uintptr_t)toucher;
    for (size_t page = 0; page < toucher->count; page++) {
        for (size_t i = 1; i < COUNT_OF(marks); i++)
            marks[i] = random_next(&seed);
        volatile char *address = toucher->pages + page * page_size();
        marks[0] = ~(uintptr_t)address;
        *address = 1;
    }
    return NULL;
}

struct reading {
    struct toucher *touchers;
    size_t toucher_count;
    uint64_t samples;
    uint64_t lost;
};

static void check_sample(const struct pevkit_record *record, struct toucher *toucher)
{
    size_t page = faulted_page(record, toucher->pages, toucher->count);
    if (page == SIZE_MAX || record->time < toucher->mapped_at)
        return;
    assert_in_range(page, toucher->next_page, toucher->count);
    toucher->next_page = page + 1;
    uint64_t mark = ~record->sample.address;
    if (!memmem(record->sample.user_stack, record->sample.user_stack_size, &mark, sizeof mark))
        fail_msg("page %zu's stack of %zu bytes lacks its mark", page,
                 (size_t)record->sample.user_stack_size);
}

static void read_all(struct pevkit_event_list *list, struct reading *reading)
{
    for (const struct pevkit_record *record; (record = next_record(list));) {
        reading->samples += record->type == PERF_RECORD_SAMPLE;
        reading->lost += record->type == PERF_RECORD_LOST ? record->lost.count : 0;
        for (size_t i = 0; i < reading->toucher_count; i++)
            check_sample(record, &reading->touchers[i]);
    }
}

static void stop_and_balance(struct pevkit_event_list *list, struct reading *reading)
{
    assert_ok(pevkit_event_list_disable(list));
    read_all(list, reading);
    uint64_t count;
    assert_ok(pevkit_event_read(pevkit_event_list_get(list, 0), &count));
    assert_int_equal(reading->samples + reading->lost, count);
}

TEST(racing_lifters_give_each_sample_once_whole_and_in_order)
{
    struct pevkit_event_list *list = open_bursty_list();
    assert_ok(pevkit_event_list_map(list, RING_BYTES));
    if (!list->crew_size)
        skip_because("this user's limits allow no crew");
    struct toucher touchers[8];
    struct reading reading = {.touchers = touchers, .toucher_count = COUNT_OF(touchers)};
    for (int start = 0; start < 2; start++) {
        assert_ok(pevkit_event_list_enable(list));
        for (struct toucher *toucher = touchers; toucher < touchers + COUNT_OF(touchers);
             toucher++) {
            *toucher = new_toucher(500);
            pthread_create(&toucher->thread, NULL, touch_with_marks, toucher);
        }
        for (size_t i = 0; i < COUNT_OF(touchers); i++)
            pthread_join(touchers[i].thread, NULL);
        uint64_t before = reading.samples;
        stop_and_balance(list, &reading);
        assert_true(reading.samples > before);
    }
}

TEST(the_crew_wakes_the_reader_even_after_a_fork)
{
    struct pevkit_event_list *list = open_bursty_list();
    assert_ok(pevkit_event_list_map(list, RING_BYTES));
    if (!list->crew_size)
        skip_because("this user's limits allow no crew");
    /* A child's copy of the list shares its descriptors. */
    pid_t child = fork();
    if (child == 0) {
        pevkit_event_list_destroy(list);
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_ok(pevkit_event_list_enable(list));
    struct toucher toucher = {.count = 10};
    for (int touched = 0; touched < 100000 && !collector_has_rounds(list->collector);
         touched += 10) {
        toucher.pages = fresh_pages(toucher.count);
        touch_with_marks(&toucher);
        usleep(100);
    }
    assert_true(collector_has_rounds(list->collector));
    assert_ok(pevkit_event_list_wait(list, -1));
    stop_and_balance(list, &(struct reading){0});
}

/* With no crew, so that the test decides when records are lifted. */
static struct lifter *map_with_small_spill(struct pevkit_event_list *list)
{
    drain_thread_destroy(TAKE(list->drain_thread));
    assert_ok(pevkit_event_list_map(list, RING_BYTES));
    collector_destroy(list->collector);
    assert_ok(spill_create(&list->rings, list->decoder, SMALL_SPILL, &list->spill));
    assert_ok(collector_create(&list->rings, list->spill, list->decoder, &list->collector));
    struct lifter *lifter;
    assert_ok(lifter_create(list->spill, &lifter));
    return lifter;
}

static void fill_spill_and_rings(struct pevkit_event_list *list, struct lifter *lifter,
                                 struct toucher *toucher)
{
    enum {
        STEP = 50,
        STEPS = 30
    };
    *toucher = new_toucher((size_t)STEP * STEPS);
    for (size_t step = 0; step < STEPS; step++) {
        touch_with_marks(
            &(struct toucher){.pages = toucher->pages + step * STEP * page_size(), .count = STEP});
        for (size_t i = 0; i < list->rings.list.count; i++)
            lifter_answer(lifter, i);
    }
    assert_true(spill_has_refused(list->spill));
}

static uint64_t sum_positions(const struct pevkit_event_list *list, bool of_heads)
{
    uint64_t sum = 0;
    vector_for_each(ring, &list->rings.list)
        sum += of_heads ? ring->ring.page->data_head : ring->ring.page->data_tail;
    return sum;
}

TEST(a_full_spill_counts_its_loss_and_recovers)
{
    struct pevkit_event_list *list = open_bursty_list();
    AUTO(lifter) struct lifter *lifter = map_with_small_spill(list);
    assert_ok(pevkit_event_list_enable(list));
    struct toucher toucher;
    struct reading reading = {.touchers = &toucher, .toucher_count = 1};
    fill_spill_and_rings(list, lifter, &toucher);
    uint64_t written = sum_positions(list, true);
    assert_true(sum_positions(list, false) < written);
    read_all(list, &reading);
    assert_true(sum_positions(list, false) >= written);
    /* The end, too, finds it full. */
    fill_spill_and_rings(list, lifter, &toucher);
    stop_and_balance(list, &reading);
    assert_true(reading.lost > 0);
    assert_true(toucher.next_page > SMALL_SPILL / STACK_BYTES);
}

TEST(each_stops_loss_comes_in_its_place)
{
    struct pevkit_event_list *list = open_bursty_list();
    AUTO(lifter) struct lifter *lifter = map_with_small_spill(list);
    uint64_t stopped_at[2];
    for (size_t start = 0; start < 2; start++) {
        assert_ok(pevkit_event_list_enable(list));
        touch_pages(fresh_pages(1000), 1000);
        assert_ok(pevkit_event_list_disable(list));
        stopped_at[start] = clock_now_ns();
    }
    uint64_t lost[2] = {0};
    uint64_t time = 0;
    for (const struct pevkit_record *record; (record = next_record(list)); time = record->time) {
        assert_in_range(record->time, time, stopped_at[1]);
        if (record->type == PERF_RECORD_LOST)
            lost[record->time > stopped_at[0]] += record->lost.count;
    }
    assert_true(lost[0] > 0);
    assert_true(lost[1] > 0);
}

TEST_MAIN(CASE(racing_lifters_give_each_sample_once_whole_and_in_order),
          CASE(the_crew_wakes_the_reader_even_after_a_fork),
          CASE(each_stops_loss_comes_in_its_place), CASE(a_full_spill_counts_its_loss_and_recovers))
