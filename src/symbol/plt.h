/* The linker's stubs have no symbols: each is named after the table slot that it jumps through. */
#pragma once

#include "symbol/elf_symbols.h"

bool plt_holds(const struct object *object, uint64_t address);

/* Fills `symbols->stubs` with NAME@plt, for x86-64 and arm64. */
MUST_USE struct pevkit_error *plt_read_stubs(struct elf_symbols *symbols);
