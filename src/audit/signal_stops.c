#include "audit/signal_stops.h"

#include "kernel/open_filter.h"
#include "kernel/tracee.h"

enum {
    MOST_STALLS = 1000
};

void signal_history_forget(struct signal_history *history, pid_t tid)
{
    hash_map_remove(&history->places, (uint64_t)tid);
    hash_map_remove(&history->stalls, (uint64_t)tid);
}

void signal_history_deinit(struct signal_history *history)
{
    hash_map_deinit(&history->places);
    hash_map_deinit(&history->stalls);
}

void resume_interrupted_wait(pid_t tid)
{
    tracee_replace_failure(tid, EINTR, TRACEE_RESTART_UNLESS_HANDLED);
}

static struct pevkit_error *count_stall(struct signal_history *history, pid_t tid, bool *is_starved)
{
    machine_registers registers = {0};
    if (!tracee_get_registers(tid, &registers))
        return NULL;
    struct hash_entry *place;
    struct hash_entry *stalls;
    TRY(hash_map_entry(&history->places, (uint64_t)tid, &place));
    TRY(hash_map_entry(&history->stalls, (uint64_t)tid, &stalls));
    uint64_t here = hash_bytes(&registers, sizeof registers);
    if (place->value == here)
        stalls->value++;
    else if (stalls->value)
        stalls->value--;
    place->value = here;
    *is_starved = stalls->value == MOST_STALLS;
    if (*is_starved)
        signal_history_forget(history, tid);
    return NULL;
}

struct pevkit_error *signal_stop_handle(struct signal_history *history, pid_t tid, bool *is_starved)
{
    *is_starved = false;
    uint64_t number;
    if (!tracee_left_call(tid, &number))
        return count_stall(history, tid, is_starved);
    /* Alone, a call that the filter holds would not have waited, so no handler may make it fail. */
    struct __ptrace_syscall_info call;
    if (tracee_syscall_details(tid, &call) && system_call_is_held(call.arch, number))
        tracee_replace_failure(tid, TRACEE_RESTART_IF_ASKED, TRACEE_RESTART_ALWAYS);
    else
        resume_interrupted_wait(tid);
    return NULL;
}
