#include "base/sized_struct.h"

struct pevkit_error *sized_struct_copy(void *copy, size_t known_size, const void *given)
{
    memset(copy, 0, known_size);
    if (given) {
        size_t given_size = *(const size_t *)given;
        if (given_size < sizeof given_size)
            return error_new(PEVKIT_ERROR_USAGE, "an option struct's `size` is not set");
        for (size_t i = known_size; i < given_size; i++)
            if (((const char *)given)[i])
                return error_new(PEVKIT_ERROR_UNSUPPORTED,
                                 "an option is set that libpevkit " PEVKIT_VERSION " lacks");
        memcpy(copy, given, MINIMUM(given_size, known_size));
    }
    *(size_t *)copy = known_size;
    return NULL;
}
