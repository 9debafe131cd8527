/* Input past a limit is refused by name, and input below one costs no more than it must. */
#include "crafted.h"

#include <elf.h>

enum {
    MOST_MAPPINGS = 1 << 17
};

TEST(a_recording_that_unpacks_without_end)
{
    /* A zstd frame whose every block is 128 KB of one byte, which reads as unknown records. */
    struct buffer file = crafted_begin("cpu-clock");
    size_t start = record_begin(&file, TOOL_COMPRESSED);
    buffer_append(&file, "\x28\xb5\x2f\xfd\x00\x50", 6);
    for (int i = 0; i < 16000; i++)
        buffer_append(&file, "\x02\x00\x10\xf8", 4);
    record_end(&file, start);
    crafted_save(&file);
    assert_refused("report", "unpacks");
    assert_refused("script", "unpacks");
}

/* In a sparse file that is as long as its header says. */
static void save_header(struct file_section attrs, struct file_section ids)
{
    struct buffer file = {0};
    struct file_header header = {
        {FILE_MAGIC, sizeof header}, sizeof crafted_attr + sizeof ids, attrs, {4096, 8}};
    buffer_append(&file, &header, sizeof header);
    buffer_append(&file, &crafted_attr, sizeof crafted_attr);
    buffer_append(&file, &ids, sizeof ids);
    crafted_save(&file);
    assert_int_equal(truncate("perf.data", 4L << 30), 0);
}

TEST(huge_counts_in_a_header)
{
    uint64_t entry = sizeof crafted_attr + sizeof(struct file_section);
    save_header((struct file_section){sizeof(struct file_header), entry << 24},
                (struct file_section){0});
    assert_refused("report", "limit");
    save_header((struct file_section){sizeof(struct file_header), entry},
                (struct file_section){8192, 1UL << 31});
    assert_refused("report", "limit");
}

TEST(events_that_share_one_long_format)
{
    struct perf_event_attr attr = {PERF_TYPE_TRACEPOINT, sizeof attr};
    struct pevkit_event_info event = {"a:b", &attr, .tracepoint_system = "a",
                                      format("name: b\nID: 0\n%*s", 4 << 20, "")};
    struct buffer file = {0};
    preamble_for_pipe(&(struct perfdata_header){.events = &event, .event_count = 1}, &file);
    for (int i = 0; i < 16000; i++) {
        size_t start = record_begin(&file, TOOL_ATTR);
        buffer_append(&file, &attr, sizeof attr);
        record_end(&file, start);
    }
    crafted_save(&file);
    assert_refused("sched latency", "limit of 256 MB");
}

static struct buffer map_upwards(uint64_t count)
{
    struct buffer file = crafted_begin("cpu-clock");
    for (uint64_t i = 0; i < count; i++)
        crafted_map(&file, 1, CODE_START + i * CODE_SIZE, "/gone");
    return file;
}

TEST(mappings_in_ascending_order)
{
    struct buffer file = map_upwards(MOST_MAPPINGS + 1);
    crafted_save(&file);
    assert_refused("report", "more than 131072 mappings");
}

TEST(many_forks_of_many_mappings)
{
    struct buffer file = map_upwards(20000);
    for (uint32_t pid = 2; pid < 10000; pid++) {
        crafted_add(&file, pid, (struct pevkit_record){PERF_RECORD_FORK, .task = {1, 1}});
        crafted_map(&file, pid, CODE_START + (uint64_t)pid * CODE_SIZE, "/other");
        crafted_sample(&file, pid, CODE_START);
    }
    crafted_save(&file);
    assert_contains(capped(0, "report --sort dso").out, "100.00%  gone");
}

TEST(the_deepest_stack_in_every_format)
{
    static uint64_t chain[8100] = {PERF_CONTEXT_USER};
    struct buffer file = crafted_begin("cpu-clock");
    for (uint64_t i = 1; i < COUNT_OF(chain); i++) {
        chain[i] = i * CODE_SIZE + 1;
        crafted_map(&file, 1, i * CODE_SIZE, i % 2 ? "/odd" : "/even");
    }
    crafted_add(&file, 1,
                (struct pevkit_record){
                    PERF_RECORD_SAMPLE,
                    .sample = {chain[1], .callchain = chain, .callchain_length = COUNT_OF(chain)}});
    crafted_save(&file);
    const char *const formats[] = {"text", "json", "folded", "svg", "html", "firefox", "trace"};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_contains(capped(0, format("report --format %s", formats[i])).out, "odd");
}

