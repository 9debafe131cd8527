/* The functions that an ELF file's symbol tables name, and its PLT stubs. */
#pragma once

#include "base/arena.h"
#include "symbol/symbol_table.h"

/* All zeros is empty. Symbols hold the file's addresses, not offsets. */
struct elf_symbols {
    struct object *object;
    struct symbol_table functions;
    struct symbol_table stubs; /* read when an address first falls among them */
    bool has_read_stubs;
    bool has_local_names; /* false for a stripped file */
    struct arena names;
};

MUST_USE struct pevkit_error *elf_symbols_read(struct elf_symbols *symbols, struct object *object);
void elf_symbols_deinit(struct elf_symbols *symbols);

/* Leaves `*symbol` alone if none covers the address. */
MUST_USE struct pevkit_error *elf_symbols_find(struct elf_symbols *symbols, uint64_t address,
                                               struct symbol *symbol);
