#include "support/test.h"

#include "base/file.h"
#include "base/hash_map.h"
#include "base/vector.h"
#include "support/shell.h"
#include <ftw.h>
#include <libgen.h>
#include <sys/stat.h>

struct held_resource {
    void *resource;
    void (*release)(void *);
};

static VECTOR(struct held_resource) held;
static char build_folder[4096];
static char *scratch_folder;

/* scripts/run-tests makes a copy when the user "nobody" cannot reach the original. */
static void restart_in_copy(const char *copy, char **argv)
{
    char *program = text_format("%s/build/tests/%s", copy, program_invocation_short_name);
    setenv("PEVKIT_SOURCE_DIR", text_format("%s/source", copy), 1);
    unsetenv("PEVKIT_TEST_COPY");
    argv[0] = program;
    execv(program, argv);
    abort();
}

void test_begin_program(int argc, char **argv)
{
    const char *copy = getenv("PEVKIT_TEST_COPY");
    if (copy)
        restart_in_copy(copy, argv);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    /* Test programs lie in BUILD/tests. */
    if (!realpath("/proc/self/exe", build_folder))
        abort();
    dirname(dirname(build_folder));
    const char *inherited = getenv("PATH");
    AUTO_FREE char *path = text_format("%s:%s/workloads:%s", build_folder, build_folder,
                                       inherited ? inherited : "/usr/bin:/bin");
    setenv("PATH", path, 1);
    unsetenv("DEBUGINFOD_URLS");
}

int test_set_up(__attribute__((unused)) void **state)
{
    scratch_folder = format("/tmp/pevkit-test-XXXXXX");
    if (!mkdtemp(scratch_folder) || chmod(scratch_folder, 0777) != 0)
        return -1;
    /* So that no test sees, or adds to, perf's cache of binaries. */
    setenv("HOME", scratch_folder, 1);
    return chdir(scratch_folder);
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
    return remove(path);
}

int test_tear_down(__attribute__((unused)) void **state)
{
    AUTO_FREE char *folder = strdup(scratch_folder);
    while (held.count) {
        struct held_resource newest = held.items[--held.count];
        newest.release(newest.resource);
    }
    return chdir("/") == 0 ? nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) : -1;
}

void *until_test_ends(void *resource, void (*release)(void *))
{
    assert_non_null(resource);
    assert_ok(vector_push(&held, (struct held_resource){resource, release}));
    return resource;
}

void skip_unless_root(void)
{
    if (geteuid() != 0)
        skip_because("it needs root");
}

void skip_unless_installed(const char *program)
{
    if (shell("command -v '%s'", program).status != 0)
        skip_because("%s is not installed", program);
}

void skip_if_sanitized(const char *reason)
{
#ifdef __SANITIZE_ADDRESS__
    skip_because("%s", reason);
#else
    (void)reason;
#endif
}

void skip_unless_in_guest(void)
{
    if (!getenv("PEVKIT_GUEST"))
        skip_because("it runs only in a guest (make test-guests)");
}

struct saved_sysctl {
    const char *path;
    const char *value;
};

static void restore_sysctl(void *resource)
{
    AUTO_FREE struct saved_sysctl *saved = resource;
    write_text_file(saved->path, saved->value);
}

void set_sysctl_in_guest(const char *path, long value)
{
    skip_unless_in_guest();
    const char *file = format("/proc/sys/%s", path);
    const char *before = read_text_file(file);
    struct saved_sysctl *saved = malloc(sizeof *saved);
    assert_non_null(saved);
    *saved = (struct saved_sysctl){file, before};
    until_test_ends(saved, restore_sysctl);
    write_text_file(file, format("%ld\n", value));
}

void assert_fails_at(struct pevkit_error *error, enum pevkit_error_kind kind, const char *text,
                     const char *file, int line)
{
    _assert_true(error != NULL, "the call fails", file, line);
    const char *remedy = pevkit_error_remedy(error);
    const char *said = format("%s\n%s", pevkit_error_message(error), remedy ? remedy : "");
    enum pevkit_error_kind actual_kind = pevkit_error_kind(error);
    pevkit_error_destroy(error);
    assert_contains_at(said, text, true, file, line);
    _assert_int_equal(actual_kind, kind, file, line);
}

void assert_contains_at(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if (text && (strstr(text, part) != NULL) == wanted)
        return;
    fprintf(stderr, "expected %s\"%s\" in:\n%.4000s\n", wanted ? "" : "no ", part,
            text ? text : "NULL");
    _fail(file, line);
}

uint64_t random_next(uint64_t *seed)
{
    return hash_u64(hash_u64(++*seed));
}

const char *workload_path(const char *name)
{
    return format("%s/workloads/%s", build_folder, name);
}

const char *source_path(const char *relative_path)
{
    const char *source_folder = getenv("PEVKIT_SOURCE_DIR");
    if (!source_folder)
        skip_because("PEVKIT_SOURCE_DIR does not name the source tree");
    return format("%s/%s", source_folder, relative_path);
}

const char *public_recording_path(const char *name)
{
    const char *folder = getenv("PEVKIT_PUBLIC_RECORDINGS");
    const char *path = format("%s/%s", folder ? folder : source_path("../shared/perfdata"), name);
    if (access(path, R_OK) != 0)
        skip_because("the public recordings are absent (PEVKIT_PUBLIC_RECORDINGS)");
    return path;
}

const char *read_text_file(const char *path)
{
    struct buffer contents = {0};
    assert_ok(file_read(path, SIZE_MAX, &contents));
    return until_test_ends((char *)buffer_text(&contents), free);
}

void write_text_file(const char *path, const char *text)
{
    AUTO_FCLOSE FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0 && fflush(file) == 0);
}

static void release_json(void *value)
{
    json_decref(value);
}

json_t *parse_json(const char *text)
{
    json_error_t problem;
    json_t *value = json_loads(text, 0, &problem);
    if (!value)
        fail_msg("bad JSON on line %d: %s\n%.600s", problem.line, problem.text, text);
    return until_test_ends(value, release_json);
}
