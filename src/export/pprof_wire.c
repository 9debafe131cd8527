#include "export/pprof_wire.h"

#include "base/lazy_library.h"
#include <libdeflate.h>

#define DEFLATER_FUNCTIONS(X)                                                                      \
    X(libdeflate_alloc_compressor)                                                                 \
    X(libdeflate_gzip_compress_bound) X(libdeflate_gzip_compress) X(libdeflate_free_compressor)
DECLARE_LAZY_LIBRARY(deflater, DEFLATER_FUNCTIONS)
DEFINE_LAZY_LIBRARY(deflater, DEFLATER_FUNCTIONS, "libdeflate.so.0")

enum {
    FASTEST_LEVEL = 1
};

struct pevkit_error *wire_write_gzip(const struct buffer *message, FILE *out)
{
    TRY(buffer_status(message));
    TRY(deflater_load());
    struct libdeflate_compressor *compressor = deflater.libdeflate_alloc_compressor(FASTEST_LEVEL);
    TRY_ALLOC(compressor);
    size_t room = deflater.libdeflate_gzip_compress_bound(compressor, message->size);
    AUTO_FREE void *packed = malloc(room);
    if (packed)
        fwrite(packed, 1,
               deflater.libdeflate_gzip_compress(compressor, message->bytes, message->size, packed,
                                                 room),
               out);
    deflater.libdeflate_free_compressor(compressor);
    return packed ? NULL : error_no_memory();
}
