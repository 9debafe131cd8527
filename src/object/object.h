/* One ELF file and its separate debug file. Lookups write to it: one thread at a time. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "object/debug_server.h"
#include "object/file_root.h"
#include <elfutils/libdw.h>
#include <gelf.h>
#include <pevkit/record.h>

struct object;

/* Takes the descriptor, on failure too. `path` is for messages and for finding the debug file. */
MUST_USE struct pevkit_error *object_open(int fd, const char *path, struct object **object);
/* Copies the bytes. */
MUST_USE struct pevkit_error *object_from_memory(const void *bytes, size_t size, const char *path,
                                                 struct object **object);
void object_destroy(struct object *object);
DEFINE_AUTO_POINTER(object)

/* Debug files are looked for below this root first. It must outlive the object. */
void object_set_root(struct object *object, const struct file_root *root);
/* It is asked for those that are not found, and must outlive the object too. */
void object_set_server(struct object *object, struct debug_server *server);

/*
 * Only headers, symbols, the PLT with its relocations and sections of up to 16 KB
 * are read from the file. The rest is zeros until one of the next two calls asks for it.
 */
Elf *object_elf(const struct object *object);
/* A section of object_elf(), unpacked; NULL if it is NULL, damaged or without contents. */
Elf_Data *object_section_data(const struct object *object, Elf_Scn *section);
/* A range of the file, valid as long as the object; or NULL. */
const void *object_bytes(const struct object *object, uint64_t offset, uint64_t size);

/* The same by address, and empty if it is not all there. */
struct cursor object_bytes_at(const struct object *object, uint64_t address, uint64_t size);

/* The section of that name, if it has contents in the file itself; or NULL. */
Elf_Scn *object_find_section(const struct object *object, const char *name);

/* Whether the file was truncated or written over before all that was asked for had been read. */
bool object_has_changed(const struct object *object);

/* Whether a section of it or of its debug files was left out for what it would unpack to. */
bool object_is_over_limit(const struct object *object);

uint64_t object_file_size(const struct object *object);
const GElf_Ehdr *object_header(const struct object *object);
/* The first program header of that type, or all zeros. */
GElf_Phdr object_find_segment(const struct object *object, uint32_t type);
uint16_t object_machine(const struct object *object); /* EM_* */
const struct pevkit_build_id *object_build_id(const struct object *object);

/* Between file offsets and the addresses that symbols and DWARF use; false outside any segment. */
bool object_offset_to_address(const struct object *object, uint64_t offset, uint64_t *address);
bool object_address_to_offset(const struct object *object, uint64_t address, uint64_t *offset);

/* The separate debug file, found by build id or debuglink and verified on first use; or NULL. */
Elf *object_debug_elf(struct object *object);

/* MiniDebugInfo: an ELF with the functions that the dynamic symbols leave out; or NULL. */
Elf *object_mini_debug_elf(struct object *object);

/*
 * The DWARF of the file itself or of its debug file, opened on first use; or NULL. libdw is loaded
 * (object/libdw.h) whenever this returns one.
 */
Dwarf *object_dwarf(struct object *object);

/*
 * A unit of object_dwarf() itself, or its other half in a .dwo or .dwp file. Such a half does not
 * know the unit's first address, from which its range lists may count.
 */
Dwarf_Die object_unit_contents(struct object *object, Dwarf_Die *unit);

/* The unpacked .debug_frame of the file itself or of its debug file; empty if there is none. */
struct cursor object_debug_frame(struct object *object);
