#include "cli/options.h"

#include "base/text.h"

struct parser {
    const struct option_group *const *groups;
    char **next;
    bool help_wanted;
};

static struct pevkit_error *unknown_option(const struct parser *parser, const char *typed)
{
    struct pevkit_error *error = error_new(PEVKIT_ERROR_USAGE, "there is no option '%s'", typed);
    const char *name = typed + strspn(typed, "-");
    for_each_option(option, parser->groups)
        if (option->name && strlen(name) > 2 &&
            (text_starts_with(option->name, name) || text_distance(option->name, name) <= 2))
            return error_with_remedy(error, "Did you mean '--%s'?", option->name);
    return error_with_remedy(error, "--help lists the options.");
}

static struct pevkit_error *store(struct parser *parser, const struct option_spec *option,
                                  const char *typed, const char *value)
{
    if (value && !option->value_name)
        return error_new(PEVKIT_ERROR_USAGE, "'%s' takes no value", typed);
    bool left_out = option->value_optional ||
                    (option->value_optional_at_end && (!*parser->next || **parser->next == '-'));
    if (!value && option->value_name && !left_out) {
        if (!*parser->next)
            return error_new(PEVKIT_ERROR_USAGE, "'%s' needs a value: %s", typed,
                             option->value_name);
        value = *parser->next++;
    }
    struct pevkit_error *error = option->store(option, value);
    return error ? error_with_context(error, "%s", typed) : NULL;
}

static struct pevkit_error *parse_long(struct parser *parser, const char *argument)
{
    size_t length = strcspn(argument, "=");
    AUTO_FREE char *typed = strndup(argument, length);
    TRY_ALLOC(typed);
    for_each_option(option, parser->groups)
        if (option->name && text_equal(option->name, typed + 2))
            return store(parser, option, typed, argument[length] ? argument + length + 1 : NULL);
    parser->help_wanted = text_equal(typed, "--help");
    return parser->help_wanted ? NULL : unknown_option(parser, typed);
}

static const struct option_spec *find_letter(const struct parser *parser, char letter)
{
    for_each_option(option, parser->groups)
        if (option->letter == letter)
            return option;
    return NULL;
}

static struct pevkit_error *parse_letters(struct parser *parser, const char *letters)
{
    for (; *letters; letters++) {
        const char typed[] = {'-', *letters, 0};
        const struct option_spec *option = find_letter(parser, *letters);
        if (!option) {
            parser->help_wanted = *letters == 'h';
            return parser->help_wanted ? NULL : unknown_option(parser, typed);
        }
        if (option->value_name)
            return store(parser, option, typed, letters[1] ? letters + 1 : NULL);
        TRY(store(parser, option, typed, NULL));
    }
    return NULL;
}

struct pevkit_error *options_parse(const struct option_group *const *groups, bool among_operands,
                                   char **arguments, char ***operands, bool *help_wanted)
{
    struct parser parser = {.groups = groups, .next = arguments};
    char **kept = arguments;
    while (*parser.next && !parser.help_wanted) {
        char *argument = *parser.next;
        bool is_option = argument[0] == '-' && argument[1];
        if (text_equal(argument, "--")) {
            parser.next += !among_operands;
            break;
        }
        if (!is_option && !among_operands)
            break;
        parser.next++;
        if (!is_option)
            *kept++ = argument;
        else if (argument[1] == '-')
            TRY(parse_long(&parser, argument));
        else
            TRY(parse_letters(&parser, argument + 1));
    }
    while ((*kept++ = *parser.next))
        parser.next++;
    *operands = arguments;
    *help_wanted = parser.help_wanted;
    return NULL;
}
