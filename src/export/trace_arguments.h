/* Checks a tracepoint's print line before libtraceevent, which crashes on a bad one, sees it. */
#pragma once

#include <traceevent/event-parse.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/*
 * Whether the line is well formed, names only the event's fields, and does without division,
 * indexing, deep nesting and the helpers that read memory.
 */
bool trace_arguments_are_plain(const char *line, const struct tep_event *event);
