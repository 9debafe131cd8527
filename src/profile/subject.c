#include "profile/subject.h"

#include "base/text.h"

#define DIGITS "0123456789"
#define ID_SEPARATORS ", \t\r\n"

/* The recording options of pevkit and perf that take the next word. */
#define VALUE_LETTERS "cCDeFGjkmoprtu"
#define VALUE_NAMES                                                                                \
    " affinity branch-filter call-graph cgroup clockid control count cpu delay duration event "    \
    "filter format freq from html if max-size mmap-flush mmap-pages output pid realtime record "   \
    "stack-size switch-max-files switch-output-event synth tid uid vmlinux "
/* These take only the rest of their own word. */
#define OPTIONAL_VALUE_LETTERS "ISz"

/* These subcommands of perf add -a themselves. */
#define SYSTEM_WIDE_TOOLS " kmem kwork sched timechart "

static bool is_among(const char *list, const char *word, size_t length)
{
    for (const char *space = list; space[1]; space = strchr(space + 1, ' '))
        if (strcspn(space + 1, " ") == length && strncmp(space + 1, word, length) == 0)
            return true;
    return false;
}

static bool is_made_of(const char *word, const char *characters)
{
    return word && *word && !word[strspn(word, characters)];
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !is_made_of(word + 1, DIGITS);
}

struct reading {
    struct subject *subject;
    const char *const *next;
    bool is_pevkits;
    bool may_have_value; /* the last word was an option that we do not know */
};

static const char *take_value(struct reading *reading, const char *attached)
{
    if (attached || !*reading->next || is_option(*reading->next))
        return attached;
    return *reading->next++;
}

static struct pevkit_error *add_ids(struct subject_tasks *tasks, const char *list)
{
    /* Some of perf's subcommands mean other things by -p and -t. */
    if (!is_made_of(list, DIGITS ID_SEPARATORS))
        return NULL;
    for (char *end; *(list += strspn(list, ID_SEPARATORS)); list = end)
        TRY(vector_push(&tasks->ids, (uint32_t)strtoul(list, &end, 10)));
    return NULL;
}

static struct pevkit_error *apply(struct subject *subject, char letter, const char *value)
{
    subject->is_whole_system |= letter == 'a';
    if (letter == 'C')
        subject->cpus = value;
    else if (letter == 'G')
        subject->cgroup = value;
    else if (letter == 'u')
        subject->user = value;
    else if (letter == 'p' || letter == 't')
        return add_ids(letter == 'p' ? &subject->processes : &subject->threads, value);
    return NULL;
}

static struct pevkit_error *read_letters(struct reading *reading, const char *letters)
{
    for (; *letters && !strchr(OPTIONAL_VALUE_LETTERS, *letters); letters++) {
        if (strchr(VALUE_LETTERS, *letters))
            return apply(reading->subject, *letters,
                         take_value(reading, letters[1] ? letters + 1 : NULL));
        TRY(apply(reading->subject, *letters, NULL));
    }
    return NULL;
}

static struct pevkit_error *read_name(struct reading *reading, const char *name)
{
    static const struct {
        const char *name;
        char letter;
    } targets[] = {{"pid", 'p'}, {"tid", 't'}, {"cgroup", 'G'},
                   {"uid", 'u'}, {"cpu", 'C'}, {"all-cpus", 'a'}};
    size_t length = strcspn(name, "=");
    const char *value = name[length] ? name + length + 1 : NULL;
    if (is_among(VALUE_NAMES, name, length))
        value = take_value(reading, value);
    else
        reading->may_have_value = !value && !reading->is_pevkits;
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strlen(targets[i].name) == length && text_starts_with(name, targets[i].name))
            return apply(reading->subject, targets[i].letter, value);
    return NULL;
}

static const char *const *find_dashes(const char *const *words)
{
    while (*words && !text_equal(*words, "--"))
        words++;
    return *words ? words : NULL;
}

/* Finds the command too, unless its start is in doubt. */
static struct pevkit_error *read_options(struct reading *reading, bool has_other_operands)
{
    const char *const *dashes = find_dashes(reading->next);
    while (*reading->next && !reading->subject->command) {
        const char *const *word = reading->next++;
        bool may_be_value = reading->may_have_value;
        reading->may_have_value = false;
        if (text_equal(*word, "--")) {
            /* Through `perf mem record --`, options go on to `perf record`. */
            if (word[1] && !is_option(word[1]))
                reading->subject->command = word + 1;
        } else if (text_starts_with(*word, "--")) {
            TRY(read_name(reading, *word + 2));
        } else if (is_option(*word)) {
            TRY(read_letters(reading, *word + 1));
        } else if (may_be_value) {
            if (!dashes || dashes < word)
                return NULL;
        } else if (!has_other_operands && !is_made_of(*word, DIGITS)) {
            reading->subject->command = word;
        }
    }
    return NULL;
}

struct pevkit_error *subject_init(struct subject *subject, const char *const *words,
                                  bool is_pevkits)
{
    *subject = (struct subject){0};
    if (!words || !*words)
        return NULL;
    const char *const *dashes = find_dashes(words);
    const char *const *verb = words + 1;
    while (*verb && verb != dashes && !is_among(" profile record watch ", *verb, strlen(*verb)))
        verb++;
    /* The options of some other program mean nothing to us. */
    if (!*verb || verb == dashes) {
        subject->command = dashes && dashes[1] ? dashes + 1 : NULL;
        return NULL;
    }
    subject->is_whole_system =
        !is_pevkits && is_among(SYSTEM_WIDE_TOOLS, words[1], strlen(words[1]));
    struct reading reading = {.subject = subject, .next = verb + 1, .is_pevkits = is_pevkits};
    TRY(read_options(&reading, text_equal(*verb, "watch")));
    if (subject->processes.ids.count || subject->threads.ids.count || subject->cgroup ||
        subject->user || subject->cpus || subject->is_whole_system)
        subject->command = NULL;
    return NULL;
}

void subject_deinit(struct subject *subject)
{
    vector_deinit(&subject->processes.ids);
    vector_deinit(&subject->threads.ids);
}
