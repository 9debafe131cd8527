#include "kernel/directory.h"
#include "kernel/maps.h"
#include "measuring.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>

enum {
    UNUSED_UID = 65533
};

struct tally {
    uint64_t samples;
    uint64_t lost;
};

static void take_all(struct pevkit_event_list *list, struct tally *tally)
{
    for (const struct pevkit_record *record; (record = next_record(list));) {
        tally->samples += record->type == PERF_RECORD_SAMPLE;
        tally->lost += record->type == PERF_RECORD_LOST ? record->lost.count : 0;
    }
}

static const char *names_in(const struct pevkit_event_list *list)
{
    const char *names = "";
    const struct pevkit_event *event;
    for (size_t i = 0; (event = pevkit_event_list_get(list, i)); i++) {
        assert_int_equal(pevkit_event_info(event)->index, i);
        names = format("%s%s ", names, pevkit_event_info(event)->name);
    }
    return names;
}

TEST(moves_events_with_their_groups)
{
    struct pevkit_event_list *list = new_list("cs,{faults,dummy},cpu-clock");
    struct pevkit_event *member = pevkit_event_list_get(list, 2);
    assert_ok(pevkit_event_list_move(list, member, 0));
    assert_string_equal(names_in(list), "faults dummy cs cpu-clock ");
    assert_ok(pevkit_event_list_move(list, member, 2));
    assert_string_equal(names_in(list), "cs cpu-clock faults dummy ");
    assert_fails(pevkit_event_list_move(list, member, 3), PEVKIT_ERROR_USAGE, "past the end");
    assert_fails(pevkit_event_list_move(list, pevkit_event_list_get(list, 0), 2),
                 PEVKIT_ERROR_USAGE, "middle of a group");
}

TEST(refuses_calls_out_of_order)
{
    struct pevkit_session *session = new_session(NULL);
    struct pevkit_event_list *list = new_list("cpu-clock:u");
    attr_at(list, 0)->sample_type = PERF_SAMPLE_STACK_USER;
    attr_at(list, 0)->sample_stack_user = 65528;
    assert_fails(pevkit_event_list_map(list, 0), PEVKIT_ERROR_USAGE, "after opening");
    assert_fails(pevkit_event_list_enable(list), PEVKIT_ERROR_USAGE, "not open");
    open_or_skip(list, session, NULL);
    assert_fails(pevkit_event_list_open(list, session, NULL), PEVKIT_ERROR_USAGE, "already");
    assert_fails(pevkit_event_list_add(list, "cs", NULL), PEVKIT_ERROR_USAGE, "is open");
    assert_fails(pevkit_event_list_wait(list, 0), PEVKIT_ERROR_USAGE, "not mapped");
    assert_fails(pevkit_event_list_map(list, 4096), PEVKIT_ERROR_USAGE, "no whole sample");
    assert_fails(pevkit_event_list_map(list, SIZE_MAX), PEVKIT_ERROR_LIMIT, "at most");
}

TEST(keeps_samples_small)
{
    struct pevkit_session *session = new_session(NULL);
    struct pevkit_event_list *alone = new_list("cpu-clock:u");
    struct pevkit_event_list *several = new_list("cpu-clock:u,faults:u");
    open_or_skip(alone, session, NULL);
    open_or_skip(several, session, OPEN_OPTIONS(.period = 100000));
    uint64_t always = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    assert_int_equal(attr_at(alone, 0)->sample_type, always | PERF_SAMPLE_PERIOD);
    assert_int_equal(attr_at(alone, 0)->sample_freq, 999);
    assert_int_equal(attr_at(several, 1)->sample_type, always | PERF_SAMPLE_IDENTIFIER);
}

