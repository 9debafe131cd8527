#include "kernel/maps.h"
#include "kernel/tasks.h"
#include "support/shell.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

TEST(reads_a_thread_with_an_awkward_name)
{
    const char *name = "a) Z (\nTgid: 1";
    prctl(PR_SET_NAME, name);
    struct task_status status;
    assert_true(task_read_status(gettid(), &status));
    assert_string_equal(status.name, name);
    assert_int_equal(status.state, 'R');
    assert_int_equal(status.thread_count, 1);
    pid_t pid;
    assert_true(task_read_process(gettid(), &pid));
    assert_int_equal(pid, getpid());
}

TEST(lists_a_process_with_its_children)
{
    if (access("/proc/thread-self/children", R_OK) != 0)
        skip_because("this kernel does not list children");
    pid_t child = shell_background("sh -c 'echo; exec sleep 100'");
    AUTO(task_ids) struct task_ids family = {0};
    assert_ok(task_list_family(getpid(), &family));
    assert_int_equal(family.list.count, 2);
    assert_true(task_ids_contain(&family, getpid()) && task_ids_contain(&family, child));
}

TEST(reads_a_mapping_with_an_awkward_path)
{
    const char *name = "two  spaces\nand a line";
    write_text_file(name, "");
    AUTO_CLOSE int fd = open(name, O_RDONLY | O_CLOEXEC);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    void *start = mmap(NULL, page, PROT_READ, MAP_SHARED, fd, (off_t)(3 * page));
    struct stat file;
    assert_int_equal(fstat(fd, &file), 0);

    AUTO(maps_reader) struct maps_reader maps = {0};
    assert_ok(maps_reader_init(&maps, gettid()));
    struct pevkit_mapping mapping;
    do
        assert_true(maps_reader_next(&maps, &mapping));
    while (mapping.start != (uintptr_t)start);
    assert_true(text_ends_with(mapping.path, name));
    assert_int_equal(mapping.length, page);
    assert_int_equal(mapping.file_offset, 3 * page);
    assert_int_equal(mapping.inode, file.st_ino);
    assert_int_equal(mapping.protection, PROT_READ);
    assert_int_equal(mapping.flags, MAP_SHARED);
}

TEST_MAIN(CASE(reads_a_thread_with_an_awkward_name), CASE(lists_a_process_with_its_children),
          CASE(reads_a_mapping_with_an_awkward_path))
