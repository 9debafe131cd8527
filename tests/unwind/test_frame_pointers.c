/* Made-up stacks of generated code, for both machines on any host. */
#include "support/test.h"

#include "unwind/unwinder.h"
#include <linux/perf_event.h>
#include <sys/mman.h>

enum {
    DEPTH = 20,
    FRAME_WORDS = 4,
    CODE = 0x400000,
    STACK = 0x7000000
};

struct made_stack {
    enum pevkit_architecture architecture;
    uint64_t registers[3]; /* the frame pointer, the stack pointer and the PC */
    uint64_t words[DEPTH * FRAME_WORDS];
    uint64_t chain[DEPTH + 1];
    struct unwind_input input;
    struct stack_frame frames[2 * DEPTH];
};

static uint64_t *record_of(struct made_stack *made, size_t frame)
{
    return &made->words[frame * FRAME_WORDS + 2];
}

/* A recursion: all return addresses but the outermost are equal. */
static void make_stack(struct made_stack *made, enum pevkit_architecture architecture)
{
    *made = (struct made_stack){
        .architecture = architecture, .registers = {STACK + 16, STACK, CODE}, .chain = {CODE}};
    for (size_t frame = 0; frame < DEPTH; frame++) {
        bool is_last = frame == DEPTH - 1;
        record_of(made, frame)[0] = is_last ? 0 : STACK + 16 + (frame + 1) * FRAME_WORDS * 8;
        record_of(made, frame)[1] = made->chain[frame + 1] = CODE + (is_last ? 0x200 : 0x100);
    }
    uint64_t mask = architecture == PEVKIT_ARCHITECTURE_ARM64 ? UINT64_C(0xd) << 29 : 7 << 6;
    made->input = (struct unwind_input){.register_mask = mask,
                                        .abi = PERF_SAMPLE_REGS_ABI_64,
                                        .registers = made->registers,
                                        .stack = made->words,
                                        .stack_size = sizeof made->words,
                                        .frame_pointer_chain = made->chain,
                                        .frame_pointer_chain_length = DEPTH + 1};
}

/* Returns the number of frames, each of which was right. */
static size_t unwind(struct made_stack *made)
{
    AUTO(module_table) struct module_table *modules = NULL;
    AUTO(address_space) struct address_space *space = NULL;
    AUTO(unwinder) struct unwinder *unwinder = NULL;
    struct pevkit_mapping mapping = {
        .start = CODE, .length = 0x1000, .path = "//anon", .protection = PROT_EXEC};
    struct location first = {.offset = CODE};
    struct unwind_result result;
    assert_ok(module_table_create(&modules));
    assert_ok(module_table_intern(modules, &mapping, 1, &first.module));
    assert_ok(address_space_map(&space, CODE, mapping.length, first));
    assert_ok(unwinder_create(made->architecture, &unwinder));
    made->input.space = space;
    assert_ok(unwind_stack(unwinder, &made->input, made->frames, COUNT_OF(made->frames), &result));
    made->input.space = NULL;
    assert_false(result.whole);
    for (size_t i = 1; i < result.count; i++)
        assert_int_equal(made->frames[i].address, CODE + (i == DEPTH ? 0x200 : 0x100));
    return result.count;
}

TEST(the_kernels_chain_is_joined_wherever_the_copy_ends)
{
    for (int architecture = PEVKIT_ARCHITECTURE_X86_64; architecture <= PEVKIT_ARCHITECTURE_ARM64;
         architecture++) {
        struct made_stack made;
        make_stack(&made, architecture);
        for (size_t size = 0; size <= sizeof made.words; size += 4) {
            made.input.stack_size = size;
            assert_int_equal(unwind(&made), DEPTH + 1);
        }
    }
}

TEST(a_chain_of_another_walk_is_not_joined)
{
    struct made_stack made;
    make_stack(&made, PEVKIT_ARCHITECTURE_X86_64);
    made.input.stack_size = sizeof made.words / 2;
    made.chain[3] += 8;
    assert_int_equal(unwind(&made), DEPTH / 2 + 1);
}

TEST(a_bad_record_cuts_the_stack)
{
    struct made_stack made;
    make_stack(&made, PEVKIT_ARCHITECTURE_X86_64);
    record_of(&made, 5)[1] = 0x1234;
    assert_int_equal(unwind(&made), 6);
    record_of(&made, 2)[0] = STACK + 16;
    assert_int_equal(unwind(&made), 4);
}

TEST(a_frame_pointer_that_was_only_saved_is_not_followed)
{
    struct made_stack made;
    make_stack(&made, PEVKIT_ARCHITECTURE_X86_64);
    made.registers[0] = record_of(&made, 0)[0];
    assert_int_equal(unwind(&made), 1);
}

TEST(pointer_signatures_are_removed)
{
    struct made_stack made;
    make_stack(&made, PEVKIT_ARCHITECTURE_ARM64);
    record_of(&made, 1)[1] |= UINT64_C(0x5a) << 48;
    record_of(&made, 2)[1] |= UINT64_C(0x5a5b) << 39;
    assert_int_equal(unwind(&made), DEPTH + 1);
}

TEST(a_32_bit_process_gives_its_pc)
{
    struct made_stack made;
    make_stack(&made, PEVKIT_ARCHITECTURE_X86_64);
    made.input.abi = PERF_SAMPLE_REGS_ABI_32;
    assert_int_equal(unwind(&made), 1);
    assert_int_equal(made.frames[0].address, CODE);
}

TEST_MAIN(CASE(the_kernels_chain_is_joined_wherever_the_copy_ends),
          CASE(a_chain_of_another_walk_is_not_joined), CASE(a_bad_record_cuts_the_stack),
          CASE(a_frame_pointer_that_was_only_saved_is_not_followed),
          CASE(pointer_signatures_are_removed), CASE(a_32_bit_process_gives_its_pc))