/* The ring holds a few samples, whose size does not divide it, so they straddle its end. */
TEST(reads_across_the_end_of_the_ring)
{
    enum {
        PAGES = 300
    };
    int cpus[2];
    find_usable_cpus(cpus);
    char *pages = fresh_pages(PAGES);
    struct pevkit_session *session = new_session(NULL);
    struct pevkit_event_list *list = new_fault_list();
    attr_at(list, 0)->sample_type |= PERF_SAMPLE_STACK_USER;
    attr_at(list, 0)->sample_stack_user = 1000;
    start_list(list, session, NULL, 64 << 10);
    for (size_t page = 0; page < PAGES; page++) {
        run_on_cpu(cpus[page % 2]);
        assert_ok(pevkit_event_list_wait(list, 0));
        touch_pages(pages + page * page_size(), 1);
    }
    assert_ok(pevkit_event_list_disable(list));

    size_t expected = 0;
    uint64_t time = 0;
    for (const struct pevkit_record *record; (record = next_record(list)); time = record->time) {
        assert_in_range(record->time, time, clock_now_ns());
        if (faulted_page(record, pages, PAGES) == SIZE_MAX)
            continue;
        assert_int_equal(faulted_page(record, pages, PAGES), expected);
        assert_int_equal(record->cpu, cpus[expected++ % 2]);
    }
    assert_int_equal(expected, PAGES);
}

/* Each start after the first makes the kernel report a loss that we have reported already. */
static struct tally overflow_and_balance(const char *names, bool in_background)
{
    enum {
        PAGES = 2000
    };
    struct pevkit_session *session = new_session(TARGET(.no_inherit = true));
    struct pevkit_event_list *list = new_list(names);
    attr_at(list, 0)->read_format = pevkit_event_list_get(list, 1) ? PERF_FORMAT_GROUP : 0;
    start_list(list, session, OPEN_OPTIONS(.period = 1, .drain_in_background = in_background), 1);
    if (!(attr_at(list, 0)->read_format & PERF_FORMAT_LOST))
        skip_because("this kernel does not count lost records");
    struct tally tally = {0};
    for (int start = 0; start < 3; start++) {
        assert_ok(pevkit_event_list_enable(list));
        char *pages = fresh_pages(PAGES);
        touch_pages(pages, PAGES);
        assert_ok(pevkit_event_list_disable(list));
        munmap(pages, PAGES * page_size());
        take_all(list, &tally);
        uint64_t total = 0;
        const struct pevkit_event *event;
        for (size_t i = 0; (event = pevkit_event_list_get(list, i)); i++) {
            uint64_t count;
            assert_ok(pevkit_event_read(event, &count));
            total += count;
        }
        assert_true(total >= PAGES);
        assert_int_equal(tally.samples + tally.lost, total);
    }
    return tally;
}

TEST(delivered_plus_lost_equals_the_count)
{
    assert_int_not_equal(overflow_and_balance("faults:u", false).lost, 0);
    assert_int_not_equal(overflow_and_balance("{faults:u,minor-faults:u}", false).lost, 0);
    overflow_and_balance("faults:u", true);
}

TEST(a_thread_empties_the_rings_for_a_reader_that_is_away)
{
    enum {
        PAGES = 200
    };
    struct pevkit_session *session = new_session(NULL);
    struct pevkit_event_list *list = new_fault_list();
    attr_at(list, 0)->sample_type |= PERF_SAMPLE_STACK_USER;
    attr_at(list, 0)->sample_stack_user = 65528;
    attr_at(list, 0)->wakeup_events = 1;
    start_list(list, session, OPEN_OPTIONS(.drain_in_background = true), 0);
    char *pages = fresh_pages(PAGES);
    touch_pages(pages, PAGES);
    /* Only the thread's work can end this wait. */
    assert_ok(pevkit_event_list_wait(list, -1));
    assert_ok(pevkit_event_list_disable(list));
    size_t samples = 0;
    for (const struct pevkit_record *record; (record = next_record(list));) {
        if (record->type != PERF_RECORD_SAMPLE)
            continue;
        samples++;
        assert_int_equal(record->tid, gettid());
        assert_true(record->bytes->size < record->sample.user_stack_size + 256);
    }
    assert_int_not_equal(samples, 0);
}

