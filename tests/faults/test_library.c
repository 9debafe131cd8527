/*
 * Life cycles of the public handles, which must give back every descriptor and thread. The
 * sanitizer builds find lost memory and races in them.
 */
#include "support/known_work.h"
#include "support/shell.h"

#include "kernel/directory.h"
#include <fcntl.h>
#include <pevkit.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

DEFINE_AUTO_POINTER(pevkit_session)
DEFINE_AUTO_POINTER(pevkit_capture)
DEFINE_AUTO_POINTER(pevkit_event_list)
DEFINE_AUTO_POINTER(pevkit_live)
DEFINE_AUTO_POINTER(pevkit_profile)
DEFINE_AUTO_POINTER(pevkit_recording)
DEFINE_AUTO_POINTER(pevkit_sched)
DEFINE_AUTO_POINTER(pevkit_script)
DEFINE_AUTO_POINTER(pevkit_set)
DEFINE_AUTO_POINTER(pevkit_watcher)
DEFINE_AUTO_POINTER(pevkit_audit)

static char *const brief_command[] = {"sh", "-c", "i=0; while [ $((i += 1)) -lt 3000 ]; do :; done",
                                      NULL};
static const struct pevkit_target launched = {.size = sizeof launched, .command = brief_command};

static struct pevkit_error *count(void)
{
    AUTO(pevkit_session) struct pevkit_session *session = NULL;
    AUTO(pevkit_set) struct pevkit_set *set = NULL;
    TRY(pevkit_session_create(&launched, &session));
    TRY(pevkit_set_create(NULL, &set));
    TRY(pevkit_set_attach_session(set, session));
    TRY(pevkit_set_add(set, "task-clock,context-switches"));
    assert_true(error_discard(pevkit_set_add(set, "faults,no-such-event")));
    TRY(pevkit_set_start(set));
    TRY(pevkit_session_start(session));
    TRY(pevkit_session_finish(session, &(struct pevkit_command_end){0}));
    struct pevkit_reading readings[2];
    return pevkit_set_stop(set, readings);
}

static struct pevkit_error *sample_ourselves(void)
{
    AUTO(pevkit_session) struct pevkit_session *session = NULL;
    AUTO(pevkit_event_list) struct pevkit_event_list *list = NULL;
    struct pevkit_open_options options = {
        .size = sizeof options, .period = 1, .drain_in_background = true};
    TRY(pevkit_session_create(&(struct pevkit_target){.size = sizeof launched}, &session));
    TRY(pevkit_event_list_create(&list));
    TRY(pevkit_event_list_add(list, "faults:u", NULL));
    TRY(pevkit_event_list_open(list, session, &options));
    TRY(pevkit_event_list_map(list, 16384));
    TRY(pevkit_event_list_enable(list));
    for (int round = 0; round < 8; round++) {
        fault_pages(300);
        TRY(round % 2 ? pevkit_event_list_catch_up(list) : pevkit_event_list_wait(list, 1));
        const struct pevkit_record *record = NULL;
        do
            TRY(pevkit_event_list_next(list, &record));
        while (record);
    }
    return pevkit_event_list_disable(list);
}

static struct pevkit_error *record_to(const char *path, struct pevkit_capture_options options)
{
    AUTO(pevkit_session) struct pevkit_session *session = NULL;
    AUTO(pevkit_capture) struct pevkit_capture *capture = NULL;
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    options.size = sizeof options;
    TRY(pevkit_session_create(&launched, &session));
    TRY(pevkit_capture_create(session, &options, &capture));
    TRY(pevkit_capture_start(capture, fd, path, false));
    TRY(pevkit_capture_run(capture));
    return pevkit_session_finish(session, &(struct pevkit_command_end){0});
}

static struct pevkit_error *record_and_report(void)
{
    assert_true(error_discard(record_to("/dev/full", (struct pevkit_capture_options){0})));
    TRY(record_to("plain", (struct pevkit_capture_options){.frequency = 4000}));
    TRY(record_to("wall", (struct pevkit_capture_options){.wall = true}));
    AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
    AUTO(pevkit_profile) struct pevkit_profile *profile = NULL;
    struct pevkit_sample_options samples = {.size = sizeof samples, .no_inline = true};
    TRY(pevkit_profile_create(&samples, &profile));
    TRY(pevkit_profile_add_files(profile, (const char *const[]){"plain", "plain", "plain"}, 3, 3));
    TRY(pevkit_view_write(
        profile, &(struct pevkit_view_options){.size = sizeof(struct pevkit_view_options)}, sink));
    assert_true(error_discard(
        pevkit_profile_add_files(profile, (const char *const[]){"plain", "/dev/zero"}, 2, 2)));
    AUTO(pevkit_script) struct pevkit_script *script = NULL;
    struct pevkit_script_options listing = {.size = sizeof listing, .samples = &samples};
    TRY(pevkit_script_open("wall", &listing, &script));
    return pevkit_script_write(script, sink);
}

static struct pevkit_error *record_scheduling(void)
{
    TRY(record_to("switches", (struct pevkit_capture_options){.scheduling = true}));
    AUTO(pevkit_recording) struct pevkit_recording *recording = NULL;
    AUTO(pevkit_sched) struct pevkit_sched *sched = NULL;
    TRY(pevkit_recording_open("switches", &recording));
    return pevkit_sched_read(
        recording, &(struct pevkit_sched_options){.size = sizeof(struct pevkit_sched_options)},
        &sched);
}

