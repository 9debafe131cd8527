/* Public option structs are led by their size, so that they can grow without breaking the ABI. */
#pragma once

#include "base/error.h"

/* Fills *copy from the caller's struct, with zeros for members that it lacks. NULL is all zeros. */
#define SIZED_STRUCT_COPY(copy, given) sized_struct_copy((copy), sizeof *(copy), (given))

MUST_USE struct pevkit_error *sized_struct_copy(void *copy, size_t known_size, const void *given);
