#include "watch/hardware.h"

#include "base/text.h"
#include "event/open.h"
#include "kernel/perf_call.h"

enum {
    WORD = 8,
    LONGEST_TRIED = 512
};

#ifdef __x86_64__
#define CODE_SLOT_LENGTH 8
#else
#define CODE_SLOT_LENGTH 4
#endif

struct event_spec slot_spec(const struct slot *slot)
{
    return (struct event_spec){
        .name = "a debug register",
        .attr = {.size = sizeof(struct perf_event_attr),
                 .type = PERF_TYPE_BREAKPOINT,
                 .bp_type = slot->access, /* the values are HW_BREAKPOINT_* */
                 .bp_addr = slot->address,
                 .bp_len = slot->length,
                 .disabled = 1,
                 .exclude_kernel = 1,
                 .exclude_hv = 1},
    };
}

/* Nothing need be mapped there. */
static struct slot trial_slot(uint64_t offset, uint64_t length, enum pevkit_access access)
{
    return (struct slot){(UINT64_C(1) << 20) + offset, length, access, false};
}

static int open_trial(struct slot slot)
{
    struct event_spec spec = slot_spec(&slot);
    return perf_call_open(&spec.attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool accepts(struct slot slot)
{
    AUTO_CLOSE int fd = open_trial(slot);
    return fd >= 0;
}

bool slot_may_watch_kernel(void)
{
    struct slot slot = trial_slot(0, WORD, PEVKIT_ACCESS_WRITE);
    struct event_spec spec = slot_spec(&slot);
    spec.attr.exclude_kernel = 0;
    AUTO_CLOSE int fd = perf_call_open(&spec.attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0;
}

/* `*other_fits` says whether the other slot can be had while all of these are held. */
static unsigned count_slots(struct slot slot, struct slot other, bool *other_fits)
{
    int fds[MOST_SLOTS];
    unsigned count = 0;
    while (count < MOST_SLOTS && (fds[count] = open_trial(slot)) >= 0)
        count++;
    *other_fits = accepts(other);
    for (unsigned i = 0; i < count; i++)
        close(fds[i]);
    return count;
}

struct pevkit_error *pevkit_watch_discover(struct pevkit_watch_hardware *hardware)
{
    struct slot data = trial_slot(0, WORD, PEVKIT_ACCESS_WRITE);
    struct slot code = trial_slot(0, CODE_SLOT_LENGTH, PEVKIT_ACCESS_EXECUTE);
    bool code_fits;
    *hardware = (struct pevkit_watch_hardware){.longest_range = WORD};
    hardware->data_slots = count_slots(data, code, &code_fits);
    if (!hardware->data_slots) {
        struct event_spec spec = slot_spec(&data);
        AUTO(pevkit_notices) struct pevkit_notices unused = {0};
        AUTO_CLOSE int fd = -1;
        TRY(event_open(&spec, &(struct event_place){0, -1, -1, 0}, &unused, &fd));
        hardware->data_slots = count_slots(data, code, &code_fits) + 1;
    }
    hardware->code_slots = count_slots(code, data, &(bool){false});
    hardware->slots_are_shared = hardware->code_slots && !code_fits;
    hardware->read_only = accepts(trial_slot(0, WORD, PEVKIT_ACCESS_READ));
    hardware->any_bytes = accepts(trial_slot(1, 3, PEVKIT_ACCESS_WRITE));
    while (hardware->longest_range < LONGEST_TRIED &&
           accepts(trial_slot(0, 2 * hardware->longest_range, PEVKIT_ACCESS_WRITE)))
        hardware->longest_range *= 2;
    return NULL;
}

static uint64_t first_length(const struct pevkit_watch_hardware *hardware, uint64_t address,
                             uint64_t remaining)
{
    uint64_t length = hardware->longest_range;
    if (hardware->any_bytes)
        return MINIMUM(remaining, length - address % length);
    while (length > remaining || address % length)
        length /= 2;
    return length;
}

bool slot_plan_make(struct slot_plan *plan, const struct pevkit_watch_hardware *hardware,
                    const struct watched_range *range)
{
    *plan = (struct slot_plan){0};
    if (range->access == PEVKIT_ACCESS_EXECUTE) {
        plan->slots[plan->count++] =
            (struct slot){range->address, CODE_SLOT_LENGTH, range->access, false};
        return hardware->code_slots > 0;
    }
    plan->builds_reads = range->access == PEVKIT_ACCESS_READ && !hardware->read_only;
    for (uint64_t done = 0, length; done < range->size; done += length) {
        uint64_t address = range->address + done;
        length = first_length(hardware, address, range->size - done);
        if (plan->count + 1 + plan->builds_reads > hardware->data_slots)
            return false;
        plan->slots[plan->count++] = (struct slot){
            address, length, plan->builds_reads ? PEVKIT_ACCESS_READ_WRITE : range->access, false};
        if (plan->builds_reads)
            plan->slots[plan->count++] = (struct slot){address, length, PEVKIT_ACCESS_WRITE, true};
    }
    return true;
}

struct pevkit_error *slot_plan_describe(const struct slot_plan *plan,
                                        struct watched_process *process,
                                        const struct watched_range *range, bool sees_kernel)
{
    char method[32];
    snprintf(method, sizeof method, "%zu debug register%s", plan->count,
             plan->count == 1 ? "" : "s");
    const char *why = plan->builds_reads ? "since this CPU cannot watch reads alone"
                      : plan->count > 1  ? "since one cannot cover it"
                                         : NULL;
    return source_describe(process, range, method, why, sees_kernel);
}

bool slot_plan_saw_write(const struct slot_plan *plan, uint32_t fired)
{
    for (size_t i = 0; i < plan->count; i++)
        if (fired >> i & 1 && plan->slots[i].marks_writes)
            return true;
    return false;
}

void loss_add(struct loss *loss, const struct slot_plan *plan, const struct slot_count *counts)
{
    uint64_t floor = 0;
    for (size_t i = 0; i < plan->count; i++) {
        uint64_t lost = counts[i].counted - MINIMUM(counts[i].seen, counts[i].counted);
        loss->samples += lost;
        if (plan->slots[i].marks_writes) {
            loss->wrong_at_most += lost;
            continue;
        }
        loss->missed_at_most += lost;
        uint64_t writes = plan->builds_reads ? counts[i + 1].counted : 0;
        floor = MAXIMUM(floor, counts[i].counted - MINIMUM(writes, counts[i].counted));
    }
    loss->floor += floor;
}
