#include "expression/root.h"

#include "base/text.h"
#include "expression/copies.h"
#include "expression/relocations.h"
#include "symbol/demangle.h"

enum {
    MOST_LISTED = 20
};

struct lookup {
    const struct expression *expression;
    const struct expression_scope *scope;
    const char *source_file; /* the qualifier, unless it names an object */
    int best_rank;
    VECTOR(struct root) candidates; /* all of that rank */
};

bool qualifier_names_object(const char *qualifier, const struct loaded_object *object)
{
    const char *file = basename(object->path);
    const char *wanted = basename(qualifier);
    const char *rest = file + strnlen(file, strlen(wanted));
    return text_starts_with(file, wanted) &&
           (!*rest || text_starts_with(rest, ".so") || (*rest == '.' && strstr(wanted, ".so")));
}

/* Its private variables have names such as `buffer`, and would hide a plugin's that comes later. */
static bool is_c_library(const struct loaded_object *object)
{
    return qualifier_names_object("libc.so", object) ||
           text_starts_with(basename(object->path), "ld-linux");
}

static void describe(struct root *root)
{
    if (root->described_by)
        return;
    struct object *object = root->described_by = root->owner->object;
    const struct symbol_entry *symbol = &root->symbol;
    if (symbol_is_code(symbol))
        root->variable.unit = debug_find_unit_of_code(object, symbol->elf.st_value);
    else if (object_dwarf(object))
        root->variable =
            debug_find_variable_at(object, symbol->elf.st_value, symbol_near_file(object, symbol),
                                   symbol_is_in_function(symbol));
}

static bool is_in_file(struct root *root, const char *file)
{
    if (root->symbol.file && !strchr(file, '/') && path_ends_with(root->symbol.file, file))
        return true;
    describe(root);
    return root->variable.unit && path_ends_with(root->variable.unit, file);
}

/* `name.0` is a function's static, or else a piece of a variable that the compiler took apart. */
static bool is_wanted_static(struct root *root, const char *name)
{
    describe(root);
    const char *last = name_last_part(name);
    const char *function = root->variable.function;
    if (last == name)
        return root->variable.entry.addr || !object_dwarf(root->owner->object);
    return function && strlen(function) + 2 == (size_t)(last - name) &&
           text_starts_with(name, function);
}

/* The program's own names come first, and a library's exported names before its private ones. */
static int rank_of(const struct lookup *lookup, const struct root *root, enum name_match match)
{
    bool is_program = root->owner == lookup->scope->objects;
    bool is_object_named = lookup->expression->qualifier && !lookup->source_file;
    bool is_global = GELF_ST_BIND(root->symbol.elf.st_info) != STB_LOCAL || !root->symbol.file;
    bool is_rooted = text_starts_with(lookup->expression->name, "::");
    bool is_preferred =
        is_object_named || is_rooted ? is_global : !is_program && root->symbol.is_exported;
    return (is_program * (MATCH_WHOLE + 1) + (int)match) * 2 + is_preferred;
}

/* A function and its clones have one name in the source, which must be able to choose it. */
static bool stands_for(const struct root *original, const struct root *clone)
{
    const char *name = original->symbol.name;
    return !name[copies_stem_length(name)] && copies_is_clone(&clone->symbol, &original->symbol);
}

static struct pevkit_error *consider(struct lookup *lookup, struct root root)
{
    const char *name = lookup->expression->name;
    enum name_match match = symbol_match(&root.symbol, name);
    int rank = rank_of(lookup, &root, match);
    if (match == MATCH_NONE || rank < lookup->best_rank)
        return NULL;
    bool is_c_static = match == MATCH_INNER && !text_starts_with(root.symbol.name, "_Z") &&
                       strchr(root.symbol.name, '.') && !root.symbol.is_go;
    if ((lookup->source_file && !is_in_file(&root, lookup->source_file)) ||
        (is_c_static && !is_wanted_static(&root, name)))
        return NULL;
    if (rank > lookup->best_rank)
        lookup->candidates.count = 0;
    lookup->best_rank = rank;
    vector_for_each(known, &lookup->candidates) {
        if (known->owner != root.owner)
            continue;
        if (known->symbol.elf.st_value == root.symbol.elf.st_value || stands_for(known, &root))
            return NULL;
    }
    size_t kept = 0;
    vector_for_each(known, &lookup->candidates)
        if (known->owner != root.owner || !stands_for(&root, known))
            lookup->candidates.items[kept++] = *known;
    lookup->candidates.count = kept;
    return lookup->candidates.count > MOST_LISTED ? NULL : vector_push(&lookup->candidates, root);
}

static struct pevkit_error *search_objects(struct lookup *lookup)
{
    const struct expression_scope *scope = lookup->scope;
    const char *qualifier = lookup->expression->qualifier;
    for (size_t i = 0; i < scope->object_count; i++) {
        const struct loaded_object *object = &scope->objects[i];
        if (qualifier && !lookup->source_file && !qualifier_names_object(qualifier, object))
            continue;
        struct symbol_walk walk = {.object = object->object,
                                   .exported_only =
                                       !qualifier && !scope->wants_code && is_c_library(object)};
        for (const struct symbol_entry *symbol; (symbol = symbol_walk_next(&walk));)
            if (symbol_is_code(symbol) == scope->wants_code)
                TRY(consider(lookup, (struct root){.owner = object, .symbol = *symbol}));
        if (i == 0 && lookup->candidates.count > 0)
            break;
    }
    return NULL;
}

