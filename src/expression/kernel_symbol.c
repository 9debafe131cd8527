#include "expression/kernel_symbol.h"

#include "base/text.h"
#include "kernel/kallsyms.h"
#include <inttypes.h>

struct pevkit_error *kernel_symbol_find(const char *name, bool wants_code, struct place *place)
{
    AUTO(kallsyms) struct kallsyms kallsyms = {0};
    TRY(kallsyms_open(&kallsyms));
    uint64_t address = 0;
    uint64_t size = sizeof(long);
    char type = 0;
    for (struct kallsyms_entry entry; kallsyms_next(&kallsyms, &entry);) {
        while (type && entry.address > address && entry.address - address < size)
            size /= 2;
        if (!text_equal(entry.name, name))
            continue;
        if (type && entry.address != address)
            return error_with_remedy(
                error_new(PEVKIT_ERROR_USAGE, "the kernel has several symbols of that name"),
                "Give one's address, such as 0x%" PRIx64 " or 0x%" PRIx64 ".", address,
                entry.address);
        address = entry.address;
        type = entry.type;
    }
    if (!type)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_NOT_FOUND, "the kernel lists no symbol called '%s'", name),
            "See /proc/kallsyms, which has variables only with CONFIG_KALLSYMS_ALL.");
    if (address == 0)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_PERMISSION, "the kernel hides its addresses from this user"),
            "Run pevkit as root.");
    if (wants_code && !strchr("tTwW", type))
        return error_new(PEVKIT_ERROR_USAGE, "it is a variable of the kernel, not a function");
    while (address % size != 0)
        size /= 2;
    place->address = address;
    place->size = wants_code ? 0 : size;
    place->is_in_kernel = true;
    return NULL;
}
