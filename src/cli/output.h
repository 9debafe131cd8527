/* Where a command's result goes. */
#pragma once

#include "base/error.h"
#include "cli/options.h"

/* What RESULT_OPTIONS store, for the commands whose result is text or JSON. */
extern struct result_choice {
    int is_json;
    const char *path; /* or NULL */
} result_choice;

#define RESULT_OPTIONS                                                                             \
    OPTION(0, "format", "text|json", store_choice, &result_choice.is_json,                         \
           "how to print the result"),                                                             \
        OPTION('o', "output", "FILE", store_text, &result_choice.path, "write the result to FILE")

struct output {
    FILE *stream;
    const char *path; /* NULL for a standard stream */
};

/* Opens `path`; "-" is stdout, and NULL is `standard` (stderr beside a measured command). */
MUST_USE struct pevkit_error *output_open(struct output *output, const char *path, FILE *standard);

/* Reports any write that failed. */
MUST_USE struct pevkit_error *output_finish(struct output *output);

void output_deinit(struct output *output);
DEFINE_AUTO_VALUE(output)

/* Whether colour and progress bars belong on this stream. */
bool output_is_decorated(FILE *stream);

/* Prints a paragraph from column `indent`, where the stream must be, and ends the line. */
void output_print_wrapped(FILE *out, const char *text, size_t length, int indent);

/* The same for several lines, which may quote names that other people chose. */
void output_print_paragraphs(FILE *out, const char *text, int indent);
