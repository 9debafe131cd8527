/* Which memory the system calls use, for those that may block or that move data. */
#pragma once

#include <stdint.h>

enum buffer_shape {
    SHAPE_NONE,
    SHAPE_FIXED,   /* `size` bytes */
    SHAPE_COUNTED, /* `size` bytes times another argument */
    SHAPE_BITS,    /* as many bits as another argument */
    SHAPE_VECTORS, /* iovecs, as many as another argument */
    SHAPE_REMOTE, /* the same in the process that the first argument names, if that is the caller */
    SHAPE_MESSAGE,  /* a msghdr */
    SHAPE_MESSAGES, /* mmsghdrs, as many as another argument */
};

enum buffer_direction {
    KERNEL_READS,
    KERNEL_SENDS,   /* it reads as much as the result says */
    KERNEL_FILLS,   /* it writes as much as the result says */
    KERNEL_UPDATES, /* it may read and write any of it */
};

struct buffer_rule {
    uint8_t shape;
    uint8_t direction;
    uint8_t argument;
    uint8_t count_argument;
    uint16_t size;
};

enum {
    MOST_BUFFER_RULES = 5
};

struct call_rule {
    long number;
    struct buffer_rule buffers[MOST_BUFFER_RULES];
};

/* NULL for a call that is not listed. */
const struct call_rule *call_rule_find(long number);
