/* The limit on open files, which an event for each thread and CPU soon reaches. */
#pragma once

#include "base/error.h"

/* Raises the soft limit to the hard one, and says whether that changed it. */
bool descriptor_limit_raise(void);

/* Undoes that, before an exec. Safe after a fork. */
void descriptor_limit_restore(void);

/* Fails unless a few more files can be opened, as every binary must be for its stacks and names. */
MUST_USE struct pevkit_error *descriptor_limit_check_room(void);
