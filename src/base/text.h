/* Formatting, and printing names that other people chose. */
#pragma once

#include "base/buffer.h"
#include <stdarg.h>

/* A new string for free(), or NULL when memory runs out. */
MUST_USE PRINTF_LIKE(1) char *text_format(const char *format, ...);

/* text_format() on the enclosing function's own variable arguments. */
#define TEXT_FORMAT_ARGUMENTS(format)                                                              \
    ({                                                                                             \
        va_list arguments_;                                                                        \
        va_start(arguments_, format);                                                              \
        char *formatted_;                                                                          \
        if (vasprintf(&formatted_, format, arguments_) < 0)                                        \
            formatted_ = NULL;                                                                     \
        va_end(arguments_);                                                                        \
        formatted_;                                                                                \
    })

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

/* The length of the UTF-8 character at `text`, or 0 if it is malformed or NUL. */
size_t text_character_length(const char *text);

/*
 * Every name that reaches a terminal or a line-based format goes through one of these. Control
 * characters, direction overrides and malformed UTF-8 become \xNN.
 */
void text_append_escaped(struct buffer *buffer, const char *text);
void text_print(FILE *out, const char *text);

/* The same for a JSON document, with \uNNNN. Takes it, and gives one for free() or NULL. */
char *text_escape_json(char *json);

/*
 * Fills the buffer with the escaped text. If that is longer than `width`, ".." replaces template
 * arguments, since a C++ function's own name comes after them. It may still be too long.
 */
void text_set_shortened(struct buffer *buffer, const char *text, size_t width);

/* Prints that, cut to `width` and ended with ".." if need be. Gives the characters printed. */
size_t text_print_within(FILE *out, const char *text, size_t width);

/* The same, padded on the right to exactly `width`. */
void text_print_column(FILE *out, const char *text, size_t width);

/* Short text returned by value, for use inside one printf call. */
struct short_text {
    char text[32];
};

struct short_text text_of_count(uint64_t count);          /* 1,234,567 */
struct short_text text_of_bytes(uint64_t bytes);          /* 1.2 MB, in powers of 1024 */
struct short_text text_of_address(uint64_t address);      /* 0x1f00 */
struct short_text text_of_duration(uint64_t nanoseconds); /* 12.3 ms */

/* The edit distance, ignoring case, for suggesting the nearest name; SIZE_MAX for long text. */
size_t text_distance(const char *a, const char *b);
