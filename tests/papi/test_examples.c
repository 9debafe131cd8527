/* PAPI's own tests, on both libraries: those that examples.txt gives to this machine. */
#include "papi/outsiders.h"
#include "support/shell.h"

enum {
    MOST_EXAMPLES = 256,
    /* Some assert times, which a busy host can miss on either library. */
    HOST_ATTEMPTS = 3
};

struct example {
    char name[64];
    bool should_pass;
    bool is_slow;
    bool is_timed;
    bool needs_a57_events;
};

static struct example examples[MOST_EXAMPLES];
static size_t example_count;
static const char *guest; /* or NULL */

#define ON_PAPI ""
#define ON_PEVKIT "pevkit papi --"

static const char *command_for(const char *names, const char *prefix)
{
    const char *folder = workload_path("papi-examples");
    if (access(folder, X_OK) != 0)
        skip_because("papi-examples is not installed");
    return format("sh '%s' '%s' %d '%s' %s", source_path("tests/papi/run-examples"), folder,
                  guest ? 5000 : 200, prefix, names);
}

static const char *run_on(const char *names, const char *prefix)
{
    return shell(OUTSIDERS "%s", command_for(names, prefix)).out;
}

static bool says_pass(const char *output, const char *name)
{
    return strstr(output, format("verdict %s pass", name)) != NULL;
}

static void allow_user_reads(void)
{
    if (guest)
        set_sysctl_in_guest("kernel/perf_user_access", 1);
}

static bool papi_is_worth_running(const struct example *example)
{
#ifdef __SANITIZE_ADDRESS__
    (void)example;
    return false;
#else
    return !guest || !example->is_slow;
#endif
}

TEST(passes_on_pevkit)
{
    const struct example *example = *state;
    allow_user_reads();
    if (example->is_timed)
        skip_if_sanitized("it measures time, for many seconds");
    const char *name = example->name;
    const char *papi = papi_is_worth_running(example) ? command_for(name, ON_PAPI) : ":";
    const char *prefix = example->needs_a57_events
                             ? format("sh %s " ON_PEVKIT, source_path("tests/papi/list-a57-events"))
                             : ON_PEVKIT;
    /* Side by side on the host, where the longest only sleep. */
    const char *ours = shell(OUTSIDERS "%s >papi.out %s %s; wait", papi, guest ? ";" : "&",
                             command_for(name, prefix))
                           .out;
    for (int attempt = 1; !guest && attempt < HOST_ATTEMPTS && !says_pass(ours, name); attempt++)
        ours = run_on(name, prefix);
    const char *theirs = strstr(read_text_file("papi.out"), "verdict ");
    print_message("on PAPI: %s", theirs ?: "not run\n");
    if (!says_pass(ours, name))
        fail_msg("on pevkit: %s", ours);
}

TEST(none_of_the_others_passes_on_papi_alone)
{
    skip_if_sanitized("the plain build compares the libraries");
    allow_user_reads();
    AUTO(buffer) struct buffer names = {0};
    for (const struct example *example = examples; example < examples + example_count; example++)
        if (!example->should_pass)
            buffer_append_format(&names, " %s", example->name);
    const char *ours = run_on(buffer_text(&names), ON_PEVKIT);
    /* This one shows that PAPI works here, without which the rest would prove nothing. */
    const char *control = guest ? "zero_attach" : "version";
    const char *theirs = run_on(format("%s %s", control, buffer_text(&names)), ON_PAPI);
    assert_true(says_pass(theirs, control));
    for (const struct example *example = examples; example < examples + example_count; example++) {
        if (example->should_pass)
            continue;
        assert_contains(theirs, format("verdict %s ", example->name));
        if (says_pass(theirs, example->name) && !says_pass(ours, example->name))
            fail_msg("%s passes on PAPI, but not on pevkit", example->name);
    }
}

static void read_examples(FILE *list)
{
    for (char line[256]; example_count < MOST_EXAMPLES && fgets(line, sizeof line, list);) {
        struct example *example = &examples[example_count];
        char on_host[16];
        char in_guest[16];
        char place[32];
        char notes[32] = "";
        if (*line == '#' || sscanf(line, "%63s %*s %15s %*s %15s %31s %31[^\n]", example->name,
                                   on_host, in_guest, place, notes) < 4)
            continue;
        example->should_pass = text_equal(guest ? in_guest : on_host, "pass");
        example->is_slow = strstr(notes, "slow") != NULL;
        example->is_timed = strstr(notes, "timed") != NULL;
        example->needs_a57_events = guest && strstr(notes, "a57");
        example_count += !guest || text_equal(place, guest);
    }
}

int main(int argc, char **argv)
{
    test_begin_program(argc, argv);
    guest = getenv("PEVKIT_GUEST");
    AUTO_FREE char *path =
        text_format("%s/tests/papi/examples.txt", getenv("PEVKIT_SOURCE_DIR") ?: ".");
    AUTO_FCLOSE FILE *list = fopen(path, "re");
    if (!list) {
        perror(path);
        return 1;
    }
    read_examples(list);
    static struct CMUnitTest tests[MOST_EXAMPLES + 1];
    size_t count = 0;
    for (struct example *example = examples; example < examples + example_count; example++)
        if (example->should_pass)
            tests[count++] = (struct CMUnitTest){example->name, passes_on_pevkit, test_set_up,
                                                 test_tear_down, example};
    if (count < example_count)
        tests[count++] = (struct CMUnitTest)CASE(none_of_the_others_passes_on_papi_alone);
    return _cmocka_run_group_tests("examples", tests, count, NULL, NULL) != 0;
}
