#include "object/unpack.h"

#include "base/lazy_library.h"
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#define LIBLZMA_FUNCTIONS(X) X(lzma_stream_decoder) X(lzma_code) X(lzma_end)
DECLARE_LAZY_LIBRARY(liblzma, LIBLZMA_FUNCTIONS)
DEFINE_LAZY_LIBRARY(liblzma, LIBLZMA_FUNCTIONS, "liblzma.so.5")

/* Over twice as fast as zlib, which was half of the time of a short report with inlines. */
#define LIBDEFLATE_FUNCTIONS(X)                                                                    \
    X(libdeflate_alloc_decompressor) X(libdeflate_zlib_decompress) X(libdeflate_free_decompressor)
DECLARE_LAZY_LIBRARY(libdeflate, LIBDEFLATE_FUNCTIONS)
DEFINE_LAZY_LIBRARY(libdeflate, LIBDEFLATE_FUNCTIONS, "libdeflate.so.0")

enum {
    XZ_STEP = 64 * 1024,
    XZ_DECODER_MEMORY = 128 << 20 /* xz -9 needs 65 MB */
};

bool unpack_zlib(struct cursor packed, void *contents, size_t size)
{
    if (error_discard(libdeflate_load()))
        return false;
    struct libdeflate_decompressor *decompressor = libdeflate.libdeflate_alloc_decompressor();
    bool unpacked = decompressor && libdeflate.libdeflate_zlib_decompress(
                                        decompressor, packed.position, packed.remaining, contents,
                                        size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate.libdeflate_free_decompressor(decompressor);
    return unpacked;
}

bool unpack_zstd(struct cursor packed, void *contents, size_t size)
{
    return ZSTD_decompress(contents, size, packed.position, packed.remaining) == size;
}

bool unpack_xz(struct cursor packed, uint64_t limit, struct buffer *contents)
{
    lzma_stream stream = {.next_in = packed.position, .avail_in = packed.remaining};
    if (error_discard(liblzma_load()))
        return false;
    lzma_ret status = liblzma.lzma_stream_decoder(&stream, XZ_DECODER_MEMORY, 0);
    while (status == LZMA_OK && contents->size <= limit && buffer_reserve(contents, XZ_STEP)) {
        stream.next_out = contents->bytes + contents->size;
        stream.avail_out = XZ_STEP;
        status = liblzma.lzma_code(&stream, LZMA_FINISH);
        contents->size += XZ_STEP - stream.avail_out;
    }
    liblzma.lzma_end(&stream);
    return status == LZMA_STREAM_END;
}
