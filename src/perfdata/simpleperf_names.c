#include "perfdata/simpleperf_names.h"

enum {
    FILE_KERNEL = 0,
    FILE_ELF = 2,
    LONGEST_PATH = 4096
};

struct function {
    uint64_t address;
    uint64_t size;
    struct cursor name;
};

struct named_file {
    struct cursor path;
    uint64_t kind;
    uint64_t code_address; /* where its code starts, and where that lies in the file */
    uint64_t code_offset;  /* UINT64_MAX if unknown, as in the oldest recordings */
    VECTOR(struct function) functions;
};

static struct cursor take_text(struct cursor *body)
{
    const char *text = cursor_string(body);
    return cursor_over(text, strlen(text));
}

static struct pevkit_error *parse_fixed(struct cursor *body, struct named_file *file)
{
    file->path = take_text(body);
    file->kind = cursor_u32(body);
    file->code_address = cursor_u64(body);
    for (uint32_t left = cursor_u32(body); left > 0 && body->remaining; left--) {
        struct function function = {.address = cursor_u64(body)};
        function.size = cursor_u32(body);
        function.name = take_text(body);
        TRY(vector_push(&file->functions, function));
    }
    if (body->remaining >= sizeof(uint64_t))
        file->code_offset = cursor_u64(body);
    else if (file->code_address == 0)
        file->code_offset = 0;
    return NULL;
}

static uint64_t take_varint(struct cursor *message)
{
    uint64_t value = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 64; shift += 7) {
        byte = cursor_u8(message);
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    return value;
}

/* Of a protocol buffer. These messages hold only numbers and runs of bytes. */
struct field {
    uint64_t id;
    uint64_t number;
    struct cursor bytes;
};

static bool next_field(struct cursor *message, struct field *field)
{
    const uint64_t run_of_bytes = 2;
    if (!message->remaining)
        return false;
    uint64_t key = take_varint(message);
    *field = (struct field){.id = key >> 3, .number = take_varint(message)};
    if ((key & 7) == run_of_bytes)
        field->bytes = cursor_split(message, field->number);
    return !message->overrun;
}

static struct field field_of(struct cursor message, uint64_t id)
{
    for (struct field field; next_field(&message, &field);)
        if (field.id == id)
            return field;
    return (struct field){0};
}

static struct pevkit_error *parse_message(struct cursor *body, struct named_file *file)
{
    enum {
        PATH = 1,
        KIND,
        CODE_ADDRESS,
        FUNCTION,
        ELF_DETAILS = 6
    };
    file->path = field_of(*body, PATH).bytes;
    file->kind = field_of(*body, KIND).number;
    file->code_address = field_of(*body, CODE_ADDRESS).number;
    file->code_offset = field_of(field_of(*body, ELF_DETAILS).bytes, 1).number;
    for (struct field field; next_field(body, &field);)
        if (field.id == FUNCTION)
            TRY(vector_push(&file->functions, (struct function){field_of(field.bytes, 1).number,
                                                                field_of(field.bytes, 2).number,
                                                                field_of(field.bytes, 3).bytes}));
    return NULL;
}

static struct pevkit_error *add_names(struct description *description,
                                      const struct named_file *file,
                                      const struct hash_map *build_ids)
{
    bool is_elf = file->kind == FILE_ELF && file->code_offset != UINT64_MAX;
    if ((!is_elf && file->kind != FILE_KERNEL) || !file->path.remaining ||
        file->path.remaining > LONGEST_PATH)
        return NULL;
    struct stored_name name = {0};
    TRY(description_keep_text(description, file->path, &name.module_path));
    const struct recorded_build_id *recorded =
        hash_map_find_pointer(build_ids, hash_bytes(file->path.position, file->path.remaining));
    if (recorded)
        name.build_id = recorded->build_id;
    vector_for_each(function, &file->functions) {
        name.offset = function->address + (is_elf ? file->code_offset - file->code_address : 0);
        name.size = function->size;
        if (function->name.remaining)
            TRY(description_add_name(description, name, function->name));
    }
    return NULL;
}

static struct pevkit_error *read_all(struct description *description, struct cursor body,
                                     struct pevkit_error *(*parse)(struct cursor *,
                                                                   struct named_file *))
{
    AUTO(hash_map) struct hash_map build_ids = {0};
    vector_for_each(entry, &description->build_ids)
        TRY(hash_map_put_pointer(&build_ids, hash_bytes((*entry)->path, strlen((*entry)->path)),
                                 *entry));
    struct pevkit_error *error = NULL;
    while (body.remaining && !error) {
        struct cursor entry = cursor_split(&body, cursor_u32(&body));
        struct named_file file = {.code_offset = UINT64_MAX};
        error = parse(&entry, &file);
        if (!error && !entry.overrun)
            error = add_names(description, &file, &build_ids);
        vector_deinit(&file.functions);
    }
    return error;
}

struct pevkit_error *simpleperf_read_files(struct description *description, struct cursor body)
{
    return read_all(description, body, parse_fixed);
}

struct pevkit_error *simpleperf_read_file_messages(struct description *description,
                                                   struct cursor body)
{
    return read_all(description, body, parse_message);
}
