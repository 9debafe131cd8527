#include "symbol/elf_section.h"

#include "base/text.h"

bool elf_section_next(Elf *elf, struct elf_section *section)
{
    size_t names_index;
    section->handle = elf_nextscn(elf, section->handle);
    if (!section->handle || !gelf_getshdr(section->handle, &section->header) ||
        elf_getshdrstrndx(elf, &names_index) != 0)
        return false;
    const char *name = elf_strptr(elf, names_index, section->header.sh_name);
    section->name = name ? name : "";
    return true;
}

bool elf_section_find(Elf *elf, const char *name, struct elf_section *section)
{
    for (*section = (struct elf_section){0}; elf_section_next(elf, section);)
        if (text_equal(section->name, name))
            return true;
    return false;
}

struct cursor elf_section_bytes(const struct elf_section *section)
{
    const Elf_Data *data = elf_getdata(section->handle, NULL);
    return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

bool elf_section_is_plt(const struct elf_section *section)
{
    return text_starts_with(section->name, ".plt") || text_equal(section->name, ".iplt");
}
