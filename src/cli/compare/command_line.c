#include "cli/compare/command_line.h"

#include "base/text.h"

static const char shell_characters[] = "|&;<>()$`\\*?[#~{}!\n";

/* They have no program of their own, or mean something else to the shell. */
static const char *const shell_words[] = {
    ".",      ":",    "alias",  "case",  "cd",    "command",  "eval", "exec",  "exit",
    "export", "for",  "hash",   "if",    "read",  "readonly", "set",  "shift", "times",
    "trap",   "type", "ulimit", "umask", "unset", "until",    "wait", "while"};

/* Copies one word without its quotes. False if it takes a shell to understand. */
static bool take_word(const char **text, char **out)
{
    char quote = 0;
    for (; **text && (quote || !strchr(" \t", **text)); ++*text) {
        char next = **text;
        if (quote ? next == quote : next == '\'' || next == '"')
            quote = quote ? 0 : next;
        else if (quote != '\'' && strchr(quote ? "$`\\" : shell_characters, next))
            return false;
        else
            *(*out)++ = next;
    }
    *(*out)++ = 0;
    return !quote;
}

static bool is_for_the_shell(const char *first_word)
{
    for (size_t i = 0; i < COUNT_OF(shell_words); i++)
        if (text_equal(first_word, shell_words[i]))
            return true;
    return strchr(first_word, '=');
}

struct pevkit_error *command_line_init(struct command_line *line, const char *text)
{
    if (!text[strspn(text, " \t\n")])
        return error_new(PEVKIT_ERROR_USAGE, "a command is empty");
    TRY_ALLOC(line->storage = strdup(text));
    char *out = line->storage;
    for (const char *next = text; !line->in_shell && *(next += strspn(next, " \t"));) {
        TRY(vector_push(&line->words, out));
        line->in_shell = !take_word(&next, &out);
    }
    line->in_shell = line->in_shell || is_for_the_shell(line->words.items[0]);
    if (line->in_shell) {
        line->words.count = 0;
        TRY(vector_push(&line->words, (char *)"/bin/sh"));
        TRY(vector_push(&line->words, (char *)"-c"));
        TRY(vector_push(&line->words, memcpy(line->storage, text, strlen(text) + 1)));
    }
    return vector_push(&line->words, NULL);
}

void command_line_deinit(struct command_line *line)
{
    vector_deinit(&line->words);
    free(line->storage);
}
