/* Faults on guarded pages. */
#pragma once

#include "guard/state.h"

/* At a SIGSEGV stop. If the guard caused it, this completes the instruction and returns true. */
bool fault_handle(struct guarded_thread *thread);
