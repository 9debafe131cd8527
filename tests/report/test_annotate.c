#include "report/scripted.h"

static json_t *annotation_of(const char *arguments)
{
    return parse_json(shell_ok("pevkit annotate --format json %s", arguments).out);
}

static json_t *first_of(json_t *object, const char *key)
{
    return json_array_get(member(object, key), 0);
}

TEST(lines_and_instructions_share_out_the_functions_samples)
{
    skip_unless_installed("objdump");
    shell_ok("pevkit record -e cpu-clock:u two_phases 100 30");
    json_t *annotation = annotation_of("");
    assert_string_equal(json_string_value(member(annotation, "function")), "first_phase");
    assert_contains(json_string_value(member(first_of(annotation, "lines"), "text")),
                    "spin(milliseconds);");

    AUTO(buffer) struct buffer addresses = {0};
    json_int_t samples = 0;
    size_t i;
    json_t *instruction;
    json_array_foreach(member(first_of(annotation, "symbols"), "instructions"), i, instruction) {
        samples += json_integer_value(member(instruction, "samples"));
        buffer_append_format(&addresses, "%s\n", json_string_value(member(instruction, "address")));
    }
    assert_int_equal(samples, json_integer_value(member(annotation, "samples")));
    assert_string_equal(buffer_text(&addresses),
                        shell_ok("objdump --no-show-raw-insn --disassemble=first_phase '%s' | "
                                 "sed -n 's/^ *\\([0-9a-f]*\\):\t.*/0x\\1/p'",
                                 workload_path("two_phases"))
                            .out);
    assert_contains(shell_ok("pevkit annotate first_phase").out, "<clock@plt>    ; in spin");
}

TEST(an_inlined_function_is_found_in_each_of_its_hosts)
{
    shell_ok("pevkit record -e cpu-clock:u two_phases 60 60");
    const char *text = shell_ok("pevkit annotate spin").out;
    assert_contains(text, "for (volatile int i");
    assert_contains(text, "first_phase in two_phases");
    assert_contains(text, "second_phase in two_phases");
    assert_refused("annotate frist_phase", "Did you mean 'first_phase'?");
}

TEST(an_empty_or_truncated_recording_is_a_warning)
{
    write_scripted("empty", NULL, 0);
    assert_contains(shell_ok("pevkit annotate -i empty main").err, "holds no samples");
    assert_int_equal(json_integer_value(member(annotation_of("-i empty"), "samples")), 0);
    assert_contains(shell_ok("head -c 3000 empty >short && pevkit annotate -i short").err,
                    "truncated");
}

TEST(a_recording_of_wall_time_is_annotated_by_its_clock)
{
    shell_ok("pevkit record --wall -F 99 -- sh -c 'two_phases 100 0; for i in $(seq 30); do sleep "
             "0.005; done'");
    assert_contains(json_string_value(member(annotation_of(""), "event")), "cpu-clock");
}

TEST(a_rebuilt_binary_is_never_disassembled)
{
    shell_ok("cp '%s' program; pevkit record ./program 50 0; cp '%s' program",
             workload_path("two_phases"), workload_path("busy_pool"));
    assert_contains(shell_ok("pevkit annotate first_phase").err, "by address only");
    json_t *body = first_of(annotation_of("first_phase"), "symbols");
    assert_true(json_is_null(member(first_of(body, "instructions"), "text")));
}

TEST(moved_source_is_found_and_stays_text)
{
    skip_unless_installed("cc");
    write_text_file("hot.c", "int main(void)\r\n{\r\n\tfor (volatile int i = 0; i < 100000000; "
                             "i++); /* \033[2J */\r\n}");
    shell_ok("cc -g hot.c && pevkit record ./a.out; mkdir moved; mv hot.c moved; mkfifo hot.c");
    assert_contains(shell_ok("pevkit annotate main").err, "--source-folder");
    assert_contains(shell_ok("pevkit annotate main --source-folder moved").out,
                    "3      for (volatile int i = 0; i < 100000000; i++); /* \\x1b[2J */\n");
}

TEST_MAIN(CASE(lines_and_instructions_share_out_the_functions_samples),
          CASE(an_inlined_function_is_found_in_each_of_its_hosts),
          CASE(an_empty_or_truncated_recording_is_a_warning),
          CASE(a_recording_of_wall_time_is_annotated_by_its_clock),
          CASE(a_rebuilt_binary_is_never_disassembled), CASE(moved_source_is_found_and_stays_text))
