/* Names to attrs and back. PMUs that no test machine has come from a fake sysfs tree. */
#include "base/generic_event.h"
#include "event/parser.h"
#include "kernel/pmu.h"
#include "support/shell.h"
#include <linux/hw_breakpoint.h>
#include <pevkit.h>

static void release_specs(void *specs)
{
    event_specs_deinit(specs);
    free(specs);
}

static struct event_spec *parse(const char *names, size_t count)
{
    struct event_specs *specs = until_test_ends(calloc(1, sizeof *specs), release_specs);
    assert_ok(event_parse(names, specs));
    assert_int_equal(specs->list.count, count);
    return specs->list.items;
}

static struct pevkit_error *refusal_of(const char *names)
{
    AUTO(event_specs) struct event_specs specs = {0};
    struct pevkit_error *error = event_parse(names, &specs);
    assert_int_equal(specs.list.count, 0);
    return error;
}

static const char *name_of(const struct perf_event_attr *attr)
{
    char *name = NULL;
    assert_ok(pevkit_attr_name(attr, &name));
    return until_test_ends(name, free);
}

static void restore_sysfs(__attribute__((unused)) void *unused)
{
    pmu_set_root(NULL);
}

static void fake_machine(bool hybrid)
{
    shell_ok(
        "put() { mkdir -p \"pmus/${1%%/*}\"; echo \"$2\" >\"pmus/$1\"; }\n"
        "core() { put $1/type $2; put $1/format/event config:0-7,32-35\n"
        "  put $1/format/umask config:8-15; put $1/format/edge config:18\n"
        "  put $1/format/ldlat config1:0-15; put $1/events/mem-loads event=0xcd,umask=1,ldlat=3\n"
        "  put $1/events/tunable 'event=7,umask=?'; }\n"
        "box() { put $1/type $2; put $1/cpumask 0; put $1/format/event config:0-7\n"
        "  put $1/events/reads event=4; put $1/events/reads.scale 6.25e-2\n"
        "  put $1/events/reads.unit MiB; }\n"
        "box uncore_imc_0 20; box uncore_imc_1 21; %s",
        hybrid ? "core cpu_core 4; put cpu_core/cpus 0-3; core cpu_atom 10; put cpu_atom/cpus 4-7"
               : "core cpu 4");
    pmu_set_root(until_test_ends("pmus", restore_sysfs));
}

TEST(names_give_their_type_and_config)
{
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        {"cpu-cycles", 0, 0},
        {"branch-misses", 0, 5},
        {" Faults ", 1, 2},
        {"cs", 1, 3},
        {"L1-dcache-load-misses", 3, 0x10000},
        {"LLC-stores", 3, 0x102},
        {"d-tlb-miss-write", 3, 0x10103},
        {"branch-loads", 3, 5},
        {"r1a8", 4, 0x1a8},
        {"cpu/r1a8/", 4, 0x1a8},
        {"cpu/event=0x1c2,umask=3,edge/", 4, 0x1000403c2},
        {"cpu/umask=2, MEM-LOADS/", 4, 0x2cd},
        {"mem-loads", 4, 0x1cd},
        {"cpu/tunable,umask=5/", 4, 0x507},
        {"cpu/instructions/", 0, 1},
        {"cpu/config=77/", 4, 77},
    };
    fake_machine(false);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct event_spec *spec = parse(cases[i].name, 1);
        assert_int_equal(spec->attr.type, cases[i].type);
        assert_int_equal(spec->attr.config, cases[i].config);
        assert_null(spec->cpus);
    }
}

TEST(modifiers_terms_and_groups)
{
    fake_machine(false);
    const struct event_spec *specs =
        parse("{cycles:k, cs/period=5,name='a,b'/}:uD,cpu/mem-loads,freq=99/upp,faults", 4);
    assert_true(!specs[0].attr.exclude_user && !specs[0].attr.exclude_kernel);
    assert_true(specs[0].attr.pinned && !specs[0].group_member);
    assert_true(specs[1].attr.exclude_kernel && specs[1].group_member && !specs[1].attr.pinned);
    assert_string_equal(specs[1].name, "a,b");
    assert_true(specs[1].attr.sample_period == 5 && !specs[1].attr.freq);
    assert_string_equal(specs[2].name, "cpu/mem-loads,freq=99/upp");
    assert_true(specs[2].attr.freq && specs[2].attr.precise_ip == 2 && specs[2].attr.config1 == 3);
    assert_false(specs[3].modes_given || specs[3].group_member);
}

