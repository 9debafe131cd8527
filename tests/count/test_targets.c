/* Event sets on other threads, processes and CPUs. */
#include "check/suite.h"
#include "count/sets.h"
#include <pthread.h>
#include <sys/resource.h>

TEST(a_childs_counts_outlive_it)
{
    assert_checks_pass("attach.child");
}

static pthread_barrier_t counting;

static void *fault_when_counting(void *waits)
{
    if (waits)
        pthread_barrier_wait(&counting);
    fault_pages(1000);
    return NULL;
}

TEST(each_thread_of_a_process_counts_once)
{
    pthread_t threads[4];
    pthread_barrier_init(&counting, NULL, 3);
    for (size_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, fault_when_counting, &counting);
    struct pevkit_set *set = set_of("page-faults:u");
    attach_to_process(set, getpid());
    assert_ok(pevkit_set_start(set));
    pthread_barrier_wait(&counting);
    for (size_t i = 2; i < 4; i++)
        pthread_create(&threads[i], NULL, fault_when_counting, NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    assert_ok(pevkit_set_stop(set, NULL));
    assert_null(pevkit_set_part(set, 3));
    assert_int_equal(pevkit_set_part(set, 0)->tid, getpid());
    struct pevkit_reading parts[3] = {0};
    assert_ok(pevkit_set_accumulate_parts(set, parts));
    assert_exact(parts[0], 2000, 2900);
    assert_exact(parts[1], 1000, 1450);
    assert_exact(parts[2], 1000, 1450);

    assert_ok(pevkit_set_detach(set));
    assert_ok(pevkit_set_start(set));
    fault_pages(100);
    assert_ok(pevkit_set_stop(set, parts));
    assert_exact(parts[0], 100, 100 + STRAY_FAULTS);
}

static void fault_on_two_cpus(uint64_t pages)
{
    move_to_nth_cpu(0);
    fault_pages(pages);
    move_to_nth_cpu(1);
    fault_pages(3 * pages);
}

static int nth_cpu_or_skip(int n)
{
    if (!move_to_nth_cpu(n))
        skip_because("it needs %d CPUs", n + 1);
    int cpu = sched_getcpu();
    move_anywhere();
    return cpu;
}

TEST(a_task_can_be_counted_on_chosen_cpus_only)
{
    const char *second_cpu = format("%d", nth_cpu_or_skip(1));
    struct pevkit_set *set = set_of("page-faults:u");
    pid_t child = stopped_child(fault_on_two_cpus, 1000);
    struct pevkit_target target = {
        .size = sizeof target, .pids = &child, .pid_count = 1, .cpus = second_cpu};
    assert_ok(pevkit_set_attach(set, &target));
    assert_ok(pevkit_set_start(set));
    run_to_its_end(child);
    struct pevkit_reading reading;
    assert_ok(pevkit_set_stop(set, &reading));
    assert_exact(reading, 3000, 3000 + STRAY_FAULTS);
}

TEST(whole_cpus_can_be_counted)
{
    struct pevkit_set *set = new_set((struct pevkit_set_options){0});
    struct pevkit_target target = {.size = sizeof target, .all_cpus = true};
    assert_ok(pevkit_set_attach(set, &target));
    static volatile int watched;
    add_or_skip(set, format("mem:%p/4:w:u", (void *)&watched));
    assert_ok(pevkit_set_start(set));
    for (int n = 0; n < 2; n++) {
        move_to_nth_cpu(n);
        watched = n;
    }
    move_anywhere();
    struct pevkit_reading reading;
    assert_ok(pevkit_set_stop(set, &reading));
    assert_exact(reading, 2, 2);
}

TEST(a_cgroup_can_be_counted)
{
    skip_unless_in_guest();
    pid_t inside = stopped_child(fault_pages, 1000);
    shell_ok("cd /sys/fs/cgroup; mkdir counted; echo %d >counted/cgroup.procs", inside);
    struct pevkit_set *set = set_of("page-faults:u");
    struct pevkit_target target = {.size = sizeof target, .cgroup = "counted"};
    assert_ok(pevkit_set_attach(set, &target));
    assert_ok(pevkit_set_start(set));
    fault_pages(5000);
    run_to_its_end(inside);
    struct pevkit_reading reading;
    assert_ok(pevkit_set_stop(set, &reading));
    assert_exact(reading, 1000, 1000 + STRAY_FAULTS);
}

static void sleep_and_move(uint64_t times)
{
    for (uint64_t i = 0; i < times; i++) {
        usleep(1000);
        move_to_nth_cpu((int)(i + 1) % 2);
    }
}

/* In a child of the test, so a failure is the exit status. */
static bool switches_are_true(bool in_a_child)
{
    become_unprivileged();
    move_to_nth_cpu(0);
    struct pevkit_set *set = set_of("context-switches,cpu-migrations");
    pid_t child = in_a_child ? stopped_child(sleep_and_move, 20) : 0;
    if (child)
        attach_to_process(set, child);
    struct pevkit_reading readings[2];
    assert_ok(pevkit_set_start(set));
    child ? run_to_its_end(child) : sleep_and_move(20);
    assert_ok(pevkit_set_stop(set, readings));
    struct rusage usage;
    getrusage(child ? RUSAGE_CHILDREN : RUSAGE_THREAD, &usage);
    uint64_t most_switches = (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
    return readings[0].state == PEVKIT_EXACT && readings[0].value >= 30 &&
           readings[0].value <= most_switches && readings[1].value == 20 &&
           text_equal(pevkit_set_event(set, 0)->name, "context-switches");
}

TEST(switches_and_migrations_are_true_without_root)
{
    nth_cpu_or_skip(1);
    for (int in_a_child = 0; in_a_child < 2; in_a_child++) {
        pid_t user = fork();
        if (user == 0)
            _exit(!switches_are_true(in_a_child));
        assert_exits_with_0(user);
    }
}

TEST_MAIN(CASE(a_childs_counts_outlive_it), CASE(each_thread_of_a_process_counts_once),
          CASE(a_task_can_be_counted_on_chosen_cpus_only), CASE(whole_cpus_can_be_counted),
          CASE(a_cgroup_can_be_counted), CASE(switches_and_migrations_are_true_without_root))
