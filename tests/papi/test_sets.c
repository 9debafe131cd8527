/* Event sets through PAPI's calls, against the real kernel. */
#include "papi/calls.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

TEST(every_spelling_of_a_native_name_counts_the_same)
{
    int set = SET_OF("perf::PAGE-FAULTS", "page-faults", "perf_event:::perf::page-faults:u",
                     "perf::PERF_COUNT_SW_PAGE_FAULTS", "perf::PAGE-FAULTS:u=1:k=0");
    long long values[5];
    count_faults(set, 1000, values);
    for (int i = 0; i < 5; i++)
        assert_about(values[i], 1000);
}

TEST(read_reset_accumulate_and_write_agree)
{
    int set = SET_OF("perf::PAGE-FAULTS");
    long long value = -1, total = 7000;
    assert_papi(PAPI_read(set, &value));
    assert_int_equal(value, 0);
    assert_papi(PAPI_start(set));
    fault_pages(1000);
    assert_papi(PAPI_accum(set, &total));
    assert_about(total - 7000, 1000);
    fault_pages(400);
    assert_papi(PAPI_read(set, &value));
    assert_about(value, 400);
    assert_papi(PAPI_write(set, (long long[]){50000}));
    fault_pages(400);
    assert_papi(PAPI_stop(set, &value));
    assert_about(value - 50000, 400);
    fault_pages(400);
    assert_papi(PAPI_read(set, &total));
    assert_int_equal(total, value);
    assert_papi(PAPI_reset(set));
    assert_papi(PAPI_read(set, &value));
    assert_int_equal(value, 0);
}

TEST(calls_out_of_order_get_papis_codes)
{
    int set = PAPI_NULL;
    assert_int_equal(PAPI_create_eventset(&set), PAPI_ENOINIT);
    assert_int_equal(PAPI_library_init(1), PAPI_EINVAL);
    int other = SET_OF("task-clock");
    assert_papi(PAPI_create_eventset(&set));
    assert_int_equal(PAPI_create_eventset(&set), PAPI_EINVAL);
    assert_int_equal(PAPI_start(set), PAPI_ENOCMP);
    assert_int_equal(PAPI_set_multiplex(set), PAPI_ENOCMP);
    assert_int_equal(PAPI_start(-5), PAPI_ENOEVST);
    assert_int_equal(PAPI_read(INT_MAX, (long long[1]){0}), PAPI_ENOEVST);
    int codes[] = {code_of("page-faults"), code_of("minor-faults"), code_of("page-faults")};
    assert_int_equal(PAPI_add_events(set, codes, 3), 2);
    assert_int_equal(PAPI_add_events(set, codes, 3), PAPI_ECNFLCT);
    assert_int_equal(PAPI_add_named_event(set, "cs,migrations"), PAPI_ENOEVNT);
    assert_int_equal(PAPI_stop(set, NULL), PAPI_ENOTRUN);
    assert_papi(PAPI_start(set));
    assert_int_equal(PAPI_start(set), PAPI_EISRUN);
    assert_int_equal(PAPI_start(other), PAPI_EISRUN);
    assert_int_equal(PAPI_remove_event(set, codes[0]), PAPI_EISRUN);
    assert_int_equal(PAPI_unregister_thread(), PAPI_EISRUN);
    assert_papi(PAPI_stop(set, NULL));
    assert_int_equal(PAPI_destroy_eventset(&set), PAPI_EINVAL);
    assert_int_equal(PAPI_detach(set), PAPI_EINVAL);
    assert_int_equal(PAPI_attach(set, INT_MAX), PAPI_EINVAL);
    assert_papi(PAPI_remove_event(set, codes[0]));
    long long value;
    count_faults(set, 500, &value);
    assert_about(value, 500);
    assert_papi(PAPI_cleanup_eventset(set));
    assert_papi(PAPI_destroy_eventset(&set));
    assert_int_equal(set, PAPI_NULL);
}

static int set_domain(int set, int domain)
{
    PAPI_option_t option = {.domain = {.eventset = set, .domain = domain}};
    return PAPI_set_opt(PAPI_DOMAIN, &option);
}

