/* libFuzzer's way in. PEVKIT_FUZZ_TARGET names the target. */
#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct fuzz_target *target;
    if (!target && !(target = fuzz_target_named(getenv("PEVKIT_FUZZ_TARGET") ?: ""))) {
        fputs("PEVKIT_FUZZ_TARGET names no target\n", stderr);
        _exit(2);
    }
    target->run(bytes, size);
    fflush(fuzz_terminal());
    return 0;
}
