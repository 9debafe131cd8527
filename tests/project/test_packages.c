/* The .deb, the tarball, and the manual that they carry. */
#include "support/shell.h"

TEST(both_packages_profile_a_program_outside_the_checkout)
{
    skip_if_sanitized("a sanitized build is never installed");
    skip_unless_installed("dpkg-deb");
    shell_ok("'%s' '%s/..' .", source_path("scripts/package"), workload_path(""));
    assert_contains(shell_ok("dpkg-deb -f *.deb Depends").out, "libdw1 (>= ");
    assert_contains(
        shell_ok("dpkg-deb -x *.deb root && root/usr/bin/pevkit profile two_phases 50 0").err,
        "first_phase");
    struct shell_result unpacked = shell_unprivileged(
        "mkdir home && cd home && tar -xf ../*.tar.gz && mv pevkit-* moved && "
        "LD_DEBUG=files LD_DEBUG_OUTPUT=loaded moved/bin/pevkit profile two_phases 50 0 && "
        "grep -h 'calling init' $(grep -l libjansson loaded.*) | grep -v /bundled/");
    assert_contains(unpacked.err, "first_phase");
    assert_contains(unpacked.out, "libc.so");
    assert_lacks(unpacked.out, "libdw");
    assert_lacks(unpacked.out, "libelf");
}

TEST(every_command_and_call_has_a_sound_man_page)
{
    skip_unless_installed("groff");
    shell_ok("ln -s '%s/..' build", workload_path(""));
    shell_ok("pevkit help | sed -n 's/^  \\([a-z]*\\( [a-z][a-z]*\\)\\?\\)  .*/pevkit-\\1.1/p' | "
             "tr ' ' - >wanted; "
             "nm -Dj --defined-only build/libpevkit.so | sed -n 's/@@.*/.3/p' >>wanted");
    assert_contains(read_text_file("wanted"), "pevkit-sched-record.1\n");
    assert_string_equal(shell_ok("sort wanted | uniq -d").out, "");
    assert_string_equal(shell("ls build/manual/man1 build/manual/man3 | grep -vxFf - wanted").out,
                        "");
    struct shell_result pages =
        shell_ok("groff -man -ww -Tutf8 -P-cbu -rLL=200n build/manual/man?/*.[13]");
    assert_string_equal(pages.err, "");
    assert_contains(pages.out, "pevkit_set_read - gives one reading for each event");
    assert_contains(pages.out, "-F, --freq HZ");
}

static const char *bash_completes(const char *line)
{
    return shell_ok(
               "bash -c '. ./pevkit.bash; COMP_WORDS=(%s); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
               "_pevkit pevkit \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo ${COMPREPLY[*]}'",
               line)
        .out;
}

TEST(bash_completes_commands_options_and_choices)
{
    shell_ok("pevkit help --write-manual .");
    assert_string_equal(bash_completes("pevkit prof"), "profile\n");
    assert_string_equal(bash_completes("pevkit sched lat"), "latency\n");
    assert_string_equal(bash_completes("pevkit record --raw"), "--raw-stacks\n");
    assert_string_equal(bash_completes("pevkit sched record --raw"), "\n");
    assert_string_equal(bash_completes("pevkit report --format fo"), "folded\n");
    assert_string_equal(bash_completes("pevkit stat -- two_phase"), "two_phases\n");
}

TEST(zsh_completes_them_too)
{
    skip_unless_installed("zsh");
    write_text_file(
        "drive.zsh",
        "zmodload zsh/zpty; zpty shell env TERM=vt100 zsh -fi\n"
        "zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; "
        "pevkit() { print -r -- $* >>typed }; touch ready'\n"
        "until [[ -f ready ]]; do zpty -rt shell >/dev/null; sleep 0.05; done\n"
        "for line ($'prof\\t' $'sch\\tlat\\t' $'record --raw\\t' $'report --format fo\\t')\n"
        "    zpty -w shell \"pevkit $line\"\n"
        "zpty -w shell exit; zpty -r shell >/dev/null\n");
    assert_string_equal(shell_ok("pevkit help --write-manual . && zsh -f drive.zsh; cat typed").out,
                        "profile\nsched latency\nrecord --raw-stacks\nreport --format folded\n");
}

TEST_MAIN(CASE(both_packages_profile_a_program_outside_the_checkout),
          CASE(every_command_and_call_has_a_sound_man_page),
          CASE(bash_completes_commands_options_and_choices), CASE(zsh_completes_them_too))