TEST(the_domain_applies_to_events_that_name_no_mode)
{
    skip_unless_root();
    int set = SET_OF("page-faults", "page-faults:u");
    assert_papi(set_domain(set, PAPI_DOM_KERNEL));
    long long values[2];
    count_faults(set, 1000, values);
    assert_in_range(values[0], 0, 100);
    assert_about(values[1], 1000);
}

static void count_without_privilege(int unused)
{
    (void)unused;
    become_unprivileged();
    int set = SET_OF("perf::CONTEXT-SWITCHES", "perf::PAGE-FAULTS");
    if (!(PAPI_get_component_info(0)->available_domains & PAPI_DOM_KERNEL))
        assert_int_equal(set_domain(set, PAPI_DOM_KERNEL), PAPI_EPERM);
    assert_papi(set_domain(set, PAPI_DOM_ALL));
    long long values[2];
    assert_papi(PAPI_start(set));
    for (int i = 0; i < 10; i++)
        usleep(2000);
    fault_pages(500);
    assert_papi(PAPI_stop(set, values));
    assert_true(values[0] >= 5);
    assert_about(values[1], 500);
}

TEST(an_unprivileged_user_gets_true_context_switches)
{
    run_in_child(count_without_privilege, 0);
}

TEST(an_attached_set_counts_only_its_target)
{
    int gate[2];
    assert_int_equal(pipe(gate), 0);
    pid_t child = fork();
    if (child == 0) {
        if (read(gate[0], &(char){0}, 1) == 1)
            fault_pages(2000);
        _exit(0);
    }
    int set = SET_OF("page-faults");
    assert_papi(PAPI_attach(set, child));
    assert_papi(PAPI_start(set));
    fault_pages(5000);
    assert_int_equal(write(gate[1], "", 1), 1);
    assert_child_succeeds(child);
    long long value;
    assert_papi(PAPI_stop(set, &value));
    assert_about(value, 2000);
    assert_papi(PAPI_detach(set));
    count_faults(set, 500, &value);
    assert_about(value, 500);
    close(gate[0]);
    close(gate[1]);
}

static void *fault_on_thread(void *unused)
{
    fault_pages(2000);
    return unused;
}

static long long count_a_new_thread(int set)
{
    pthread_t thread;
    long long value;
    assert_papi(PAPI_start(set));
    assert_int_equal(pthread_create(&thread, NULL, fault_on_thread, NULL), 0);
    pthread_join(thread, NULL);
    assert_papi(PAPI_stop(set, &value));
    return value;
}

TEST(only_an_inheriting_set_counts_new_threads)
{
    int set = SET_OF("page-faults");
    assert_in_range(count_a_new_thread(set), 0, 500);
    assert_papi(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){.inherit = {set, PAPI_INHERIT_ALL}}));
    assert_about(count_a_new_thread(set), 2000);
}

TEST(a_set_attached_to_a_cpu_counts_every_thread_there)
{
    skip_unless_root();
    assert_true(move_to_nth_cpu(0));
    int set = SET_OF("page-faults");
    assert_papi(PAPI_set_opt(PAPI_CPU_ATTACH, &(PAPI_option_t){.cpu = {set, sched_getcpu()}}));
    assert_true(count_a_new_thread(set) >= 2000);
    move_anywhere();
}

TEST(a_cpu_in_a_name_counts_the_thread_while_it_is_there)
{
    if (!move_to_nth_cpu(1))
        skip_because("it needs 2 CPUs");
    int set = SET_OF(format("perf::PAGE-FAULTS:cpu=%d", sched_getcpu()));
    assert_int_equal(PAPI_add_named_event(set, "task-clock"), PAPI_ECNFLCT);
    assert_in_range(count_a_new_thread(set), 0, 500);
    assert_papi(PAPI_start(set));
    fault_pages(1000);
    move_to_nth_cpu(0);
    fault_pages(5000);
    long long value;
    assert_papi(PAPI_stop(set, &value));
    move_anywhere();
    assert_about(value, 1000);
}

static void count_in_child(int set)
{
    long long value;
    assert_int_equal(PAPI_stop(set, &value), PAPI_ENOTRUN);
    count_faults(set, 3000, &value);
    assert_about(value, 3000);
    PAPI_shutdown();
}

