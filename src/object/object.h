/* One ELF file and its separate debug file. Lookups write to it: one thread at a time. */
#pragma once

#include "base/error.h"
#include <elfutils/libdw.h>
#include <gelf.h>
#include <pevkit/record.h>

struct object;

/* Takes the descriptor, on failure too. `path` is for messages and for finding the debug file. */
MUST_USE struct pevkit_error *object_open(int fd, const char *path, struct object **object);
void object_destroy(struct object *object);
DEFINE_AUTO_POINTER(object)

Elf *object_elf(const struct object *object);
uint16_t object_machine(const struct object *object); /* EM_* */
const struct pevkit_build_id *object_build_id(const struct object *object);

/* Between file offsets and the addresses that symbols and DWARF use; false outside any segment. */
bool object_offset_to_address(const struct object *object, uint64_t offset, uint64_t *address);
bool object_address_to_offset(const struct object *object, uint64_t address, uint64_t *offset);

/* The separate debug file, found by build id or debuglink and verified on first use; or NULL. */
Elf *object_debug_elf(struct object *object);

/*
 * The DWARF of the file itself or of its debug file, opened on first use; or NULL. libdw is loaded
 * (object/libdw.h) whenever this returns one.
 */
Dwarf *object_dwarf(struct object *object);
