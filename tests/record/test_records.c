/* Seeded properties of the encoder, the decoder and the order. */
#include "record/encoder.h"
#include "record/layout.h"
#include "record/order.h"
#include "support/test.h"

static uint64_t noise[256];

static struct perf_event_attr random_attr(uint64_t *seed)
{
    struct perf_event_attr attr = {.sample_id_all = random_next(seed) & 1};
    attr.sample_type = random_next(seed) & KNOWN_SAMPLE_BITS;
    attr.read_format = random_next(seed) & KNOWN_READ_FORMAT_BITS;
    attr.branch_sample_type = random_next(seed) & KNOWN_BRANCH_SAMPLE_BITS;
    attr.sample_regs_user = random_next(seed);
    attr.sample_regs_intr = random_next(seed);
    return attr;
}

static struct pevkit_record random_sample(const struct perf_event_attr *attr, uint64_t *seed)
{
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        noise[i] = random_next(seed);
    noise[0] = 3; /* the size of a group */
    size_t times = count_bits(attr->read_format & 3);
    size_t each = 1 + count_bits(attr->read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    struct pevkit_record record = {.type = PERF_RECORD_SAMPLE, .id = 7, .time = noise[1] >> 1};
    record.sample = (struct pevkit_sample){.ip = noise[2],
                                           .address = noise[3],
                                           .period = noise[4],
                                           .weight = (uint32_t)noise[5],
                                           .data_source = noise[6],
                                           .read_values = noise,
                                           .read_value_count = attr->read_format & PERF_FORMAT_GROUP
                                                                   ? 1 + times + 3 * each
                                                                   : times + each,
                                           .callchain = noise + 20,
                                           .callchain_length = noise[7] % 40,
                                           .raw = noise + 60,
                                           .raw_size = noise[8] % 99,
                                           .branches = (const void *)(noise + 80),
                                           .branch_count = noise[9] % 9,
                                           .branch_counters = noise + 110,
                                           .user_abi = noise[10] % 3,
                                           .user_registers = noise + 120,
                                           .user_stack = noise + 100,
                                           .user_stack_size = noise[11] % 999,
                                           .transaction = noise[12],
                                           .interrupt_abi = noise[13] % 3,
                                           .interrupt_registers = noise + 130,
                                           .physical_address = noise[14],
                                           .cgroup = noise[15],
                                           .data_page_size = noise[16],
                                           .code_page_size = noise[17],
                                           .aux = noise + 200,
                                           .aux_size = noise[18] % 99};
    return record;
}

static struct record_decoder *decoder_for(const struct pevkit_event_info *event)
{
    struct record_decoder *decoder;
    assert_ok(record_decoder_create(&decoder));
    assert_ok(record_decoder_add_event(decoder, event));
    return decoder;
}

static void assert_round_trip(const struct perf_event_attr *attr, const struct pevkit_record *given)
{
    struct pevkit_event_info event = {.attr = attr};
    AUTO(record_decoder) struct record_decoder *decoder = decoder_for(&event);
    AUTO(buffer) struct buffer first = {0};
    AUTO(buffer) struct buffer second = {0};
    struct pevkit_record record;
    assert_ok(record_encode(attr, given, &first));
    struct perf_event_header *bytes = (void *)first.bytes;
    assert_ok(record_decode(decoder, bytes, &record));
    assert_ok(record_encode(attr, &record, &second));
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.bytes, second.bytes, first.size);

    bool is_sample = given->type == PERF_RECORD_SAMPLE;
    bool timed = (is_sample ? attr->sample_type : trailer_fields(attr)) & PERF_SAMPLE_TIME;
    assert_int_equal(record_time(decoder, bytes), timed ? given->time : 0);
    if (is_sample && bytes->size > sizeof *bytes) {
        bytes->size -= 8;
        assert_fails(record_decode(decoder, bytes, &record), PEVKIT_ERROR_FORMAT, "does not fit");
    }
}

TEST(every_layout_survives_a_round_trip)
{
    const struct pevkit_record others[] = {
        {.type = PERF_RECORD_MMAP, .mapping = {.start = 1, .length = 2, .path = "/bin/sh"}},
        {.type = PERF_RECORD_MMAP2, .mapping = {.path = "/a/b.so1", .inode = 4, .protection = 5}},
        {.type = PERF_RECORD_MMAP2, .mapping = {.path = "", .build_id = {16, {1, 2, 3}}}},
        {.type = PERF_RECORD_COMM, .comm = {"name", true}},
        {.type = PERF_RECORD_FORK, .task = {3, 4}},
        {.type = PERF_RECORD_LOST, .lost = {99}},
        {.type = PERF_RECORD_LOST_SAMPLES, .lost = {98}},
        {.type = PERF_RECORD_THROTTLE},
        {.type = PERF_RECORD_SWITCH, .context_switch = {true, true}},
        {.type = PERF_RECORD_SWITCH_CPU_WIDE, .context_switch = {true, false, 8, 9}},
        {.type = PERF_RECORD_KSYMBOL, .kernel_symbol = {1, 2, true, "bpf_prog"}},
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < 5000; i++) {
        struct perf_event_attr attr = random_attr(&seed);
        struct pevkit_record record = random_sample(&attr, &seed);
        assert_round_trip(&attr, &record);
        record = others[i % COUNT_OF(others)];
        record.pid = 10, record.tid = 11, record.cpu = 12, record.id = 13, record.time = i;
        assert_round_trip(&attr, &record);
    }
}

