/*
 * Sees each open's result. The filter shows a call only on its way in, so the thread is then made
 * to repeat it, stopping at its system calls until it returns. To find probes, a process's threads
 * stop at their calls for as long as it has an event that might be one.
 *
 * A signal can withdraw a held call before we hear of it, and only a tracer can keep that from the
 * program. So where that works, threads stay seized from their birth, until a debugger wants them.
 * Any other thread is traced only while it stops at its calls.
 */
#pragma once

#include "audit/keeper.h"
#include "audit/open_log.h"

struct follower_job {
    struct pevkit_session *session;
    const struct keeper *keeper;
    struct open_log *log;
    bool finds_probes;
    bool may_trace_exec; /* without costing a setuid program its privilege */
};

/* Starts the session, follows until it ends, and leaves nothing traced. */
MUST_USE struct pevkit_error *follower_run(const struct follower_job *job, bool collects_orphans);
