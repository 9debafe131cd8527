/* Running commands as a user would. */
#pragma once

#include "support/test.h"

/* The text lasts until the test ends. */
struct shell_result {
    int status; /* 128+N after signal N */
    const char *out;
    const char *err;
};

PRINTF_LIKE(1) struct shell_result shell(const char *script_format, ...);

/* Fails the test unless the script exits with 0. */
PRINTF_LIKE(1) struct shell_result shell_ok(const char *script_format, ...);

/*
 * As the user "nobody" when we are root, with 1,024 descriptors and at most 8 MB of locked memory.
 * Skips the test if that user cannot reach the build folder.
 */
PRINTF_LIKE(1) struct shell_result shell_unprivileged(const char *script_format, ...);

/* Makes the calling process, a child of the test, that same user. */
void become_unprivileged(void);

/* Starts a program that is killed when the test ends, and waits for its first line of output. */
PRINTF_LIKE(1) pid_t shell_background(const char *command_format, ...);