TEST(a_quiet_record_comes_out_within_two_waits)
{
    for (int in_background = 0; in_background < 2; in_background++) {
        struct pevkit_session *session = new_session(NULL);
        struct pevkit_event_list *list = new_list("dummy:u");
        start_list(list, session, OPEN_OPTIONS(.drain_in_background = in_background), 0);
        take_all(list, &(struct tally){0});
        prctl(PR_SET_NAME, "quiet");
        const struct pevkit_record *record = NULL;
        for (int waits = 0; waits < 2 && !record; waits++) {
            assert_ok(pevkit_event_list_wait(list, 1));
            record = next_record(list);
        }
        assert_true(record && record->type == PERF_RECORD_COMM);
        assert_string_equal(record->comm.name, "quiet");
    }
}

static void *map_list(void *list)
{
    return pevkit_event_list_map(list, 0);
}

TEST(a_ring_outlives_the_thread_that_mapped_it)
{
    struct pevkit_session *session = new_session(TARGET(.no_inherit = true));
    struct pevkit_event_list *list = new_list("dummy:u");
    open_or_skip(list, session, NULL);
    pthread_t thread;
    void *error;
    assert_int_equal(pthread_create(&thread, NULL, map_list, list), 0);
    pthread_join(thread, &error);
    assert_ok(error);
    int short_waits = 0;
    for (int i = 0; i < 10; i++) {
        uint64_t start = clock_now_ns();
        assert_ok(pevkit_event_list_wait(list, 2));
        short_waits += clock_now_ns() - start < 2 * NS_PER_MS;
    }
    assert_in_range(short_waits, 0, 5);
}

TEST(follows_a_command_from_its_exec_into_its_children)
{
    struct pevkit_session *session =
        new_session(TARGET(.command = COMMAND("sh", "-c", "sleep 0; exit 3")));
    struct pevkit_event_list *list = new_fault_list();
    start_list(list, session, OPEN_OPTIONS(.enable_on_exec = true), 0);
    assert_ok(pevkit_session_start(session));
    while (!pevkit_session_has_ended(session))
        assert_ok(pevkit_event_list_wait(list, -1));
    assert_ok(pevkit_event_list_disable(list));

    const struct pevkit_record *record = next_record(list);
    assert_true(record->type == PERF_RECORD_COMM && record->comm.exec);
    assert_string_equal(record->comm.name, "sh");
    size_t seen[PERF_RECORD_MAX] = {0};
    size_t build_ids = 0;
    while ((record = next_record(list))) {
        seen[record->type]++;
        build_ids += record->type == PERF_RECORD_MMAP2 && record->mapping.build_id.size;
    }
    assert_true(seen[PERF_RECORD_SAMPLE] && seen[PERF_RECORD_MMAP2]);
    assert_int_equal(seen[PERF_RECORD_FORK], 1);
    assert_int_equal(seen[PERF_RECORD_EXIT], 2);
    assert_int_equal(build_ids != 0, attr_at(list, 0)->build_id);
    struct pevkit_command_end end;
    assert_ok(pevkit_session_finish(session, &end));
    assert_int_equal(end.exit_status, 3);
}

TEST(describes_the_kernel_first_when_it_is_sampled)
{
    struct pevkit_session *session = new_session(NULL);
    struct pevkit_event_list *list = new_list("cpu-clock");
    start_list(list, session, NULL, 0);
    struct pevkit_mapping kernel;
    if (attr_at(list, 0)->exclude_kernel || !maps_find_kernel(&kernel))
        skip_because("the kernel is hidden from this user");
    const struct pevkit_record *record = next_record(list);
    assert_int_equal(record->type, PERF_RECORD_MMAP);
    assert_int_equal(record->misc, PERF_RECORD_MISC_KERNEL);
    assert_contains(record->mapping.path, "[kernel.kallsyms]_");
    const char *symbol = strchr(record->mapping.path, ']') + 1;
    const char *line = shell_ok("grep -m1 ' %s$' /proc/kallsyms", symbol).out;
    assert_int_equal(record->mapping.start, strtoull(line, NULL, 16));
}

