/* What the files that make up an annotation share. */
#pragma once

#include "profile/model.h"
#include <pevkit/annotate.h>

struct annotated_line {
    const char *file;
    uint64_t line;
    struct tally tally;
    const char *text; /* NULL if the source cannot be had */
};

struct annotated_instruction {
    uint64_t address;
    struct tally tally;
    const char *text; /* NULL if the code cannot be had */
    const char *file; /* with the line, its place in the annotated function; or NULL */
    uint32_t line;
    const char *inlined; /* the innermost function, if it is another */
};

/* A symbol with samples of the function: the function, a part of it, or one that inlines it. */
struct annotated_body {
    struct module *module;
    uint64_t offset;
    uint64_t size;
    const char *name;
    struct tally tally;
    VECTOR(struct annotated_instruction) instructions;
};

struct pevkit_annotation {
    struct pevkit_annotation_options options;
    struct sample_settings settings;
    struct replay replay;
    struct pevkit_notices notices;
    struct string_table strings;
    const char *function;
    const char *event;
    struct tally all; /* of the event, in any function */
    struct tally own;
    VECTOR(struct tally) by_site;
    INTERNED(struct annotated_line) lines;  /* by file and line */
    INTERNED(struct annotated_body) bodies; /* heaviest first */
};

/* The frame of a location that is the annotated function's, or NULL; and the innermost. */
MUST_USE struct pevkit_error *annotation_find_frame(struct pevkit_annotation *annotation,
                                                    struct location location,
                                                    const struct source_frame **own,
                                                    const struct source_frame **innermost);

MUST_USE struct pevkit_error *annotation_disassemble(struct pevkit_annotation *annotation,
                                                     struct annotated_body *body);

/* Gives the lines their text, and adds the unsampled lines around them. */
MUST_USE struct pevkit_error *annotation_read_sources(struct pevkit_annotation *annotation);
