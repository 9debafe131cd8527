/* C and C++ programs build against what is installed, after it has been moved. */
#include "support/shell.h"

#define LIBRARIES "moved/" LIBRARY_FOLDER

/* It has a function of the same name as one inside the library. */
static const char program[] = "#include <pevkit.h>\n"
                              "#include <stdio.h>\n"
                              "int text_format(void) { return 0; }\n"
                              "int main(void)\n"
                              "{\n"
                              "    struct pevkit_event_list *list;\n"
                              "    struct pevkit_error *error = pevkit_event_list_create(&list);\n"
                              "    if (!error)\n"
                              "        error = pevkit_event_list_add(list, \"nonesuch\", NULL);\n"
                              "    puts(pevkit_error_message(error));\n"
                              "    return text_format();\n"
                              "}\n";

static void write_programs(void)
{
    write_text_file("user.c", program);
    write_text_file("user.cc", program);
}

static void install(void)
{
    shell_ok("cmake --install '%s' --prefix \"$PWD/first\" && mv first moved", BUILD_FOLDER);
    write_programs();
}

static void assert_runs(const char *command)
{
    assert_contains(shell_ok("%s", command).out, "nonesuch");
}

TEST(the_libraries_expose_only_public_names)
{
    install();
    assert_contains(shell_ok("moved/bin/pevkit --version").out, PEVKIT_VERSION);
    shell_ok("nm -gj --defined-only " LIBRARIES "/libpevkit.a | sort >static");
    shell_ok("nm -Dj --defined-only " LIBRARIES
             "/libpevkit.so | sed -n 's/@@.*//p' | sort >shared");
    assert_contains(read_text_file("static"), "pevkit_error_message\n");
    assert_string_equal(shell("grep -v ^pevkit_ static").out, "");
    assert_string_equal(shell("diff static shared").out, "");
}

TEST(every_header_stands_alone_in_strict_c_and_cxx)
{
    install();
    shell_ok("cd moved/include; for header in pevkit/*.h; do"
             "    echo \"#include <$header>\" >\"../../only-${header##*/}.c\"; done");
    const char *check = "-Wall -Wextra -Werror -fsyntax-only -Imoved/include";
    shell_ok("cc -std=c11 -Wpedantic %s only-*.c", check);
    shell_ok("c++ -std=c++11 %s -xc++ only-*.c", check);
}

TEST(pkg_config_gives_the_flags)
{
    install();
    const char *flags = "PKG_CONFIG_PATH=" LIBRARIES "/pkgconfig pkg-config --cflags --libs pevkit";
    shell_ok("cc user.c -o c $(%1$s) && c++ user.cc -o cxx $(%1$s)", flags);
    assert_runs("LD_LIBRARY_PATH=" LIBRARIES " ./c");
    assert_runs("LD_LIBRARY_PATH=" LIBRARIES " ./cxx");
    shell_ok("rm " LIBRARIES "/libpevkit.so* && cc user.c -o static $(%s --static)", flags);
    assert_runs("./static");
}

static void configure_project(const char *how_to_get_pevkit)
{
    write_text_file("CMakeLists.txt", format("cmake_minimum_required(VERSION 3.20)\n"
                                             "project(user C CXX)\n%s\n"
                                             "add_executable(c user.c)\n"
                                             "target_link_libraries(c pevkit::pevkit)\n"
                                             "add_executable(cxx user.cc)\n"
                                             "target_link_libraries(cxx pevkit::pevkit_static)\n",
                                             how_to_get_pevkit));
    shell_ok("cmake -B out -G Ninja -DCMAKE_PREFIX_PATH=\"$PWD/moved\"");
}

TEST(cmake_finds_the_package)
{
    install();
    configure_project("find_package(pevkit " PEVKIT_VERSION " REQUIRED)");
    shell_ok("ninja -C out >&2");
    assert_runs("out/c");
    assert_runs("out/cxx");
}

/* Compiling the whole library once more would take too long, so its objects are this build's. */
static const char reusing_launcher[] =
    "for word; do [ \"$last\" = -o ] && object=$word; last=$word; done\n"
    "case $object in\n"
    "*/src/export/html.c.o | CMakeFiles/*) exec \"$@\" ;;\n"
    "*) exec cp \"" BUILD_FOLDER "/${object#_deps/pevkit-build/}\" \"$object\" ;;\n"
    "esac\n";

TEST(fetch_content_gives_the_same_targets)
{
    write_programs();
    write_text_file("launcher", reusing_launcher);
    configure_project(format("set(CMAKE_C_COMPILER_LAUNCHER sh ${CMAKE_SOURCE_DIR}/launcher)\n"
                             "include(FetchContent)\n"
                             "FetchContent_Declare(pevkit SOURCE_DIR \"%s\")\n"
                             "FetchContent_MakeAvailable(pevkit)",
                             source_path("")));
    shell_ok("ninja -C out c cxx >&2");
    assert_runs("out/c");
    assert_runs("out/cxx");
}

TEST_MAIN(CASE(the_libraries_expose_only_public_names),
          CASE(every_header_stands_alone_in_strict_c_and_cxx), CASE(pkg_config_gives_the_flags),
          CASE(cmake_finds_the_package), CASE(fetch_content_gives_the_same_targets))
