/*
 * A private copy of an ELF file for libelf to read, filled only where it is needed.
 *
 * Reading a mapped file kills the reader if the file is truncated, and reading by descriptor needs
 * one for each module. So the file is mapped, which keeps even a deleted one alive, but only the
 * kernel touches that mapping: it copies parts into anonymous memory and reports a fault as an
 * error. Parts that were never loaded read as zeros and cost no memory.
 */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include <gelf.h>
#include <pevkit/record.h>

enum {
    /* Zeros follow the file and each unpacked section: libdw trusts a section's last string to end.
     */
    IMAGE_PADDING = 64,
    IMAGE_OPENING_SIZE = 4096
};

struct image {
    Elf *elf;
    GElf_Ehdr header;
    struct pevkit_build_id build_id;
    uint8_t *bytes;
    size_t size;
    uint8_t *file;   /* NULL if `bytes` came whole from memory */
    uint8_t *loaded; /* a bit for each block */
    size_t small_copies;
    bool changed; /* the file was truncated or written over, so loads fail */
    bool has_tables;
    bool sought_debug_frame;
    struct cursor debug_frame;
    VECTOR(void *) unpacked_sections;
    uint64_t unpacked_size;
    bool is_over_limit;                  /* a section was left out for what it would unpack to */
    uint8_t opening[IMAGE_OPENING_SIZE]; /* as first seen, to notice a file that is written over */
};

/* These load the headers and notes. The descriptor stays the caller's, and may be closed. */
MUST_USE struct pevkit_error *image_open(int fd, struct image **image);
MUST_USE struct pevkit_error *image_from_memory(const void *bytes, size_t size,
                                                struct image **image);
void image_destroy(struct image *image);
DEFINE_AUTO_POINTER(image)

/* Loads a range of the file and returns it; NULL if it cannot be had. */
const void *image_load(struct image *image, uint64_t offset, uint64_t size);

/* The first section of that name that has contents in this file, or NULL. */
Elf_Scn *image_find_section(const struct image *image, const char *name);

/* Loads a section, and unpacks it if it is compressed. NULL for a NULL or damaged section. */
Elf_Data *image_load_section(struct image *image, Elf_Scn *section);

/* Makes a section nameless and empty. */
void image_hide_section(Elf_Scn *section);

/* Loads the symbols and every small section apart from DWARF. */
void image_load_tables(struct image *image);

/* Loads the DWARF that describes functions, lines and types. */
void image_load_dwarf(struct image *image);

/* The unpacked .debug_frame, which is empty if there is none. */
struct cursor image_debug_frame(struct image *image);

/* The CRC-32 of the whole file, as .gnu_debuglink has it. */
MUST_USE bool image_checksum(struct image *image, uint32_t *checksum);
