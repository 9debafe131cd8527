/* The rules about what a machine's PMUs lack. */
#include "event/provoke.h"
#include "kernel/identity.h"
#include "kernel/machine.h"
#include "kernel/pmu.h"
#include "support/known_work.h"

#define TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

static const struct row msr_rows[] = {
    {"pmu-cannot-exclude", "msr/tsc/u"},
    {"pmu-cannot-sample", "msr/tsc,period=100000/"},
    {"pmu-lacks-event", "msr/event=9999/"},
};

static const struct row counter_rows[] = {
    {"breakpoint-kernel-task", KERNEL_WATCH},
    {"cpu-lacks-event", "bus-cycles"},
    {"group-too-large", "instructions", .grouped = true, .repeats = true},
    {"multiplexing-without-times", "instructions"},
    {"", "instructions", {.read_format = TIMES}},
};

TEST(msr_pmu)
{
    skip_unless_root();
    uint32_t type;
    if (!pmu_type("msr", &type))
        skip_because("this machine has no msr PMU");
    CHECK_ROWS(msr_rows);
}

TEST(missing_counters)
{
    AUTO(name_list) struct name_list cores = {0};
    assert_ok(pmu_list_cores(&cores));
    if (cores.list.count)
        skip_because("this machine has hardware counters");
    CHECK_ROW(machine_is_virtual() ? "no-pmu-in-vm" : "no-pmu", "cycles:u");
}

TEST(arm64_counters)
{
    skip_unless_in_guest();
    if (HOST_ARCHITECTURE != PEVKIT_ARCHITECTURE_ARM64)
        skip_because("only the arm64 guests have counters");
    CHECK_ROWS(counter_rows);
}

TEST(bare_guest_without_counters)
{
    skip_unless_in_guest_named("x86-64-bare");
    CHECK_ROW("no-pmu", "cycles:u");
}

/* QEMU has no rdpmc, so the kernel would crash if one of these events ran. */
TEST(bare_guest_uncore_pmu)
{
    skip_unless_in_guest_named("x86-64-bare");
    CHECK_ROW("pmu-cpu-wide-only", "amd_df/event=1/", {.disabled = 1}, .says = "amd_df");
    CHECK_ROW("", "amd_df/event=1/", {.disabled = 1}, whole_cpu);
}

CHANGE(without_core_type,
       call->attr = (struct perf_event_attr){
           .size = sizeof call->attr, .config = PERF_COUNT_HW_INSTRUCTIONS, .read_format = TIMES})

static uint64_t count_on_cpu(int fd, int cpu)
{
    assert_true(move_to_nth_cpu(cpu));
    uint64_t before[3];
    uint64_t after[3];
    assert_int_equal(read(fd, before, sizeof before), sizeof before);
    assert_int_equal(read(fd, after, sizeof after), sizeof after);
    return after[0] - before[0];
}

TEST(hybrid_guest_counts_a_generic_event_on_one_core_type)
{
    skip_unless_in_guest_named("arm64-hybrid");
    CHECK_ROW("one-core-type", "faults", .change = without_core_type);
    CHECK_ROW("", "armv8_cortex_a53/inst_retired/", {.read_format = TIMES});
    struct call call = {.cpu = -1, .group_fd = -1};
    without_core_type(&call);
    AUTO_CLOSE int fd = make_call(&call);
    assert_int_equal((count_on_cpu(fd, 0) > 0) + (count_on_cpu(fd, 1) > 0), 1);
}

TEST(hybrid_guest_counts_on_every_core_type_through_pevkit)
{
    skip_unless_in_guest_named("arm64-hybrid");
    for (int cpu = 0; cpu < 2; cpu++) {
        const char *line =
            shell_ok("taskset %d pevkit stat -x, -e instructions:u true", 1 << cpu).err;
        assert_contains(line, ",instructions:u,");
        assert_true(strtol(line, NULL, 10) > 1000);
    }
}

TEST_MAIN(CASE(msr_pmu), CASE(missing_counters), CASE(arm64_counters),
          CASE(bare_guest_without_counters), CASE(bare_guest_uncore_pmu),
          CASE(hybrid_guest_counts_a_generic_event_on_one_core_type),
          CASE(hybrid_guest_counts_on_every_core_type_through_pevkit))
