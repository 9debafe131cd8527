/* The last resort for a file that is gone: an ELF put together from a process's memory. */
#pragma once

#include "base/buffer.h"
#include <pevkit/record.h>

/*
 * The image has the code, the unwind tables and the dynamic symbols, at their offsets in the
 * original. Only 64-bit files are rebuilt.
 */
MUST_USE bool rebuild_mapped_file(uint32_t tid, const struct pevkit_mapping *mapping,
                                  struct buffer *image);
