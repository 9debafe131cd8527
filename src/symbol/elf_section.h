/* A section's header, name and bytes together. */
#pragma once

#include "base/cursor.h"
#include <gelf.h>

struct elf_section {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
};

/* Moves to the next section, or from all zeros to the first. False after the last. */
bool elf_section_next(Elf *elf, struct elf_section *section);
bool elf_section_find(Elf *elf, const char *name, struct elf_section *section);

/* Empty if the file holds none. */
struct cursor elf_section_bytes(const struct elf_section *section);

/* Whether it holds the linker's stubs: .plt, .plt.sec, .plt.got or .iplt. */
bool elf_section_is_plt(const struct elf_section *section);