TEST(a_copy_drops_only_the_unused_stack)
{
    struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_STACK_USER | PERF_SAMPLE_DATA_SRC};
    struct pevkit_event_info event = {.attr = &attr};
    AUTO(record_decoder) struct record_decoder *decoder = decoder_for(&event);
    AUTO(record_pool) struct record_pool *pool = NULL;
    assert_ok(record_pool_create(&pool));
    struct record_block *block;
    assert_ok(record_pool_take(pool, &block));
    struct {
        struct perf_event_header header;
        uint64_t reserved, stack[128], valid, data_source;
    } sample = {{PERF_RECORD_SAMPLE, 0, sizeof sample}, sizeof sample.stack, {5, 6, 7}, 16, 42};

    struct pevkit_record record;
    assert_ok(record_decode(decoder, record_block_copy(block, decoder, &sample.header), &record));
    assert_int_equal(record.bytes->size, 48);
    assert_int_equal(record.sample.user_stack_size, 16);
    assert_memory_equal(record.sample.user_stack, sample.stack, 16);
    assert_int_equal(record.sample.data_source, 42);
    record_block_release(block);
}

struct numbered {
    struct perf_event_header header;
    uint64_t time;
    uint64_t number;
};

static size_t drain(struct record_order *order, struct numbered *last)
{
    size_t count = 0;
    for (const struct numbered *next; (next = (const void *)record_order_next(order)); count++) {
        assert_true(next->time > last->time ||
                    (next->time == last->time && next->number > last->number));
        *last = *next;
    }
    return count;
}

TEST(rounds_come_out_sorted_and_stable)
{
    AUTO(record_pool) struct record_pool *pool = NULL;
    AUTO(record_order) struct record_order *order = NULL;
    assert_ok(record_pool_create(&pool));
    assert_ok(record_order_create(SIZE_MAX, &order));
    uint64_t seed = 2;
    uint64_t added = 0;
    size_t given = 0;
    struct numbered last = {0};
    for (uint64_t round = 1; round <= 200; round++) {
        struct record_block *block;
        assert_ok(record_pool_take(pool, &block));
        struct numbered *records = (void *)block->bytes;
        for (size_t i = 0; i < 100; i++) {
            records[i] = (struct numbered){.time = round * 10 + random_next(&seed) % 20, ++added};
            assert_ok(record_order_add(order, block, &records[i].header, records[i].time));
        }
        record_block_release(block);
        record_order_end_round(order);
        given += drain(order, &last);
    }
    assert_in_range(added - given, 1, 200);
    record_order_release_all(order);
    assert_int_equal(given + drain(order, &last), added);
    assert_int_equal(record_order_late_count(order), 0);
}

TEST(a_full_window_releases_the_oldest_and_counts_the_late)
{
    AUTO(record_pool) struct record_pool *pool = NULL;
    AUTO(record_order) struct record_order *order = NULL;
    assert_ok(record_pool_create(&pool));
    assert_ok(record_order_create((size_t)2 * RECORD_BLOCK_SIZE, &order));
    const uint64_t added[] = {30, 20, 40, 10};
    const uint64_t released[] = {0, 0, 20, 10};
    for (size_t i = 0; i < COUNT_OF(added); i++) {
        struct record_block *block;
        assert_ok(record_pool_take(pool, &block));
        struct numbered *record = (void *)block->bytes;
        *record = (struct numbered){.time = added[i]};
        assert_ok(record_order_add(order, block, &record->header, record->time));
        record_block_release(block);
        struct numbered last = {0};
        drain(order, &last);
        assert_int_equal(last.time, released[i]);
    }
    assert_int_equal(record_order_late_count(order), 1);
}

TEST_MAIN(CASE(a_full_window_releases_the_oldest_and_counts_the_late),
          CASE(every_layout_survives_a_round_trip), CASE(a_copy_drops_only_the_unused_stack),
          CASE(rounds_come_out_sorted_and_stable))
