#include "unwind/unwinder.h"

#include "unwind/full_step.h"
#include "unwind/rule_cache.h"
#include <linux/perf_event.h>

struct unwinder {
    struct rule_cache rules;
    struct hash_map framed_places; /* places without CFI, seen to set a frame pointer */
};

/*
 * Most steps need only the stack and frame pointers. The other registers stay at the last frame
 * that needed them, and catch up when another does.
 */
struct walk {
    struct rule_cache *rules;
    struct hash_map *framed_places;
    const struct machine *machine;
    const struct unwind_input *input;
    struct stack_copy stack;
    struct stack_frame *frames;
    size_t count;

    uint64_t stack_pointer;
    uint64_t frame_pointer;
    bool stack_pointer_is_exact; /* if not, it is a lower bound */
    bool frame_pointer_is_known;

    struct register_set registers;
    size_t registers_frame; /* the index of the frame that they belong to */

    uint64_t sampled_frame_pointer; /* where the kernel's walk began; 0 if unknown */
    size_t chain_index;             /* of the next caller in the kernel's walk; 0 before joining */
};

static const struct machine *machine_of(enum pevkit_architecture architecture)
{
    if (architecture == PEVKIT_ARCHITECTURE_X86_64)
        return &machine_x86_64;
    return architecture == PEVKIT_ARCHITECTURE_ARM64 ? &machine_arm64 : NULL;
}

uint64_t unwind_register_mask(enum pevkit_architecture architecture)
{
    const struct machine *machine = machine_of(architecture);
    uint64_t mask = 0;
    for (size_t bit = 0; machine && bit < machine->sampled_register_count; bit++)
        if (machine->sampled_registers[bit] != SAMPLED_UNUSED)
            mask |= UINT64_C(1) << bit;
    return mask;
}

struct pevkit_error *unwinder_create(enum pevkit_architecture architecture,
                                     struct unwinder **unwinder)
{
    TRY_ALLOC(*unwinder = calloc(1, sizeof **unwinder));
    (*unwinder)->rules.machine = machine_of(architecture);
    return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    rule_cache_deinit(&unwinder->rules);
    hash_map_deinit(&unwinder->framed_places);
    free(unwinder);
}

/* Says whether the PC was among them. */
static bool load_registers(struct walk *walk, uint64_t *pc)
{
    const struct machine *machine = walk->machine;
    const uint64_t *value = walk->input->registers;
    bool has_pc = false;
    for (uint64_t mask = walk->input->register_mask; mask; mask &= mask - 1, value++) {
        size_t bit = (size_t)__builtin_ctzll(mask);
        if (bit >= machine->sampled_register_count)
            break;
        uint8_t number = machine->sampled_registers[bit];
        if (number == SAMPLED_PC) {
            *pc = *value;
            has_pc = true;
        } else if (number != SAMPLED_UNUSED) {
            register_put(&walk->registers, number, *value);
        }
    }
    return has_pc;
}

static void take_pointers_from_registers(struct walk *walk)
{
    walk->stack_pointer_is_exact =
        register_get(&walk->registers, walk->machine->stack_pointer, &walk->stack_pointer);
    walk->frame_pointer_is_known =
        register_get(&walk->registers, walk->machine->frame_pointer, &walk->frame_pointer);
}

/* After a step that no recipe describes, only the two pointers are known. */
static void restart_registers(struct walk *walk, size_t frame)
{
    walk->registers.known = 0;
    walk->registers_frame = frame;
    if (walk->stack_pointer_is_exact)
        register_put(&walk->registers, walk->machine->stack_pointer, walk->stack_pointer);
    if (walk->frame_pointer_is_known)
        register_put(&walk->registers, walk->machine->frame_pointer, walk->frame_pointer);
}

/* A signature fills the bits above the kernel's address width, which no record gives. */
static void locate_signed(struct address_space *space, struct stack_frame *frame)
{
    static const uint8_t address_widths[] = {48, 47, 42, 39};
    for (size_t i = 0; i < COUNT_OF(address_widths) && !frame->location.module; i++) {
        frame->address &= (UINT64_C(1) << address_widths[i]) - 1;
        frame->location = address_space_locate(space, frame->address);
    }
}

static inline void push_frame(struct walk *walk, uint64_t address, bool is_return_address)
{
    struct stack_frame *frame = &walk->frames[walk->count++];
    frame->address = address;
    frame->location = address_space_locate(walk->input->space, address);
    frame->is_return_address = is_return_address;
    if (UNLIKELY(!frame->location.module) && is_return_address &&
        walk->machine->signs_return_addresses)
        locate_signed(walk->input->space, frame);
}

