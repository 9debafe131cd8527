/* Man pages, from the same tables as --help. */
#include "base/text.h"
#include "cli/help.h"
#include "cli/output.h"
#include <ctype.h>

static const char overview_ending[] =
    ".SH TARGETS\n"
    "Every command that measures takes a program after \\fB\\-\\-\\fR, or \\fB\\-p\\fR PID,..., "
    "\\fB\\-t\\fR TID,..., \\fB\\-a\\fR, \\fB\\-C\\fR CPUS or \\fB\\-G\\fR CGROUP.\n"
    "A program beside another target only sets the length of the measurement.\n"
    ".SH EXIT STATUS\n"
    "125 if pevkit failed or was misused; 126 or 127 if the program could not be started.\n"
    "A check or a gate gives 0 if it holds and 1 if not.\n"
    "Otherwise the program's own status, which is 128+N after signal N, or 0.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B NO_COLOR\nTurns off colour and progress bars.\n"
    ".SH SEE ALSO\n"
    ".BR libpevkit (3),\n.BR perf_event_open (2)\n";

static void print_roff(FILE *out, const char *text, size_t length)
{
    fputs("\\&", out);
    for (size_t i = 0; i < length && text[i]; i++) {
        const char *escape = text[i] == '\\'   ? "\\e"
                             : text[i] == '-'  ? "\\-"
                             : text[i] == '\'' ? "\\(aq"
                                               : NULL;
        if (escape)
            fputs(escape, out);
        else
            fputc(text[i], out);
    }
}

static void print_line(FILE *out, const char *text)
{
    print_roff(out, text, SIZE_MAX);
    fputc('\n', out);
}

static void print_description(FILE *out, const char *text)
{
    bool in_example = false;
    while (*text) {
        size_t length = strcspn(text, "\n");
        if (in_example != (*text == ' '))
            fputs((in_example = !in_example) ? ".EX\n" : ".EE\n", out);
        if (length)
            print_roff(out, text, length);
        fputs(length ? "\n" : ".PP\n", out);
        text += length + (text[length] == '\n');
    }
    fputs(in_example ? ".EE\n" : "", out);
}

static void print_option(FILE *out, const struct option_spec *option)
{
    fputs(".TP\n", out);
    if (option->letter)
        fprintf(out, "\\fB\\-%c\\fR%s", option->letter, option->name ? ", " : "");
    if (option->name) {
        fputs("\\fB\\-\\-", out);
        print_roff(out, option->name, SIZE_MAX);
    }
    if (option->value_name) {
        fputs(option->value_optional ? "\\fR[=\\fI" : " \\fI", out);
        print_roff(out, option->value_name, SIZE_MAX);
    }
    fputs(option->value_optional ? "\\fR]\n" : "\\fR\n", out);
    print_line(out, option->help);
}

static void print_heading(FILE *out, const char *page, const char *summary)
{
    fprintf(out,
            ".TH %s 1 \"\" \"pevkit " PEVKIT_VERSION
            "\"\n.ad l\n.SH NAME\n%s \\- %s\n.SH SYNOPSIS\n",
            page, page, summary);
}

static void print_command(FILE *out, const char *page, const struct command *command)
{
    print_heading(out, page, command->summary);
    fprintf(out, ".B pevkit %s\n%s", command->name, command->option_groups ? "[OPTION...]\n" : "");
    print_line(out, command->operands ? command->operands : "");
    fputs(".SH DESCRIPTION\n", out);
    print_description(out, command->description);
    for (const struct option_group *const *group = command->option_groups; group && *group;
         group++) {
        fprintf(out, "%s.SS %c%s\n", group == command->option_groups ? ".SH OPTIONS\n" : "",
                toupper(*(*group)->title), (*group)->title + 1);
        for (const struct option_spec *option = (*group)->options; option->store; option++)
            print_option(out, option);
    }
    fputs(".SH SEE ALSO\n.BR pevkit (1)\n", out);
}

static struct pevkit_error *write_page(const char *folder, const struct command *command,
                                       FILE *overview)
{
    AUTO_FREE char *page = text_format("pevkit-%s", command->name);
    TRY_ALLOC(page);
    for (char *space; (space = strchr(page, ' '));)
        *space = '-';
    fprintf(overview, ".TP\n.BR %s (1)\n", page);
    print_line(overview, command->summary);
    AUTO_FREE char *path = text_format("%s/%s.1", folder, page);
    TRY_ALLOC(path);
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, path, NULL));
    print_command(output.stream, page, command);
    return output_finish(&output);
}

struct pevkit_error *man_pages_write(const char *folder)
{
    AUTO_FREE char *path = text_format("%s/pevkit.1", folder);
    TRY_ALLOC(path);
    AUTO(output) struct output output = {0};
    TRY(output_open(&output, path, NULL));
    print_heading(output.stream, "pevkit",
                  "count, profile, watch and audit with Linux performance events");
    fputs(".B pevkit\nCOMMAND [OPTION...] [\\-\\- PROGRAM [ARGUMENT...]]\n.SH COMMANDS\n",
          output.stream);
    for (const struct command *const *command = all_commands; *command; command++)
        TRY(write_page(folder, *command, output.stream));
    fputs(overview_ending, output.stream);
    return output_finish(&output);
}
