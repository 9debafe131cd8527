/* The entries of .eh_frame, as the LSB gives them, and of .debug_frame, as DWARF 2 to 5 do. */
#pragma once

#include "object/object.h"

/* A place in .eh_frame is an address, and one in .debug_frame an offset. */
struct frame_section {
    const struct object *object;
    struct cursor debug_frame; /* empty for .eh_frame */
    uint64_t text_address;     /* these two are what a pointer may count from */
    uint64_t data_address;
};

/* Bytes that know where they are, as a relative pointer among them needs. */
struct frame_bytes {
    struct cursor cursor;
    uint64_t end; /* the place after the last */
};

/* A function's description (FDE), with what it takes from its common entry (CIE). */
struct frame_entry {
    uint64_t start;
    uint64_t size;
    uint64_t code_unit;
    uint64_t data_unit; /* often negative */
    uint64_t return_column;
    uint8_t pointer_encoding;
    bool is_signal;
    struct frame_bytes initial_instructions;
    struct frame_bytes instructions;
};

/* False if what is there is malformed, too long, or not a function's description. */
bool frame_entry_read(const struct frame_section *section, uint64_t place,
                      struct frame_entry *entry);

/* Steps over an entry of any kind. False at the end of the table. */
bool frame_entry_skip(const struct frame_section *section, uint64_t *place);

/* Reads an address in a DW_EH_PE_* encoding. One that cannot be had is an overrun. */
uint64_t frame_address_read(const struct frame_section *section, struct frame_bytes *bytes,
                            uint8_t encoding, uint64_t function);
