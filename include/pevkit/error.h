/* Errors, which stop a call, and notices, which say what a successful call did differently. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define PEVKIT_API extern "C" __attribute__((visibility("default")))
#else
#define PEVKIT_API __attribute__((visibility("default")))
#endif

struct pevkit_error;
struct pevkit_notices;

enum pevkit_error_kind {
    PEVKIT_ERROR_SYSTEM,            /* a system call failed */
    PEVKIT_ERROR_USAGE,             /* a bad argument, or a call out of order */
    PEVKIT_ERROR_NOT_FOUND,         /* no such event, name or process */
    PEVKIT_ERROR_PERMISSION,        /* a privilege is missing */
    PEVKIT_ERROR_UNSUPPORTED,       /* this kernel or machine lacks it */
    PEVKIT_ERROR_LIMIT,             /* a resource ran out, or input is past a stated limit */
    PEVKIT_ERROR_FORMAT,            /* a file is damaged or of another kind */
    PEVKIT_ERROR_COMMAND_NOT_FOUND, /* the command to measure does not exist */
    PEVKIT_ERROR_COMMAND_NOT_RUN,   /* it exists but could not be started */
};

/* Returns the class of an error. */
PEVKIT_API enum pevkit_error_kind pevkit_error_kind(const struct pevkit_error *error);

/* Returns the errno behind an error, or 0. */
PEVKIT_API int pevkit_error_errno(const struct pevkit_error *error);

/*
 * Returns what failed and why. The text may quote names that other people chose, so escape it
 * before it reaches a terminal.
 */
PEVKIT_API const char *pevkit_error_message(const struct pevkit_error *error);

/* Returns what the user can do about an error, or NULL. It may span several lines. */
PEVKIT_API const char *pevkit_error_remedy(const struct pevkit_error *error);

/* Frees an error. */
PEVKIT_API void pevkit_error_destroy(struct pevkit_error *error);

enum pevkit_notice_kind {
    PEVKIT_NOTICE_OTHER_EVENT,   /* such as cpu-clock for cycles */
    PEVKIT_NOTICE_USER_ONLY,     /* the kernel's share is not measured */
    PEVKIT_NOTICE_REDUCED,       /* a lower rate, or a smaller ring or stack copy */
    PEVKIT_NOTICE_OTHER_METHOD,  /* the same result by slower or coarser means */
    PEVKIT_NOTICE_INCOMPLETE,    /* data was lost, throttled or cut short */
    PEVKIT_NOTICE_MISSING_NAMES, /* addresses could not be named */
    PEVKIT_NOTICE_ADVICE,        /* the result is right but may mislead */
};

struct pevkit_notice {
    enum pevkit_notice_kind kind;
    const char *text;
};

/* Returns one notice, or NULL past the last. It is valid until its owner is next used. */
PEVKIT_API const struct pevkit_notice *pevkit_notices_get(const struct pevkit_notices *notices,
                                                          size_t index);
