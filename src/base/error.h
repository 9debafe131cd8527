/* Making and passing on error objects. A function that can fail returns one, or NULL. */
#pragma once

#include "base/attributes.h"
#include "base/cleanup.h"
#include <pevkit/error.h>

/* Returns the call's error, if it has one, from the enclosing function. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct pevkit_error *tried_ = (call);                                                      \
        if (UNLIKELY(tried_))                                                                      \
            return tried_;                                                                         \
    } while (0)

/* Returns an error from the enclosing function if an allocation gave NULL. */
#define TRY_ALLOC(allocation)                                                                      \
    do {                                                                                           \
        if (UNLIKELY(!(allocation)))                                                               \
            return error_no_memory();                                                              \
    } while (0)

#define RETURNS_ERROR MUST_USE __attribute__((cold, returns_nonnull))

/* A message starts in lower case and has no full stop: "cannot watch 'x': no such name". */
RETURNS_ERROR PRINTF_LIKE(2) struct pevkit_error *error_new(enum pevkit_error_kind kind,
                                                            const char *format, ...);

/* As error_new, for a failed call: ": " and the text of errnum are appended. */
RETURNS_ERROR PRINTF_LIKE(2) struct pevkit_error *error_system(int errnum, const char *format, ...);

RETURNS_ERROR struct pevkit_error *error_no_memory(void);

/* The next three change an error and return it. A remedy is whole sentences. */
RETURNS_ERROR PRINTF_LIKE(2) struct pevkit_error *error_with_remedy(struct pevkit_error *error,
                                                                    const char *format, ...);
RETURNS_ERROR struct pevkit_error *error_with_errno(struct pevkit_error *error, int errnum);
/* Puts "CONTEXT: " before the message. */
RETURNS_ERROR PRINTF_LIKE(2) struct pevkit_error *error_with_context(struct pevkit_error *error,
                                                                     const char *format, ...);

/* Says whether there was an error, and destroys it: for failures whose cause nobody needs. */
bool error_discard(struct pevkit_error *error);

DEFINE_AUTO_POINTER(pevkit_error)
