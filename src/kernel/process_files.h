/* Another process's files and memory, as /proc offers them. Any of its threads' ids will do. */
#pragma once

#include "base/attributes.h"
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Equal for processes that see the same files; all zeros if the process cannot be examined. */
struct process_root_id {
    uint64_t mount_namespace;
    uint64_t device;
    uint64_t inode;
};

struct process_root_id process_root_id(uint32_t tid);

/* An O_PATH descriptor of its root folder, which stays usable after it exits; or -1. */
MUST_USE int process_open_root(uint32_t tid);

/* A path that leads to a file of the process, even to a deleted one. */
struct process_link {
    char path[80];
};

/* Only a privileged user may follow this one. */
struct process_link process_mapping_link(uint32_t tid, uint64_t start, uint64_t length);
struct process_link process_program_link(uint32_t tid);
/* Looks for a descriptor that the process has open on the file that the kernel calls `path`. */
MUST_USE bool process_find_descriptor_link(uint32_t tid, const char *path,
                                           struct process_link *link);

/* Reads all of the range or fails. */
MUST_USE bool process_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size);
