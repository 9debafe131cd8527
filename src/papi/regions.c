#include "papi/regions.h"

#include "base/text.h"
#include "papi/eventset.h"

static struct regions regions;
static pthread_key_t exit_key;
static __thread struct region_thread *own;

static void report_at_exit(void)
{
    LOCK_UNTIL_RETURN();
    AUTO(pevkit_error) struct pevkit_error *error = regions_write_report(&regions);
    if (error)
        fprintf(stderr, "libpapi: %s\n", pevkit_error_message(error));
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    PAPI_hl_stop();
}

static int add_own_thread(void)
{
    LOCK_UNTIL_RETURN();
    if (!regions.is_configured) {
        REQUIRE(pthread_key_create(&exit_key, on_thread_exit) == 0 && atexit(report_at_exit) == 0,
                PAPI_ENOMEM);
        CHECK(regions_configure(&regions));
    }
    REQUIRE(own = calloc(1, sizeof *own), PAPI_ENOMEM);
    pthread_setspecific(exit_key, own);
    struct region_thread **end = &regions.threads;
    while (*end)
        end = &(*end)->next;
    *end = own;
    return PAPI_OK;
}

/* What was measured before a fork is the parent's to report. */
void regions_after_fork(void)
{
    for (struct region_thread *thread = regions.threads; thread; thread = thread->next) {
        thread->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        thread->record_count = 0;
        thread->entry_count = 0;
        thread->open.count = 0;
    }
}

static int start_set(int *set)
{
    CHECK(regions_create_set(&regions, set));
    vector_for_each(event, &regions.events)
        CHECK(PAPI_add_event(*set, event->code));
    return regions.events.count ? PAPI_start(*set) : PAPI_OK;
}

static int start_counting(struct thread *thread)
{
    /* The counts with which any open regions began are gone. */
    own->open.count = 0;
    thread_drop_set(&thread->rate_set);
    int status = start_set(&thread->region_set);
    if (status != PAPI_OK)
        thread_drop_set(&thread->region_set);
    return status;
}

static int read_values(const struct thread *thread, long long *values)
{
    values[VALUE_CYCLES] = PAPI_get_real_cyc();
    values[VALUE_REAL_NS] = PAPI_get_real_nsec();
    return PAPI_read(thread->region_set, values + VALUE_EVENTS);
}

static struct region_record *record_at(int32_t index)
{
    return region_record_at(&regions, own, index);
}

static struct pevkit_error *append_record(const struct region_record *record)
{
    if (own->record_count == INT32_MAX)
        return error_no_memory();
    if ((size_t)own->record_count == own->blocks.count * RECORDS_IN_BLOCK) {
        TRY(vector_reserve(&own->blocks, own->blocks.count + 1));
        char *block = malloc(RECORDS_IN_BLOCK * region_record_size(&regions));
        TRY_ALLOC(block);
        own->blocks.items[own->blocks.count++] = block;
    }
    struct region_record *added = record_at(own->record_count++);
    /* Any page fault is taken now, and not inside the region. */
    memset(added, 0, region_record_size(&regions));
    *added = *record;
    added->next_read = NO_RECORD;
    return NULL;
}

static struct pevkit_error *open_region(const char *name)
{
    struct region_record entry = {
        .parent = own->open.count ? record_at(vector_last(&own->open).record)->number : NO_RECORD,
        .number = own->entry_count & INT32_MAX};
    TRY(string_table_intern(&own->names, name, &entry.name));
    TRY(append_record(&entry));
    own->entry_count++;
    int32_t index = own->record_count - 1;
    return vector_push(&own->open, (struct open_region){index, index});
}

int PAPI_hl_region_begin(const char *region)
{
    REQUIRE(region, PAPI_EINVAL);
    CHECK(library_start());
    if (UNLIKELY(!own))
        CHECK(add_own_thread());
    if (regions.is_off)
        return PAPI_OK;
    struct thread *thread;
    CHECK(thread_find(&thread));
    if (UNLIKELY(thread->region_set == PAPI_NULL))
        CHECK(start_counting(thread));
    pthread_mutex_lock(&own->lock);
    struct pevkit_error *error = open_region(region);
    pthread_mutex_unlock(&own->lock);
    CHECK(status_of(error));
    int status = read_values(thread, record_at(own->record_count - 1)->values);
    own->open.count -= status != PAPI_OK;
    return status;
}

/* Regions need not end in the order in which they began. */
static struct open_region *find_open(const char *name)
{
    for (size_t i = own->open.count; i-- > 0;)
        if (text_equal(string_table_get(&own->names, record_at(own->open.items[i].record)->name),
                       name))
            return &own->open.items[i];
    return NULL;
}

static void store_since(struct region_record *record, const struct region_record *entry,
                        const long long *now)
{
    for (size_t i = 0; i < VALUE_EVENTS + regions.events.count; i++) {
        bool is_instant = i >= VALUE_EVENTS && regions.events.items[i - VALUE_EVENTS].is_instant;
        record->values[i] = now[i] - (is_instant ? 0 : entry->values[i]);
    }
}

static struct pevkit_error *add_read(struct open_region *open, const long long *now)
{
    TRY(append_record(&(struct region_record){0}));
    record_at(open->last_read)->next_read = own->record_count - 1;
    open->last_read = own->record_count - 1;
    store_since(record_at(open->last_read), record_at(open->record), now);
    return NULL;
}

static struct pevkit_error *finish(struct open_region *open, const long long *now)
{
    struct region_record *entry = record_at(open->record);
    store_since(entry, entry, now);
    entry->is_finished = true;
    memmove(open, open + 1, (size_t)(&vector_last(&own->open) - open) * sizeof *open);
    own->open.count--;
    return NULL;
}

static int read_into(const char *name,
                     struct pevkit_error *(*store)(struct open_region *, const long long *))
{
    REQUIRE(name, PAPI_EINVAL);
    if (regions.is_off)
        return PAPI_OK;
    struct thread *thread;
    REQUIRE(own && PAPI_is_initialized(), PAPI_EMISC);
    CHECK(thread_find(&thread));
    REQUIRE(thread->region_set != PAPI_NULL, PAPI_ENOTRUN);
    long long now[VALUE_EVENTS + MOST_COUNTERS];
    CHECK(read_values(thread, now));
    struct open_region *open = find_open(name);
    if (!open)
        return status_fail_because(
            PAPI_EINVAL, error_new(PEVKIT_ERROR_USAGE, "this thread is in no region '%s'", name));
    pthread_mutex_lock(&own->lock);
    struct pevkit_error *error = store(open, now);
    pthread_mutex_unlock(&own->lock);
    return status_of(error);
}

int PAPI_hl_read(const char *region)
{
    return read_into(region, add_read);
}

int PAPI_hl_region_end(const char *region)
{
    return read_into(region, finish);
}

int PAPI_hl_stop(void)
{
    struct thread *thread;
    if (!own || !PAPI_is_initialized())
        return PAPI_ENOEVNT;
    CHECK(thread_find(&thread));
    return regions.is_off ? PAPI_OK : thread_drop_set(&thread->region_set);
}