TEST(a_forked_child_counts_itself_and_leaves_the_parent_counting)
{
    int set = SET_OF("page-faults");
    assert_papi(PAPI_start(set));
    run_in_child(count_in_child, set);
    fault_pages(1000);
    long long value;
    assert_papi(PAPI_stop(set, &value));
    assert_about(value, 1000);
}

static volatile int overflows[2];

static void on_overflow(int set, void *address, long long vector, void *context)
{
    int indexes[2], count = 2;
    if (address && context && PAPI_get_overflow_event_index(set, vector, indexes, &count) == 0)
        while (count--)
            overflows[indexes[count]]++;
}

TEST(each_event_overflows_at_its_own_threshold)
{
    int set = SET_OF("page-faults", "minor-faults");
    int codes[] = {code_of("page-faults"), code_of("minor-faults")};
    assert_int_equal(PAPI_overflow(set, code_of("cs"), 1, 0, on_overflow), PAPI_ENOEVNT);
    assert_int_equal(PAPI_overflow(set, codes[0], 0, 0, NULL), PAPI_EINVAL);
    assert_papi(PAPI_overflow(set, codes[0], 100, 0, on_overflow));
    assert_int_equal(PAPI_overflow(set, codes[1], 9, PAPI_OVERFLOW_FORCE_SW, on_overflow),
                     PAPI_ECNFLCT);
    assert_papi(PAPI_overflow(set, codes[1], 500, 0, on_overflow));
    long long values[2];
    count_faults(set, 2000, values);
    assert_in_range(overflows[0], 20, values[0] / 100);
    assert_in_range(overflows[1], 4, values[1] / 500);
    overflows[0] = overflows[1] = 0;
    assert_papi(PAPI_overflow(set, codes[0], 0, 0, NULL));
    count_faults(set, 2000, values);
    assert_int_equal(overflows[0], 0);
    assert_true(overflows[1] >= 4);
}

TEST(runs_shorter_than_the_threshold_add_up_to_overflows)
{
    int set = SET_OF("page-faults");
    overflows[0] = 0;
    assert_papi(PAPI_overflow(set, code_of("page-faults"), 1000, 0, on_overflow));
    long long total = 0;
    for (int run = 0; run < 10; run++) {
        long long value;
        count_faults(set, 400, &value);
        assert_about(value, 400);
        total += value;
    }
    assert_in_range(overflows[0], 4, total / 1000 + 1);
}

TEST(a_profile_puts_each_sample_in_the_bucket_of_its_address)
{
    int set = SET_OF("page-faults");
    /* Buckets of 1,024 bytes. The range that starts nearer wins. */
    uint32_t wide[4] = {0}, near[1] = {0}, elsewhere[1] = {0};
    char *code = (char *)fault_pages;
    PAPI_sprofil_t ranges[] = {{near, sizeof near, code, 128},
                               {wide, sizeof wide, code - 2048, 128},
                               {elsewhere, 1, NULL, 2}};
    assert_papi(PAPI_sprofil(ranges, 3, set, code_of("page-faults"), 10, PAPI_PROFIL_BUCKET_32));
    count_faults(set, 2000, NULL);
    assert_about(near[0], 190);
    assert_int_equal(wide[2], 0);

    uint16_t narrow[4] = {0, 0, UINT16_MAX - 5, 0};
    assert_papi(PAPI_profil(narrow, sizeof narrow, code - 2048, 128, set, code_of("page-faults"),
                            10, PAPI_PROFIL_POSIX));
    count_faults(set, 2000, NULL);
    assert_int_equal(narrow[2], UINT16_MAX);
}

TEST(a_shutdown_closes_every_descriptor)
{
    const char *list = format("ls /proc/%d/fd -l | grep -c perf_event", getpid());
    assert_papi(PAPI_start(SET_OF("page-faults", "task-clock")));
    assert_string_equal(shell("%s", list).out, "2\n");
    PAPI_shutdown();
    assert_string_equal(shell("%s", list).out, "0\n");
}

static void be_refused(int unused)
{
    (void)unused;
    become_unprivileged();
    assert_int_equal(PAPI_add_named_event(set_of((const char *[]){NULL}), "task-clock"),
                     PAPI_EPERM);
    assert_contains(PAPI_get_component_info(0)->disabled_reason, "paranoid");
}

