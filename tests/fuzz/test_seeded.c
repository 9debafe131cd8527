/* A short run of every fuzz target on its seeds, changed in the same ways each time. */
#include "fuzz/targets.h"

#include "base/file.h"
#include "support/shell.h"
#include <glob.h>

static void mutate(struct buffer *input, uint64_t *seed)
{
    static const uint64_t edges[] = {
        0,        1,          0x1b,      0x7f,       0x9bc2,         0xffff,    INT32_MAX,
        1U << 31, UINT32_MAX, INT64_MAX, 1ULL << 63, UINT64_MAX - 7, UINT64_MAX};
    size_t place = random_next(seed) % input->size;
    size_t source = random_next(seed) % input->size;
    size_t width = (size_t)1 << random_next(seed) % 4;
    size_t aligned = place / width * width;
    uint64_t choice = random_next(seed) % 16;
    if (choice < 4)
        input->bytes[place] ^= 1 << source % 8;
    else if (choice < 6)
        input->bytes[place] = (uint8_t)source;
    else if (choice < 12)
        memcpy(input->bytes + aligned, &edges[source % COUNT_OF(edges)],
               MINIMUM(width, input->size - aligned));
    else if (choice < 15)
        memmove(input->bytes + place, input->bytes + source,
                MINIMUM(width * 2, input->size - MAXIMUM(place, source)));
    else
        input->size = place + 1;
}

/* The input is left in a file, for whoever must repeat a crash. */
static void run_once(const struct fuzz_target *target, const struct buffer *input)
{
    AUTO_FREE uint8_t *exact = malloc(input->size);
    memcpy(exact, input->bytes, input->size);
    AUTO_FCLOSE FILE *last = fopen("last-input", "we");
    assert_true(fwrite(exact, input->size, 1, last) == 1 && fflush(last) == 0);
    target->run(exact, input->size);
    fflush(fuzz_terminal());
}

static void fuzz(const char *name, size_t runs)
{
    skip_unless_installed("clang");
    shell_ok("%s %s . %s", source_path("tests/fuzz/make-seeds"), workload_path(".."), name);
    glob_t seeds;
    assert_int_equal(glob(format("%s/*", name), 0, NULL, &seeds), 0);
    uint64_t seed = 1;
    size_t runs_with_output = 0;
    for (size_t run = 0; run < runs; run++) {
        AUTO(buffer) struct buffer input = {0};
        assert_ok(file_read(seeds.gl_pathv[run % seeds.gl_pathc], SIZE_MAX, &input));
        for (uint64_t left = run < seeds.gl_pathc ? 0 : 1 << random_next(&seed) % 4; left; left--)
            mutate(&input, &seed);
        uint64_t printed = fuzz_terminal_total();
        run_once(fuzz_target_named(name), &input);
        runs_with_output += fuzz_terminal_total() > printed;
    }
    globfree(&seeds);
    assert_in_range(runs_with_output, runs / 40, runs);
}

TEST(recordings)
{
    fuzz("recording", 1000);
}

TEST(binaries)
{
    fuzz("binary", 600);
}

TEST(event_names)
{
    fuzz("events", 400);
}

TEST(typed_text)
{
    fuzz("text", 1600);
}

TEST(generated_code)
{
    fuzz("jit", 500);
}

TEST(expectations_and_baselines)
{
    fuzz("settings", 1000);
}

TEST_MAIN(CASE(recordings), CASE(binaries), CASE(event_names), CASE(typed_text),
          CASE(generated_code), CASE(expectations_and_baselines))
