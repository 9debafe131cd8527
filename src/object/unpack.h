/* The compression formats found inside ELF files. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* The most that all parts of a file of this size may unpack to: 64 MB plus 64 times its size. */
static inline uint64_t unpack_limit(uint64_t file_size)
{
    return (UINT64_C(64) << 20) + 64 * file_size;
}

/* These fail unless the result has exactly `size` bytes. */
MUST_USE bool unpack_zlib(struct cursor packed, void *contents, size_t size);
MUST_USE bool unpack_zstd(struct cursor packed, void *contents, size_t size);

MUST_USE bool unpack_xz(struct cursor packed, uint64_t limit, struct buffer *contents);
