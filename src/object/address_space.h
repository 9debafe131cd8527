/* Where one process has its modules mapped, at one moment. */
#pragma once

#include "object/module.h"

struct address_space;

/* `space` may be NULL, which maps nothing. */
struct location address_space_locate(struct address_space *space, uint64_t address);