static inline bool step_quickly(struct walk *walk, struct quick_rule rule, bool is_interrupted)
{
    uint64_t base = walk->stack_pointer;
    if (rule.kind == RULE_FROM_FRAME_POINTER) {
        if (UNLIKELY(!walk->frame_pointer_is_known))
            return false;
        base = walk->frame_pointer;
    } else if (UNLIKELY(!walk->stack_pointer_is_exact)) {
        return false;
    }
    uint64_t cfa = base + (uint64_t)rule.cfa_above_base * WORD_SIZE;
    if (UNLIKELY(cfa < walk->stack_pointer + !is_interrupted))
        return false;

    uint64_t caller;
    if (LIKELY(rule.return_below_cfa)) {
        if (!stack_read(&walk->stack, cfa - (uint64_t)rule.return_below_cfa * WORD_SIZE, &caller))
            return false;
    } else if (walk->registers_frame != walk->count - 1 ||
               !register_get(&walk->registers, walk->machine->link_register, &caller)) {
        return false;
    }
    /* A slot below the stack pointer has been popped. */
    uint64_t slot = cfa - (uint64_t)rule.frame_pointer_below_cfa * WORD_SIZE;
    if (rule.frame_pointer_below_cfa && slot >= walk->stack_pointer)
        walk->frame_pointer_is_known = stack_read(&walk->stack, slot, &walk->frame_pointer);
    walk->stack_pointer = cfa;
    walk->stack_pointer_is_exact = true;
    push_frame(walk, caller, true);
    return true;
}

static struct pevkit_error *step_fully(struct walk *walk, bool *stepped)
{
    const struct frame_rule *rule = NULL;
    uint64_t caller = 0;
    *stepped = false;
    for (; walk->registers_frame < walk->count; walk->registers_frame++) {
        const struct stack_frame *frame = &walk->frames[walk->registers_frame];
        TRY(rule_cache_full(walk->rules, frame, &rule));
        if (!full_step(walk->machine, &walk->stack, frame, rule, &walk->registers, &caller))
            return NULL;
    }
    bool is_signal = rule && rule->kind == RULE_SIGNAL;
    uint64_t lowest = walk->stack_pointer + walk->frames[walk->count - 1].is_return_address;
    take_pointers_from_registers(walk);
    *stepped = is_signal || walk->stack_pointer >= lowest;
    if (*stepped)
        push_frame(walk, caller, !is_signal);
    return NULL;
}

static bool frame_pointer_is_plausible(const struct walk *walk)
{
    return walk->frame_pointer_is_known && walk->frame_pointer >= walk->stack_pointer &&
           walk->frame_pointer % WORD_SIZE == 0;
}

/*
 * Code that saves the frame pointer without setting it, as Java's does by default, leaves it
 * pointing at a frame further up. Following it would skip the frames between.
 */
static bool frame_pointer_is_inherited(const struct walk *walk)
{
    uint64_t word;
    for (uint64_t slot = walk->stack_pointer;
         slot < walk->frame_pointer && stack_read(&walk->stack, slot, &word); slot += WORD_SIZE)
        if (word == walk->frame_pointer && stack_read(&walk->stack, slot + WORD_SIZE, &word) &&
            address_space_locate(walk->input->space, word).module)
            return true;
    return false;
}

/* Stale words can look like such a save. A true one is always there, so one clean frame settles it.
 */
static struct pevkit_error *judge_frame_pointer(struct walk *walk, bool *is_own)
{
    struct location location = walk->frames[walk->count - 1].location;
    uint64_t key = hash_u64(location.module->id) ^ location.offset;
    bool is_settled = hash_map_find(walk->framed_places, key) != NULL;
    *is_own = is_settled || !frame_pointer_is_inherited(walk);
    bool saw_it_all = walk->frame_pointer - walk->stack.start < walk->stack.size;
    return *is_own && !is_settled && saw_it_all ? hash_map_put(walk->framed_places, key, 1) : NULL;
}