static size_t descriptor_count(void)
{
    AUTO(name_list) struct name_list names = {0};
    assert_ok(directory_list(AT_FDCWD, "/proc/self/fd", &names));
    return names.list.count;
}

TEST(leaks_no_descriptor)
{
    size_t before = descriptor_count();
    struct pevkit_session *session;
    assert_ok(pevkit_session_create(TARGET(.command = COMMAND("true")), &session));
    struct pevkit_event_list *list;
    assert_ok(pevkit_event_list_create(&list));
    assert_ok(pevkit_event_list_add(list, "cpu-clock:u", NULL));
    struct perf_event_attr unknown = {
        .size = sizeof unknown, .type = PERF_TYPE_SOFTWARE, .config = 9999, .exclude_kernel = 1};
    struct pevkit_event *second;
    assert_ok(pevkit_event_list_add_attr(list, "second", &unknown, &second));
    const struct pevkit_open_options *options = OPEN_OPTIONS(.drain_in_background = true);
    assert_true(error_discard(pevkit_event_list_open(list, session, options)));
    pevkit_event_attr(second)->config = PERF_COUNT_SW_PAGE_FAULTS;
    start_list(list, session, options, 0);
    pevkit_event_list_destroy(list);
    pevkit_session_destroy(session);
    assert_int_equal(descriptor_count(), before);
}

/* Returns the number of the step that went wrong, or 0. */
static int share_the_locked_memory(struct pevkit_session *session,
                                   struct pevkit_event_list *refused)
{
    setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0});
    /* The allowance is for each user, and tests that run beside this one use nobody's. */
    if (setuid(UNUSED_UID) != 0)
        return 6;
    if (error_discard(pevkit_event_list_open(refused, session, NULL)))
        return 1;
    struct pevkit_error *error = pevkit_event_list_map(refused, 64 << 20);
    if (!error || !strstr(pevkit_error_remedy(error), "ulimit -l"))
        return 2;
    /* Each list wants all of the allowance, and this one has taken some. */
    if (error_discard(pevkit_event_list_map(refused, 1)))
        return 3;
    struct pevkit_event_list *list = new_list("faults:u");
    if (error_discard(pevkit_event_list_open(list, session, OPEN_OPTIONS(.period = 1))) ||
        error_discard(pevkit_event_list_map(list, 0)))
        return 4;
    const struct pevkit_notice *notice = pevkit_notices_get(pevkit_event_list_notices(list), 0);
    return notice && notice->kind == PEVKIT_NOTICE_REDUCED ? 0 : 5;
}

TEST(shrinks_its_rings_when_locked_memory_runs_out)
{
    skip_unless_root();
    skip_unless_paranoid_2();
    pid_t child = fork();
    if (child == 0)
        _exit(share_the_locked_memory(new_session(NULL), new_list("dummy:u")));
    assert_child_succeeds(child);
}

TEST_MAIN(CASE(moves_events_with_their_groups), CASE(refuses_calls_out_of_order),
          CASE(keeps_samples_small), CASE(reads_across_the_end_of_the_ring),
          CASE(delivered_plus_lost_equals_the_count),
          CASE(a_thread_empties_the_rings_for_a_reader_that_is_away),
          CASE(a_quiet_record_comes_out_within_two_waits),
          CASE(a_ring_outlives_the_thread_that_mapped_it),
          CASE(follows_a_command_from_its_exec_into_its_children),
          CASE(describes_the_kernel_first_when_it_is_sampled), CASE(leaks_no_descriptor),
          CASE(shrinks_its_rings_when_locked_memory_runs_out))
