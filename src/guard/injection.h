/* Makes a stopped thread run system calls for us, and then puts it back as it was. */
#pragma once

#include "guard/state.h"

struct injection {
    struct guarded_thread *thread;
    machine_registers registers; /* that it will go on with */
    uint64_t mask;               /* likewise */
    int signal;                  /* of the current stop, to be put back in the thread's queue */
    bool is_at_entry;
    bool owes_group_stop;
    struct buffer vectors;
};

void injection_deinit(struct injection *injection);
DEFINE_AUTO_VALUE(injection)

MUST_USE bool injection_begin(struct injection *injection, struct guarded_thread *thread);
MUST_USE bool injection_call(struct injection *injection, struct system_call call, int64_t *result);

/* As injection_call(), for one that must succeed. */
MUST_USE bool injection_require(struct injection *injection, struct system_call call,
                                int64_t *result);

/* Runs the program's own code, from and into `registers`, until it raises a signal. */
MUST_USE bool injection_run(struct injection *injection, enum tracee_pace pace);

MUST_USE bool injection_end(struct injection *injection);

/* Finds or maps scratch memory, the thread's until scratch_release(). 0 if there is no room. */
MUST_USE bool scratch_take(struct guarded_thread *thread, struct injection *injection_or_null,
                           uint64_t size, uint64_t *address);
void scratch_release(struct guarded_thread *thread);
