/*
 * How an unwound stack is kept in an ordinary call chain, in a form that perf also reads.
 *
 * The address after a context marker is an exact PC and the others are return addresses, so the
 * frame that a signal interrupted gets a PERF_CONTEXT_USER of its own. The chain ends with that
 * marker once if the stack was cut, and twice if it reached its root. The kernel's own chains never
 * end with it.
 */
#pragma once

enum {
    CALLCHAIN_CUT_MARKERS = 1,
    CALLCHAIN_WHOLE_MARKERS = 2
};