static void build_dwarf(const char *flags)
{
    write_text_file("main.c", "extern volatile long endless, nested;\n"
                              "int main(void) { endless = nested = 7; }\n");
    shell_ok("gcc -fPIE -pie %s main.c %s -o program", flags, source_path("tests/limits/dwarf.S"));
    record_work_in(in_test_folder("program"));
}

TEST(debug_sections_that_unpack_to_too_much)
{
    build_dwarf("-DBOMB");
    shell_ok("mv program whole");
    const char *const methods[] = {"zlib", "zlib-gnu", "zstd"};
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        shell_ok("objcopy --compress-debug-sections=%s whole program", methods[i]);
        struct shell_result result = capped(0, "report");
        assert_contains(result.out, "work");
        assert_contains(result.err, "limit of 64 MB");
    }
}

TEST(deep_dwarf)
{
    build_dwarf("-DDEEP");
    capped(0, "report --format folded -o frames");
    assert_string_equal(shell_ok("grep -o helper frames | wc -l").out, "511\n");
}

TEST(cyclic_dwarf)
{
    build_dwarf("-DCYCLIC");
    assert_contains(capped(0, "report").out, "helper");
    assert_refused("watch nested.absent -- ./program", "absent");
    assert_contains(capped(0, "watch endless nested -- ./program").err, "main");
}

TEST(entries_that_share_one_long_list_of_ranges)
{
    build_dwarf("-DSHARED");
    struct shell_result result = capped(0, "report");
    assert_contains(result.out, "work");
    assert_contains(result.err, "a million address ranges");
}

TEST(sections_that_share_their_bytes)
{
    build_dwarf("");
    AUTO(buffer) struct buffer elf = {0};
    assert_ok(file_read("program", SIZE_MAX, &elf));
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)elf.bytes;
    for (size_t i = 1; i < header->e_shstrndx; i++)
        ((Elf64_Shdr *)(elf.bytes + header->e_shoff))[i] =
            (Elf64_Shdr){1, SHT_SYMTAB, .sh_offset = 1, .sh_size = elf.size - 1};
    AUTO_CLOSE int fd = open("program", O_WRONLY | O_CLOEXEC);
    assert_ok(file_write_all(fd, "program", elf.bytes, elf.size));
    assert_contains(capped(0, "report").err, "over twice its size");
}

TEST(one_base_by_many_names)
{
    shell_ok("echo '[event]' > base; for i in $(seq 40); do to=./$to; echo \"[event:${to}base]\"; "
             "done > expected");
    assert_refused("attr --expect expected -- true", "more than 32 bases");
}

TEST(endless_and_deep_text)
{
    assert_refused("attr --expect /dev/zero -- true", "16.0 MB");
    assert_refused("compare true --baseline /dev/zero", "128 MB");
    shell_ok("head -c 1000000 /dev/zero | tr '\\0' '[' > deep");
    assert_refused("compare true --baseline deep", "depth");
    assert_refused("watch \"$(head -c 100000 deep | tr '[' '(')\" -- true", "longer than");
    assert_refused("stat -e \"$(yes cs | head -n 20000 | paste -sd,)\" true", "at most");
    assert_refused("stat -C 0-4000000000 true", "0-4000000000");
}

TEST_MAIN(CASE(a_recording_that_unpacks_without_end), CASE(huge_counts_in_a_header),
          CASE(mappings_in_ascending_order), CASE(many_forks_of_many_mappings),
          CASE(the_deepest_stack_in_every_format), CASE(debug_sections_that_unpack_to_too_much),
          CASE(deep_dwarf), CASE(cyclic_dwarf), CASE(entries_that_share_one_long_list_of_ranges),
          CASE(sections_that_share_their_bytes), CASE(events_that_share_one_long_format),
          CASE(one_base_by_many_names), CASE(endless_and_deep_text))
