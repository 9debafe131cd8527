/* Uprobes defined as tracepoints, which the whole machine can see until they are removed. */
#pragma once

#include "base/error.h"

/* Gives "SYSTEM:NAME", for free(). Also removes what killed processes of ours left behind. */
MUST_USE struct pevkit_error *uprobe_events_define(int tracefs, const char *path, uint64_t offset,
                                                   bool on_return, char **name);

/* The kernel keeps a definition that is still open. */
void uprobe_events_remove(const char *name);
