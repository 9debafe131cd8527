#include "support/test.h"

#include "profile/tracker.h"

#define KERNEL PERF_CONTEXT_KERNEL
#define USER PERF_CONTEXT_USER
#define KERNEL_PC UINT64_C(0xffffffff81000000)
#define STACK_OF(tracker, pid, mode, ...)                                                          \
    stack_of(tracker, pid, PERF_RECORD_MISC_##mode, (const uint64_t[]){__VA_ARGS__},               \
             COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

static void observe(struct tracker *tracker, uint32_t pid, struct pevkit_record record)
{
    record.pid = record.tid = pid;
    assert_ok(tracker_observe(tracker, &record));
}

static void map(struct tracker *tracker, uint32_t pid, uint64_t start, const char *path)
{
    observe(tracker, pid,
            (struct pevkit_record){.type = PERF_RECORD_MMAP2,
                                   .mapping = {.start = start, .length = 0x1000, .path = path}});
}

static void execute(struct tracker *tracker, uint32_t pid, const char *name)
{
    observe(tracker, pid, (struct pevkit_record){.type = PERF_RECORD_COMM, .comm = {name, true}});
}

static void fork_from(struct tracker *tracker, uint32_t parent, uint32_t child, uint16_t misc)
{
    observe(
        tracker, child,
        (struct pevkit_record){.type = PERF_RECORD_FORK, .misc = misc, .task = {parent, parent}});
}

static struct sample_stack stack_of(struct tracker *tracker, uint32_t pid, uint16_t misc,
                                    const uint64_t *chain, size_t length)
{
    struct pevkit_record record = {.type = PERF_RECORD_SAMPLE,
                                   .misc = misc,
                                   .pid = pid,
                                   .tid = pid,
                                   .sample = {.callchain = chain, .callchain_length = length}};
    struct sample_stack stack;
    assert_ok(tracker_sample_stack(tracker, &record, &stack));
    return stack;
}

static const char *outermost_path(struct sample_stack stack)
{
    const struct module *module = stack.frames[stack.count - 1].location.module;
    return module ? module->path : "none";
}

static struct thread_identity identity_of(struct tracker *tracker, uint32_t pid)
{
    struct thread_identity thread;
    assert_ok(tracker_thread(tracker, pid, pid, &thread));
    return thread;
}

/* Process 1 is called "first" and runs /first at 0x1000. */
static struct tracker *start(void)
{
    struct tracker *tracker = NULL;
    assert_ok(tracker_create(PEVKIT_ARCHITECTURE_X86_64, false, &tracker));
    execute(tracker, 1, "first");
    map(tracker, 1, 0x1000, "/first");
    assert_string_equal(outermost_path(STACK_OF(tracker, 1, USER, USER, 0x1000)), "/first");
    return tracker;
}

TEST(forks_inherit_and_ids_are_reused)
{
    AUTO(tracker) struct tracker *tracker = start();
    fork_from(tracker, 1, 2, 0);
    map(tracker, 1, 0x1000, "/later");
    observe(tracker, 2, (struct pevkit_record){.type = PERF_RECORD_EXIT});
    struct thread_identity earlier = identity_of(tracker, 2);
    assert_string_equal(earlier.name, "first");
    assert_string_equal(outermost_path(STACK_OF(tracker, 2, USER, USER, 0x1000)), "/first");
    fork_from(tracker, 1, 2, 0);
    assert_int_not_equal(identity_of(tracker, 2).serial, earlier.serial);
    fork_from(tracker, 1, 3, PERF_RECORD_MISC_FORK_EXEC);
    assert_string_equal(outermost_path(STACK_OF(tracker, 3, USER, USER, 0x1000)), "none");
    assert_string_equal(identity_of(tracker, 0).name, "swapper");

    for (uint32_t pid = 10; pid < 20000; pid++) {
        fork_from(tracker, 1, pid, 0);
        observe(tracker, pid, (struct pevkit_record){.type = PERF_RECORD_EXIT});
    }
    assert_null(identity_of(tracker, 10).name);
    assert_string_equal(outermost_path(STACK_OF(tracker, 2, USER, USER, 0x1000)), "/later");
}

TEST(a_sample_inside_execve_belongs_to_the_old_image)
{
    AUTO(tracker) struct tracker *tracker = start();
    execute(tracker, 1, "second");
    map(tracker, 1, 0x1000, "/second");
    struct sample_stack stack =
        STACK_OF(tracker, 1, KERNEL, KERNEL, KERNEL_PC, USER, 0x1010, 0x1020);
    assert_true(stack.count == 2 && stack.end == STACK_CUT);
    assert_string_equal(outermost_path(stack), "/first");
    assert_string_equal(outermost_path(STACK_OF(tracker, 1, USER, USER, 0x1010)), "/second");
}

TEST(chains_are_split_at_their_markers)
{
    AUTO(tracker) struct tracker *tracker = start();
    struct sample_stack stack = STACK_OF(tracker, 1, KERNEL, KERNEL, KERNEL_PC, USER, 0x1001,
                                         0x1002, USER, 0x1003, USER, USER);
    assert_true(stack.count == 4 && stack.kernel_count == 1 && stack.end == STACK_WHOLE);
    assert_int_equal(stack.frames[0].location.module->kind, MODULE_KERNEL);
    assert_true(stack.frames[2].is_return_address && !stack.frames[3].is_return_address);
    assert_int_equal(STACK_OF(tracker, 1, USER, USER, 0x1001, USER).end, STACK_CUT);
    assert_int_equal(STACK_OF(tracker, 1, USER, USER, 0x1001).end, STACK_UNJUDGED);
    assert_string_equal(
        outermost_path(STACK_OF(tracker, 1, GUEST_USER, PERF_CONTEXT_GUEST_USER, 0x1001)), "none");

    observe(tracker, PEVKIT_UNKNOWN_ID,
            (struct pevkit_record){.type = PERF_RECORD_MMAP,
                                   .misc = PERF_RECORD_MISC_KERNEL,
                                   .mapping = {KERNEL_PC, 16, 0, "/lib/snd-pcm.ko.xz"}});
    assert_string_equal(outermost_path(STACK_OF(tracker, 0, KERNEL, KERNEL, KERNEL_PC)),
                        "[snd_pcm]");

    static uint64_t endless[20000];
    memset(endless, 1, sizeof endless);
    assert_int_equal(stack_of(tracker, 1, 0, endless, COUNT_OF(endless)).end, STACK_CUT);
}

TEST(the_processors_call_stack_gives_the_callers)
{
    AUTO(tracker) struct tracker *tracker = start();
    struct perf_event_attr attr = {.branch_sample_type = PERF_SAMPLE_BRANCH_CALL_STACK};
    const uint64_t chain[] = {KERNEL, KERNEL_PC, USER, 0x1111, 0xbad};
    const struct perf_branch_entry calls[] = {{.from = 0x1222, .to = 0x1100},
                                              {.from = 0x1333, .to = 0x1200}};
    struct pevkit_record record = {.type = PERF_RECORD_SAMPLE,
                                   .misc = PERF_RECORD_MISC_KERNEL,
                                   .pid = 1,
                                   .tid = 1,
                                   .event = &(struct pevkit_event_info){.attr = &attr},
                                   .sample = {.callchain = chain,
                                              .callchain_length = COUNT_OF(chain),
                                              .branches = calls,
                                              .branch_count = COUNT_OF(calls)}};
    struct sample_stack stack;
    assert_ok(tracker_sample_stack(tracker, &record, &stack));
    const uint64_t expected[] = {KERNEL_PC, 0x1111, 0x1222, 0x1333};
    assert_int_equal(stack.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(stack.frames[i].address, expected[i]);
        assert_false(stack.frames[i].is_return_address);
    }
}

TEST_MAIN(CASE(the_processors_call_stack_gives_the_callers), CASE(forks_inherit_and_ids_are_reused),
          CASE(a_sample_inside_execve_belongs_to_the_old_image),
          CASE(chains_are_split_at_their_markers))
