#include "kernel/identity.h"

#include "base/build_id.h"
#include "base/file.h"

struct pevkit_build_id kernel_build_id(void)
{
    AUTO(buffer) struct buffer contents = {0};
    if (error_discard(file_read("/sys/kernel/notes", 1 << 20, &contents)))
        return (struct pevkit_build_id){0};
    return build_id_from_notes(cursor_over(contents.bytes, contents.size), 4);
}