TEST(paranoid_3_stops_users_but_not_root)
{
    set_sysctl_in_guest("kernel/perf_event_paranoid", 3);
    long long value;
    count_faults(SET_OF("perf::PAGE-FAULTS"), 500, &value);
    assert_about(value, 500);
    run_in_child(be_refused, 0);
    assert_false(PAPI_get_component_info(0)->disabled);
}

static void skip_without_counters(void)
{
    start_library();
    if (PAPI_query_event(PAPI_TOT_INS) != PAPI_OK)
        skip_because("this machine has no hardware counters");
}

static void read_with_system_calls_forbidden(int set)
{
    assert_papi(PAPI_start(set));
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                           &(struct sock_fprog){COUNT_OF(only_exit), only_exit}),
                     0);
    long long before[2], after[2];
    int failed = PAPI_read(set, before);
    run_instructions(1000000);
    failed |= PAPI_read(set, after);
    syscall(SYS_exit_group, failed || after[0] - before[0] < 1000000 ||
                                after[0] - before[0] > 1005000 || after[1] <= before[1]);
}

TEST(hardware_is_read_without_a_system_call)
{
    skip_without_counters();
#ifdef __aarch64__
    set_sysctl_in_guest("kernel/perf_user_access", 1);
#endif
    if (!PAPI_get_component_info(0)->fast_counter_read)
        skip_because("this kernel does not let programs read the counters");
    run_in_child(read_with_system_calls_forbidden, SET_OF("PAPI_TOT_INS", "PAPI_TOT_CYC"));
}

TEST(hardware_that_would_read_zero_is_not_offered)
{
    skip_without_counters();
    skip_unless_in_guest();
    /* PAPI offers these on the emulated Cortex-A57, which does not count them. */
    const int uncounted[] = {PAPI_BR_INS, PAPI_BR_MSP, PAPI_L1_DCM, PAPI_L2_DCR, PAPI_LD_INS};
    for (size_t i = 0; i < COUNT_OF(uncounted); i++)
        assert_int_equal(PAPI_query_event(uncounted[i]), PAPI_ENOEVNT);
    assert_papi(PAPI_query_event(PAPI_TOT_INS));
}

TEST(hardware_conflicts_unless_the_set_multiplexes)
{
    skip_without_counters();
    /* Spaces make distinct names for one event. */
    int set = SET_OF("PAPI_TOT_INS"), count = 1, status;
    while ((status = PAPI_add_named_event(set, format("%*sinstructions", count, ""))) == PAPI_OK)
        count++;
    assert_int_equal(status, PAPI_ECNFLCT);
    assert_in_range(count, PAPI_num_hwctrs(), PAPI_num_hwctrs() + 1);
    assert_papi(PAPI_set_multiplex(set));
    assert_papi(PAPI_add_named_event(set, "instructions"));
    long long values[64];
    assert_papi(PAPI_start(set));
    run_instructions(100000000);
    assert_papi(PAPI_stop(set, values));
    for (int i = 0; i <= count; i++)
        assert_in_range(values[i], 50000000, 200000000);
}

TEST_MAIN(CASE(every_spelling_of_a_native_name_counts_the_same),
          CASE(read_reset_accumulate_and_write_agree), CASE(calls_out_of_order_get_papis_codes),
          CASE(the_domain_applies_to_events_that_name_no_mode),
          CASE(an_unprivileged_user_gets_true_context_switches),
          CASE(an_attached_set_counts_only_its_target),
          CASE(only_an_inheriting_set_counts_new_threads),
          CASE(a_set_attached_to_a_cpu_counts_every_thread_there),
          CASE(a_cpu_in_a_name_counts_the_thread_while_it_is_there),
          CASE(a_forked_child_counts_itself_and_leaves_the_parent_counting),
          CASE(each_event_overflows_at_its_own_threshold),
          CASE(runs_shorter_than_the_threshold_add_up_to_overflows),
          CASE(a_profile_puts_each_sample_in_the_bucket_of_its_address),
          CASE(a_shutdown_closes_every_descriptor), CASE(paranoid_3_stops_users_but_not_root),
          CASE(hardware_is_read_without_a_system_call),
          CASE(hardware_that_would_read_zero_is_not_offered),
          CASE(hardware_conflicts_unless_the_set_multiplexes))
