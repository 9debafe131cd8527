/* What the parts of the pprof export share. Field numbers are those of pprof's profile.proto. */
#pragma once

#include "export/pprof_wire.h"
#include "export/view.h"

struct pprof_strings {
    struct string_table table;
    struct buffer escaped;
};

/* The text's place in the string table, as valid UTF-8. NULL is "". */
MUST_USE struct pevkit_error *pprof_string(struct pprof_strings *strings, const char *text,
                                           uint32_t *index);

/* The encoded labels of each thread's samples. */
struct pprof_labels {
    struct buffer bytes;
    VECTOR(size_t) starts; /* by thread, and one more for the end */
};

MUST_USE struct pevkit_error *pprof_labels_build(struct pprof_labels *labels,
                                                 const struct view *view,
                                                 struct pprof_strings *strings);

/* Checks the options' own labels. */
MUST_USE struct pevkit_error *pprof_labels_check(const struct pevkit_view_options *options);
