#include "kernel/kallsyms.h"

#include "base/file.h"
#include <stdio_ext.h>

struct pevkit_error *kallsyms_open(struct kallsyms *kallsyms)
{
    *kallsyms = (struct kallsyms){.stream = fopen("/proc/kallsyms", "re")};
    if (!kallsyms->stream)
        return error_system(errno, "cannot open /proc/kallsyms");
    setvbuf(kallsyms->stream, kallsyms->block, _IOFBF, sizeof kallsyms->block);
    __fsetlocking(kallsyms->stream, FSETLOCKING_BYCALLER);
    return NULL;
}

void kallsyms_deinit(struct kallsyms *kallsyms)
{
    fclose_and_forget(&kallsyms->stream);
    free(TAKE(kallsyms->line));
}

bool kallsyms_next(struct kallsyms *kallsyms, struct kallsyms_entry *entry)
{
    while (getline(&kallsyms->line, &kallsyms->capacity, kallsyms->stream) > 0) {
        char *rest;
        entry->address = strtoull(kallsyms->line, &rest, 16);
        if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
            continue;
        entry->type = rest[1];
        rest += 3;
        *strchrnul(rest, '\n') = 0;
        entry->name = strsep(&rest, "\t");
        entry->owner = rest ? rest : "";
        return true;
    }
    return false;
}

bool kallsyms_boot_id(struct boot_id *id)
{
    *id = (struct boot_id){0};
    return file_read_short(id->text, sizeof id->text, "/proc/sys/kernel/random/boot_id");
}
