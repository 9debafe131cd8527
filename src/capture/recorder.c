#include "capture/recorder.h"

#include "base/clock.h"
#include "base/notices.h"
#include "capture/name_collector.h"
#include "capture/recap.h"
#include "kernel/identity.h"
#include "record/callchain.h"
#include "record/encoder.h"

#define FLUSH_INTERVAL_NS (400 * NS_PER_MS)

enum {
    /* Leaves a quarter of the largest record for the sample's other fields. */
    LONGEST_CHAIN = 6144
};

struct recorder {
    struct tracker *tracker;
    struct name_collector *names;
    struct perfdata_writer *writer;
    struct perfdata_header header;
    char *file_name;
    uint64_t header_bytes;
    struct recap recap;
    bool raw_stacks;
    bool scheduling;
    const struct pevkit_event_info *switch_event; /* one that writes switch records, or NULL */
    struct perf_event_attr *stored_attrs;
    struct pevkit_event_info *stored_events;
    VECTOR(uint64_t) chain;
    struct buffer encoded;
    size_t stored_notices;
    uint64_t next_flush_ns;
    struct pevkit_capture_totals totals;
};

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    perfdata_writer_destroy(recorder->writer);
    name_collector_destroy(recorder->names);
    tracker_destroy(recorder->tracker);
    recap_deinit(&recorder->recap);
    free(recorder->file_name);
    free(recorder->stored_attrs);
    free(recorder->stored_events);
    vector_deinit(&recorder->chain);
    buffer_deinit(&recorder->encoded);
    free(recorder);
}

static bool replaces_stack_copies(const struct recorder *recorder,
                                  const struct perf_event_attr *attr)
{
    return !recorder->raw_stacks && (attr->sample_type & PERF_SAMPLE_STACK_USER);
}

/* To a reader, the events look as if the kernel had walked the stacks itself. */
static struct pevkit_error *describe_stored_events(struct recorder *recorder,
                                                   const struct perfdata_header *opened)
{
    TRY_ALLOC(recorder->stored_attrs = calloc(opened->event_count, sizeof *recorder->stored_attrs));
    TRY_ALLOC(recorder->stored_events =
                  calloc(opened->event_count, sizeof *recorder->stored_events));
    for (size_t i = 0; i < opened->event_count; i++) {
        struct perf_event_attr *attr = &recorder->stored_attrs[i];
        *attr = *opened->events[i].attr;
        recorder->stored_events[i] = opened->events[i];
        recorder->stored_events[i].attr = attr;
        if (attr->context_switch)
            recorder->switch_event = &recorder->stored_events[i];
        if (!replaces_stack_copies(recorder, attr))
            continue;
        attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr->sample_regs_user = 0;
        attr->sample_stack_user = 0;
        attr->exclude_callchain_user = 0;
    }
    return NULL;
}

static bool samples_the_kernel(const struct perfdata_header *header)
{
    for (size_t i = 0; i < header->event_count; i++)
        if (!header->events[i].attr->exclude_kernel)
            return true;
    return false;
}

static struct pevkit_error *begin_file(struct recorder *recorder, int fd, bool as_pipe)
{
    struct perfdata_writer *writer;
    TRY(perfdata_writer_create(fd, recorder->file_name, as_pipe, &recorder->header, &writer));
    perfdata_writer_destroy(recorder->writer);
    recorder->writer = writer;
    recorder->header_bytes = perfdata_writer_bytes_written(writer);
    recorder->stored_notices = recorder->header.notices->list.count;
    return NULL;
}

struct pevkit_error *recorder_create(const struct recorder_setup *setup, struct recorder **recorder)
{
    AUTO(recorder) struct recorder *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    created->raw_stacks = setup->raw_stacks;
    created->scheduling = setup->scheduling;
    created->next_flush_ns = clock_now_ns() + FLUSH_INTERVAL_NS;
    TRY(tracker_create(HOST_ARCHITECTURE, true, &created->tracker));
    TRY(name_collector_create(!setup->scheduling && samples_the_kernel(&setup->header),
                              &created->names));
    TRY(describe_stored_events(created, &setup->header));
    created->header = setup->header;
    created->header.events = created->stored_events;
    TRY_ALLOC(created->file_name = strdup(setup->name));
    TRY(begin_file(created, setup->fd, setup->as_pipe));
    *recorder = TAKE(created);
    return NULL;
}

/* Lays the stack out as record/callchain.h describes. */
static struct pevkit_error *build_chain(struct recorder *recorder, const struct sample_stack *stack)
{
    TRY(vector_reserve(&recorder->chain, 2 * stack->count + CALLCHAIN_WHOLE_MARKERS));
    uint64_t *chain = recorder->chain.items;
    size_t length = 0;
    size_t frame = 0;
    for (; frame < stack->count && length < LONGEST_CHAIN; frame++) {
        bool in_kernel = frame < stack->kernel_count;
        if (frame == 0 || frame == stack->kernel_count || !stack->frames[frame].is_return_address)
            chain[length++] = in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
        chain[length++] = stack->frames[frame].address;
    }
    bool cut = stack->end == STACK_CUT || frame < stack->count;
    size_t end_markers = cut                         ? CALLCHAIN_CUT_MARKERS
                         : stack->end == STACK_WHOLE ? CALLCHAIN_WHOLE_MARKERS
                                                     : 0;
    while (end_markers--)
        chain[length++] = PERF_CONTEXT_USER;
    recorder->chain.count = length;
    return NULL;
}

