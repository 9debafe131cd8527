/* What the module table and the search for a module's file share. */
#pragma once

#include "object/module.h"
#include "object/object_pool.h"

/* What one table's modules share. */
struct module_search {
    struct file_root symfs; /* its descriptor is -1 if there is none */
    enum module_origin origin;
    struct debug_server server;
    struct object_pool objects;
};

/* What tells versions of one path apart. It is compared as bytes, so it has no padding. */
struct module_version {
    uint64_t inode; /* 0 if unknown, as are the next three */
    uint64_t inode_generation;
    uint32_t device_major;
    uint32_t device_minor;
    uint32_t pid;
    uint8_t kind;
    bool is_32_bit; /* of a vDSO */
    uint8_t origin; /* in a table that serves several recordings */
    uint8_t unused[4];
    struct pevkit_build_id build_id;
};

struct module_file {
    struct module_search *search;
    struct module_version version;
    struct object *object; /* the pool's */
    struct pevkit_error *problem;
    bool searched;
};
