/* The queue from many threads to one. */
#include "base/shared_log.h"
#include "support/test.h"
#include <pthread.h>
#include <sched.h>

enum {
    CAPACITY = 2 << 20,
    LARGEST = 20000,
    WRITERS = 4,
    ENTRIES_EACH = 500 /* about ten times round the log */
};

struct numbered {
    uint32_t writer;
    uint32_t number;
    uint32_t size;
    uint8_t bytes[];
};

struct writer {
    struct shared_log *log;
    uint32_t index;
    pthread_t thread;
};

static void *write_entries(void *argument)
{
    const struct writer *writer = argument;
    uint64_t seed = writer->index + 1;
    for (uint32_t number = 0; number < ENTRIES_EACH; number++) {
        uint32_t size = (uint32_t)(random_next(&seed) % (LARGEST - sizeof(struct numbered)));
        struct numbered *entry;
        while (!(entry = shared_log_reserve(writer->log, sizeof *entry + size)))
            sched_yield();
        *entry = (struct numbered){writer->index, number, size};
        memset(entry->bytes, (int)(number | 1), size);
        shared_log_publish(entry);
    }
    return NULL;
}

TEST(each_writers_entries_come_whole_and_in_order)
{
    struct shared_log log;
    assert_ok(shared_log_init(&log, CAPACITY, LARGEST));
    struct writer writers[WRITERS];
    for (uint32_t i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){.log = &log, .index = i};
        pthread_create(&writers[i].thread, NULL, write_entries, &writers[i]);
    }
    uint32_t expected[WRITERS] = {0};
    static uint8_t filled[LARGEST];
    for (int taken = 0; taken < WRITERS * ENTRIES_EACH; taken++) {
        const struct numbered *entry;
        while (!(entry = shared_log_peek(&log)))
            sched_yield();
        assert_int_equal(entry->number, expected[entry->writer]++);
        memset(filled, (int)(entry->number | 1), entry->size);
        assert_int_equal(memcmp(entry->bytes, filled, entry->size), 0);
        shared_log_pop(&log);
    }
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(writers[i].thread, NULL);
    assert_null(shared_log_peek(&log));
    shared_log_deinit(&log);
}

TEST(a_full_log_refuses_until_it_is_read)
{
    struct shared_log log;
    assert_ok(shared_log_init(&log, CAPACITY, LARGEST));
    size_t count = 0;
    for (void *entry; (entry = shared_log_reserve(&log, LARGEST)); count++)
        shared_log_publish(entry);
    assert_int_equal(count, CAPACITY / LARGEST);
    for (; shared_log_peek(&log); count--)
        shared_log_pop(&log);
    assert_int_equal(count, 0);
    assert_non_null(shared_log_reserve(&log, LARGEST));
    shared_log_deinit(&log);
}

TEST_MAIN(CASE(each_writers_entries_come_whole_and_in_order),
          CASE(a_full_log_refuses_until_it_is_read))
