/*
 * Sees each open's result. The filter shows a call only on its way in, so the thread is then traced
 * until the call returns, and at no other time: programs stay free to use ptrace themselves. To
 * find probes, a process's threads are traced for as long as it has an event that might be one.
 */
#pragma once

#include "audit/keeper.h"
#include "audit/open_log.h"

struct follower_job {
    struct pevkit_session *session; /* started */
    const struct keeper *keeper;
    struct open_log *log;
    bool finds_probes;
};

/* Follows until the session ends, and leaves nothing traced. */
MUST_USE struct pevkit_error *follower_run(const struct follower_job *job, bool collects_orphans);
