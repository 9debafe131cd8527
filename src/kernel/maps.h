/* What is mapped where, from /proc. */
#pragma once

#include "base/buffer.h"
#include <pevkit/record.h>
#include <sys/types.h>

/* All zeros has no mappings. */
struct maps_reader {
    struct buffer text;
    size_t offset;
};

/* Reads the mappings that a thread sees. A kernel thread or a zombie has none. */
MUST_USE struct pevkit_error *maps_reader_init(struct maps_reader *reader, pid_t tid);
void maps_reader_deinit(struct maps_reader *reader);
DEFINE_AUTO_VALUE(maps_reader)

/* Gives the next one as an MMAP2 record would have it. Its path lasts as long as the reader. */
bool maps_reader_next(struct maps_reader *reader, struct pevkit_mapping *mapping);

/* The kernel's code, as perf wants it described; false if its address is hidden from us. */
bool maps_find_kernel(struct pevkit_mapping *mapping);
