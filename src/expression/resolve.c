#include "base/text.h"
#include "expression/copies.h"
#include "expression/debug_type.h"
#include "expression/go.h"
#include "expression/kernel_symbol.h"
#include "expression/relocations.h"
#include "expression/root.h"
#include "expression/value_type.h"
#include "symbol/debug_entry.h"
#include <inttypes.h>

enum {
    MOST_MEMBERS_SEARCHED = 100000,
    DEEPEST_BASE_CLASS = 64
};

/* How far the steps have led. */
struct position {
    const struct expression_scope *scope;
    struct object *object;
    struct debug_type type;
    struct place *place;
    enum expression_wait *wait;
};

static int peel_and_complete(struct object *object, struct debug_type *type, Dwarf_Die *entry)
{
    int tag = debug_type_peel(type, entry);
    if (is_struct_tag(tag) && libdw.dwarf_hasattr(entry, DW_AT_declaration)) {
        debug_complete_struct(object, entry);
        type->entry = *entry;
    }
    return tag;
}

static PRINTF_LIKE(2) struct pevkit_error *type_error(const struct position *position,
                                                      const char *format, ...)
{
    AUTO_FREE char *complaint = TEXT_FORMAT_ARGUMENTS(format);
    TRY_ALLOC(complaint);
    AUTO(buffer) struct buffer name = {0};
    debug_type_append_name(&position->type, &name);
    return error_new(PEVKIT_ERROR_USAGE, "%s %s", buffer_text(&name), complaint);
}

static void move_to(struct position *position, uint64_t address, struct debug_type type)
{
    Dwarf_Die entry;
    peel_and_complete(position->object, &type, &entry);
    position->type = type;
    position->place->address = address;
    position->place->size = debug_type_size(&type);
}

static struct pevkit_error *follow_pointer(struct position *position, Dwarf_Die *pointer)
{
    const struct expression_scope *scope = position->scope;
    uint64_t target = 0;
    char byte;
    if (scope->read_memory &&
        scope->read_memory(scope->context, position->place->address, &target, sizeof target) &&
        target && scope->read_memory(scope->context, target, &byte, 1)) {
        position->place->has_followed_pointer = true;
        move_to(position, target, debug_type_of(pointer));
        return NULL;
    }
    *position->wait = EXPRESSION_WAITS_FOR_POINTER;
    struct pevkit_error *error =
        target ? error_new(PEVKIT_ERROR_NOT_FOUND,
                           "its pointer holds 0x%" PRIx64 ", where nothing is mapped", target)
               : error_new(PEVKIT_ERROR_NOT_FOUND, "its pointer is %s",
                           scope->read_memory ? "null" : "not yet set when the program starts");
    return error_with_remedy(error, "Give --from FUNCTION, naming one that runs once it is set.");
}

static struct pevkit_error *follow_reference(struct position *position)
{
    Dwarf_Die entry;
    int tag = debug_type_peel(&position->type, &entry);
    bool is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
    return is_reference ? follow_pointer(position, &entry) : NULL;
}

/* A slice starts with the pointer to its elements and their count. */
static struct pevkit_error *follow_slice(struct position *position, Dwarf_Die *slice,
                                         uint64_t index)
{
    const struct expression_scope *scope = position->scope;
    struct debug_member elements = {0};
    Dwarf_Die pointer;
    if (!debug_member_next(slice, &elements) ||
        debug_type_peel(&elements.type, &pointer) != DW_TAG_pointer_type)
        return type_error(position, "is not an array");
    uint64_t words[2];
    if (!scope->read_memory ||
        !scope->read_memory(scope->context, position->place->address, words, sizeof words) ||
        !words[0] || index < words[1])
        return follow_pointer(position, &pointer);
    *position->wait = EXPRESSION_WAITS_FOR_POINTER;
    return type_error(position, "has no element %" PRIu64 ": its length is %" PRIu64, index,
                      words[1]);
}

