/* A position in a list of event names, and errors that point at one. */
#pragma once

#include "kernel/directory.h"

struct scanner {
    const char *text;
    const char *position;
    struct arena words;
    struct name_list cores; /* the core PMUs, once `knows_cores` */
    bool knows_cores;
    int tracefs; /* its root once a tracepoint has needed it, else -1 */
};

static inline struct scanner scanner_over(const char *text)
{
    return (struct scanner){.text = text, .position = text, .tracefs = -1};
}

void scanner_deinit(struct scanner *scanner);
DEFINE_AUTO_VALUE(scanner)

/* A piece of the text: a copy that lasts as long as the scanner, and where it was. */
struct word {
    const char *text;
    const char *start;
};

void scanner_skip_spaces(struct scanner *scanner);

/* Steps over `expected` if it comes next. */
bool scanner_accept(struct scanner *scanner, const char *expected);

/* The length of the text up to white space or one of `stops`. */
size_t scanner_span(const char *text, const char *stops);

/* Takes that span, which may be empty, or else a string in quotes. */
MUST_USE struct pevkit_error *scanner_word(struct scanner *scanner, const char *stops,
                                           struct word *word);

/* Puts the text, and a caret under `place`, before the error's remedy. */
RETURNS_ERROR struct pevkit_error *scanner_point(const struct scanner *scanner, const char *place,
                                                 struct pevkit_error *error);

#define scanner_syntax_error(scanner, place, ...)                                                  \
    scanner_point((scanner), (place), error_new(PEVKIT_ERROR_USAGE, __VA_ARGS__))

/* Finds the nearest of the names that it is offered. Set `typed`, and the rest to zero. */
struct suggestion {
    const char *typed;
    size_t distance;
    char nearest[256];
};

void suggestion_offer(struct suggestion *suggestion, const char *name);

/* As scanner_point, with the nearest name as the remedy, or `otherwise` if none was near. */
RETURNS_ERROR struct pevkit_error *scanner_suggest(const struct scanner *scanner, const char *place,
                                                   const struct suggestion *suggestion,
                                                   const char *otherwise,
                                                   struct pevkit_error *error);
