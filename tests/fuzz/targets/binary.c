/* An ELF file: its names and lines, a walk of a made-up stack, and its variables. */
#include "fuzz/targets.h"

#include "base/hash_map.h"
#include "expression/expression.h"
#include "process/rebuild.h"
#include "symbol/symbolizer.h"
#include "unwind/unwinder.h"
#include <fcntl.h>
#include <sys/mman.h>

#define SPECIMEN_PATH "/proc/self/cwd/specimen"

enum {
    CODE_START = 0x400000,
    STACK_START = 0x7000000,
    STACK_WORDS = 64,
    PLACES_VISITED = 24,
    LARGEST_VALUE = 1 << 16,
    ARM64_STACK_POINTER = 31,
    ARM64_FRAME_POINTER = 29,
    X86_64_FRAME_POINTER = 6,
    X86_64_STACK_POINTER = 7,
};

struct code {
    struct module *module;
    uint64_t offset, size;
};

static struct code find_code(struct module *module)
{
    struct object *object = module_object(module);
    Elf_Scn *plt = object_find_section(object, ".plt");
    GElf_Shdr first, text;
    if (!gelf_getshdr(object_find_section(object, ".text"), &text))
        return (struct code){module, 0, 4096};
    if (!gelf_getshdr(plt, &first) || first.sh_offset > text.sh_offset)
        first = text;
    return (struct code){module, first.sh_offset,
                         MAXIMUM(text.sh_offset - first.sh_offset + text.sh_size, 1)};
}

static uint64_t some_offset(struct code code, uint64_t seed)
{
    return code.offset + hash_u64(seed + code.size) % code.size;
}

static struct pevkit_error *name_code(struct code code)
{
    AUTO(symbolizer) struct symbolizer *symbolizer = NULL;
    MUST(symbolizer_create(&symbolizer));
    for (uint64_t i = 0; i < PLACES_VISITED; i++) {
        struct location location = {code.module, some_offset(code, i)};
        struct symbol symbol;
        const struct source_frame *frames;
        size_t count;
        TRY(symbolizer_find_symbol(symbolizer, location, &symbol));
        TRY(symbolizer_find_source(symbolizer, location, i % 4, &frames, &count));
        for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
            const char *readable = "?";
            if (frame->function)
                TRY(symbolizer_demangle(symbolizer, frame->function, &readable));
            text_print(fuzz_terminal(), readable);
            text_print(fuzz_terminal(), frame->file ?: "?");
        }
    }
    text_print(fuzz_terminal(), symbolizer_missing_reason(symbolizer, code.module) ?: "");
    return NULL;
}

/* Every register and stack word points into the code or the stack, so that walks go on. */
static struct pevkit_error *walk_stacks(struct code code)
{
    bool is_arm64 = object_machine(module_object(code.module)) == EM_AARCH64;
    enum pevkit_architecture architecture =
        is_arm64 ? PEVKIT_ARCHITECTURE_ARM64 : PEVKIT_ARCHITECTURE_X86_64;
    AUTO(address_space) struct address_space *space = NULL;
    AUTO(unwinder) struct unwinder *unwinder = NULL;
    MUST(address_space_map(&space, CODE_START, 1 << 20, (struct location){code.module, 0}));
    MUST(unwinder_create(architecture, &unwinder));
    uint64_t stack[STACK_WORDS], registers[64];
    for (uint64_t i = 0; i < STACK_WORDS; i++)
        stack[i] = i % 4 == 2 ? STACK_START + 8 * (i + 4) : CODE_START + some_offset(code, i);
    for (uint64_t walk = 0; walk < PLACES_VISITED; walk++) {
        for (size_t i = 0; i < COUNT_OF(registers); i++)
            registers[i] = CODE_START + some_offset(code, walk + 1000);
        registers[is_arm64 ? ARM64_STACK_POINTER : X86_64_STACK_POINTER] = STACK_START;
        registers[is_arm64 ? ARM64_FRAME_POINTER : X86_64_FRAME_POINTER] = STACK_START + 16;
        struct unwind_input input = {space,     UINT64_MAX, PERF_SAMPLE_REGS_ABI_64,
                                     registers, stack,      sizeof stack};
        struct stack_frame frames[32];
        struct unwind_result result;
        TRY(unwind_stack(unwinder, &input, frames, COUNT_OF(frames), &result));
    }
    return NULL;
}

