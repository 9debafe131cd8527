/* One function's samples, by source line and by instruction. */
#pragma once

#include <pevkit/profile.h>
#include <stdio.h>

struct pevkit_annotation;

struct pevkit_annotation_options {
    size_t size;
    const struct pevkit_sample_options *samples;
    const char *function;      /* as reports show it, or mangled; NULL for the hottest */
    const char *event;         /* NULL for the one with the most samples in the function */
    const char *source_folder; /* where to look for source files that have moved */
    bool json;
    bool whole; /* every instruction, not only those near samples */
    bool color;
};

/*
 * Reads a recording and finds the samples taken in a function. For one that was inlined, those are
 * its instructions inside each function that holds it.
 */
PEVKIT_API struct pevkit_error *
pevkit_annotation_create(const char *path, const struct pevkit_annotation_options *options,
                         struct pevkit_annotation **annotation);

/* Frees an annotation. */
PEVKIT_API void pevkit_annotation_destroy(struct pevkit_annotation *annotation);

/* Writes the lines and the instructions, each with its share of the function's samples. */
PEVKIT_API struct pevkit_error *pevkit_annotation_write(struct pevkit_annotation *annotation,
                                                        FILE *out);

/* Returns what an annotation lacks, such as the source or the code. */
PEVKIT_API const struct pevkit_notices *
pevkit_annotation_notices(const struct pevkit_annotation *annotation);
