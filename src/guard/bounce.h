/*
 * Lets a system call use guarded memory while the pages stay closed, however long it blocks: the
 * kernel is given copies, and what it wrote to them is copied back.
 */
#pragma once

#include "guard/call_rules.h"
#include "guard/state.h"

/* At the call's entry. False if it needs copies and cannot have them. */
MUST_USE bool bounce_begin(struct guarded_thread *thread, const struct call_rule *rule);

/* At its exit, or at that of its continuation by restart_syscall. */
void bounce_end(struct guarded_thread *thread, int64_t result);

/* Gives the thread back its own arguments, before it is let go. */
void bounce_cancel(struct guarded_thread *thread);

void bounce_forget(struct guarded_thread *thread);
