#include "session/inheritance_probe.h"

#include "base/cursor.h"
#include "base/hash_map.h"
#include "session/placement.h"
#include "session/ring_set.h"

enum {
    PROBE_RING_BYTES = 512 << 10,
    LONGEST_MARKER_RECORD = 64
};

struct inheritance_probe {
    struct ring_set rings;
    VECTOR(int) markers;
    struct hash_map levels_by_tid;
    bool unreliable;
    struct ring_scratch scratch;
};

DEFINE_AUTO_POINTER(inheritance_probe)

struct pevkit_error *inheritance_probe_create(const struct cpu_list *cpus,
                                              struct inheritance_probe **probe)
{
    AUTO(inheritance_probe) struct inheritance_probe *created = calloc(1, sizeof *created);
    TRY_ALLOC(created);
    vector_for_each(cpu, &cpus->list)
        TRY(ring_set_add(&created->rings, *cpu, PROBE_RING_BYTES, PROBE_RING_BYTES));
    *probe = TAKE(created);
    return NULL;
}

void inheritance_probe_destroy(struct inheritance_probe *probe)
{
    if (!probe)
        return;
    vector_for_each(fd, &probe->markers)
        close(*fd);
    vector_deinit(&probe->markers);
    ring_set_deinit(&probe->rings);
    hash_map_deinit(&probe->levels_by_tid);
    free(probe);
}

static struct pevkit_error *open_markers(struct inheritance_probe *probe, pid_t tid,
                                         enum inheritance level)
{
    AUTO(pevkit_notices) struct pevkit_notices unused = {0};
    struct event_spec spec = placement_dummy_spec();
    ring_set_use_clock(&spec.attr);
    spec.attr.inherit = spec.attr.context_switch = spec.attr.sample_id_all = 1;
    /* The later marker's records are told apart by having one more field. */
    spec.attr.sample_type = PERF_SAMPLE_TID | (level == INHERITED_ALL ? PERF_SAMPLE_CPU : 0);
    vector_for_each(ring, &probe->rings.list) {
        TRY(vector_reserve(&probe->markers, probe->markers.count + 1));
        int fd;
        TRY(event_open(&spec, &(struct event_place){tid, ring->cpu, -1, 0}, &unused, &fd));
        probe->markers.items[probe->markers.count++] = fd;
        TRY(cpu_ring_connect(ring, fd));
    }
    return NULL;
}

void inheritance_probe_mark(struct inheritance_probe *probe, pid_t tid, enum inheritance level)
{
    AUTO(pevkit_error) struct pevkit_error *error = open_markers(probe, tid, level);
    probe->unreliable |= error && pevkit_error_errno(error) != ESRCH;
}

static void note_switch(struct inheritance_probe *probe, const struct perf_event_header *record)
{
    struct cursor fields = cursor_over(record + 1, record->size - sizeof *record);
    cursor_u32(&fields);
    pid_t tid = (pid_t)cursor_u32(&fields);
    enum inheritance level = fields.remaining ? INHERITED_ALL : INHERITED_SOME;
    if (level > inheritance_probe_result(probe, tid))
        probe->unreliable |=
            error_discard(hash_map_put(&probe->levels_by_tid, (uint32_t)tid, level));
}

void inheritance_probe_update(struct inheritance_probe *probe)
{
    vector_for_each(cpu_ring, &probe->rings.list) {
        struct ring *ring = &cpu_ring->ring;
        probe->unreliable |= ring_begin(ring) > ring->size - LONGEST_MARKER_RECORD;
        for (const struct perf_event_header *record; (record = ring_peek(ring, &probe->scratch));
             ring_advance(ring, record)) {
            if (record->type == PERF_RECORD_SWITCH)
                note_switch(probe, record);
            probe->unreliable |= record->type == PERF_RECORD_LOST;
        }
        ring_end(ring);
    }
}

enum inheritance inheritance_probe_result(const struct inheritance_probe *probe, pid_t tid)
{
    const struct hash_entry *entry = hash_map_find(&probe->levels_by_tid, (uint32_t)tid);
    return entry ? (enum inheritance)entry->value : INHERITED_NONE;
}

bool inheritance_probe_is_reliable(const struct inheritance_probe *probe)
{
    return !probe->unreliable;
}
