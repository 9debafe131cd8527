#include "places.h"
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

FILE *truth;
extern char copied[4];
extern struct opaque hidden;
struct opaque *handle = &hidden;

int counter = -7;
static volatile int twin = 1;
static int folded = 3;
__thread int per_thread;
uint64_t huge = UINT64_MAX;
bool flag = true;
float ratio = 0.1F;
double precise = -2.5e-300;
char label[16] = "a\tb";
uint8_t octets[3] = {1, 2, 255};
int grid[3][4] = {[1][2] = 12};
int wide[1000];
enum colour {
    RED = -1,
    GREEN
} colour = RED;

struct node {
    struct node *next;
    struct {
        long depth;
    } inner;
    union {
        int whole;
        unsigned char part;
    };
    unsigned low : 3;
    int across : 9;
} nodes[2] = {{.next = &nodes[1]}, {NULL, {8}, {258}, 5, -3}}, *head = nodes, *nothing;
int (*row)[4] = &grid[1];

static int tell_object(struct dl_phdr_info *object, size_t size, void *program)
{
    const char *path = *object->dlpi_name ? object->dlpi_name : program;
    if (size > 0 && strchr(path, '/'))
        fprintf(truth, "object\t%s\t%#lx\t0\t-\n", path, object->dlpi_addr);
    return 0;
}

static void tell_places(void)
{
    static volatile long calls = 3;
    static volatile char only_here = 65;
    TELL_AS("tell_places::calls", calls, "3");
    TELL(only_here, "65");
    TELL(counter, "-7");
    TELL_AS("places.c:twin", twin, "1");
    TELL(huge, "18446744073709551615");
    TELL(flag, "true");
    TELL(ratio, "0.1");
    TELL(precise, "-2.5e-300");
    TELL(label, "\"a\\x09b\"");
    TELL(octets, "{1, 2, 255}");
    TELL(colour, "RED");
    TELL(grid[1][2], "12");
    TELL_AS(" grid [ 0x1 ] ", grid[1], "{0, 0, 12, 0}");
    TELL(nodes[1],
         "{next = 0x0, inner = {depth = 8}, {whole = 258, part = 2}, low = 5, across = -3}");
    TELL(nodes[1].inner.depth, "8");
    TELL(nodes[1].part, "2");
    TELL(head->next->whole, "258");
    TELL((*head).inner, "{depth = 0}");
    TELL(head[1].whole, "258");
    TELL((*row)[2], "12");
    TELL(*row, "{0, 0, 12, 0}");
    TELL_AS("copied", copied, "{first = 1, second = 2}");
    TELL_CODE("tell_object", tell_object);
    TELL_CODE("strlen", strlen);
}

int main(int argc, char **argv)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    truth = fopen("truth", "w");
    dl_iterate_phdr(tell_object, argv[0]);
    tell_places();
    tell_twin();
    tell_library();
    fclose(truth);
    printf("%d\n", folded + argc);
    fflush(stdout);
    return pause();
}
