/* C++ and Rust names as people write them. */
#pragma once

#include "base/buffer.h"

/* Appends the readable form of a name, or the name itself if it has none. */
void demangle(const char *name, struct buffer *readable);
void demangle_with_parameters(const char *name, struct buffer *readable);

/* The length of a name without the ".cold" or ".part.N" that marks a piece of a function. */
size_t whole_function_length(const char *name);