static struct pevkit_error *select_element(struct position *position, const struct step *step)
{
    Dwarf_Die entry;
    int tag = debug_type_peel(&position->type, &entry);
    uint64_t length = 0;
    if (tag == DW_TAG_array_type) {
        struct debug_type element;
        length = debug_type_element(&position->type, &element);
        if (length == 0 && debug_type_size(&element))
            length = position->place->size / debug_type_size(&element);
        if (length && step->index >= length)
            return type_error(position, "has no element %" PRIu64 ": the last is %" PRIu64,
                              step->index, length - 1);
        move_to(position, position->place->address, element);
    } else if (tag == DW_TAG_pointer_type) {
        TRY(follow_pointer(position, &entry));
    } else if (tag && step->kind == STEP_INDEX &&
               entry_number(&entry, ATTRIBUTE_GO_KIND, 0) == GO_KIND_SLICE) {
        TRY(follow_slice(position, &entry, step->index));
    } else {
        return type_error(position, "is not %s",
                          step->kind == STEP_INDEX ? "an array" : "a pointer");
    }
    uint64_t offset;
    struct place *place = position->place;
    if (step->index > 0 && place->size == 0)
        return type_error(position, "has no known size");
    if (__builtin_mul_overflow(step->index, place->size, &offset) ||
        __builtin_add_overflow(place->address, offset, &place->address))
        return error_new(PEVKIT_ERROR_USAGE, "element %" PRIu64 " lies past the end of memory",
                         step->index);
    return NULL;
}

struct member_search {
    struct object *object;
    const char *name;
    int budget;
    const char *nearest;
    size_t nearest_distance;
};

/* A class's own members hide those of its bases. */
static bool find_member(struct member_search *search, Dwarf_Die *parent, int depth,
                        struct debug_member *found)
{
    for (*found = (struct debug_member){0}; debug_member_next(parent, found);) {
        search->budget--;
        if (found->name && text_equal(found->name, search->name))
            return true;
        size_t distance = found->name ? text_distance(found->name, search->name) : SIZE_MAX;
        if (distance < search->nearest_distance) {
            search->nearest = found->name;
            search->nearest_distance = distance;
        }
    }
    for (struct debug_member outer = {0};
         depth < DEEPEST_BASE_CLASS && search->budget > 0 && debug_member_next(parent, &outer);) {
        Dwarf_Die inner;
        if (!outer.name && is_struct_tag(peel_and_complete(search->object, &outer.type, &inner)) &&
            find_member(search, &inner, depth + 1, found)) {
            found->offset += outer.offset;
            found->has_offset &= outer.has_offset;
            return true;
        }
    }
    return false;
}

static struct pevkit_error *select_member(struct position *position, const char *name)
{
    Dwarf_Die entry;
    int tag = debug_type_peel(&position->type, &entry);
    if (tag == DW_TAG_pointer_type && libdw.dwarf_hasattr(&entry, ATTRIBUTE_GO_KIND)) {
        TRY(follow_pointer(position, &entry));
        tag = debug_type_peel(&position->type, &entry);
    }
    if (tag == DW_TAG_pointer_type)
        return type_error(position, "is a pointer: write '->%s'", name);
    if (!is_struct_tag(tag))
        return type_error(position, "has no members");
    if (libdw.dwarf_hasattr(&entry, DW_AT_declaration))
        return type_error(position, "is not defined in the debug information");
    struct member_search search = {position->object, name, MOST_MEMBERS_SEARCHED, NULL, SIZE_MAX};
    struct debug_member member;
    if (!find_member(&search, &entry, 0, &member)) {
        struct pevkit_error *error = type_error(position, "has no member '%s'", name);
        return search.nearest ? error_with_remedy(error, "Did you mean '%s'?", search.nearest)
                              : error;
    }
    if (!member.has_offset)
        return type_error(position, "has '%s' in a virtual base class, which has no fixed offset",
                          name);
    move_to(position, position->place->address + member.offset, member.type);
    return NULL;
}

static struct pevkit_error *take_steps(const struct expression *expression,
                                       struct position *position)
{
    TRY(follow_reference(position));
    vector_for_each(step, &expression->steps) {
        TRY(step->kind == STEP_MEMBER ? select_member(position, step->member)
                                      : select_element(position, step));
        TRY(follow_reference(position));
    }
    return NULL;
}

/* With a length of its own, a place is an array of its type if it can be, or else bytes. */
static struct pevkit_error *copy_type(const struct position *position, uint64_t length)
{
    struct place *place = position->place;
    Dwarf_Die entry;
    if (!length || length == place->size ||
        debug_type_peel(&position->type, &entry) == DW_TAG_array_type)
        return debug_type_copy(&position->type, length ? length : place->size, &place->type);
    TRY(value_type_of_size(length, &place->type));
    if (place->size == 0 || length % place->size != 0 || position->type.bit_size)
        return NULL;
    place->type->kind = VALUE_ARRAY;
    return debug_type_copy(&position->type, place->size, &place->type->element);
}

