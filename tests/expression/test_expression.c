#include "expression/expression.h"
#include "kernel/tracee.h"
#include "support/shell.h"
#include <fcntl.h>

struct subject {
    pid_t pid;
    struct loaded_object objects[8];
    struct expression_scope scope;
    enum expression_wait wait;
    struct place place;
    char bytes[4096];
};

static struct subject subject;

static bool read_subject(void *context, uint64_t address, void *bytes, size_t size)
{
    return tracee_read_some(*(pid_t *)context, address, bytes, size) == size;
}

static struct pevkit_error *resolve(const char *text)
{
    AUTO(expression) struct expression *expression = NULL;
    place_deinit(&subject.place);
    TRY(expression_parse(text, &expression));
    TRY(expression_resolve(expression, &subject.scope, &subject.place, &subject.wait));
    read_subject(&subject.pid, subject.place.address, subject.bytes,
                 MINIMUM(subject.place.size, sizeof subject.bytes));
    return NULL;
}

static const char *text_of(const char *expression)
{
    assert_ok(resolve(expression));
    AUTO(buffer) struct buffer text = {0};
    value_append_text(subject.place.type, subject.bytes, &text);
    return format("%s", buffer_text(&text));
}

static const char *json_of(const char *expression)
{
    assert_ok(resolve(expression));
    json_t *value = value_to_json(subject.place.type, subject.bytes);
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    json_decref(value);
    return until_test_ends(text, free);
}

static void forget_subject(__attribute__((unused)) void *unused)
{
    while (subject.scope.object_count > 0)
        object_destroy(subject.objects[--subject.scope.object_count].object);
    place_deinit(&subject.place);
}

/* Starts ./program, and with `verifies` holds every place that it tells of against ours. */
static void start_subject(bool verifies)
{
    forget_subject(NULL);
    until_test_ends(&subject, forget_subject);
    subject.pid = shell_background("./program");
    subject.scope = (struct expression_scope){
        .objects = subject.objects, .read_memory = read_subject, .context = &subject.pid};
    char *rest = format("%s", read_text_file("truth"));
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        const char *kind = strsep(&line, "\t");
        const char *text = strsep(&line, "\t");
        uint64_t address = strtoull(strsep(&line, "\t"), NULL, 16);
        uint64_t size = strtoull(strsep(&line, "\t"), NULL, 10);
        subject.scope.wants_code = text_equal(kind, "code");
        if (text_equal(kind, "object")) {
            struct loaded_object *loaded = &subject.objects[subject.scope.object_count++];
            *loaded = (struct loaded_object){.path = text, .bias = address};
            assert_ok(object_open(open(text, O_RDONLY | O_CLOEXEC), text, &loaded->object));
        } else if (verifies) {
            const char *value = text_of(text);
            if (subject.place.address != address || subject.place.size != size)
                fail_msg("%s is at %#lx/%lu, not %#lx/%lu", text, address, size,
                         subject.place.address, subject.place.size);
            assert_string_equal(size ? value : "-", line);
        }
    }
    subject.scope.wants_code = false;
}

static void start_places(const char *compiler, bool verifies)
{
    const char *folder = source_path("tests/expression/programs");
    shell_ok("%s -O1 -shared -fPIC %s/library.c -o libplaces.so.1 && "
             "%s -O1 -D_GNU_SOURCE %s/places.c %s/twin.c ./libplaces.so.1 -o program",
             compiler, folder, compiler, folder, folder);
    start_subject(verifies);
}

#define assert_unknown(text, part) assert_fails(resolve(text), PEVKIT_ERROR_NOT_FOUND, part)
#define assert_misused(text, part) assert_fails(resolve(text), PEVKIT_ERROR_USAGE, part)

TEST(places_agree_with_each_compiler)
{
    const char *compilers[] = {"gcc -g", "gcc -gdwarf-2", "gcc -g -gsplit-dwarf", "clang -g"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        start_places(compilers[i], true);
        assert_string_equal(text_of("nodes[1].low"), "5");
        assert_int_equal(subject.place.size, 1);
        assert_string_equal(text_of("nodes[1].across"), "-3");
        assert_int_equal(subject.place.size, 2);
        assert_true(value_equal(subject.place.type, "\x08\x01", "\x0f\xf1"));
        assert_false(value_equal(subject.place.type, "\x08\x01", "\x00\x01"));
    }
}

