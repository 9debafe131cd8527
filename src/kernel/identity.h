/* Which kernel is running. */
#pragma once

#include <pevkit/recording.h>

#if defined(__x86_64__)
#define HOST_ARCHITECTURE PEVKIT_ARCHITECTURE_X86_64
#elif defined(__aarch64__)
#define HOST_ARCHITECTURE PEVKIT_ARCHITECTURE_ARM64
#else
#define HOST_ARCHITECTURE PEVKIT_ARCHITECTURE_OTHER
#endif

/* Its size is 0 if /sys/kernel/notes has none. */
struct pevkit_build_id kernel_build_id(void);
