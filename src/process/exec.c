/*
 * execve announces the new name and mappings before it sets the registers, so a sample in between
 * pairs the old image's PC with the new image's memory.
 */
#include "process/process_table.h"

void process_finish_exec(struct process *process)
{
    address_space_destroy(TAKE(process->space_before_exec));
    process->exec_stage = EXEC_DONE;
}

/* True also where the code cannot be read, or its instructions are not known. */
static bool may_follow_system_call(struct location location)
{
    static const uint8_t x86_64_call[] = {0x0f, 0x05};
    static const uint8_t arm64_call[] = {0x01, 0x00, 0x00, 0xd4};
    const struct object *object = module_object(location.module);
    const uint8_t *before = object ? object_bytes(object, location.offset - 4, 4) : NULL;
    if (before && object_machine(object) == EM_X86_64)
        return memcmp(before + 2, x86_64_call, sizeof x86_64_call) == 0;
    if (before && object_machine(object) == EM_AARCH64)
        return memcmp(before, arm64_call, sizeof arm64_call) == 0;
    return true;
}

bool process_is_inside_exec(struct process *process, uint64_t user_pc, struct location *location)
{
    if (process->exec_stage == EXEC_DONE)
        return false;
    *location = address_space_locate(process->space_before_exec, user_pc);
    struct location now = address_space_locate(process->space, user_pc);
    if (process->exec_stage == EXEC_LOADING || !now.module)
        return true;
    if (!location->module || !may_follow_system_call(*location)) {
        process_finish_exec(process);
        return false;
    }
    /* Both images have code there, and either could be the one. */
    if (now.module != location->module || now.offset != location->offset)
        *location = (struct location){NULL, user_pc};
    return true;
}
