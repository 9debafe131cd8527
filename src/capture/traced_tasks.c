#include "capture/traced_tasks.h"

#include "base/clock.h"
#include "base/text.h"
#include "kernel/maps.h"
#include <sys/mman.h>

#define NAME_INTERVAL_NS (20 * NS_PER_MS)

enum {
    IDLE_PER_READING = 30 /* reading the mappings takes at most this part of the time */
};

static struct pevkit_record record_about(const struct task_describer *describer, uint32_t type,
                                         const struct traced_thread *thread, uint64_t now)
{
    struct pevkit_record record = made_event_sample(
        describer->event, (uint32_t)thread->process->pid, (uint32_t)thread->tid, now);
    record.type = type;
    record.sample = (struct pevkit_sample){0};
    return record;
}

struct pevkit_error *describe_task(const struct task_describer *describer, uint32_t type,
                                   const struct traced_thread *thread,
                                   const struct traced_thread *parent, uint64_t now)
{
    struct pevkit_record record = record_about(describer, type, thread, now);
    record.task.parent_pid = (uint32_t)parent->process->pid;
    record.task.parent_tid = (uint32_t)parent->tid;
    return record_queue_add(describer->queue, &record, 1);
}

struct pevkit_error *describe_name(const struct task_describer *describer,
                                   const struct traced_thread *thread, struct described_name *name,
                                   bool exec, uint64_t now)
{
    struct task_status status;
    if ((!exec && now < name->next_reading_ns) || !task_read_status(thread->tid, &status))
        return NULL;
    name->next_reading_ns = now + NAME_INTERVAL_NS;
    if (!exec && text_equal(status.name, name->text))
        return NULL;
    memcpy(name->text, status.name, sizeof name->text);
    struct pevkit_record record = record_about(describer, PERF_RECORD_COMM, thread, now);
    record.comm.name = status.name;
    record.comm.exec = exec;
    return record_queue_add(describer->queue, &record, 1);
}

struct pevkit_error *describe_mappings(const struct task_describer *describer,
                                       const struct traced_thread *thread,
                                       struct described_mappings *mappings, uint64_t now)
{
    if (mappings->is_current && (!mappings->misses_calls || now < mappings->next_reading_ns))
        return NULL;
    uint64_t start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    AUTO(maps_reader) struct maps_reader reader = {0};
    if (error_discard(maps_reader_init(&reader, thread->tid)))
        return NULL;
    AUTO(hash_map) struct hash_map before = mappings->known;
    mappings->known = (struct hash_map){0};
    struct pevkit_record record = record_about(describer, PERF_RECORD_MMAP2, thread, now);
    for (const struct pevkit_mapping *mapping = &record.mapping;
         maps_reader_next(&reader, &record.mapping);) {
        if (!(mapping->protection & PROT_EXEC))
            continue;
        const uint64_t identity[] = {mapping->start, mapping->length, mapping->file_offset,
                                     mapping->inode, mapping->device_minor};
        uint64_t key = hash_bytes(identity, sizeof identity);
        TRY(hash_map_put(&mappings->known, key, 1));
        if (!hash_map_find(&before, key))
            TRY(record_queue_add(describer->queue, &record, 1));
    }
    mappings->is_current = true;
    mappings->next_reading_ns =
        now + IDLE_PER_READING * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start);
    return NULL;
}