TEST(classes_and_namespaces)
{
    shell_ok("g++ -std=c++17 -g %s -o program",
             source_path("tests/expression/programs/classes.cpp"));
    start_subject(true);
    assert_misused("twice", "program:outer::inner::twice");
    assert_misused("both.shared", "virtual base");
    AUTO(value_condition) struct value_condition *condition = NULL;
    assert_ok(value_condition_parse("new<0", &condition));
    assert_ok(resolve("atomic"));
    assert_ok(value_condition_check(condition, subject.place.type));
    assert_true(value_condition_holds(condition, subject.place.type, &(int){0}, subject.bytes));
    subject.scope.wants_code = true;
    assert_misused("other::overloaded", "_ZN5other10overloadedEd  for other::overloaded(double)");
}

TEST(failures_name_their_cause)
{
    start_places("gcc -g", false);
    assert_misused("twin", "places.c:twin\n  twin.c:twin");
    assert_misused("calls", "twin.c:tell_twin::calls");
    assert_unknown("countre", "Did you mean 'counter'?");
    assert_int_equal(subject.wait, EXPRESSION_WAITS_FOR_OBJECT);
    assert_unknown("liblater.so:counter", "has not loaded liblater.so");
    assert_int_equal(subject.wait, EXPRESSION_WAITS_FOR_OBJECT);
    assert_unknown("libplaces.so:counter", "no variable in libplaces.so");
    assert_int_equal(subject.wait, EXPRESSION_WAITS_FOR_NOTHING);
    assert_unknown("twin.c:counter", "no variable in twin.c");
    assert_unknown("folded", "optimised out");
    assert_unknown("main", "use --exec");
    assert_unknown("main_arena", "libc.so.6:main_arena");
    assert_ok(resolve("libc.so:main_arena.top"));
    assert_fails(resolve("per_thread"), PEVKIT_ERROR_UNSUPPORTED, "thread-local");
    assert_misused("grid[3]", "int[3][4] has no element 3: the last is 2");
    assert_misused("grid[2][4]", "int[4] has no element 4");
    assert_misused("nodes[0].iner", "Did you mean 'inner'?");
    assert_misused("head.next", "write '->next'");
    assert_misused("*counter", "int is not a pointer");
    assert_misused("head[0xffffffffffffffff]", "past the end of memory");
    assert_unknown("nothing->whole", "null");
    assert_int_equal(subject.wait, EXPRESSION_WAITS_FOR_POINTER);
    subject.scope.read_memory = NULL;
    assert_unknown("head[1]", "--from");
    subject.scope.wants_code = true;
    assert_unknown("strlen", "indirect function");
    assert_int_equal(subject.wait, EXPRESSION_WAITS_FOR_RELOCATION);
    assert_unknown("tell_places", "inlined");
}

TEST(symbols_serve_without_dwarf)
{
    start_places("gcc", false);
    assert_string_equal(text_of("counter"), "-7");
    assert_string_equal(text_of("twin.c:twin"), "2");
    assert_string_equal(text_of("only_here"), "65");
    assert_string_equal(text_of("octets"), "01 02 ff");
    assert_unknown("grid[1]", "no debug information");
    start_places("gcc -s", false);
    assert_unknown("precise", "is stripped");
}

static bool holds(const char *expression, const char *text, const void *old_bytes)
{
    AUTO(value_condition) struct value_condition *condition = NULL;
    assert_ok(resolve(expression));
    assert_ok(value_condition_parse(text, &condition));
    assert_ok(value_condition_check(condition, subject.place.type));
    return value_condition_holds(condition, subject.place.type, old_bytes, subject.bytes);
}

static struct pevkit_error *check(const char *expression, const char *text)
{
    AUTO(value_condition) struct value_condition *condition = NULL;
    TRY(resolve(expression));
    TRY(value_condition_parse(text, &condition));
    return value_condition_check(condition, subject.place.type);
}