static struct pevkit_error *profile_live(void)
{
    AUTO(pevkit_session) struct pevkit_session *session = NULL;
    AUTO(pevkit_live) struct pevkit_live *live = NULL;
    struct pevkit_capture_options options = {.size = sizeof options};
    TRY(pevkit_session_create(&launched, &session));
    TRY(pevkit_live_start(session, &options, &live));
    while (!pevkit_session_has_ended(session))
        TRY(pevkit_live_collect(live, 10));
    const struct pevkit_live_status *status;
    TRY(pevkit_live_refresh(live, &status));
    return pevkit_session_finish(session, &(struct pevkit_command_end){0});
}

static struct pevkit_error *watch_with(bool values)
{
    AUTO(pevkit_session) struct pevkit_session *session = NULL;
    AUTO(pevkit_watcher) struct pevkit_watcher *watcher = NULL;
    struct pevkit_watcher_options options = {.size = sizeof options, .values = values};
    TRY(pevkit_session_create(&launched, &session));
    TRY(pevkit_watcher_create(session, &options, &watcher));
    TRY(pevkit_watcher_add(watcher, "libc.so.6:__curbrk", PEVKIT_ACCESS_WRITE, NULL));
    TRY(pevkit_watcher_start(watcher));
    for (bool more = true; more;)
        TRY(pevkit_watcher_step(watcher, &more));
    TRY(pevkit_watcher_stop(watcher));
    return pevkit_session_finish(session, &(struct pevkit_command_end){0});
}

static struct pevkit_error *watch(void)
{
    TRY(watch_with(false));
    return watch_with(true);
}

static struct pevkit_error *audit(void)
{
    AUTO(pevkit_audit) struct pevkit_audit *created = NULL;
    struct pevkit_audit_options options = {.size = sizeof options, .command = brief_command};
    TRY(pevkit_audit_create(&options, &created));
    return pevkit_audit_run(created, &(struct pevkit_command_end){0});
}

static size_t entries_in(const char *folder)
{
    AUTO(name_list) struct name_list entries = {0};
    assert_ok(directory_list(AT_FDCWD, folder, &entries));
    return entries.list.count;
}

/* A joined thread stays in /proc for a moment. */
static void await_at_most(const char *folder, size_t most)
{
    for (int waits = 0; entries_in(folder) > most; waits++) {
        if (waits == 6000)
            fail_msg("%s has grown from %zu: %s", folder, most,
                     shell("ls -l /proc/%d/%s", getpid(), basename(folder)).out);
        usleep(5000);
    }
}

static void *do_nothing(void *argument)
{
    return argument;
}

/* Each lower descriptor limit makes the life cycle fail at another step. */
static void assert_gives_all_back(struct pevkit_error *(*life_cycle)(void))
{
    /* ThreadSanitizer starts a thread of its own with the program's first. */
    pthread_t first;
    assert_int_equal(pthread_create(&first, NULL, do_nothing, NULL), 0);
    pthread_join(first, NULL);
    size_t descriptors = entries_in("/proc/self/fd");
    size_t threads = entries_in("/proc/self/task");
    assert_ok(life_cycle());
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    bool failed = true;
    for (size_t room = 0; failed; room += 1 + room / 12) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors + room, usual.rlim_max});
        failed = error_discard(life_cycle());
        setrlimit(RLIMIT_NOFILE, &usual);
        assert_true(descriptors + room < usual.rlim_cur);
    }
    await_at_most("/proc/self/task", threads);
    await_at_most("/proc/self/fd", descriptors);
}

TEST(sets_and_event_lists_give_all_back)
{
    assert_gives_all_back(count);
    assert_gives_all_back(sample_ourselves);
}

TEST(captures_and_their_readers_give_all_back)
{
    assert_gives_all_back(record_and_report);
    assert_gives_all_back(record_scheduling);
    assert_gives_all_back(profile_live);
}

TEST(watchers_give_all_back)
{
    if (error_discard(pevkit_watch_discover(&(struct pevkit_watch_hardware){0})))
        skip_because("this machine has no watchpoints");
    assert_gives_all_back(watch);
}

TEST(audits_give_all_back)
{
    assert_gives_all_back(audit);
}

static void *enter_regions(void *unused)
{
    for (int i = 0; i < 200; i++) {
        struct pevkit_error *error = pevkit_region_begin(i % 2 ? "odd" : "even");
        error = error ?: pevkit_region_end(i % 2 ? "odd" : "even");
        if (error)
            return error;
    }
    return unused;
}

static struct pevkit_error *add_entries(const struct pevkit_region *region, void *total)
{
    *(uint64_t *)total += region->entries;
    return NULL;
}

TEST(regions_may_be_read_while_threads_enter_them_and_exit)
{
    size_t descriptors = entries_in("/proc/self/fd");
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, enter_regions, NULL), 0);
    uint64_t entries = 0;
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        assert_ok(pevkit_regions_visit(add_entries, &(uint64_t){0}));
        void *error;
        pthread_join(threads[i], &error);
        assert_ok(error);
    }
    assert_ok(pevkit_regions_visit(add_entries, &entries));
    assert_int_equal(entries, 200 * COUNT_OF(threads));
    await_at_most("/proc/self/fd", descriptors);
}

TEST_MAIN(CASE(sets_and_event_lists_give_all_back), CASE(captures_and_their_readers_give_all_back),
          CASE(watchers_give_all_back), CASE(audits_give_all_back),
          CASE(regions_may_be_read_while_threads_enter_them_and_exit))
