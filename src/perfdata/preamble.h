/* Builds what a recording holds before its first record, and the records of our own. */
#pragma once

#include "base/buffer.h"
#include "perfdata/format.h"
#include "perfdata/writer.h"

enum {
    COMPRESSION_LEVEL = 3,
    /* What one compressed record unpacks to. Even random bytes then fit in a record. */
    COMPRESSED_SLICE_SIZE = 63 << 10,
};

/* Each begin returns the record's offset, for record_end(). */
size_t record_begin(struct buffer *out, uint32_t type);
size_t note_begin(struct buffer *out, enum note_kind kind);
/* Pads the record and sets its size. One that is over 64 KB is taken out again. */
void record_end(struct buffer *out, size_t start);

/*
 * The data starts at the end of `out`, and the header says that it is empty. `feature_table` gets
 * the record that must follow every batch.
 */
void preamble_for_file(const struct perfdata_header *header, struct buffer *out,
                       struct buffer *feature_table);
void preamble_for_pipe(const struct perfdata_header *header, struct buffer *out);