TEST(values_and_conditions)
{
    start_places("gcc -g", false);
    assert_string_equal(json_of("nodes[1]"), "{\"next\":\"0x0\",\"inner\":{\"depth\":8},"
                                             "\"whole\":258,\"part\":2,\"low\":5,\"across\":-3}");
    assert_string_equal(json_of("huge"), "\"18446744073709551615\"");
    assert_string_equal(json_of("flag"), "true");
    assert_string_equal(json_of("label"), "\"a\\tb\"");
    assert_contains(json_of("wide"), "0,\"...\"]");
    assert_contains(text_of("wide"), "0, ...}");
    assert_string_equal(text_of("grid[1][1]/8"), "{0, 12}");

    AUTO(buffer) struct buffer path = {0};
    assert_ok(resolve("nodes"));
    assert_int_equal(value_find_part(subject.place.type, 34, 2, &path).offset, 32);
    assert_string_equal(buffer_text(&path), "[1].inner.depth");

    static const char zeros[64];
    assert_true(holds("counter", " new <= -7 ", zeros));
    assert_false(holds("counter", "old < 0", zeros));
    assert_true(holds("counter", "new > -7.5", zeros));
    assert_true(holds("huge", "new > 0x7fffffffffffffff", zeros));
    assert_true(holds("ratio", "new == 0.1", zeros));
    assert_true(holds("colour", "new == RED", zeros));
    assert_true(holds("flag", "new == true", zeros));
    assert_true(holds("head", "old == NULL", zeros));
    assert_true(holds("label", "new == \"a\tb\"", zeros));
    assert_true(holds("grid", "new > 11", zeros));
    assert_false(holds("grid", "new == 0", zeros));
    assert_fails(check("huge", "new < 0"), PEVKIT_ERROR_USAGE, "never negative");
    assert_fails(check("colour", "new == BLUE"), PEVKIT_ERROR_USAGE, "not a value of enum colour");
    assert_fails(check("nodes", "new == 1"), PEVKIT_ERROR_USAGE, "cannot be compared");
    assert_fails(check("counter", "new = 1"), PEVKIT_ERROR_USAGE, "cannot read");

    /* No text may crash the parser or the resolver. */
    const char *pieces[] = {"head", "nodes", "grid", "->", ".", "next", "[1]", "[", "*",    "(",
                            ")",    "::",    ":",    "/",  "8", "<",    "low", " ", "[...", ".(*"};
    uint64_t seed = 1;
    for (int i = 0; i < 300; i++) {
        path.size = 0;
        buffer_append_text(&path, "program:");
        for (uint64_t count = random_next(&seed) % 6; count > 0; count--)
            buffer_append_text(&path, pieces[random_next(&seed) % COUNT_OF(pieces)]);
        assert_true(error_discard(resolve(buffer_text(&path))) || subject.place.size > 0);
    }
}

TEST(addresses_and_kernel_symbols)
{
    until_test_ends(&subject, forget_subject);
    subject.scope = (struct expression_scope){0};
    assert_ok(resolve("0x1000/1K"));
    assert_int_equal(subject.place.address, 0x1000);
    assert_int_equal(subject.place.size, 1024);
    assert_misused("0x1000", "Add a length");
    assert_misused("0x1000/0", "length is 0");
    assert_misused("table[-1]", "an index of 0 or more");
    assert_misused("", "expected a name");
    skip_unless_root();
    uint64_t address = strtoull(shell_ok("grep -m1 ' schedule$' /proc/kallsyms").out, NULL, 16);
    if (address == 0)
        skip_because("the kernel hides its addresses");
    subject.scope.wants_code = subject.scope.may_be_kernels = true;
    assert_ok(resolve("schedule"));
    assert_true(subject.place.is_in_kernel);
    assert_int_equal(subject.place.address, address);
    assert_unknown("no_such_thing", "only the kernel's names");
    assert_unknown("kernel:no_such_thing", "the kernel lists no symbol");
}

TEST_MAIN(CASE(places_agree_with_each_compiler), CASE(classes_and_namespaces),
          CASE(failures_name_their_cause), CASE(symbols_serve_without_dwarf),
          CASE(values_and_conditions), CASE(addresses_and_kernel_symbols))