static bool read_anything(__attribute__((unused)) void *unused, uint64_t address, void *bytes,
                          size_t size)
{
    memset(bytes, (int)(address | 1), size);
    return true;
}

static struct pevkit_error *show_value(const struct place *place)
{
    AUTO_FREE uint8_t *before = calloc(place->size, 1);
    AUTO_FREE uint8_t *after = malloc(place->size);
    memset(after, 0xc1, place->size);
    AUTO(buffer) struct buffer text = {0};
    value_append_text(place->type, after, &text);
    struct value_part part = value_find_part(place->type, place->size / 2, 1, &text);
    value_append_text(part.type, before + part.offset, &text);
    text_print(fuzz_terminal(), buffer_text(&text));
    text_print(fuzz_terminal(), value_type_name(place->type) ?: "");
    TRY(json_print_part(fuzz_terminal(), value_to_json(place->type, after)));
    AUTO(value_condition) struct value_condition *condition = NULL;
    MUST(value_condition_parse("new > 1", &condition));
    if (!value_equal(place->type, before, after) &&
        !error_discard(value_condition_check(condition, place->type)))
        value_condition_holds(condition, place->type, before, after);
    return NULL;
}

static struct pevkit_error *watch(struct object *object, const char *text, bool wants_code)
{
    AUTO(expression) struct expression *expression = NULL;
    MUST(expression_parse(text, &expression));
    struct expression_scope scope = {&(struct loaded_object){object, "/specimen", CODE_START}, 1,
                                     wants_code, .read_memory = read_anything};
    AUTO(place) struct place place = {0};
    enum expression_wait wait;
    TRY(expression_resolve(expression, &scope, &place, &wait));
    return place.size && place.size <= LARGEST_VALUE ? show_value(&place) : NULL;
}

/* A file that is not linked stands as the package of a fixed binary with split DWARF. */
static int offered_file(const uint8_t *bytes, size_t size, const char *package_path)
{
    struct fuzz_file file = fuzz_file_of(bytes, size);
    size_t type = offsetof(Elf64_Ehdr, e_type);
    if (size <= type || bytes[type] != ET_REL || symlink(file.path, package_path) != 0)
        return dup(file.fd);
    return open("binary/split", O_RDONLY | O_CLOEXEC);
}

static void read_binary(int fd)
{
    static const char *const variables[] = {
        "nodes", "nodes[1].across", "head->next->part", "grid[1]",
        "label", "hidden::calls",   "specimen.c:ratio", "absent"};
    AUTO(module_table) struct module_table *table = NULL;
    struct module *module;
    MUST(module_table_create(&table));
    MUST(module_table_intern(table, &(struct pevkit_mapping){.path = SPECIMEN_PATH}, 1, &module));
    if (!module_offer_file(module, fd, NULL))
        return;
    struct code code = find_code(module);
    error_discard(name_code(code));
    error_discard(walk_stacks(code));
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        error_discard(watch(module_object(module), variables[i], false));
    error_discard(watch(module_object(module), "exported", true));
    error_discard(watch(module_object(module), "chosen", true));
}

/* As for a deleted file. The zeros after it keep most stray reads off this process's own memory. */
static void read_from_memory(struct cursor binary)
{
    const size_t size = 1 << 20;
    struct fuzz_file file = fuzz_file_of(binary.position, binary.remaining);
    void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file.fd, 0);
    if (mapped == MAP_FAILED || ftruncate(file.fd, (off_t)size) != 0)
        abort();
    AUTO(buffer) struct buffer image = {0};
    if (rebuild_mapped_file((uint32_t)getpid(),
                            &(struct pevkit_mapping){.start = (uintptr_t)mapped}, &image))
        read_binary(dup(fuzz_file_of(image.bytes, image.size).fd));
    munmap(mapped, size);
}

/* A second file is the one that a debug link or dwz's link may name as "companion". */
void fuzz_binary(const uint8_t *bytes, size_t size)
{
    struct cursor input = cursor_over(bytes, size);
    struct cursor binary = fuzz_take_file(&input);
    if (binary.remaining > EI_PAD && bytes[EI_PAD] == 'm') {
        read_from_memory(binary);
        return;
    }
    if (input.remaining)
        fuzz_write("companion", input);
    read_binary(offered_file(bytes, binary.remaining, SPECIMEN_PATH ".dwp"));
    unlink(SPECIMEN_PATH ".dwp");
    unlink("companion");
}
