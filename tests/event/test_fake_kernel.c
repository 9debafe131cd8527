/* Refusals that no guest's kernel makes. All else about these opens is the real kernel's. */
#include "event/open_hook.h"
#include "event/provoke.h"
#include "event/trial.h"

static unsigned best_precision;
static bool is_before_5_12;

/* Precision is judged as by x86's driver. */
int before_open(struct perf_event_attr *attr, long *cpu)
{
    (void)cpu;
    if (is_before_5_12 && ((attr->read_format & PERF_FORMAT_LOST) || attr->build_id))
        return EINVAL;
    if (attr->precise_ip > best_precision)
        return EOPNOTSUPP;
    return attr->precise_ip && !attr->sample_period ? EINVAL : 0;
}

static struct pevkit_error *open_named(const char *name, struct perf_event_attr *attr)
{
    AUTO(event_specs) struct event_specs specs = {0};
    AUTO(pevkit_notices) struct pevkit_notices notices = {0};
    AUTO_CLOSE int fd = -1;
    TRY(event_parse(name, &specs));
    struct event_spec *spec = &specs.list.items[0];
    spec->attr.read_format = attr->read_format;
    spec->attr.build_id = attr->build_id;
    TRY(event_open(spec, &OWN_THREAD, &notices, &fd));
    *attr = spec->attr;
    return NULL;
}

TEST(too_much_precision_is_explained)
{
    best_precision = 1;
    CHECK_ROW("", "faults/period=1000/up");
    CHECK_ROW("precision", "faults/period=1000/upp");
    CHECK_ROW("precision", "faults:up");
    assert_fails(open_named("faults/period=1000/upp", &(struct perf_event_attr){0}),
                 PEVKIT_ERROR_UNSUPPORTED, "':P'");
}

TEST(the_best_precision_is_found)
{
    for (best_precision = 0; best_precision <= 3; best_precision++) {
        struct perf_event_attr attr = {0};
        assert_ok(open_named("faults/period=1000/uP", &attr));
        assert_int_equal(attr.precise_ip, best_precision);
        assert_ok(open_named("faults:uP", &attr));
        assert_int_equal(attr.precise_ip, 0);
    }
}

TEST(an_old_kernel_does_without_lost_counts_and_build_ids)
{
    is_before_5_12 = true;
    struct perf_event_attr attr = {.read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST, .build_id = 1};
    assert_ok(open_named("faults:u", &attr));
    assert_int_equal(attr.read_format, PERF_FORMAT_ID);
    assert_false(attr.build_id);
    is_before_5_12 = false;
}

TEST_MAIN(CASE(too_much_precision_is_explained), CASE(the_best_precision_is_found),
          CASE(an_old_kernel_does_without_lost_counts_and_build_ids))