static struct pevkit_error *resolve_code(const struct expression *expression,
                                         const struct root *root, struct position *position)
{
    if (expression->steps.count > 0)
        return error_new(PEVKIT_ERROR_USAGE, "nothing can be selected from a function");
    position->place->size = 0;
    position->place->is_go_code = root->symbol.is_go;
    if (root->symbol.is_go)
        position->place->address += go_stack_check_length(root->owner->object, &root->symbol.elf);
#ifdef __powerpc64__
    /* Callers in the same object skip the instructions that set up its table of contents. */
    position->place->address += (uint64_t)PPC64_LOCAL_ENTRY_OFFSET(root->symbol.elf.st_other);
#endif
    /* Whoever names one copy means only that. */
    if (GELF_ST_TYPE(root->symbol.elf.st_info) != STT_GNU_IFUNC)
        return expression->name[copies_stem_length(expression->name)]
                   ? NULL
                   : copies_describe(root, &position->place->bypass);
    struct pevkit_error *error =
        relocations_find_choice(position->scope, root->owner, root->symbol.name,
                                root->symbol.elf.st_value, &position->place->address);
    if (error)
        *position->wait = EXPRESSION_WAITS_FOR_RELOCATION;
    return error;
}

static struct pevkit_error *resolve_name(const struct expression *expression,
                                         struct position *position)
{
    const struct expression_scope *scope = position->scope;
    struct place *place = position->place;
    struct root root;
    AUTO(pevkit_error)
    struct pevkit_error *error = root_find(expression, scope, &root, position->wait);
    if (*position->wait == EXPRESSION_WAITS_FOR_OBJECT && scope->may_be_kernels &&
        !expression->qualifier && expression->steps.count == 0 &&
        !error_discard(kernel_symbol_find(expression->name, scope->wants_code, place))) {
        *position->wait = EXPRESSION_WAITS_FOR_NOTHING;
        return NULL;
    }
    if (error)
        return TAKE(error);

    place->object_index = (size_t)(root.owner - scope->objects);
    place->address = root.owner->bias + root.symbol.elf.st_value;
    position->object = root.described_by;
    if (scope->wants_code)
        return resolve_code(expression, &root, position);
    if (root.variable.entry.addr)
        move_to(position, place->address, debug_type_of(&root.variable.entry));
    if (place->size == 0)
        place->size = root.symbol.elf.st_size;
    if (position->type.entry.addr)
        return take_steps(expression, position);
    if (expression->steps.count == 0)
        return NULL;
    return error_with_remedy(
        error_new(PEVKIT_ERROR_NOT_FOUND,
                  "%s has no debug information for '%s', so its type is unknown",
                  basename(root.owner->path), expression->name),
        "Build it with -g, install its debug file, or watch all of '%s'.", expression->name);
}

static struct pevkit_error *resolve(const struct expression *expression, struct position *position)
{
    struct place *place = position->place;
    bool wants_code = position->scope->wants_code;
    if (!expression->name) {
        place->address = expression->address;
        place->is_in_kernel = (int64_t)expression->address < 0;
    } else if (expression_needs_no_objects(expression)) {
        TRY(kernel_symbol_find(expression->name, wants_code, place));
    } else {
        AUTO(buffer) struct buffer name = {0};
        struct expression joined;
        TRY(go_join_name(expression, position->scope, &name, &joined));
        TRY(resolve_name(&joined, position));
    }
    uint64_t size = wants_code ? 0 : expression->length ? expression->length : place->size;
    if (size == 0 && !wants_code)
        return error_with_remedy(error_new(PEVKIT_ERROR_USAGE, "its size is unknown"),
                                 "Add a length in bytes, such as /8.");
    if (place->address + size < size)
        return error_new(PEVKIT_ERROR_USAGE, "it reaches past the end of memory");
    TRY(position->type.entry.addr ? copy_type(position, expression->length)
                                  : value_type_of_size(size, &place->type));
    place->size = size;
    return NULL;
}

struct pevkit_error *expression_resolve(const struct expression *expression,
                                        const struct expression_scope *scope, struct place *place,
                                        enum expression_wait *wait)
{
    *wait = EXPRESSION_WAITS_FOR_NOTHING;
    *place = (struct place){.object_index = SIZE_MAX};
    struct pevkit_error *error =
        resolve(expression, &(struct position){.scope = scope, .place = place, .wait = wait});
    if (error)
        place_deinit(place);
    return error;
}

void place_deinit(struct place *place)
{
    value_type_destroy(place->type);
    free(place->bypass);
    *place = (struct place){0};
}
