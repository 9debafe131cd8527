/*
 * touch_pages EVEN UNEVEN [ROUNDS [NAME]]: a thread faults in so many pages in each of two
 * functions. After each round but the last, it waits for a byte of input.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static long even_pages, uneven_pages, rounds = 1;
static const char *thread_name = "toucher";
static size_t page_size;

static inline __attribute__((always_inline)) void touch(volatile char *page)
{
    *page = 1;
}

static __attribute__((noinline)) char *new_page(void)
{
    static char *page;
    if (page)
        munmap(page, page_size);
    page = mmap(NULL, page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return page;
}

__attribute__((noinline)) int even_work(void)
{
    for (long i = 0; i < even_pages; i++)
        touch(new_page());
    return 1;
}

__attribute__((noinline)) int uneven_work(void)
{
    for (long i = 0; i < uneven_pages; i++)
        touch(new_page());
    return 2;
}

static void *work(void *unused)
{
    prctl(PR_SET_NAME, thread_name);
    char byte;
    do {
        even_work();
        uneven_work();
    } while (--rounds > 0 && read(STDIN_FILENO, &byte, 1) == 1);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    page_size = (size_t)getpagesize();
    even_pages = strtol(argv[1], NULL, 10);
    uneven_pages = strtol(argv[2], NULL, 10);
    rounds = argc > 3 ? strtol(argv[3], NULL, 10) : rounds;
    thread_name = argc > 4 ? argv[4] : thread_name;
    pthread_t thread;
    return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}
