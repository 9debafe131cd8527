/* A watch expression, such as `libfoo.so:table[3].count`, and the place in a process that it names.
 */
#pragma once

#include "expression/value.h"
#include "object/object.h"

struct expression;

/* Checks the syntax only. Errors here and below do not repeat the expression's text. */
MUST_USE struct pevkit_error *expression_parse(const char *text, struct expression **expression);
void expression_destroy(struct expression *expression);
DEFINE_AUTO_POINTER(expression)

/* Whether it has `->` or `*`, so that its place depends on the moment at which it is resolved. */
bool expression_follows_pointers(const struct expression *expression);

/* Whether it is ADDR/LEN or `kernel:NAME`, which resolve without any object. */
bool expression_needs_no_objects(const struct expression *expression);

struct loaded_object {
    struct object *object;
    const char *path;
    uint64_t bias; /* its addresses in the process, less those that it was linked at */
};

struct expression_scope {
    const struct loaded_object *objects; /* the program, then its libraries as they were loaded */
    size_t object_count;
    bool wants_code;     /* a function is sought, not a variable */
    bool may_be_kernels; /* a name that no object has is sought among the kernel's symbols */
    /* NULL while the program's pointers hold nothing yet. False if the memory is not mapped. */
    bool (*read_memory)(void *context, uint64_t address, void *bytes, size_t size);
    void *context;
};

/* Why an expression that failed to resolve may succeed later. */
enum expression_wait {
    EXPRESSION_WAITS_FOR_NOTHING,
    EXPRESSION_WAITS_FOR_OBJECT,     /* no loaded object has the name, or is the one named */
    EXPRESSION_WAITS_FOR_RELOCATION, /* the loader has not yet chosen an indirect function's code */
    EXPRESSION_WAITS_FOR_POINTER,    /* a pointer is null or wild, or read_memory is NULL */
};

/* All zeros is empty. It does not refer to the objects, and may outlive them. */
struct place {
    uint64_t address;
    uint64_t size; /* for a bit-field, the bytes that hold it; 0 for code */
    struct value_type *type;
    size_t object_index; /* of the object that holds the named variable; SIZE_MAX for none */
    bool is_in_kernel;
    bool has_followed_pointer; /* `p[3]` does so too, if p is a pointer */
    bool is_go_code;
    char *bypass; /* why calls may not pass the address, as in "was inlined"; or NULL */
};

void place_deinit(struct place *place);
DEFINE_AUTO_VALUE(place)

/* Every failure is an error fit to show; `*wait` says whether to try again instead. */
MUST_USE struct pevkit_error *expression_resolve(const struct expression *expression,
                                                 const struct expression_scope *scope,
                                                 struct place *place, enum expression_wait *wait);
