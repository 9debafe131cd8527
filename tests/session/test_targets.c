/* Which threads an event list covers, for each kind of target. */
#include "kernel/cgroup.h"
#include "measuring.h"
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/stat.h>

enum {
    MOST_WORKERS = 200,
    PAGES = 2 * MOST_WORKERS,
    CREATORS = 3
};

/* A child process whose workers each touch a page on two CPUs, when told to. */
static struct crew {
    sem_t ready;
    sem_t go;
    atomic_bool going;
    atomic_size_t workers;
    atomic_size_t finished;
    _Atomic pid_t a_worker;
    size_t first_workers;
    bool growing;
    int cpus[2];
    char *pages;
    pid_t pid;
} * crew;

static void *work(void *pages)
{
    crew->a_worker = gettid();
    sem_post(&crew->ready);
    sem_wait(&crew->go);
    sem_post(&crew->go);
    for (size_t i = 0; i < 2; i++) {
        run_on_cpu(crew->cpus[i]);
        touch_pages((char *)pages + i * page_size(), 1);
    }
    crew->finished++;
    return NULL;
}

static pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_t thread;
    if (pthread_create(&thread, &small, body, argument) != 0)
        _exit(1);
    pthread_attr_destroy(&small);
    return thread;
}

static void *add_worker(void *unused)
{
    size_t number = crew->workers++;
    if (number < MOST_WORKERS)
        pthread_detach(start_thread(work, crew->pages + 2 * number * page_size()));
    return unused;
}

/* Each worker is started by a thread that exits at once, and some of those start none. */
static void *keep_adding(void *unused)
{
    while (!crew->going) {
        pthread_join(start_thread(add_worker, NULL), NULL);
        usleep(300);
    }
    return unused;
}

static _Noreturn void run_crew(void)
{
    prctl(PR_SET_NAME, "crew");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_t creators[CREATORS];
    size_t creator_count = crew->growing ? CREATORS : 0;
    for (size_t i = 0; i < crew->first_workers; i++)
        add_worker(NULL);
    for (size_t i = 0; i < creator_count; i++)
        creators[i] = start_thread(keep_adding, NULL);
    for (size_t i = 0; i < creator_count; i++)
        pthread_join(creators[i], NULL);
    while (crew->finished < MINIMUM(crew->workers, MOST_WORKERS))
        usleep(1000);
    _exit(0);
}

static void start_crew(size_t first_workers, bool growing)
{
    crew = mmap(NULL, sizeof *crew, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(&crew->ready, 1, 0);
    sem_init(&crew->go, 1, 0);
    crew->first_workers = first_workers;
    crew->growing = growing;
    crew->pages = fresh_pages(PAGES);
    find_usable_cpus(crew->cpus);
    pid_t pid = fork();
    if (pid == 0)
        run_crew();
    crew->pid = pid;
    for (size_t i = 0; i < first_workers + growing; i++)
        sem_wait(&crew->ready);
}

struct coverage {
    size_t pages_once;
    size_t pages_again;
    size_t names_before_samples;
    bool libc_before_samples;
};

/* Lets the crew work and exit. */
static struct coverage measure_crew(const struct pevkit_target *target)
{
    struct pevkit_session *session = new_session(target);
    struct pevkit_event_list *list = new_fault_list();
    start_list(list, session, OPEN_OPTIONS(.drain_in_background = true), 0);
    assert_ok(pevkit_session_start(session));
    crew->going = true;
    sem_post(&crew->go);
    while ((target->pid_count || target->tid_count) && !pevkit_session_has_ended(session))
        assert_ok(pevkit_event_list_wait(list, -1));
    assert_child_succeeds(crew->pid);
    assert_ok(pevkit_event_list_disable(list));

    struct coverage coverage = {0};
    bool seen[PAGES] = {0};
    bool sampled = false;
    for (const struct pevkit_record *record; (record = next_record(list));) {
        sampled |= record->type == PERF_RECORD_SAMPLE;
        if (record->pid != (uint32_t)crew->pid)
            continue;
        coverage.names_before_samples +=
            !sampled && record->type == PERF_RECORD_COMM && text_equal(record->comm.name, "crew");
        coverage.libc_before_samples |=
            !sampled && record->type == PERF_RECORD_MMAP2 && strstr(record->mapping.path, "libc");
        size_t page = faulted_page(record, crew->pages, PAGES);
        if (page == SIZE_MAX)
            continue;
        ++*(seen[page] ? &coverage.pages_again : &coverage.pages_once);
        seen[page] = true;
    }
    assert_int_equal(coverage.pages_again, 0);
    assert_true(coverage.libc_before_samples);
    return coverage;
}

static void cover_a_full_crew(void)
{
    start_crew(MOST_WORKERS, false);
    /* Naming a process twice, or one of its threads as well, changes nothing. */
    pid_t pids[] = {crew->pid, crew->pid};
    struct coverage coverage = measure_crew(
        TARGET(.pids = pids, .pid_count = 2, .tids = (pid_t[]){crew->a_worker}, .tid_count = 1));
    assert_int_equal(coverage.pages_once, PAGES);
    assert_true(coverage.names_before_samples >= MOST_WORKERS + 1);
}

TEST(attaches_to_200_threads)
{
    cover_a_full_crew();
}

TEST(attaches_to_200_threads_without_privilege)
{
    skip_unless_paranoid_2();
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        become_unprivileged();
        cover_a_full_crew();
        _exit(0);
    }
    assert_child_succeeds(child);
}

