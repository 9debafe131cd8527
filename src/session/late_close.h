/* The kernel takes tens of milliseconds over the last descriptor of each tracepoint. */
#pragma once

#include <pevkit/event_list.h>

/*
 * Destroys the list, and leaves that wait to a detached process which holds nothing else open and
 * then exits. If there can be no such process, the caller waits.
 */
void event_list_destroy_without_waiting(struct pevkit_event_list *list);
