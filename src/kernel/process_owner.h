/* Whose a running process is. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* False if the process has ended, or is not dumpable and so appears as root's. */
bool process_is_owned_by(uint32_t pid, uid_t user);

/* The user that owns the files it makes, and its id in its own PID namespace. Sets neither if it
 * has ended. */
void process_read_identity(uint32_t pid, uid_t *user, uint32_t *inner_pid);
