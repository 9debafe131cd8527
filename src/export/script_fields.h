/* The fields that a user asked a script for. All zeros is the usual ones. */
#pragma once

#include "export/script.h"

struct field_choice {
    unsigned added;
    unsigned removed;
    bool replaces_usual;
};

MUST_USE struct pevkit_error *field_choice_parse(struct field_choice *choice, const char *text);

/* The fields of one event. Asking for one that its samples lack is an error. */
MUST_USE struct pevkit_error *field_choice_apply(const struct field_choice *choice,
                                                 const struct pevkit_event_info *event,
                                                 unsigned usual, unsigned *fields);
