#include "base/build_id.h"

#include <elf.h>
#include <stdio.h>

struct pevkit_build_id build_id_from_bytes(const void *bytes, size_t size)
{
    struct pevkit_build_id build_id = {.size = (uint8_t)MINIMUM(size, sizeof build_id.bytes)};
    memcpy(build_id.bytes, bytes, build_id.size);
    return build_id;
}

bool build_id_equal(const struct pevkit_build_id *a, const struct pevkit_build_id *b)
{
    struct pevkit_build_id padded_a = build_id_from_bytes(a->bytes, a->size);
    struct pevkit_build_id padded_b = build_id_from_bytes(b->bytes, b->size);
    return a->size && b->size && memcmp(padded_a.bytes, padded_b.bytes, sizeof a->bytes) == 0;
}

struct pevkit_build_id build_id_from_notes(struct cursor notes, uint64_t alignment)
{
    uint64_t padding = alignment == 8 ? 8 : 4;
    while (notes.remaining) {
        Elf64_Nhdr note;
        cursor_copy(&notes, &note, sizeof note);
        struct cursor owner =
            cursor_split(&notes, ALIGN_UP(sizeof note + note.n_namesz, padding) - sizeof note);
        const void *content = cursor_take(&notes, note.n_descsz);
        if (content && note.n_type == NT_GNU_BUILD_ID && strcmp(cursor_string(&owner), "GNU") == 0)
            return build_id_from_bytes(content, note.n_descsz);
        cursor_take(&notes, ALIGN_UP((uint64_t)note.n_descsz, padding) - note.n_descsz);
    }
    return (struct pevkit_build_id){0};
}

struct build_id_text build_id_text(const struct pevkit_build_id *build_id)
{
    struct build_id_text hex = {{0}};
    for (size_t i = 0; i < MINIMUM(build_id->size, sizeof build_id->bytes); i++)
        snprintf(hex.text + 2 * i, 3, "%02x", build_id->bytes[i]);
    return hex;
}