TEST(covers_threads_that_start_during_the_attach_exactly_once)
{
    for (size_t first_workers = 0; first_workers < 100; first_workers += 20) {
        start_crew(first_workers, true);
        struct coverage coverage = measure_crew(TARGET(.pids = &crew->pid, .pid_count = 1));
        assert_int_equal(coverage.pages_once, 2 * MINIMUM(crew->workers, MOST_WORKERS));
    }
}

TEST(attaches_to_one_thread)
{
    start_crew(3, false);
    assert_int_equal(
        measure_crew(TARGET(.tids = (pid_t[]){crew->a_worker}, .tid_count = 1)).pages_once, 2);
}

TEST(covers_the_whole_system)
{
    start_crew(3, false);
    assert_int_equal(measure_crew(TARGET(.all_cpus = true)).pages_once, 6);
}

TEST(samples_chosen_cpus_and_follows_names_on_all)
{
    int cpus[2];
    find_usable_cpus(cpus);
    if (cpus[0] == cpus[1])
        skip_because("this needs two CPUs");
    struct pevkit_session *session = new_session(
        TARGET(.tids = (pid_t[]){gettid()}, .tid_count = 1, .cpus = format("%d", cpus[0])));
    struct pevkit_event_list *list = new_fault_list();
    start_list(list, session, NULL, 0);
    char *pages = fresh_pages(2);
    for (size_t i = 0; i < 2; i++) {
        run_on_cpu(cpus[i]);
        touch_pages(pages + i * page_size(), 1);
    }
    prctl(PR_SET_NAME, "elsewhere");
    assert_ok(pevkit_event_list_disable(list));
    size_t faults[2] = {0};
    size_t renames = 0;
    for (const struct pevkit_record *record; (record = next_record(list));) {
        if (faulted_page(record, pages, 2) != SIZE_MAX)
            faults[faulted_page(record, pages, 2)]++;
        renames += record->type == PERF_RECORD_COMM && text_equal(record->comm.name, "elsewhere");
    }
    assert_true(faults[0] == 1 && faults[1] == 0);
    assert_int_equal(renames, 1);
}

static void remove_cgroup(void *name)
{
    AUTO_CLOSE int root = -1;
    if (!error_discard(cgroup_open("/", &root)))
        unlinkat(root, name, AT_REMOVEDIR);
    free(name);
}

TEST(covers_only_a_cgroup)
{
    AUTO_CLOSE int root = -1;
    const char *name = until_test_ends(text_format("pevkit-test-%d", getpid()), remove_cgroup);
    if (error_discard(cgroup_open("/", &root)) || mkdirat(root, name, 0755) != 0)
        skip_because("this user cannot make a cgroup");
    start_crew(3, false);
    assert_int_equal(measure_crew(TARGET(.cgroup = name)).pages_once, 0);
    start_crew(3, false);
    shell_ok("echo %d > /proc/%d/fd/%d/%s/cgroup.procs", crew->pid, getpid(), root, name);
    assert_int_equal(measure_crew(TARGET(.cgroup = name)).pages_once, 6);
}

TEST(explains_a_thread_given_as_a_process)
{
    start_crew(1, false);
    struct pevkit_session *session;
    assert_fails(
        pevkit_session_create(TARGET(.pids = (pid_t[]){crew->a_worker}, .pid_count = 1), &session),
        PEVKIT_ERROR_USAGE, format("-p %d", crew->pid));
    session = new_session(TARGET(.pids = &crew->pid, .pid_count = 1));
    sem_post(&crew->go);
    assert_child_succeeds(crew->pid);
    assert_fails(pevkit_event_list_open(new_list("dummy:u"), session, NULL), PEVKIT_ERROR_NOT_FOUND,
                 "exited");
}

TEST_MAIN(CASE(attaches_to_200_threads), CASE(attaches_to_200_threads_without_privilege),
          CASE(covers_threads_that_start_during_the_attach_exactly_once),
          CASE(attaches_to_one_thread), CASE(covers_the_whole_system),
          CASE(samples_chosen_cpus_and_follows_names_on_all), CASE(covers_only_a_cgroup),
          CASE(explains_a_thread_given_as_a_process))