/* An expression that picks this candidate, and what it is. */
static void append_candidate(const struct lookup *lookup, struct root *root, struct buffer *list)
{
    AUTO(buffer) struct buffer name = {0};
    AUTO(buffer) struct buffer other_name = {0};
    describe(root);
    if (root->variable.function && !text_starts_with(root->symbol.name, "_Z"))
        buffer_append_format(&name, "%s::%s", root->variable.function,
                             name_last_part(lookup->expression->name));
    else
        symbol_append_source_name(&root->symbol, &name);
    bool is_overloaded = false;
    bool shares_file_name = false;
    vector_for_each(other, &lookup->candidates) {
        other_name.size = 0;
        symbol_append_source_name(&other->symbol, &other_name);
        is_overloaded |= !text_equal(other->symbol.name, root->symbol.name) &&
                         text_equal(buffer_text(&other_name), buffer_text(&name));
        shares_file_name |= other != root && other->symbol.file && root->symbol.file &&
                            text_equal(other->symbol.file, root->symbol.file);
    }
    const char *unit = root->variable.unit;
    const char *where = !root->symbol.file         ? basename(root->owner->path)
                        : shares_file_name && unit ? unit
                                                   : root->symbol.file;
    buffer_append_format(list, "\n  %s:%s", where,
                         is_overloaded ? root->symbol.name : buffer_text(&name));
    if (is_overloaded) {
        buffer_append_text(list, "  for ");
        demangle_with_parameters(root->symbol.name, list);
    }
}

static struct pevkit_error *ambiguity(struct lookup *lookup)
{
    AUTO(buffer) struct buffer list = {0};
    for (size_t i = 0; i < MINIMUM(lookup->candidates.count, MOST_LISTED); i++)
        append_candidate(lookup, &lookup->candidates.items[i], &list);
    return error_with_remedy(
        error_new(PEVKIT_ERROR_USAGE, "'%s' is ambiguous", lookup->expression->name),
        "Choose one of these:%s%s", buffer_text(&list),
        lookup->candidates.count > MOST_LISTED ? "\n  ..." : "");
}

static bool find_export(const struct loaded_object *object, const char *name, struct root *root)
{
    struct symbol_walk walk = {.object = object->object, .exported_only = true};
    for (const struct symbol_entry *symbol; (symbol = symbol_walk_next(&walk));) {
        if (text_equal(symbol->name, name)) {
            *root = (struct root){.owner = object, .symbol = *symbol};
            return true;
        }
    }
    return false;
}

/* Everyone uses the program's copy of a library's variable, but the library has its type. */
static bool move_to_copy(const struct lookup *lookup, struct root *root)
{
    const struct expression_scope *scope = lookup->scope;
    struct root copy;
    if (!root->symbol.is_exported || !find_export(scope->objects, root->symbol.name, &copy) ||
        !relocations_copy_to(copy.owner->object, copy.symbol.elf.st_value))
        return false;
    for (size_t i = 1; root->owner == copy.owner && i < scope->object_count; i++)
        find_export(&scope->objects[i], copy.symbol.name, root);
    if (root->owner != copy.owner)
        describe(root);
    copy.variable = root->variable;
    copy.described_by = root->described_by;
    if (!copy.variable.entry.addr) {
        copy.described_by = copy.owner->object;
        copy.variable = debug_find_variable_named(copy.described_by,
                                                  name_last_part(lookup->expression->name), true);
    }
    *root = copy;
    return true;
}

static struct pevkit_error *choose(struct lookup *lookup, struct root *root,
                                   enum expression_wait *wait)
{
    TRY(search_objects(lookup));
    if (lookup->candidates.count == 0)
        return root_explain_absence(lookup->expression, lookup->scope, root, wait);
    if (lookup->candidates.count > 1)
        return ambiguity(lookup);
    *root = lookup->candidates.items[0];
    if (GELF_ST_TYPE(root->symbol.elf.st_info) == STT_TLS)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_UNSUPPORTED,
                      "'%s' is thread-local, so each thread has it at another address",
                      lookup->expression->name),
            "Watch one thread's as ADDRESS/LENGTH, or through a global pointer to it.");
    if (!lookup->scope->wants_code && !move_to_copy(lookup, root))
        describe(root);
    return NULL;
}

struct pevkit_error *root_find(const struct expression *expression,
                               const struct expression_scope *scope, struct root *root,
                               enum expression_wait *wait)
{
    struct lookup lookup = {expression, scope, .source_file = expression->qualifier};
    for (size_t i = 0; lookup.source_file && i < scope->object_count; i++)
        if (qualifier_names_object(expression->qualifier, &scope->objects[i]))
            lookup.source_file = NULL;
    if (lookup.source_file && strstr(lookup.source_file, ".so")) {
        *wait = EXPRESSION_WAITS_FOR_OBJECT;
        return error_new(PEVKIT_ERROR_NOT_FOUND, "the program has not loaded %s",
                         expression->qualifier);
    }
    struct pevkit_error *error = choose(&lookup, root, wait);
    vector_deinit(&lookup.candidates);
    return error;
}
