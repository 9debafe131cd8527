/* The letters after an event or a group, as in cycles:upp. */
#pragma once

#include "event/parser.h"
#include "event/scanner.h"

/* Whether the text starts with a word of nothing but modifiers. */
bool modifiers_come_next(const char *text);

/* A group's letters add to those of its members. */
MUST_USE struct pevkit_error *modifiers_apply(const struct scanner *scanner, struct word letters,
                                              struct event_spec *spec);
