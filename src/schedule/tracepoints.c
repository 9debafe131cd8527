#include "schedule/tracepoints.h"

#include "base/cursor.h"
#include "base/text.h"

/* Every tracepoint starts with a type, flags, a preemption count and the current task. */
enum {
    FLAGS_OFFSET = 2,
    CURRENT_OFFSET = 4,
    COMMON_SIZE = 8,
    FLAG_HARD_INTERRUPT = 0x08,
    FLAG_SOFT_INTERRUPT = 0x10,
};

struct field {
    uint32_t offset, size;
};

/* Reads "field:TYPE NAME;\toffset:N;\tsize:N;". The size is 0 if there is no such field. */
static struct field find_field(const char *format, const char *name)
{
    char lead[64];
    snprintf(lead, sizeof lead, " %s;\toffset:", name);
    const char *found = strstr(format, lead);
    if (!found)
        return (struct field){0};
    char *rest;
    unsigned long offset = strtoul(found + strlen(lead), &rest, 10);
    if (offset > UINT16_MAX || !text_starts_with(rest, ";\tsize:"))
        return (struct field){0};
    return (struct field){(uint32_t)offset, (uint16_t)strtoul(rest + strlen(";\tsize:"), NULL, 10)};
}

/* Returns the offset, or 0 if the field is missing or has another size. */
static uint32_t use_field(struct tracepoint_layout *layout, const char *format, const char *name,
                          uint32_t size)
{
    struct field field = find_field(format, name);
    if (field.size != size)
        return 0;
    layout->size = MAXIMUM(layout->size, field.offset + size);
    return field.offset;
}

static struct task_fields use_task(struct tracepoint_layout *layout, const char *format,
                                   const char *id, const char *name)
{
    return (struct task_fields){use_field(layout, format, id, sizeof(uint32_t)),
                                use_field(layout, format, name, TASK_NAME_SIZE)};
}

/* The bits differ among kernels, but each prints them as { 0x02, "D" }. */
static uint64_t find_state_bits(const char *format, const char *letters)
{
    uint64_t bits = 0;
    for (; *letters; letters++) {
        const char *letter = strstr(format, (char[]){' ', '"', *letters, '"', '\0'});
        const char *brace = letter ? memrchr(format, '{', (size_t)(letter - format)) : NULL;
        if (brace)
            bits |= strtoull(brace + 1, NULL, 0);
    }
    return bits;
}

static bool describe_switch(struct tracepoint_layout *layout, const char *format)
{
    layout->task = use_task(layout, format, "prev_pid", "prev_comm[16]");
    layout->next = use_task(layout, format, "next_pid", "next_comm[16]");
    layout->state_size = find_field(format, "prev_state").size == 4 ? 4 : 8;
    layout->state = use_field(layout, format, "prev_state", layout->state_size);
    layout->sleep_bits[SLEEP_INTERRUPTIBLE] = find_state_bits(format, "S");
    layout->sleep_bits[SLEEP_UNINTERRUPTIBLE] = find_state_bits(format, "D");
    layout->sleep_bits[SLEEP_STOPPED] = find_state_bits(format, "Tt");
    layout->sleep_bits[SLEEP_IDLE] = find_state_bits(format, "IPN");
    layout->exit_bits = find_state_bits(format, "XZx");
    return layout->task.id && layout->next.id && layout->state &&
           layout->sleep_bits[SLEEP_INTERRUPTIBLE];
}

static bool describe(struct tracepoint_layout *layout, const char *format)
{
    if (layout->kind == TRACEPOINT_SWITCH)
        return describe_switch(layout, format);
    layout->task = use_task(layout, format, "pid", "comm[16]");
    layout->cpu = use_field(layout, format, "orig_cpu", sizeof(uint32_t));
    return layout->task.id && (layout->cpu || layout->kind != TRACEPOINT_MIGRATE);
}

struct tracepoint_layout tracepoint_layout_of(const struct pevkit_event_info *event)
{
    static const char *const first_lines[] = {
        [TRACEPOINT_SWITCH] = "name: sched_switch\n",
        [TRACEPOINT_WAKING] = "name: sched_waking\n",
        [TRACEPOINT_WAKEUP] = "name: sched_wakeup\n",
        [TRACEPOINT_WAKEUP_NEW] = "name: sched_wakeup_new\n",
        [TRACEPOINT_MIGRATE] = "name: sched_migrate_task\n",
    };
    const uint64_t needed = PERF_SAMPLE_RAW | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    const char *format = event->tracepoint_format;
    if (!format || (event->attr->sample_type & needed) != needed)
        return (struct tracepoint_layout){0};
    for (enum tracepoint_kind kind = TRACEPOINT_SWITCH; kind < COUNT_OF(first_lines); kind++) {
        struct tracepoint_layout layout = {.kind = kind, .size = COMMON_SIZE};
        if (text_starts_with(format, first_lines[kind]) && describe(&layout, format))
            return layout;
    }
    return (struct tracepoint_layout){0};
}

static uint32_t u32_at(const char *raw, uint32_t offset)
{
    struct cursor field = cursor_over(raw + offset, sizeof(uint32_t));
    return cursor_u32(&field);
}

static struct traced_task task_at(const char *raw, struct task_fields fields)
{
    return (struct traced_task){u32_at(raw, fields.id), fields.name ? raw + fields.name : NULL};
}

static void decode_state(const struct tracepoint_layout *layout, const char *raw,
                         struct tracepoint *decoded)
{
    struct cursor field = cursor_over(raw + layout->state, layout->state_size);
    uint64_t bits = layout->state_size == 4 ? cursor_u32(&field) : cursor_u64(&field);
    decoded->sleep = SLEEP_KIND_COUNT - 1;
    while (decoded->sleep != SLEEP_UNKNOWN && !(bits & layout->sleep_bits[decoded->sleep]))
        decoded->sleep--;
    decoded->state = bits & layout->exit_bits          ? SCHEDULE_ABSENT
                     : decoded->sleep != SLEEP_UNKNOWN ? SCHEDULE_BLOCKED
                                                       : SCHEDULE_RUNNABLE;
}

bool tracepoint_decode(const struct tracepoint_layout *layout, const struct pevkit_sample *sample,
                       struct tracepoint *decoded)
{
    if (sample->raw_size < layout->size)
        return false;
    const char *raw = sample->raw;
    decoded->current_id = u32_at(raw, CURRENT_OFFSET);
    decoded->context = raw[FLAGS_OFFSET] & FLAG_HARD_INTERRUPT   ? WAKE_INTERRUPT
                       : raw[FLAGS_OFFSET] & FLAG_SOFT_INTERRUPT ? WAKE_SOFT_INTERRUPT
                                                                 : WAKE_THREAD;
    decoded->task = task_at(raw, layout->task);
    decoded->cpu = u32_at(raw, layout->cpu);
    if (layout->kind == TRACEPOINT_SWITCH) {
        decoded->next = task_at(raw, layout->next);
        decode_state(layout, raw, decoded);
    }
    return true;
}
