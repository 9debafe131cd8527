/* What libpapi says about events, threads, the machine and the program. */
#include "papi/calls.h"
#include <pthread.h>

TEST(every_preset_has_a_name_and_is_counted_or_refused)
{
    int set = SET_OF("task-clock"), code = PAPI_PRESET_MASK, count = 0;
    for (int status = PAPI_enum_event(&code, PAPI_ENUM_FIRST); status == PAPI_OK;
         status = PAPI_enum_event(&code, PAPI_ENUM_EVENTS), count++) {
        PAPI_event_info_t info;
        assert_papi(PAPI_get_event_info(code, &info));
        assert_int_equal(code_of(info.symbol), code);
        assert_true(*info.long_descr && info.event_type);
        assert_int_equal(PAPI_query_event(code), info.count ? PAPI_OK : PAPI_ENOEVNT);
        if (!info.count)
            assert_int_equal(PAPI_add_event(set, code), PAPI_ENOEVNT);
    }
    assert_int_equal(count, PAPI_END_idx);
    PAPI_event_info_t unused;
    assert_papi(PAPI_get_event_info(PAPI_PRESET_MASK | (PAPI_MAX_PRESET_EVENTS - 1), &unused));
    assert_int_equal(unused.count, 0);
    assert_int_equal(PAPI_get_event_info(PAPI_PRESET_MASK | PAPI_MAX_PRESET_EVENTS, &unused),
                     PAPI_ENOTPRESET);
    assert_int_equal(PAPI_num_events(set), 1);
}

TEST(every_native_event_that_is_listed_has_its_name_back)
{
    start_library();
    int code = PAPI_NATIVE_MASK, count = 0;
    bool has_faults = false;
    for (int status = PAPI_enum_event(&code, PAPI_ENUM_FIRST); status == PAPI_OK;
         status = PAPI_enum_event(&code, PAPI_ENUM_EVENTS), count++) {
        char name[PAPI_MAX_STR_LEN];
        assert_papi(PAPI_event_code_to_name(code, name));
        assert_int_equal(code_of(name), code);
        if (text_starts_with(name, "perf::"))
            assert_papi(PAPI_query_event(code));
        has_faults |= text_equal(name, "perf::PAGE-FAULTS");
    }
    assert_true(has_faults);
    PAPI_event_info_t info;
    assert_papi(PAPI_get_event_info(code_of("perf::PAGE-FAULTS"), &info));
    assert_contains(info.long_descr, "PERF_COUNT_SW");
    assert_int_equal(count, PAPI_get_component_info(0)->num_native_events);
}

TEST(qualifiers_need_no_value)
{
    long long values[3];
    count_faults(SET_OF("perf::PAGE-FAULTS:pinned", "perf::MINOR-FAULTS:u", "perf::FAULTS:u=1"),
                 1000, values);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        assert_about(values[i], 1000);
}

TEST(bad_names_and_gpus_are_refused)
{
    int set = SET_OF("task-clock"), code;
    const char *const bad[] = {"nonesuch",    "PAPI_NONESUCH",
                               "perf::",      "perf::PAGE-FAULTS:what",
                               "{cs,faults}", format("%5000s", "cs")};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_int_equal(PAPI_event_name_to_code(bad[i], &code), PAPI_ENOEVNT);
        assert_int_equal(PAPI_add_named_event(set, bad[i]), PAPI_ENOEVNT);
    }
    assert_int_equal(PAPI_add_named_event(set, "cs:cpu=x"), PAPI_EATTR);
    assert_int_equal(PAPI_add_named_event(set, "cuda:::dram__bytes:device=0"), PAPI_ENOSUPP);
    void *gpus;
    assert_papi(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CUDA, &gpus));
    assert_int_equal(PAPI_get_dev_attr(gpus, 0, PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE, &code),
                     PAPI_ENOSUPP);
    assert_int_equal(PAPI_num_events(set), 1);
    for (code = 0; code > -PAPI_NUM_ERRORS; code--)
        assert_non_null(PAPI_strerror(code));
    assert_null(PAPI_strerror(code));
}

static long long guarded;

static void *use_lock_and_pointer(void *pointer)
{
    PAPI_set_thr_specific(PAPI_USR1_TLS, pointer);
    for (int i = 0; i < 10000; i++) {
        PAPI_lock(PAPI_USR2_LOCK);
        guarded++;
        PAPI_unlock(PAPI_USR2_LOCK);
    }
    PAPI_get_thr_specific(PAPI_USR1_TLS, &pointer);
    return pointer;
}

TEST(threads_have_their_own_pointers_and_share_the_locks)
{
    start_library();
    assert_papi(PAPI_thread_init(pthread_self));
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, use_lock_and_pointer, &threads[i]), 0);
    for (int i = 0; i < 3; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_ptr_equal(result, &threads[i]);
    }
    assert_int_equal(guarded, 30000);
    int count = 0;
    assert_papi(PAPI_list_threads(NULL, &count));
    assert_int_equal(count, 4);
    assert_int_equal(PAPI_thread_id(), pthread_self());
}

TEST(the_machine_and_the_program_are_described)
{
    start_library();
    const PAPI_hw_info_t *hardware = PAPI_get_hardware_info();
    assert_int_equal(hardware->totalcpus, sysconf(_SC_NPROCESSORS_ONLN));
    assert_true(*hardware->model_string && hardware->cpu_max_mhz > 0);
    const PAPI_address_map_t *map = &PAPI_get_executable_info()->address_info;
    assert_string_equal(map->name, "papi.queries");
    assert_in_range(use_lock_and_pointer, map->text_start, map->text_end);
    assert_in_range(&guarded, map->bss_start, map->bss_end);
    const PAPI_shlib_info_t *libraries = PAPI_get_shared_lib_info();
    int ours = 0;
    for (int i = 0; i < libraries->count; i++)
        ours += strstr(libraries->map[i].name, "papi/libpapi.so") != NULL;
    assert_int_equal(ours, 1);
    PAPI_dmem_info_t memory;
    assert_papi(PAPI_get_dmem_info(&memory));
    assert_in_range(memory.resident, 1, memory.size);
}

static int heard;

static int hear(int code)
{
    return heard = code;
}

TEST(a_debug_handler_hears_of_failures)
{
    PAPI_option_t earlier;
    assert_papi(PAPI_get_opt(PAPI_DEBUG, &earlier));
    assert_papi(PAPI_set_opt(PAPI_DEBUG, &(PAPI_option_t){.debug = {PAPI_VERB_ECONT, hear}}));
    assert_int_equal(PAPI_start(99), PAPI_ENOEVST);
    assert_papi(PAPI_set_opt(PAPI_DEBUG, &earlier));
    assert_int_equal(heard, PAPI_ENOEVST);
}

TEST_MAIN(CASE(every_preset_has_a_name_and_is_counted_or_refused),
          CASE(every_native_event_that_is_listed_has_its_name_back), CASE(qualifiers_need_no_value),
          CASE(bad_names_and_gpus_are_refused),
          CASE(threads_have_their_own_pointers_and_share_the_locks),
          CASE(the_machine_and_the_program_are_described), CASE(a_debug_handler_hears_of_failures))
