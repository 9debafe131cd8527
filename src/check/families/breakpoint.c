/* The debug registers as the kernel offers them, with none of the library's help. */
#include "check/kit.h"

enum {
    ACCESSES = 100,
    RANGE = 512
};

static _Alignas(RANGE) volatile uint64_t words[RANGE / sizeof(uint64_t)];

#define ON_WORD(access, index, ...) WATCHPOINT(access, &words[index], sizeof *words, __VA_ARGS__)

/* Each turn is one store and two loads. */
static void use_word(size_t index)
{
    for (uint64_t i = 0; i < ACCESSES; i++) {
        words[index] = i;
        (void)words[index];
        (void)words[index];
    }
}

static void use_first_word(void)
{
    use_word(0);
}

static void expect_hits(int fd, uint64_t hits)
{
    use_first_word();
    expect_equal("hits", count_of(fd), hits);
}

CHECK("breakpoint.write", "A write watchpoint counts each store, and no load.")
{
    expect_hits(open_event(ON_WORD(W, 0)), ACCESSES);
}

CHECK("breakpoint.read", "A read watchpoint counts each load, and no store.")
{
    expect_hits(open_if_offered(ON_WORD(R, 0), "read-only watchpoints"), 2 * ACCESSES);
}

CHECK("breakpoint.access", "A read-write watchpoint counts each load and each store.")
{
    expect_hits(open_event(ON_WORD(RW, 0)), 3 * ACCESSES);
}

CHECK("breakpoint.user-only",
      "With exclude_kernel, a watchpoint still counts user mode's accesses.")
{
    struct perf_event_attr *attr = ON_WORD(W, 0);
    attr->exclude_kernel = attr->exclude_hv = 1;
    expect_hits(open_event(attr), ACCESSES);
}

CHECK("breakpoint.kernel-only", "With exclude_user, user mode's accesses neither count nor trap.")
{
    expect_hits(open_event(kernel_only(ON_WORD(RW, 0))), 0);
}

CHECK("breakpoint.same-address",
      "Two watchpoints on one word each count the accesses of their kind.")
{
    int stores = open_event(ON_WORD(W, 0));
    expect_hits(open_event(ON_WORD(RW, 0)), 3 * ACCESSES);
    expect_equal("the write watchpoint's hits", count_of(stores), ACCESSES);
}

CHECK("breakpoint.neighbours", "Accesses just before and after the watched bytes do not count.")
{
    int fd = open_event(ON_WORD(RW, 1));
    use_word(0);
    use_word(2);
    expect_equal("hits beside the word", count_of(fd), 0);
    use_word(1);
    expect_equal("hits on it", count_of(fd), 3 * ACCESSES);
}

CHECK("breakpoint.one-byte", "A watchpoint on one byte counts each wider access that covers it.")
{
    expect_hits(open_event(WATCHPOINT(W, (const volatile char *)words + 4, 1)), ACCESSES);
}

CHECK("breakpoint.range",
      "A 512-byte watchpoint, where one opens, counts a store to any word of it.")
{
    int fd = open_if_offered(WATCHPOINT(W, words, RANGE), "watchpoints of 512 bytes");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = i;
    expect_equal("hits", count_of(fd), COUNT_OF(words));
}

CHECK("breakpoint.execute", "An execute breakpoint counts each time that its instruction runs.")
{
#ifdef __aarch64__
    const size_t length = 4;
#else
    const size_t length = sizeof(long);
#endif
    void (*volatile function)(void) = use_first_word;
    int fd = open_if_offered(WATCHPOINT(X, function, length), "execute breakpoints");
    for (int i = 0; i < 10; i++)
        function();
    expect_equal("hits", count_of(fd), 10);
}

CHECK("breakpoint.sample", "A watchpoint's samples have the watched address, one for each hit.")
{
    struct stream *stream =
        open_stream(ON_WORD(W, 0, .sample_period = 1, .sample_type = PERF_SAMPLE_ADDR));
    use_first_word();
    expect_equal("samples", count_samples_in(stream, (const char *)words, 1), ACCESSES);
}

CHECK("breakpoint.other-task",
      "A task's watchpoint survives a switch, and no other task sets it off.")
{
    stay_on_this_cpu();
    int fd = open_event(ON_WORD(W, 0));
    in_thread(use_first_word);
    expect_hits(fd, ACCESSES);
}

CHECK("breakpoint.inherit",
      "An inherited watchpoint counts the stores of a new thread and a child.")
{
    int fd = open_event(ON_WORD(W, 0, .inherit = 1));
    in_thread(use_first_word);
    in_child(use_first_word);
    expect_equal("hits", count_of(fd), 2 * ACCESSES);
}

CHECK("breakpoint.modify", "MODIFY_ATTRIBUTES moves a watchpoint to another address.")
{
    int fd = open_event(ON_WORD(W, 1));
    control(fd, MODIFY_ATTRIBUTES, ON_WORD(W, 0));
    use_word(1);
    expect_equal("hits at the old address", count_of(fd), 0);
    expect_hits(fd, ACCESSES);
}

CHECK("breakpoint.bad-type", "A breakpoint for no kind of access gives EINVAL or EOPNOTSUPP.")
{
    close(open_event(ON_WORD(W, 0)));
    int fd = try_open(ON_WORD(EMPTY, 0), 0, -1, -1, 0);
    expect_errno("perf_event_open", fd, errno == EOPNOTSUPP ? EOPNOTSUPP : EINVAL);
}

CHECK_ALONE("breakpoint.slots",
            "Even disabled, one watchpoint too many gives ENOSPC until one is closed.")
{
    int first = open_event(ON_WORD(W, 0, .disabled = 1));
    size_t slots = 1;
    while (slots < 32 && try_open(ON_WORD(W, slots, .disabled = 1), 0, -1, -1, 0) >= 0)
        slots++;
    expect_refused(ON_WORD(W, slots), ENOSPC);
    close(first);
    expect_success("an open after a close", try_open(ON_WORD(W, 0), 0, -1, -1, 0));
    note("%zu slots", slots);
}