static bool step_by_frame_pointer(struct walk *walk)
{
    uint64_t record = walk->frame_pointer;
    uint64_t caller;
    if (!frame_pointer_is_plausible(walk) ||
        !stack_read(&walk->stack, record + WORD_SIZE, &caller) ||
        !stack_read(&walk->stack, record, &walk->frame_pointer))
        return false;
    /* With a link register, the record may lie anywhere in its frame. */
    walk->stack_pointer = record + FRAME_RECORD_SIZE;
    walk->stack_pointer_is_exact = walk->machine->link_register == NO_LINK_REGISTER;
    restart_registers(walk, walk->count);
    push_frame(walk, caller, true);
    return true;
}

/* Whether the frame pointer points at this frame's record, so that its caller is the next there. */
static bool keeps_frame_pointer(const struct walk *walk, struct quick_rule rule)
{
    if (rule.kind == RULE_FRAME_POINTER)
        return true;
    if (!quick_rule_has_record(rule))
        return false;
    if (rule.kind == RULE_FROM_FRAME_POINTER)
        return rule.cfa_above_base == rule.frame_pointer_below_cfa;
    /* arm64's CFI counts from the stack pointer even so. */
    if (walk->machine->link_register == NO_LINK_REGISTER)
        return false;
    uint64_t height = ((uint64_t)rule.cfa_above_base - rule.frame_pointer_below_cfa) * WORD_SIZE;
    return !walk->stack_pointer_is_exact || walk->frame_pointer == walk->stack_pointer + height;
}

/* One that points back into the frames already walked. Another stack may lie at any address. */
static bool is_stale_frame_pointer(const struct walk *walk)
{
    return walk->frame_pointer >= walk->stack.start && walk->frame_pointer < walk->stack_pointer &&
           walk->frame_pointer - walk->stack.start < walk->stack.size;
}

/*
 * Repeats the kernel's walk over the copy until it reaches our frame pointer. Records are matched
 * by their place on the stack and not by their return address, which recursion repeats.
 */
static bool join_kernel_chain(struct walk *walk)
{
    const uint64_t *chain = walk->input->frame_pointer_chain;
    size_t length = walk->input->frame_pointer_chain_length;
    if (length < 2 || chain[0] != walk->frames[0].address || !walk->sampled_frame_pointer ||
        !walk->frame_pointer_is_known || is_stale_frame_pointer(walk))
        return false;
    const uint64_t unsigned_bits = (UINT64_C(1) << 39) - 1;
    size_t index = 1;
    for (uint64_t record = walk->sampled_frame_pointer; record != walk->frame_pointer; index++) {
        uint64_t caller;
        if (index == length || !stack_read(&walk->stack, record + WORD_SIZE, &caller) ||
            (caller ^ chain[index]) & unsigned_bits || !stack_read(&walk->stack, record, &record))
            return false;
    }
    /* At a uprobe on a function's entry, the kernel adds the caller that has no record yet. */
    if (index == 1 && walk->count == 2 && chain[1] == walk->frames[1].address)
        return false;
    walk->chain_index = index;
    walk->stack_pointer_is_exact = false;
    return true;
}

static bool step_by_kernel_chain(struct walk *walk, struct quick_rule rule)
{
    if (!keeps_frame_pointer(walk, rule) || (!walk->chain_index && !join_kernel_chain(walk)) ||
        walk->chain_index >= walk->input->frame_pointer_chain_length)
        return false;
    push_frame(walk, walk->input->frame_pointer_chain[walk->chain_index++], true);
    return true;
}

static bool is_new_thread(const struct walk *walk)
{
    uint64_t result;
    return walk->registers_frame == walk->count - 1 &&
           register_get(&walk->registers, walk->machine->result_register, &result) && result == 0;
}

/* A blocked thread comes without its frame pointer, which a frame of fixed size still gives. */
static struct pevkit_error *step_by_frame_height(struct walk *walk, struct quick_rule rule,
                                                 bool *stepped)
{
    const struct stack_frame *frame = &walk->frames[walk->count - 1];
    uint32_t height;
    TRY(rule_cache_frame_height(walk->rules, frame, &height, &walk->frame_pointer_is_known));
    if (!walk->frame_pointer_is_known)
        return NULL;
    walk->frame_pointer = walk->stack_pointer + height;
    restart_registers(walk, walk->count - 1);
    *stepped = step_quickly(walk, rule, !frame->is_return_address);
    return NULL;
}

