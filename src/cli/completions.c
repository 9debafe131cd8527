/* Shell completions, from the same tables as --help. */
#include "base/text.h"
#include "cli/help.h"
#include "cli/output.h"

static const char bash_ending[] =
    "    esac\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        [[ ${COMP_WORDS[i]} == -- ]] || continue\n"
    "        ((i + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
    "        return\n"
    "    done\n"
    "    [[ -z $choices && $word == -* ]] && choices=\"$options --help\"\n"
    "    mapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n"
    "}\n"
    "complete -o default -F _pevkit pevkit\n";

/* Whether the value is one of a list such as "text|json". */
static bool has_choices(const struct option_spec *option)
{
    const char *value = option->value_name;
    return value && strchr(value, '|') && !value[strspn(value, "abcdefghijklmnopqrstuvwxyz|")];
}

static void print_choices(FILE *out, const char *value_name)
{
    for (; *value_name; value_name++)
        fputc(*value_name == '|' ? ' ' : *value_name, out);
}

/* Prints the first words of the commands, or the second words of those that start with `first`. */
static void print_command_words(FILE *out, const char *first, size_t first_length)
{
    for (const struct command *const *command = all_commands; *command; command++) {
        const char *name = (*command)->name;
        if (!first)
            fprintf(out, " %.*s", (int)strcspn(name, " "), name);
        else if (strncmp(name, first, first_length + 1) == 0)
            fputs(name + first_length, out);
    }
}

static bool starts_a_family(const struct command *const *command)
{
    const char *space = strchr((*command)->name, ' ');
    return space && (command == all_commands || strncmp(command[-1]->name, (*command)->name,
                                                        (size_t)(space - (*command)->name)) != 0);
}

static void print_bash_command(FILE *out, const struct command *command)
{
    fprintf(out, "    *': %s ')\n        options='", command->name);
    for_each_option(option, command->option_groups)
        if (option->name)
            fprintf(out, " --%s", option->name);
        else
            fprintf(out, " -%c", option->letter);
    fputs("'\n", out);
    for_each_option(option, command->option_groups) {
        if (!option->name || !has_choices(option))
            continue;
        fprintf(out, "        [[ $previous == --%s ]] && choices='", option->name);
        print_choices(out, option->value_name);
        fputs("'\n", out);
    }
    fputs("        ;;\n", out);
}

static void print_bash(FILE *out)
{
    fputs("# shellcheck shell=bash\n_pevkit() {\n"
          "    local word=$2 previous=$3 options='' choices='' typed=${COMP_WORDS[1]} i\n",
          out);
    for (const struct command *const *command = all_commands; *command; command++)
        if (starts_a_family(command))
            fprintf(out, "    [[ $typed == %.*s ]] && typed+=\" ${COMP_WORDS[2]}\"\n",
                    (int)strcspn((*command)->name, " "), (*command)->name);
    fputs("    case \"$COMP_CWORD: $typed \" in\n    1:* | '2: help '*) choices='", out);
    print_command_words(out, NULL, 0);
    fputs("' ;;\n", out);
    for (const struct command *const *command = all_commands; *command; command++) {
        size_t length = strcspn((*command)->name, " ");
        if (starts_a_family(command)) {
            fprintf(out, "    '2: %.*s '*) choices='", (int)length, (*command)->name);
            print_command_words(out, (*command)->name, length);
            fputs("' ;;\n", out);
        }
    }
    for (const struct command *const *command = all_commands; *command; command++)
        print_bash_command(out, *command);
    fputs(bash_ending, out);
}

/* Inside single quotes, and inside the brackets of an _arguments spec. */
static void print_zsh_text(FILE *out, const char *text)
{
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fprintf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
}

static void print_zsh_option(FILE *out, const struct option_spec *option, bool is_long)
{
    const char *joined = !option->value_name ? "" : option->value_optional ? "=-" : "=";
    if (is_long)
        fprintf(out, " \\\n            '*--%s%s[", option->name, joined);
    else
        fprintf(out, " \\\n            '*-%c%s[", option->letter, option->value_name ? "+" : "");
    print_zsh_text(out, option->help);
    fputc(']', out);
    if (has_choices(option)) {
        fputs(":value:(", out);
        print_choices(out, option->value_name);
        fputc(')', out);
    } else if (option->value_name) {
        fputc(':', out);
        print_zsh_text(out, option->value_name);
        fputs(":_files", out);
    }
    fputc('\'', out);
}

static void print_zsh(FILE *out)
{
    fputs("#compdef pevkit\n\nlocal -a commands=(\n", out);
    for (const struct command *const *command = all_commands; *command; command++) {
        fprintf(out, "    '%s:", (*command)->name);
        print_zsh_text(out, (*command)->summary);
        fputs("'\n", out);
    }
    fputs(")\nlocal -a family=(${${(M)commands:#$words[2] *}#* })\n"
          "if ((CURRENT == 2)); then\n"
          "    commands=(${commands:#[a-z]## *:*} ${(u)${(M)commands:#[a-z]## *:*}%% *})\n"
          "    _describe command commands\n    return\n"
          "elif ((CURRENT == 3 && $#family)); then\n    _describe command family\n    return\nfi\n"
          "local typed=$words[2]\n"
          "(($#family)) && typed+=\" $words[3]\" && shift words && ((CURRENT--))\n"
          "shift words && ((CURRENT--))\ncase $typed in\n",
          out);
    for (const struct command *const *command = all_commands; *command; command++) {
        fprintf(out, "    '%s')\n        _arguments -s -S", (*command)->name);
        for_each_option(option, (*command)->option_groups) {
            if (option->letter)
                print_zsh_option(out, option, false);
            if (option->name)
                print_zsh_option(out, option, true);
        }
        bool runs_a_program = (*command)->operands && strstr((*command)->operands, "-- ");
        fprintf(out, " \\\n            '%s' ;;\n",
                runs_a_program ? "*:::program:_normal" : "*:operand:_files");
    }
    fputs("esac\n", out);
}

static struct pevkit_error *write_script(const char *folder, const char *name,
                                         void (*print)(FILE *))
{
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    TRY_ALLOC(path);
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, path, NULL));
    print(output.stream);
    return output_finish(&output);
}

struct pevkit_error *completions_write(const char *folder)
{
    TRY(write_script(folder, "pevkit.bash", print_bash));
    return write_script(folder, "_pevkit", print_zsh);
}
