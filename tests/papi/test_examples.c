/* PAPI's own tests on our library: a case for each that examples.txt gives to this machine. */
#include "papi/outsiders.h"
#include "support/shell.h"

enum {
    MOST_EXAMPLES = 256
};

TEST(passes)
{
    const char *name = *state;
    const char *folder = workload_path("papi-examples");
    if (access(format("%s/%s", folder, name), X_OK) != 0)
        skip_because("papi-examples is not installed");
    bool is_slow = strcmp(getenv("PEVKIT_GUEST") ?: "", "arm64-slow") == 0;
    if (is_slow)
        set_sysctl_in_guest("kernel/perf_user_access", 1);
    struct shell_result result =
        shell(OUTSIDERS "sh '%s' '%s' %d 'pevkit papi --' %s",
              source_path("tests/papi/run-examples"), folder, is_slow ? 5000 : 200, name);
    assert_contains(result.out, format("verdict %s pass", name));
}

int main(int argc, char **argv)
{
    static struct CMUnitTest tests[MOST_EXAMPLES];
    static char names[MOST_EXAMPLES][64];
    test_begin_program(argc, argv);
    AUTO_FREE char *path =
        text_format("%s/tests/papi/examples.txt", getenv("PEVKIT_SOURCE_DIR") ?: ".");
    AUTO_FREE char *place = text_format(",%s,", getenv("PEVKIT_GUEST") ?: "host");
    AUTO_FCLOSE FILE *list = fopen(path, "re");
    if (!list) {
        perror(path);
        return 1;
    }
    size_t count = 0;
    for (char line[256]; count < MOST_EXAMPLES && fgets(line, sizeof line, list);) {
        char places[64];
        if (*line == '#' || sscanf(line, "%63s %*s %*s %*s %*s %63s", names[count], places) != 2)
            continue;
        AUTO_FREE char *enclosed = text_format(",%s,", places);
        if (!strstr(enclosed, place))
            continue;
        tests[count] =
            (struct CMUnitTest){names[count], passes, test_set_up, test_tear_down, names[count]};
        count++;
    }
    return _cmocka_run_group_tests("examples", tests, count, NULL, NULL) != 0;
}
