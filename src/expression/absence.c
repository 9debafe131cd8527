#include "base/text.h"
#include "expression/go.h"
#include "expression/root.h"

struct nearest {
    size_t distance;
    struct buffer name;
    const struct loaded_object *owner;
    bool is_other_kind; /* a function where a variable is wanted, or the reverse */
};

/* As much of a symbol's name as the user's has parts. */
static const char *comparable_part(const struct symbol_entry *symbol, const char *own,
                                   const char *name)
{
    if (!symbol->is_go)
        return name_last_part(name) != name ? own : name_last_part(own);
    const char *cut = strchr(name, '/') ? NULL : strrchr(own, strpbrk(name, ".:") ? '/' : '.');
    return cut ? cut + 1 : own;
}

static void find_nearest(const struct expression_scope *scope, const struct loaded_object *object,
                         const char *name, struct nearest *nearest)
{
    AUTO(buffer) struct buffer own = {0};
    struct symbol_walk walk = {.object = object->object};
    for (const struct symbol_entry *symbol; (symbol = symbol_walk_next(&walk));) {
        if (symbol_is_code(symbol) != scope->wants_code) {
            nearest->is_other_kind |= symbol_match(symbol, name) > MATCH_INNER;
            continue;
        }
        own.size = 0;
        symbol_append_source_name(symbol, &own);
        const char *text = comparable_part(symbol, buffer_text(&own), name);
        if ((size_t)labs((long)strlen(text) - (long)strlen(name)) >= nearest->distance)
            continue;
        size_t distance = text_distance(text, name);
        if (distance < nearest->distance) {
            nearest->distance = distance;
            nearest->owner = object;
            nearest->name.size = 0;
            buffer_append_text(&nearest->name, buffer_text(&own));
        }
    }
}

static struct pevkit_error *unknown_name(const struct expression *expression,
                                         const struct expression_scope *scope,
                                         const struct loaded_object *named)
{
    struct nearest nearest = {.distance = 2 + strlen(expression->name) / 5};
    for (size_t i = 0; i < scope->object_count; i++)
        if (!named || named == &scope->objects[i])
            find_nearest(scope, &scope->objects[i], expression->name, &nearest);
    AUTO(buffer) struct buffer suggestion = nearest.name;
    const char *qualifier = expression->qualifier;
    struct pevkit_error *error =
        error_new(PEVKIT_ERROR_NOT_FOUND, "no %s%s%s is called '%s'",
                  scope->wants_code ? "function" : "variable", qualifier ? " in " : "",
                  qualifier ? qualifier : "", expression->name);
    if (scope->may_be_kernels && scope->object_count == 0)
        return error_with_remedy(error,
                                 "With -a, -C or -G only the kernel's names are known. For a "
                                 "program's, give just a command or -p PID.");
    if (nearest.is_other_kind)
        return error_with_remedy(error, scope->wants_code ? "It is a variable: leave out --exec."
                                                          : "It is a function: use --exec.");
    if (nearest.owner == scope->objects && nearest.owner)
        return error_with_remedy(error, "Did you mean '%s'?", buffer_text(&suggestion));
    if (nearest.owner)
        return error_with_remedy(error, "Did you mean '%s:%s'?", basename(nearest.owner->path),
                                 buffer_text(&suggestion));
    const struct loaded_object *main = named ? named : scope->objects;
    if (scope->object_count > 0 && !object_find_section(main->object, ".symtab") &&
        !object_debug_elf(main->object))
        return error_with_remedy(error, "%s is stripped: install its debug file, or rebuild it.",
                                 main->path);
    return error;
}

static struct pevkit_error *explain_variable(const char *name,
                                             const struct debug_variable *variable)
{
    if (variable->function)
        return error_with_remedy(
            error_new(PEVKIT_ERROR_NOT_FOUND,
                      "'%s' in %s() has no fixed address: it is local, or was optimised out", name,
                      variable->function),
            "Only global and static variables, and what they point at, have one.");
    return error_with_remedy(error_new(PEVKIT_ERROR_NOT_FOUND,
                                       "'%s' was optimised out: it has no place in memory", name),
                             "Declare it volatile, or build with less optimisation.");
}

struct pevkit_error *root_explain_absence(const struct expression *expression,
                                          const struct expression_scope *scope, struct root *root,
                                          enum expression_wait *wait)
{
    const struct loaded_object *named = NULL;
    for (size_t i = 0; expression->qualifier && !named && i < scope->object_count; i++)
        if (qualifier_names_object(expression->qualifier, &scope->objects[i]))
            named = &scope->objects[i];
    *wait = named ? EXPRESSION_WAITS_FOR_NOTHING : EXPRESSION_WAITS_FOR_OBJECT;
    if (scope->object_count == 0)
        return unknown_name(expression, scope, NULL);

    const struct loaded_object *owner = named ? named : scope->objects;
    const char *name = name_last_part(expression->name);
    if (scope->wants_code && debug_has_inlined(owner->object, name))
        return error_with_remedy(
            error_new(PEVKIT_ERROR_NOT_FOUND, "'%s' was inlined wherever it is called", name),
            "Watch a caller, or declare it %s.",
            go_built(owner->object) ? "//go:noinline" : "__attribute__((noinline))");
    struct debug_variable variable = {0};
    if (!scope->wants_code)
        variable = debug_find_variable_named(owner->object, name, false);
    bool is_in_other_file =
        expression->qualifier && !named &&
        !(variable.unit && path_ends_with(variable.unit, expression->qualifier));
    if (!variable.entry.addr || is_in_other_file || (variable.address && name != expression->name))
        return unknown_name(expression, scope, named);
    if (variable.address || !variable.function)
        *wait = EXPRESSION_WAITS_FOR_NOTHING;
    if (!variable.address)
        return explain_variable(name, &variable);
    *root = (struct root){
        owner, {.name = name, .elf.st_value = variable.address}, variable, owner->object};
    return NULL;
}
