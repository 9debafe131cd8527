/* The files in which one process's runtime names the code that it generates. */
#pragma once

#include "object/file_root.h"
#include <stdint.h>
#include <sys/stat.h>

/* Whoever sees the process alive fills in more than `pid`. The module table owns it. */
struct runtime_files {
    uint32_t pid;
    uint32_t inner_pid; /* in its own PID namespace; 0 if unknown */
    uid_t owner;
    int temporary_folder; /* its own /tmp, which stays usable after it exits; or -1 */
    int dump;             /* its jitdump, or -1 */
    char *dump_path;      /* NULL if it mapped none */
};

/* Closes the descriptors. */
void runtime_files_release(struct runtime_files *files);

/* Whether a mapping of this file announces a jitdump. */
bool runtime_is_dump_path(const char *path);

/* A file that has been opened and checked, or else why not. */
struct runtime_file {
    int fd; /* for the caller to close; -1 if it cannot be used */
    struct stat status;
    const char *problem; /* a sentence; NULL if there is just no such file */
};

struct runtime_file runtime_files_open_map(struct runtime_files *files);
struct runtime_file runtime_files_open_dump(struct runtime_files *files);
