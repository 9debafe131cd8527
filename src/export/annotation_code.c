/* A function's instructions, between those that were sampled. */
#include "base/text.h"
#include "export/annotation.h"
#include "object/capstone.h"

enum {
    LARGEST_BODY = 16 << 20
};

struct listing {
    struct pevkit_annotation *annotation;
    const struct annotated_body *body;
    struct object *object;
    uint64_t bias; /* from an offset to the address that other tools show */
    struct disassembler disassembler;
    struct buffer text;
    VECTOR(struct annotated_instruction) instructions;
};

static void listing_deinit(struct listing *listing)
{
    disassembler_deinit(&listing->disassembler);
    buffer_deinit(&listing->text);
    vector_deinit(&listing->instructions);
}

DEFINE_AUTO_VALUE(listing)

static int compare_addresses(const void *a, const void *b)
{
    return COMPARE(((const struct annotated_instruction *)a)->address,
                   ((const struct annotated_instruction *)b)->address);
}

/* Names the target of a direct call or jump that leaves the function. */
static struct pevkit_error *append_target(struct listing *listing, const cs_insn *instruction)
{
    const char *operand = instruction->op_str + (instruction->op_str[0] == '#');
    char *end;
    uint64_t address = strtoull(operand, &end, 16);
    struct location target = {listing->body->module, address - listing->bias};
    if (!text_starts_with(operand, "0x") || *end || !strchr("bcj", instruction->mnemonic[0]) ||
        target.offset - listing->body->offset < listing->body->size)
        return NULL;
    struct symbolizer *symbolizer = listing->annotation->replay.sites.symbolizer;
    struct symbol symbol;
    TRY(symbolizer_find_symbol(symbolizer, target, &symbol));
    if (!symbol.name)
        return NULL;
    TRY(symbolizer_demangle(symbolizer, symbol.name, &symbol.name));
    uint64_t distance = target.offset - symbol.offset;
    buffer_append_format(&listing->text, " <%s%s%s>", symbol.name, distance ? "+" : "",
                         distance ? text_of_address(distance).text : "");
    return NULL;
}

static struct pevkit_error *add_instruction(struct listing *listing, uint64_t offset,
                                            struct tally tally, const char *text)
{
    struct pevkit_annotation *annotation = listing->annotation;
    struct annotated_instruction instruction = {.address = offset + listing->bias, .tally = tally};
    const struct source_frame *own;
    const struct source_frame *innermost;
    TRY(annotation_find_frame(annotation, (struct location){listing->body->module, offset}, &own,
                              &innermost));
    if (own) {
        instruction.file = own->file;
        instruction.line = own->line;
    }
    if (own && own != innermost && innermost->function)
        TRY(symbolizer_demangle(annotation->replay.sites.symbolizer, innermost->function,
                                &instruction.inlined));
    if (text)
        TRY(string_table_keep(&annotation->strings, text, &instruction.text));
    return vector_push(&listing->instructions, instruction);
}

static struct pevkit_error *decode_all(struct listing *listing, const uint8_t *code)
{
    const struct annotated_body *body = listing->body;
    const struct annotated_instruction *sampled = body->instructions.items;
    const struct annotated_instruction *sampled_end = sampled + body->instructions.count;
    bool fixed_width =
        object_machine(listing->object) != EM_X86_64 && object_machine(listing->object) != EM_386;
    for (uint64_t offset = body->offset, end = offset + body->size; offset < end;) {
        struct tally tally = {0};
        for (; sampled < sampled_end && sampled->address == offset; sampled++)
            tally_add(&tally, sampled->tally);
        /* A sampled address starts an instruction, so nothing may be decoded across one. */
        uint64_t limit = sampled < sampled_end ? MINIMUM(sampled->address, end) : end;
        const cs_insn *instruction =
            disassembler_decode(&listing->disassembler, code + (offset - body->offset),
                                limit - offset, offset + listing->bias);
        listing->text.size = 0;
        if (instruction) {
            buffer_append_format(&listing->text, "%s%s%s", instruction->mnemonic,
                                 instruction->op_str[0] ? " " : "", instruction->op_str);
            TRY(append_target(listing, instruction));
        } else {
            buffer_append_text(&listing->text, "(not decoded)");
        }
        TRY(add_instruction(listing, offset, tally, buffer_text(&listing->text)));
        /* After an unknown x86 instruction, the next that is certain is the next sampled one. */
        offset = instruction   ? offset + instruction->size
                 : fixed_width ? MINIMUM(offset + 4, limit)
                               : limit;
    }
    return NULL;
}

static struct pevkit_error *list_sampled_only(struct listing *listing, const char *reason)
{
    vector_for_each(sampled, &listing->body->instructions)
        TRY(add_instruction(listing, sampled->address, sampled->tally, NULL));
    return notices_add(&listing->annotation->notices, PEVKIT_NOTICE_MISSING_NAMES,
                       "the instructions in %s are shown by address only: %s",
                       listing->body->module->path, reason);
}

static struct pevkit_error *list_body(struct listing *listing)
{
    const struct annotated_body *body = listing->body;
    listing->object = module_object(body->module);
    uint64_t address;
    if (!listing->object || !object_offset_to_address(listing->object, body->offset, &address)) {
        bool has_file = body->module->kind == MODULE_FILE && module_problem(body->module);
        return list_sampled_only(listing, has_file ? module_problem(body->module)
                                                   : "no file holds its code");
    }
    listing->bias = address - body->offset;
    const uint8_t *code =
        body->size <= LARGEST_BODY ? object_bytes(listing->object, body->offset, body->size) : NULL;
    if (!code)
        return list_sampled_only(listing, "the function lies outside the file, or is over 16 MB");
    AUTO(pevkit_error)
    struct pevkit_error *error =
        disassembler_init(&listing->disassembler, object_machine(listing->object), false);
    return error ? list_sampled_only(listing, pevkit_error_message(error))
                 : decode_all(listing, code);
}

struct pevkit_error *annotation_disassemble(struct pevkit_annotation *annotation,
                                            struct annotated_body *body)
{
    AUTO(listing) struct listing listing = {.annotation = annotation, .body = body};
    vector_sort(&body->instructions, compare_addresses);
    TRY(list_body(&listing));
    vector_deinit(&body->instructions);
    body->instructions.count = body->instructions.capacity = listing.instructions.count;
    body->instructions.items = TAKE(listing.instructions.items);
    return NULL;
}
