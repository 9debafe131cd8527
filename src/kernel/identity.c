#include "kernel/identity.h"

#include "base/cursor.h"
#include "base/file.h"
#include <elf.h>

struct pevkit_build_id kernel_build_id(void)
{
    struct pevkit_build_id build_id = {0};
    AUTO(buffer) struct buffer contents = {0};
    if (error_discard(file_read("/sys/kernel/notes", 1 << 20, &contents)))
        return build_id;
    struct cursor notes = cursor_over(contents.bytes, contents.size);
    while (notes.remaining) {
        Elf64_Nhdr note;
        cursor_copy(&notes, &note, sizeof note);
        struct cursor owner = cursor_split(&notes, ALIGN_UP((uint64_t)note.n_namesz, 4));
        const void *content = cursor_take(&notes, ALIGN_UP((uint64_t)note.n_descsz, 4));
        if (content && note.n_type == NT_GNU_BUILD_ID &&
            strcmp(cursor_string(&owner), "GNU") == 0) {
            build_id.size = (uint8_t)MINIMUM(note.n_descsz, sizeof build_id.bytes);
            memcpy(build_id.bytes, content, build_id.size);
        }
    }
    return build_id;
}
