#include "support/shell.h"

#include "kernel/maps.h"
#include "object/named_symbol.h"
#include "process/rebuild.h"
#include "profile/tracker.h"
#include "unwind/frame_table.h"
#include <sys/mman.h>

static void build(const char *flags)
{
    write_text_file("library.c", "int exported(int x) { return x + 1; }\n");
    write_text_file("main.c",
                    "#include <unistd.h>\nint exported(int);\n"
                    "int main(void) { write(1, \"\\n\", exported(0)); return pause(); }\n");
    shell_ok("mkdir -p in && cc -shared -fPIC library.c -o in/libgone.so %s && "
             "cc main.c -o in/program -Lin -lgone -Wl,-rpath,'$ORIGIN'",
             flags);
}

static struct pevkit_mapping code_mapping(pid_t pid, const char *name)
{
    AUTO(maps_reader) struct maps_reader reader = {0};
    assert_ok(maps_reader_init(&reader, pid));
    struct pevkit_mapping mapping = {0};
    bool found = false;
    while (!found && maps_reader_next(&reader, &mapping))
        found = mapping.protection & PROT_EXEC && strstr(mapping.path, name);
    assert_true(found);
    mapping.path = format("%s", mapping.path);
    return mapping;
}

/* The function can be named, though `change` runs after the mapping is seen. */
static void assert_secured(pid_t pid, const char *file, const char *function, const char *change)
{
    AUTO(tracker) struct tracker *tracker = NULL;
    assert_ok(tracker_create(PEVKIT_ARCHITECTURE_OTHER, true, &tracker));
    struct pevkit_record record = {.type = PERF_RECORD_MMAP2,
                                   .pid = (uint32_t)pid,
                                   .tid = (uint32_t)pid,
                                   .mapping = code_mapping(pid, file)};
    assert_ok(tracker_observe(tracker, &record));
    shell_ok("%s", change);
    struct object *object = module_object(module_table_get(tracker_modules(tracker), 0));
    assert_non_null(object);
    struct named_symbol symbol;
    assert_ok(object_find_named_symbol(object, function, &symbol));
}

TEST(files_replaced_before_or_after_attaching_are_kept)
{
    build("");
    pid_t pid = shell_background("in/program");
    assert_secured(pid, "libgone", "exported", "rm in/*; cp /bin/true in/libgone.so");
    assert_secured(pid, "libgone", "exported", "true");
    assert_secured(pid, "program", "main", "true");
}

TEST(files_in_another_mount_namespace_are_found)
{
    build("");
    if (shell("mkdir box && unshare -m mount -t tmpfs none box").status != 0)
        skip_because("mount namespaces are not allowed");
    pid_t pid = shell_background(
        "unshare -m sh -c 'mount -t tmpfs none box && cp in/* box && exec box/program'");
    assert_secured(pid, "libgone", "exported", format("kill %d", pid));
}

TEST(an_image_from_memory_has_symbols_and_unwind_rules)
{
    const char *const layouts[] = {"-Wl,--hash-style=sysv", "-Wl,-z,noseparate-code",
                                   "-fuse-ld=lld", "-fuse-ld=mold"};
    skip_unless_installed("ld.lld");
    skip_unless_installed("mold");
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        build(layouts[i]);
        pid_t pid = shell_background("in/program");
        AUTO(object) struct object *original = NULL;
        assert_ok(object_open(file_root_open(NULL, "in/libgone.so"), "original", &original));
        shell_ok("rm in/*");
        struct pevkit_mapping mapping = code_mapping(pid, "libgone");
        AUTO(buffer) struct buffer image = {0};
        assert_true(rebuild_mapped_file((uint32_t)pid, &mapping, &image));
        AUTO(object) struct object *rebuilt = NULL;
        assert_ok(object_from_memory(image.bytes, image.size, "rebuilt", &rebuilt));
        assert_memory_equal(object_build_id(rebuilt), object_build_id(original),
                            sizeof(struct pevkit_build_id));
        struct named_symbol wanted;
        struct named_symbol found;
        assert_ok(object_find_named_symbol(original, "exported", &wanted));
        assert_ok(object_find_named_symbol(rebuilt, "exported", &found));
        assert_int_equal(found.offset, wanted.offset);
        AUTO(frame_table) struct frame_table table = {0};
        struct frame_entry entry;
        assert_ok(frame_table_open_eh_frame(&table, rebuilt));
        assert_true(frame_table_find(&table, found.address, &entry));
    }
}

TEST_MAIN(CASE(files_replaced_before_or_after_attaching_are_kept),
          CASE(files_in_another_mount_namespace_are_found),
          CASE(an_image_from_memory_has_symbols_and_unwind_rules))
