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

static const char *command_for(const struct example *example, bool on_pevkit)
{
    const char *folder = workload_path("papi-examples");
    if (access(format("%s/%s", folder, example->name), X_OK) != 0)
        skip_because("papi-examples is not installed");
    const char *listing = on_pevkit && example->needs_a57_events
                              ? format("sh %s ", source_path("tests/papi/list-a57-events"))
                              : "";
    return format("sh '%s' '%s' %d '%s%s' %s", source_path("tests/papi/run-examples"), folder,
                  guest ? 5000 : 200, listing, on_pevkit ? "pevkit papi --" : "", example->name);
}

static const char *run_on(const struct example *example, bool on_pevkit)
{
    return shell(OUTSIDERS "%s", command_for(example, on_pevkit)).out;
}

static bool says_pass(const char *output, const struct example *example)
{
    return strstr(output, format("verdict %s pass", example->name)) != NULL;
}

static void allow_user_reads(void)
{
    if (guest && text_starts_with(guest, "arm64-slow"))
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

TEST(passes_whatever_it_does_on_papi)
{
    const struct example *example = *state;
    allow_user_reads();
    if (example->is_timed)
        skip_if_sanitized("it measures time, for many seconds");
    const char *papi = papi_is_worth_running(example) ? command_for(example, false) : ":";
    /* Side by side on the host, where the longest only sleep. */
    const char *ours = shell(OUTSIDERS "%s >papi.out %s %s; wait", papi, guest ? ";" : "&",
                             command_for(example, true))
                           .out;
    for (int attempt = 1; !guest && attempt < HOST_ATTEMPTS && !says_pass(ours, example); attempt++)
        ours = run_on(example, true);
    const char *theirs = strstr(read_text_file("papi.out"), "verdict ");
    print_message("on PAPI: %s", theirs ?: "not run\n");
    if (!says_pass(ours, example))
        fail_msg("on pevkit: %s", ours);
}

TEST(none_of_the_others_passes_on_papi_alone)
{
    skip_if_sanitized("the plain build compares the libraries");
    allow_user_reads();
    /* So that a PAPI which cannot count here proves nothing. */
    const struct example control = {.name = "zero_attach"};
    const struct example host_control = {.name = "all_native_events"};
    const struct example *known_good = guest ? &control : &host_control;
    assert_true(says_pass(run_on(known_good, false), known_good));
    for (const struct example *example = examples; example < examples + example_count; example++) {
        if (example->should_pass)
            continue;
        const char *ours = run_on(example, true);
        if (says_pass(run_on(example, false), example) && !says_pass(ours, example))
            fail_msg("it passes on PAPI, but on pevkit: %s", ours);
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
            tests[count++] = (struct CMUnitTest){example->name, passes_whatever_it_does_on_papi,
                                                 test_set_up, test_tear_down, example};
    if (count < example_count)
        tests[count++] = (struct CMUnitTest)CASE(none_of_the_others_passes_on_papi_alone);
    return _cmocka_run_group_tests("examples", tests, count, NULL, NULL) != 0;
}