TEST(breakpoints)
{
    const struct event_spec *specs = parse("mem:0x1000/8:w:u,mem:0x1002,mem:4096:x/period=3/", 3);
    assert_true(specs[0].attr.bp_addr == 0x1000 && specs[0].attr.bp_len == 8);
    assert_true(specs[0].attr.bp_type == HW_BREAKPOINT_W && specs[0].attr.exclude_kernel);
    assert_true(specs[1].attr.bp_type == HW_BREAKPOINT_RW && specs[1].attr.bp_len == 2);
    assert_true(specs[2].attr.bp_type == HW_BREAKPOINT_X && specs[2].attr.sample_period == 3);
    assert_string_equal(name_of(&specs[0].attr), "mem:0x1000/8:w:u");
}

TEST(uncore_boxes_are_summed_and_scaled)
{
    fake_machine(false);
    const struct event_spec *specs = parse("imc/reads/,reads", 4);
    for (size_t i = 0; i < 4; i++) {
        assert_int_equal(specs[i].attr.type, 20 + i % 2);
        assert_int_equal(specs[i].summed_distance, i % 2);
        assert_true(specs[i].scale == 0.0625 && !specs[i].one_core_type);
        assert_string_equal(specs[i].unit, "MiB");
        assert_string_equal(specs[i].cpus, "0");
    }
    assert_fails(refusal_of("{reads,cs}"), PEVKIT_ERROR_USAGE, "different PMUs");
}

TEST(hybrid_cpus_get_a_share_for_each_core_type)
{
    fake_machine(true);
    const struct event_spec *specs = parse("instructions:u,r3c", 4);
    assert_int_equal(specs[0].attr.config, UINT64_C(10) << 32 | 1);
    assert_int_equal(specs[1].attr.config, UINT64_C(4) << 32 | 1);
    assert_true(specs[1].summed_distance == 1 && specs[1].one_core_type &&
                specs[1].attr.exclude_kernel);
    assert_string_equal(specs[1].cpus, "0-3");
    assert_true(specs[2].attr.type == 10 && specs[2].attr.config == 0x3c &&
                !specs[2].summed_distance);
    assert_string_equal(name_of(&specs[0].attr), "cpu_atom/instructions/u");

    specs = parse("{cycles,cs,branches}", 6);
    for (size_t i = 0; i < 6; i++) {
        assert_int_equal(specs[i].group_member, i % 3 != 0);
        assert_int_equal(specs[i].summed_distance, i < 3 ? 0 : 3);
        assert_string_equal(specs[i].cpus, i < 3 ? "4-7" : "0-3");
        assert_string_equal(specs[i].name, specs[i % 3].name);
    }
    assert_int_equal(parse("{cpu_core/cycles/,branches}", 2)[1].attr.config >> 32, 4);
    assert_fails(refusal_of("{cpu_core/cycles/,cpu_atom/cycles/}"), PEVKIT_ERROR_USAGE,
                 "different");
}

TEST(errors_point_at_the_character)
{
    static const struct {
        const char *names;
        enum pevkit_error_kind kind;
        int column;
        const char *says;
    } cases[] = {
        {"cs,cylces", PEVKIT_ERROR_NOT_FOUND, 3, "Did you mean 'cycles'?"},
        {"mem-load:u", PEVKIT_ERROR_NOT_FOUND, 0, "Did you mean 'mem-loads'?"},
        {"cs:uz", PEVKIT_ERROR_USAGE, 4, "no event modifier 'z'"},
        {"cycles:pppp", PEVKIT_ERROR_USAGE, 10, "highest precision"},
        {"cpu/umsk=1/", PEVKIT_ERROR_NOT_FOUND, 4, "Did you mean 'umask'?"},
        {"cpu/umask=256/", PEVKIT_ERROR_USAGE, 10, "up to 0xff"},
        {"cpu/edge", PEVKIT_ERROR_USAGE, 8, "'/' must end"},
        {"cpo/edge/", PEVKIT_ERROR_NOT_FOUND, 0, "Did you mean 'cpu'?"},
        {"{cs,faults", PEVKIT_ERROR_USAGE, 10, "'}'"},
        {"{cs,{faults}}", PEVKIT_ERROR_USAGE, 4, "nested"},
        {"cs,,faults", PEVKIT_ERROR_USAGE, 3, "missing"},
        {"", PEVKIT_ERROR_USAGE, 0, "missing"},
        {"cs(a == 1)", PEVKIT_ERROR_USAGE, 2, "only a tracepoint"},
        {"mem:table", PEVKIT_ERROR_USAGE, 4, "not an address"},
        {"mem:8:wx", PEVKIT_ERROR_USAGE, 6, "execution and data"},
        {"cs/period=0/", PEVKIT_ERROR_USAGE, 10, "above 0"},
    };
    fake_machine(false);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(refusal_of(cases[i].names), cases[i].kind, cases[i].says);
        assert_fails(refusal_of(cases[i].names), cases[i].kind,
                     format("%s\n%*s^", cases[i].names, cases[i].column, ""));
    }
    assert_fails(refusal_of("cpu/tunable/"), PEVKIT_ERROR_USAGE, "needs a value for 'umask'");
}

