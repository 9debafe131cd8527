/* Unwind tables written byte by byte: the forms that compilers rarely use, and the limits. */
#include "support/test.h"

#include "unwind/cfi.h"
#include "unwind/expression.h"
#include "unwind/module_rules.h"
#include <dwarf.h>
#include <sys/mman.h>

enum {
    RBX = 3,
    RBP = 6,
    RSP = 7,
    SLOT = 0x100,   /* holds FUNCTION, for an indirect pointer */
    HEADER = 0x108, /* .eh_frame_hdr, without an index */
    FRAMES = 0x110,
    FUNCTION = 0x2000,
    FUNCTION_SIZE = 0x4000
};

#define BYTES(...)                                                                                 \
    cursor_over((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define TEXT(literal) cursor_over(literal, sizeof(literal) - 1)

/* Units of 1 and -8, the return address in column 16; then rsp + 8, with that address below it. */
#define USUAL_UNITS "\x01\x78\x10"
#define USUAL_START "\x0c\x07\x08\x90\x01"

static struct buffer begin_file(void)
{
    struct {
        Elf64_Ehdr header;
        Elf64_Phdr segments[2];
    } start = {{ELFMAG "\2\1\1", ET_DYN, EM_X86_64, EV_CURRENT, .e_phoff = sizeof(Elf64_Ehdr),
                .e_phentsize = sizeof(Elf64_Phdr), .e_phnum = 2},
               {{PT_LOAD, .p_filesz = 1 << 30},
                {PT_GNU_EH_FRAME, .p_offset = HEADER, .p_vaddr = HEADER, .p_filesz = 8}}};
    uint8_t opening[FRAMES] = {[SLOT + 1] = FUNCTION >> 8,
                               [HEADER] = 1,
                               DW_EH_PE_datarel | DW_EH_PE_sdata4,
                               DW_EH_PE_omit,
                               DW_EH_PE_omit,
                               FRAMES - HEADER};
    memcpy(opening, &start, sizeof start);
    struct buffer file = {0};
    buffer_append(&file, opening, sizeof opening);
    return file;
}

static void add_number(struct buffer *file, uint64_t value, size_t size)
{
    buffer_append(file, &value, size);
}

static void add_length(struct buffer *file, uint64_t length, bool is_64_bit)
{
    if (is_64_bit)
        add_number(file, UINT32_MAX, 4);
    add_number(file, length, is_64_bit ? 8 : 4);
}

static void add_entry(struct buffer *file, bool is_common, bool is_64_bit, struct cursor first,
                      struct cursor second)
{
    add_length(file, 4 + first.remaining + second.remaining, is_64_bit);
    add_number(file, is_common ? 0 : file->size - FRAMES, 4);
    buffer_append(file, first.position, first.remaining);
    buffer_append(file, second.position, second.remaining);
}

static void destroy_object(void *object)
{
    object_destroy(object);
}

static void destroy_table(void *table)
{
    frame_table_deinit(table);
    free(table);
}

static struct frame_table *open_table(struct buffer *file)
{
    struct object *object;
    add_number(file, 0, 4);
    assert_ok(object_from_memory(file->bytes, file->size, "made", &object));
    buffer_deinit(file);
    until_test_ends(object, destroy_object);
    struct frame_table *table = until_test_ends(calloc(1, sizeof *table), destroy_table);
    assert_ok(frame_table_open_eh_frame(table, object));
    return table;
}

static struct frame_table *table_with(struct cursor common, struct cursor range,
                                      struct cursor instructions)
{
    struct buffer file = begin_file();
    add_entry(&file, true, false, common, TEXT(USUAL_START));
    add_entry(&file, false, false, range, instructions);
    return open_table(&file);
}

#define PLAIN_COMMON TEXT("\x01\0" USUAL_UNITS)
#define PLAIN_RANGE TEXT("\0\x20\0\0\0\0\0\0\0\x40\0\0\0\0\0\0")

static struct frame_table *table_of(struct cursor instructions)
{
    return table_with(PLAIN_COMMON, PLAIN_RANGE, instructions);
}

static struct frame_rule rule_at(struct frame_table *table, uint64_t distance)
{
    struct frame_rule rule = {0};
    cfi_describe(table, FUNCTION + distance, &machine_x86_64, &rule);
    return rule;
}

#define assert_recipe(found, wanted_kind, wanted_base, wanted_offset)                              \
    do {                                                                                           \
        struct recipe found_ = (found);                                                            \
        assert_int_equal(found_.kind, wanted_kind);                                                \
        assert_int_equal(found_.base, wanted_base);                                                \
        assert_int_equal(found_.offset, wanted_offset);                                            \
    } while (0)

static void assert_covers_function(struct frame_table *table)
{
    assert_int_equal(rule_at(table, (uint64_t)-1).kind, RULE_NONE);
    assert_recipe(rule_at(table, 0).cfa, RECIPE_SUM, RSP, 8);
    assert_recipe(rule_at(table, FUNCTION_SIZE - 1).return_address, RECIPE_LOAD, BASE_CFA, -8);
    assert_int_equal(rule_at(table, FUNCTION_SIZE).kind, RULE_NONE);
}

static void add_encoded(struct buffer *range, uint8_t encoding, uint64_t value)
{
    static const uint8_t sizes[] = {8, 0, 2, 4, 8};
    if (sizes[encoding & 7])
        add_number(range, value, sizes[encoding & 7]);
    else
        add_number(range,
                   (value & 0x7f) | (value >> 7 & 0x7f) << 8 | (value >> 14 & 0x7f) << 16 | 0x8080,
                   3);
}

TEST(every_pointer_encoding)
{
    static const uint8_t formats[] = {DW_EH_PE_absptr, DW_EH_PE_uleb128, DW_EH_PE_udata2,
                                      DW_EH_PE_udata4, DW_EH_PE_udata8,  DW_EH_PE_sleb128,
                                      DW_EH_PE_sdata2, DW_EH_PE_sdata4,  DW_EH_PE_sdata8};
    const uint64_t place = FRAMES + 22 + 8;
    for (size_t i = 0; i < COUNT_OF(formats) * 12; i++) {
        uint8_t base = (uint8_t)(i / 2 % 6 << 4);
        uint8_t encoding = formats[i / 12] | base | (i % 2 ? DW_EH_PE_indirect : 0);
        uint64_t value = (i % 2 ? SLOT : FUNCTION) - (base == DW_EH_PE_pcrel ? place : 0);
        if ((int64_t)value < 0 && !(encoding & DW_EH_PE_signed))
            continue;
        AUTO(buffer) struct buffer range = {0};
        add_number(&range, 0, base == DW_EH_PE_aligned ? -place % 8 : 0);
        add_encoded(&range, encoding, value);
        add_encoded(&range, encoding, FUNCTION_SIZE);
        assert_covers_function(table_with(BYTES(1, 'z', 'R', 0, 1, 0x78, 16, 1, encoding),
                                          cursor_over(range.bytes, range.size), BYTES(0)));
    }
    struct frame_section bases = {.text_address = 0x100, .data_address = 0x200};
    for (uint8_t i = 1; i <= 3; i++) {
        struct frame_bytes bytes = {.cursor = BYTES(7)};
        uint8_t encoding = (uint8_t)(DW_EH_PE_pcrel + (i << 4) + DW_EH_PE_uleb128);
        assert_int_equal(frame_address_read(&bases, &bytes, encoding, 0x300), i * 0x100 + 7);
    }
}

TEST(augmentations)
{
    struct cursor range = TEXT("\0\x20\0\x40\x02\x07\x10"); /* its data would read as a root */
    struct frame_table *table = table_with(
        TEXT("\x03zPLRBGS?\0" USUAL_UNITS "\x09\x9b\1\2\3\4\x1b\x02??"), range, BYTES(0));
    assert_covers_function(table);
    assert_int_equal(rule_at(table, 0).kind, RULE_SIGNAL);
    table = table_with(TEXT("\x01?\0" USUAL_UNITS), PLAIN_RANGE, BYTES(0));
    assert_int_equal(rule_at(table, 0).kind, RULE_NONE);
}

TEST(lengths_of_64_bits)
{
    struct buffer file = begin_file();
    add_entry(&file, true, true, PLAIN_COMMON, TEXT(USUAL_START));
    add_entry(&file, false, true, PLAIN_RANGE, BYTES(0));
    assert_covers_function(open_table(&file));

    static const char common[] = "\x04\0\x08\0" USUAL_UNITS USUAL_START;
    add_length(&file, 8 + sizeof common, true);
    add_number(&file, UINT64_MAX, 8);
    buffer_append(&file, common, sizeof common);
    struct listed_function function = {FUNCTION, file.size};
    add_length(&file, 24, true);
    add_number(&file, 0, 8);
    buffer_append(&file, PLAIN_RANGE.position, 16);
    assert_covers_function(
        &(struct frame_table){.section.debug_frame = cursor_over(file.bytes, file.size),
                              .functions = {.items = &function, .count = 1}});
    buffer_deinit(&file);
}

/* Moves PT_GNU_EH_FRAME to a new .eh_frame_hdr, whose index has FUNCTION alone. */
static void add_index(struct buffer *file, uint64_t entry)
{
    add_number(file, 0, 4);
    uint64_t start = file->size;
    const uint8_t header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                              DW_EH_PE_datarel | DW_EH_PE_sdata4};
    buffer_append(file, header, sizeof header);
    add_number(file, FRAMES - file->size, 4);
    add_number(file, 1, 4);
    add_number(file, FUNCTION - start, 4);
    add_number(file, entry - start, 4);
    Elf64_Phdr segment = {PT_GNU_EH_FRAME, .p_offset = start, .p_vaddr = start,
                          .p_filesz = file->size - start};
    memcpy(file->bytes + sizeof(Elf64_Ehdr) + sizeof segment, &segment, sizeof segment);
}

TEST(an_empty_function_hides_no_other)
{
    struct buffer file = begin_file();
    add_entry(&file, true, false, PLAIN_COMMON, TEXT(USUAL_START));
    uint64_t empty = file.size;
    add_entry(&file, false, false, TEXT("\0\x20\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), BYTES(0));
    add_entry(&file, false, false, PLAIN_RANGE, BYTES(DW_CFA_def_cfa_offset, 48));
    add_index(&file, empty);
    struct frame_table *table = open_table(&file);
    assert_int_equal(table->index.count, 1);

    struct module_rules rules = {.object = (struct object *)table->section.object,
                                 .eh_frame = *table};
    struct location location = {&(struct module){.path = "made"}, FUNCTION + 1};
    struct frame_rule rule;
    assert_ok(module_rules_find(&rules, &machine_x86_64, location, false, &rule));
    assert_recipe(rule.cfa, RECIPE_SUM, RSP, 48);
    location.offset = FUNCTION + FUNCTION_SIZE;
    assert_ok(module_rules_find(&rules, &machine_x86_64, location, false, &rule));
    assert_int_equal(rule.kind, RULE_FRAME_POINTER);
    assert_int_equal(rules.eh_frame.functions.count, 1);
    module_rules_deinit(&rules);
}

TEST(rare_instructions)
{
    /* clang-format off */
    struct frame_table *table = table_of(BYTES(
        DW_CFA_def_cfa_sf, RBP, 0x7e, DW_CFA_val_offset_sf, RBX, 0x7f, DW_CFA_GNU_args_size, 0x7f,
        DW_CFA_advance_loc4, 1, 0, 0, 0,
        DW_CFA_def_cfa_offset_sf, 0x7c, DW_CFA_GNU_negative_offset_extended, RBX, 2,
        DW_CFA_set_loc, 0, 0x21, 0, 0, 0, 0, 0, 0,
        DW_CFA_def_cfa_expression, 1, DW_OP_lit0, DW_CFA_undefined, RBX, DW_CFA_undefined, 16,
        DW_CFA_advance_loc + 1,
        DW_CFA_def_cfa_register, RSP, DW_CFA_restore_extended, 16, DW_CFA_same_value, RBX,
        DW_CFA_advance_loc + 1,
        DW_CFA_AARCH64_negate_ra_state));
    /* clang-format on */
    assert_recipe(rule_at(table, 0).cfa, RECIPE_SUM, RBP, 16);
    assert_recipe(rule_at(table, 0).registers[RBX], RECIPE_SUM, BASE_CFA, 8);
    assert_recipe(rule_at(table, 0xff).cfa, RECIPE_SUM, RBP, 32);
    assert_recipe(rule_at(table, 0xff).registers[RBX], RECIPE_LOAD, BASE_CFA, 16);
    assert_int_equal(rule_at(table, 0x100).kind, RULE_ROOT);
    assert_int_equal(rule_at(table, 0x100).registers[RBX].kind, RECIPE_UNKNOWN);
    assert_recipe(rule_at(table, 0x101).cfa, RECIPE_SUM, RSP, 32);
    assert_recipe(rule_at(table, 0x101).return_address, RECIPE_LOAD, BASE_CFA, -8);
    assert_int_equal(rule_at(table, 0x101).registers[RBX].kind, RECIPE_UNCHANGED);
    assert_int_equal(rule_at(table, 0x102).kind, RULE_NONE);
    struct frame_rule rule;
    assert_true(cfi_describe(table, FUNCTION + 0x102, &machine_arm64, &rule));
}

static struct cursor repeated(uint8_t byte, size_t count)
{
    return cursor_over(memset(until_test_ends(malloc(count), free), byte, count), count);
}

/* A frame pointer in its place would skip the callers of code that keeps none. */
TEST(an_entry_lost_with_its_file_cuts_the_stack)
{
    struct cursor pages = repeated(DW_CFA_nop, 8192);
    struct buffer file = begin_file();
    add_entry(&file, true, false, PLAIN_COMMON, TEXT(USUAL_START));
    uint64_t entry = file.size;
    add_entry(&file, false, false, PLAIN_RANGE, pages);
    add_index(&file, entry);
    AUTO_CLOSE int fd = memfd_create("made", MFD_CLOEXEC);
    assert_int_equal(write(fd, file.bytes, file.size), file.size);
    buffer_deinit(&file);
    AUTO(object) struct object *object = NULL;
    assert_ok(object_open(dup(fd), "made", &object));
    struct module_rules rules = {.object = object};
    assert_ok(frame_table_open_eh_frame(&rules.eh_frame, object));

    assert_int_equal(ftruncate(fd, 0), 0);
    struct location location = {&(struct module){.path = "made"}, FUNCTION + FUNCTION_SIZE - 1};
    struct frame_rule rule;
    assert_ok(module_rules_find(&rules, &machine_x86_64, location, false, &rule));
    assert_int_equal(rule.kind, RULE_NONE);
    module_rules_deinit(&rules);
}

TEST(limits_of_an_entry)
{
    assert_covers_function(
        table_of(BYTES(DW_CFA_offset_extended, 0xff, 0xff, 0xff, 0xff, 0x7f, 1)));
    assert_covers_function(table_of(repeated(DW_CFA_remember_state, 16)));
    assert_int_equal(rule_at(table_of(repeated(DW_CFA_remember_state, 17)), 0).kind, RULE_NONE);
    assert_int_equal(rule_at(table_of(BYTES(DW_CFA_restore_state)), 0).kind, RULE_NONE);
    assert_int_equal(rule_at(table_of(BYTES(DW_CFA_expression, RBX, 9, 0)), 0).kind, RULE_NONE);
    assert_covers_function(table_of(repeated(DW_CFA_nop, (1 << 20) - 20)));
    assert_int_equal(rule_at(table_of(repeated(DW_CFA_nop, (1 << 20) - 19)), 0).kind, RULE_NONE);
    for (size_t size = 1024; size <= 1025; size++) {
        struct buffer file = begin_file();
        add_entry(&file, true, false, PLAIN_COMMON, repeated(DW_CFA_nop, size - 9));
        add_entry(&file, false, false, PLAIN_RANGE, BYTES(0));
        assert_int_equal(rule_at(open_table(&file), 0).kind,
                         size > 1024 ? RULE_NONE : RULE_RECIPES);
    }
}

TEST(segments_that_repeat_a_table_do_not_multiply_it)
{
    const size_t function_count = 1000;
    const uint16_t repeats = 20;
    struct buffer file = begin_file();
    add_entry(&file, true, false, PLAIN_COMMON, TEXT(USUAL_START));
    for (size_t i = 0; i < function_count; i++)
        add_entry(&file, false, false, PLAIN_RANGE, BYTES(0));
    uint64_t end = file.size;
    buffer_append_zeros(&file, -end % 8);

    Elf64_Ehdr *header = (Elf64_Ehdr *)file.bytes;
    header->e_phoff = file.size;
    header->e_phnum = repeats + 2;
    Elf64_Phdr usual[] = {{PT_LOAD, .p_filesz = FRAMES}, {PT_GNU_EH_FRAME, .p_vaddr = HEADER}};
    buffer_append(&file, usual, sizeof usual);
    for (uint64_t i = 0, size = end - FRAMES; i < repeats; i++) {
        Elf64_Phdr segment = {PT_LOAD, .p_offset = FRAMES, .p_vaddr = FRAMES + i * size,
                              .p_filesz = size};
        buffer_append(&file, &segment, sizeof segment);
    }
    assert_in_range(open_table(&file)->functions.count, function_count, 2 * function_count);
}

TEST(long_entries_share_an_allowance)
{
    struct frame_table *table = table_of(repeated(DW_CFA_advance_loc + 1, FUNCTION_SIZE));
    table->excess_work = (1 << 27) - 1;
    assert_int_equal(rule_at(table, 5000).kind, RULE_RECIPES);
    assert_int_equal(rule_at(table, 5000).kind, RULE_NONE);
    assert_int_equal(rule_at(table, 4000).kind, RULE_RECIPES);
}

#define FAILS UINT64_C(0xbad)

static int64_t evaluate(struct cursor expression)
{
    static const uint64_t words[] = {0x1122334455667788, 2};
    struct register_set registers = {{[RSP] = 0x1000}, 1 << RSP};
    struct expression_context context = {
        &registers, &(struct stack_copy){0x1000, words, sizeof words}, 16, 0x77, &(uint64_t){100}};
    uint64_t result;
    return (int64_t)(expression_evaluate(expression, &context, &result) ? result : FAILS);
}

#define assert_gives(value, ...) assert_int_equal(evaluate(BYTES(__VA_ARGS__)), value)

TEST(expressions)
{
    assert_gives(105, DW_OP_nop, DW_OP_plus_uconst, 5);
    assert_gives(2, DW_OP_bregx, RSP, 8, DW_OP_deref);
    assert_gives(0x6677, DW_OP_breg7, 1, DW_OP_deref_size, 2);
    assert_gives(0x76, DW_OP_breg16, 0x7f);
    assert_gives(-50, DW_OP_const2s, 0xfe, 0xff, DW_OP_div);
    assert_gives(0xfffe, DW_OP_const2u, 0xfe, 0xff);
    assert_gives(INT64_MIN, DW_OP_const8u, 0, 0, 0, 0, 0, 0, 0, 0x80, DW_OP_consts, 0x7f,
                 DW_OP_div);
    assert_gives(2, DW_OP_lit7, DW_OP_mod);
    assert_gives(-25, DW_OP_neg, DW_OP_lit2, DW_OP_shra);
    assert_gives(101, DW_OP_not, DW_OP_abs);
    assert_gives(-99, DW_OP_lit1, DW_OP_swap, DW_OP_minus);
    assert_gives(2, DW_OP_lit1, DW_OP_lit2, DW_OP_rot, DW_OP_pick, 2);
    assert_gives(1, DW_OP_lit1, DW_OP_skip, 1, 0, DW_OP_lit2);
    /* Counts down to 0. */
    assert_gives(0, DW_OP_lit9, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff);

    assert_gives(FAILS, DW_OP_skip, 0xfd, 0xff);
    assert_gives(FAILS, DW_OP_skip, 0xfc, 0xff);
    assert_gives(FAILS, DW_OP_skip, 1, 0);
    assert_gives(FAILS, DW_OP_lit0, DW_OP_div);
    assert_gives(FAILS, DW_OP_breg7, 9, DW_OP_deref);
    assert_gives(FAILS, DW_OP_breg3, 0);
    assert_gives(FAILS, DW_OP_rot);
    assert_gives(FAILS, DW_OP_const4u, 1);
    assert_int_equal(evaluate(repeated(DW_OP_dup, 15)), 100);
    assert_int_equal(evaluate(repeated(DW_OP_dup, 16)), FAILS);
    assert_int_equal(evaluate(repeated(DW_OP_nop, 256)), 100);
    assert_int_equal(evaluate(repeated(DW_OP_nop, 257)), FAILS);
}

TEST_MAIN(CASE(every_pointer_encoding), CASE(augmentations), CASE(lengths_of_64_bits),
          CASE(an_empty_function_hides_no_other), CASE(rare_instructions),
          CASE(an_entry_lost_with_its_file_cuts_the_stack), CASE(limits_of_an_entry),
          CASE(segments_that_repeat_a_table_do_not_multiply_it),
          CASE(long_entries_share_an_allowance), CASE(expressions))