/* Every step but the usual one. */
static struct pevkit_error *step_otherwise(struct walk *walk, struct quick_rule rule, bool *stepped)
{
    *stepped = false;
    if (walk->chain_index) {
        *stepped = step_by_kernel_chain(walk, rule);
        return NULL;
    }
    if (rule.kind == RULE_RECIPES || rule.kind == RULE_SIGNAL || rule.kind == RULE_AFTER_CLONE)
        return step_fully(walk, stepped);
    if (rule.kind == RULE_FRAME_POINTER) {
        bool is_own = true;
        if (frame_pointer_is_plausible(walk))
            TRY(judge_frame_pointer(walk, &is_own));
        if (!is_own)
            return NULL;
        *stepped = step_by_frame_pointer(walk);
    } else if (rule.kind == RULE_FROM_STACK_POINTER && !walk->stack_pointer_is_exact &&
               keeps_frame_pointer(walk, rule) && frame_pointer_is_plausible(walk)) {
        walk->stack_pointer =
            walk->frame_pointer -
            ((uint64_t)rule.cfa_above_base - rule.frame_pointer_below_cfa) * WORD_SIZE;
        walk->stack_pointer_is_exact = true;
        restart_registers(walk, walk->count - 1);
        *stepped = step_quickly(walk, rule, false);
    } else if (rule.kind == RULE_FROM_FRAME_POINTER && !walk->frame_pointer_is_known &&
               walk->stack_pointer_is_exact) {
        TRY(step_by_frame_height(walk, rule, stepped));
    }
    if (!*stepped)
        *stepped = step_by_kernel_chain(walk, rule);
    return NULL;
}

/* Go keeps a frame pointer in every function, so 0 marks the top of a scheduler's stack. */
static bool is_go_root(const struct walk *walk, const struct stack_frame *frame)
{
    if (walk->chain_index || !walk->frame_pointer_is_known || walk->frame_pointer ||
        !frame->is_return_address)
        return false;
    const struct object *object = module_object(frame->location.module);
    return object && object_find_section(object, ".go.buildinfo");
}

static struct pevkit_error *walk_up(struct walk *walk, size_t capacity, bool *whole)
{
    for (bool stepped = true; stepped;) {
        struct stack_frame *frame = &walk->frames[walk->count - 1];
        struct quick_rule rule;
        TRY(rule_cache_quick(walk->rules, frame, &rule));
        if (LIKELY(rule.kind >= RULE_FROM_STACK_POINTER && walk->count < capacity &&
                   !walk->chain_index) &&
            step_quickly(walk, rule, !frame->is_return_address))
            continue;
        if (rule.kind == RULE_NOT_A_CALLER) {
            walk->count--;
            break;
        }
        *whole = rule.kind == RULE_ROOT || (rule.kind == RULE_AFTER_CLONE && is_new_thread(walk)) ||
                 (rule.kind == RULE_FRAME_POINTER && is_go_root(walk, frame));
        stepped = !*whole && walk->count < capacity;
        if (stepped)
            TRY(step_otherwise(walk, rule, &stepped));
        if (rule.is_entered)
            frame->is_return_address = false;
    }
    return NULL;
}

/* The kernel's chain ends in the C library's start-up code, where that keeps no frame pointer. */
static bool chain_reached_start(const struct walk *walk)
{
    struct location last = walk->frames[walk->count - 1].location;
    if (!walk->chain_index || !walk->machine->starts_thread || !last.module)
        return false;
    struct code code = {module_object(last.module), last.offset};
    return code.object && walk->machine->starts_thread(code);
}

struct pevkit_error *unwind_stack(struct unwinder *unwinder, const struct unwind_input *input,
                                  struct stack_frame *frames, size_t capacity,
                                  struct unwind_result *result)
{
    *result = (struct unwind_result){0};
    struct walk walk = {.rules = &unwinder->rules,
                        .framed_places = &unwinder->framed_places,
                        .machine = unwinder->rules.machine,
                        .input = input,
                        .frames = frames};
    uint64_t pc = 0;
    if (!walk.machine || capacity == 0 || input->abi == PERF_SAMPLE_REGS_ABI_NONE ||
        !load_registers(&walk, &pc))
        return NULL;
    push_frame(&walk, pc, false);
    take_pointers_from_registers(&walk);
    if (input->abi == PERF_SAMPLE_REGS_ABI_64 && walk.stack_pointer_is_exact) {
        walk.stack = (struct stack_copy){walk.stack_pointer, input->stack, input->stack_size};
        walk.sampled_frame_pointer = walk.frame_pointer;
        TRY(walk_up(&walk, capacity, &result->whole));
        result->whole = result->whole || chain_reached_start(&walk);
    }
    result->count = walk.count;
    return NULL;
}
