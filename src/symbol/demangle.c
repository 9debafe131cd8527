#include "symbol/demangle.h"

#include "base/text.h"
#include "base/vector.h"
#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* The C++ demangler's stack grows with the length of the name. */
    LONGEST_MANGLED_NAME = 8 * 1024,
    /* Back references let a short name stand for gigabytes. */
    LONGEST_READABLE_NAME = 64 * 1024
};

struct output {
    struct buffer *text;
    size_t limit;
    jmp_buf too_long;
};

/* The demanglers keep their state on the stack, and offer no other way to stop them. */
static void append_piece(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    if (output->text->failed || output->text->size + size > output->limit)
        longjmp(output->too_long, 1);
    buffer_append(output->text, piece, size);
}

static bool run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
                          const char *name, int options, struct buffer *readable)
{
    struct output output = {.text = readable, .limit = readable->size + LONGEST_READABLE_NAME};
    if (setjmp(output.too_long) == 0) {
        if (demangler(name, options, append_piece, &output))
            return true;
    }
    output.text->size = output.limit - LONGEST_READABLE_NAME;
    return false;
}

struct components {
    VECTOR(const struct demangle_component *) pending;
    uintptr_t storage; /* libiberty makes room for two for each byte of the name */
    size_t storage_size;
};

static struct pevkit_error *push_component(struct components *all,
                                           const struct demangle_component *component)
{
    /* A kind of leaf that is newer than the list below holds something else than children. */
    uintptr_t place = (uintptr_t)component - all->storage;
    bool is_component = place < all->storage_size && place % sizeof *component == 0;
    return is_component ? vector_push(&all->pending, component) : NULL;
}

static struct pevkit_error *push_children(struct components *all,
                                          const struct demangle_component *parent)
{
    switch (parent->type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
        return NULL;
    case DEMANGLE_COMPONENT_CTOR:
    case DEMANGLE_COMPONENT_DTOR:
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
        return push_component(all, parent->u.s_ctor.name);
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        return push_component(all, parent->u.s_unary_num.sub);
    default:
        TRY(push_component(all, parent->u.s_binary.left));
        return push_component(all, parent->u.s_binary.right);
    }
}

/* The demangler searches all of a parameter pack before printing any, so no output can stop it. */
static bool has_small_tree(const char *name, int options)
{
    AUTO_FREE void *storage = NULL;
    const struct demangle_component *root = cplus_demangle_v3_components(name, options, &storage);
    struct components all = {.storage = (uintptr_t)storage,
                             .storage_size = 2 * strlen(name) * sizeof *root};
    bool is_small = root && !error_discard(push_component(&all, root));
    for (size_t seen = 0; is_small && all.pending.count > 0; seen++)
        is_small = seen < LONGEST_READABLE_NAME &&
                   !error_discard(push_children(&all, all.pending.items[--all.pending.count]));
    vector_deinit(&all.pending);
    return is_small;
}

static bool append_demangled(const char *name, int options, struct buffer *readable)
{
    if (strlen(name) > LONGEST_MANGLED_NAME)
        return false;
    /* Rust's older mangling is valid C++ too. The C++ limit would refuse names over 1,024 bytes. */
    options |= DMGL_NO_RECURSE_LIMIT;
    return run_demangler(rust_demangle_callback, name, DMGL_NO_OPTS, readable) ||
           (text_starts_with(name, "_Z") && has_small_tree(name, options) &&
            run_demangler(cplus_demangle_v3_callback, name, options, readable));
}

/* The length of a leading ".isra.0" or the like, which marks a copy of a whole function; or 0. */
static size_t clone_suffix_length(const char *text)
{
    static const char *const kinds[] = {".constprop.", ".isra.",   ".lto_priv.",
                                        ".llvm.",      ".__uniq.", ".specialized."};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        size_t length = strlen(kinds[i]);
        if (text_starts_with(text, kinds[i]) && isdigit((uint8_t)text[length]))
            return length + strspn(text + length, "0123456789");
    }
    return 0;
}

/* Where what compilers and linkers add to a mangled name begins. */
static size_t stem_length(const char *name)
{
    /* Rust's older mangling has dots of its own, and ends in a hash and an E. */
    for (const char *hash = name; (hash = strstr(hash, "17h")); hash++)
        if (strspn(hash + 3, "0123456789abcdef") == 16 && hash[19] == 'E')
            return (size_t)(hash - name) + strcspn(hash, ".@");
    return strcspn(name, ".@");
}

static void append_readable(const char *name, int options, struct buffer *readable)
{
    if (text_starts_with(name, "_Z") || text_starts_with(name, "_R")) {
        size_t length = stem_length(name);
        AUTO_FREE char *stem = strndup(name, length);
        readable->failed |= !stem;
        if (stem && append_demangled(stem, options, readable))
            name += length;
    }
    while (*name) {
        size_t dropped = *name == '.' ? clone_suffix_length(name) : 0;
        size_t kept = dropped ? 0 : 1 + strcspn(name + 1, ".");
        buffer_append(readable, name, kept);
        name += dropped + kept;
    }
}

void demangle(const char *name, struct buffer *readable)
{
    append_readable(name, DMGL_NO_OPTS, readable);
}

void demangle_with_parameters(const char *name, struct buffer *readable)
{
    append_readable(name, DMGL_PARAMS, readable);
}

size_t whole_function_length(const char *name)
{
    for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
        if (text_equal(dot, ".cold") || text_starts_with(dot, ".cold.") ||
            (text_starts_with(dot, ".part.") && isdigit((uint8_t)dot[strlen(".part.")])))
            return (size_t)(dot - name);
    return strlen(name);
}
