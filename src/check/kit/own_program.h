/* Facts about the running program's file, to hold the kernel's against. */
#pragma once

#include "base/build_id.h"

const char *own_path(void);

struct pevkit_build_id own_build_id(void);

/* Where the code at this address lies in the file. */
uint64_t own_file_offset(uintptr_t address);