static struct pevkit_error *encode_and_write(struct recorder *recorder,
                                             const struct pevkit_record *record)
{
    recorder->encoded.size = 0;
    TRY(record_encode(&recorder->stored_attrs[record->event->index], record, &recorder->encoded));
    return perfdata_writer_add_records(recorder->writer, recorder->encoded.bytes,
                                       recorder->encoded.size);
}

struct pevkit_error *recorder_add_stack(struct recorder *recorder,
                                        const struct pevkit_record *record,
                                        const struct sample_stack *stack)
{
    TRY(name_collector_add_stack(recorder->names, stack, recorder->writer));
    recorder->totals.samples++;
    recorder->totals.cut_stacks += stack->end == STACK_CUT;

    struct pevkit_record stored = *record;
    if (replaces_stack_copies(recorder, record->event->attr)) {
        TRY(build_chain(recorder, stack));
        stored.sample.callchain = recorder->chain.items;
        stored.sample.callchain_length = recorder->chain.count;
    }
    return encode_and_write(recorder, &stored);
}

struct pevkit_error *recorder_add_unchanged(struct recorder *recorder,
                                            const struct pevkit_record *record)
{
    if (!record->bytes)
        return encode_and_write(recorder, record);
    return perfdata_writer_add_records(recorder->writer, record->bytes, record->bytes->size);
}

static struct pevkit_error *add_sample(struct recorder *recorder,
                                       const struct pevkit_record *record)
{
    struct sample_stack stack;
    TRY(tracker_sample_stack(recorder->tracker, record, &stack));
    return recorder_add_stack(recorder, record, &stack);
}

struct pevkit_error *recorder_add(struct recorder *recorder, const struct pevkit_record *record)
{
    recorder->encoded.size = 0;
    TRY(recap_before(&recorder->recap, tracker_processes(recorder->tracker), record,
                     &recorder->encoded));
    if (recorder->encoded.size)
        TRY(perfdata_writer_add_records(recorder->writer, recorder->encoded.bytes,
                                        recorder->encoded.size));
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        if (!recorder->scheduling)
            return add_sample(recorder, record);
        recorder->totals.samples++;
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        recorder->totals.lost_records += record->lost.count;
        break;
    case PERF_RECORD_THROTTLE:
        recorder->totals.throttles++;
        break;
    default:
        if (record->type == PERF_RECORD_EXIT && record->pid == record->tid)
            TRY(name_collector_note_exit(recorder->names, record->pid));
        if (!recorder->scheduling)
            TRY(tracker_observe(recorder->tracker, record));
    }
    return recorder_add_unchanged(recorder, record);
}

/* Naming the idle task changes nothing for any reader. */
struct pevkit_error *recorder_mark_end(struct recorder *recorder, uint64_t time)
{
    const struct pevkit_event_info *event = recorder->switch_event;
    if (!event || !event->id_count)
        return NULL;
    struct pevkit_record mark = {.type = PERF_RECORD_COMM,
                                 .event = event,
                                 .id = event->ids[0],
                                 .time = time,
                                 .comm.name = "swapper"};
    return encode_and_write(recorder, &mark);
}

struct pevkit_error *recorder_checkpoint(struct recorder *recorder)
{
    uint64_t now = clock_now_ns();
    if (now < recorder->next_flush_ns)
        return NULL;
    recorder->next_flush_ns = now + FLUSH_INTERVAL_NS;
    TRY(name_collector_complete(recorder->names, recorder->writer));
    return perfdata_writer_flush(recorder->writer);
}

struct pevkit_error *recorder_finish(struct recorder *recorder,
                                     const struct pevkit_notices *notices)
{
    for (const struct pevkit_notice *notice;
         (notice = pevkit_notices_get(notices, recorder->stored_notices));
         recorder->stored_notices++)
        TRY(perfdata_writer_add_notice(recorder->writer, notice));
    TRY(name_collector_finish(recorder->names, recorder->writer));
    TRY(perfdata_writer_finish(recorder->writer));
    recorder->totals.bytes_written += perfdata_writer_bytes_written(recorder->writer);
    return NULL;
}

struct pevkit_error *recorder_continue_in(struct recorder *recorder, int fd)
{
    const struct buffer *kernel = &recorder->recap.kernel_mappings;
    TRY(begin_file(recorder, fd, false));
    name_collector_forget(recorder->names);
    recap_begin_file(&recorder->recap);
    return perfdata_writer_add_records(recorder->writer, kernel->bytes, kernel->size);
}

uint64_t recorder_file_bytes(const struct recorder *recorder)
{
    return perfdata_writer_bytes_written(recorder->writer) - recorder->header_bytes;
}

const struct pevkit_capture_totals *recorder_totals(const struct recorder *recorder)
{
    return &recorder->totals;
}