TEST(tracepoints_with_globs_and_filters)
{
    skip_unless_root();
    const struct event_spec *specs =
        parse("sched:sched_process_ex[ei][ct]:k (comm == \"a),\")(pid > 1),cs", 3);
    assert_string_equal(specs[1].name, "sched:sched_process_exit:k");
    assert_string_equal(specs[1].filter, "(comm == \"a),\") && (pid > 1)");
    assert_string_equal(specs[1].tracepoint_system, "sched");
    assert_contains(specs[1].tracepoint_format, "name: sched_process_exit");
    assert_string_equal(name_of(&specs[1].attr), specs[1].name);
    assert_fails(refusal_of("sched:sched_swich"), PEVKIT_ERROR_NOT_FOUND,
                 "\n      ^\nDid you mean 'sched:sched_switch'?");
    assert_fails(refusal_of("sched:nothing*"), PEVKIT_ERROR_NOT_FOUND, "no tracepoint");
}

TEST(libpfm_names)
{
    const struct event_spec *specs = parse("perf::PAGE-FAULTS,perf::TASK-CLOCK:u,perf::CS:kD", 3);
    assert_true(specs[0].attr.type == PERF_TYPE_SOFTWARE && !specs[0].modes_given);
    assert_string_equal(name_of(&specs[0].attr), "page-faults");
    assert_string_equal(name_of(&specs[1].attr), "task-clock:u");
    assert_string_equal(name_of(&specs[2].attr), "context-switches:kD");
    assert_fails(refusal_of("perf::NOTHING"), PEVKIT_ERROR_NOT_FOUND, "no event 'perf::NOTHING'");
}

TEST(an_attrs_name_parses_to_the_same_attr)
{
    static const char *const modifiers[] = {"", ":u", ":kh", ":ppI", ":G", ":uHD", ":e"};
    fake_machine(false);
    uint64_t seed = 1;
    struct generic_event event;
    for (size_t i = 0; generic_event_at(i, &event); i++) {
        const char *suffix = modifiers[random_next(&seed) % COUNT_OF(modifiers)];
        const char *names[] = {format("%s%s", event.name, suffix),
                               format("cpu/config=%#jx,config1=%ju/%s",
                                      (uintmax_t)(random_next(&seed) >> i % 64), (uintmax_t)i % 3,
                                      suffix)};
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            const struct perf_event_attr *attr = &parse(names[j], 1)->attr;
            assert_memory_equal(&parse(name_of(attr), 1)->attr, attr, sizeof *attr);
        }
    }
    assert_string_equal(name_of(&parse("mem-loads", 1)->attr), "cpu/mem-loads/");
    assert_string_equal(name_of(&parse("r13c", 1)->attr), "cpu/event=0x3c,umask=0x1/");
}

TEST(any_text_parses_or_is_refused_whole)
{
    static const char *const pieces[] = {"cycles", "cpu", "/",     "/",    ":",    ",",    ",", "{",
                                         "}",      "u",   "umask", "=",    "3",    "mem:", "(", ")",
                                         "'",      " ",   "reads", "name", "\xff", "r1"};
    fake_machine(true);
    uint64_t seed = 2;
    size_t parsed = 0;
    for (int round = 0; round < 600; round++) {
        AUTO(buffer) struct buffer text = {0};
        buffer_append_text(&text, round % 2 ? "cycles" : "cpu_core/");
        for (uint64_t left = random_next(&seed) % 6; left; left--)
            buffer_append_text(&text, pieces[random_next(&seed) % COUNT_OF(pieces)]);
        AUTO(event_specs) struct event_specs specs = {0};
        bool refused = error_discard(event_parse(buffer_text(&text), &specs));
        assert_int_equal(refused, specs.list.count == 0);
        parsed += !refused;
    }
    assert_in_range(parsed, 20, 580);
}

TEST_MAIN(CASE(names_give_their_type_and_config), CASE(modifiers_terms_and_groups),
          CASE(breakpoints), CASE(uncore_boxes_are_summed_and_scaled),
          CASE(hybrid_cpus_get_a_share_for_each_core_type), CASE(errors_point_at_the_character),
          CASE(tracepoints_with_globs_and_filters), CASE(libpfm_names),
          CASE(an_attrs_name_parses_to_the_same_attr), CASE(any_text_parses_or_is_refused_whole))
