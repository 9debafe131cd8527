/* PAPI's return codes, and the cause that PAPI_perror() gives beside the last one. */
#pragma once

#include "base/error.h"
#include <papi.h>

/* Returns the call's code from the enclosing function unless it is PAPI_OK. */
#define CHECK(call)                                                                                \
    do {                                                                                           \
        int checked_ = (call);                                                                     \
        if (UNLIKELY(checked_ != PAPI_OK))                                                         \
            return checked_;                                                                       \
    } while (0)

#define REQUIRE(condition, code)                                                                   \
    do {                                                                                           \
        if (UNLIKELY(!(condition)))                                                                \
            return status_fail(code);                                                              \
    } while (0)

extern PAPI_debug_option_t debug_setting;

/* These note a failure, apply the debug setting, and return the code. The last two take `error`. */
__attribute__((cold)) int status_fail(int code);
__attribute__((cold)) int status_fail_because(int code, struct pevkit_error *error);
__attribute__((cold)) int status_of_error(struct pevkit_error *error);

static inline int status_of(struct pevkit_error *error)
{
    return LIKELY(!error) ? PAPI_OK : status_of_error(error);
}

/* Fills one of the arrays in PAPI's structs, cutting the text to fit. */
#define SET_TEXT(array, text)                                                                      \
    snprintf((array), sizeof(array), "%.*s", (int)sizeof(array) - 1, (text))
